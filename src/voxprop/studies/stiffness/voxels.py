"""The structure itself as the features of a network, eight voxels to a byte."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.core import Volume


class Voxels(NamedTuple):
    """`values` has shape (x, y, z / 8)."""

    names: tuple[str, ...]
    values: np.ndarray


def compute(volume: Volume) -> Voxels:
    """The solid, which is every non-zero label."""
    if any(edge % 8 for edge in volume.labels.shape):
        raise InputError(
            f"the network cannot take the shape {volume.labels.shape}; "
            "give structures whose edges are multiples of 8"
        )
    values = np.packbits(volume.labels != 0, axis=2)
    return Voxels(tuple(f"z{8 * byte}" for byte in range(values.shape[2])), values)


def unpacked(values: np.ndarray, block: int) -> np.ndarray:
    """The solid voxels in each block³ of many structures: uint8, shape (structures, x, y, z)."""
    if block not in (1, 2, 4):
        raise InputError(f"volumes cannot be reduced by {block}; use 1, 2 or 4")

    def counts(packed: np.ndarray) -> np.ndarray:
        solid = np.unpackbits(packed, axis=2)
        return reduce(np.add, (solid[x::block, y::block, z::block] for x, y, z in offsets))

    offsets = list(np.ndindex(block, block, block))
    return np.array([counts(packed) for packed in values])
