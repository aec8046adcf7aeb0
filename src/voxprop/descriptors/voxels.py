"""The structure itself as the features of a network, eight voxels to a byte."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.core import Volume


class Voxels(NamedTuple):
    """`values` has shape (x, y, z / 8), or (labels, x, y, z / 8)."""

    names: tuple[str, ...]
    values: np.ndarray


def compute(
    volume: Volume, *, labels: Sequence[int] | None = None, shape: Sequence[int] | None = None
) -> Voxels:
    """A channel for each of `labels`; or one for the solid, which is every non-zero label.

    With a `shape`, the volume is stretched to it, by repeating slices.
    """
    image = volume.labels
    if shape:
        edges = zip(image.shape, shape, strict=True)
        image = image[np.ix_(*((2 * np.arange(m) + 1) * n // (2 * m) for n, m in edges))]
    if any(edge % 8 for edge in image.shape):
        raise InputError(
            f"the network cannot take the shape {image.shape}; "
            "give structures whose edges are multiples of 8"
        )
    values = np.packbits(np.equal.outer(labels, image) if labels else image != 0, axis=-1)
    return Voxels(tuple(f"z{8 * byte}" for byte in range(values.shape[-1])), values)


def unpacked(values: np.ndarray, block: int) -> np.ndarray:
    """The set voxels in each block³ of many structures: uint8, shape (structures, ..., x, y, z)."""
    if block not in (1, 2, 4):
        raise InputError(f"volumes cannot be reduced by {block}; use 1, 2 or 4")

    def counts(packed: np.ndarray) -> np.ndarray:
        solid = np.unpackbits(packed, axis=-1)
        return reduce(np.add, (solid[..., x::block, y::block, z::block] for x, y, z in offsets))

    offsets = list(np.ndindex(block, block, block))
    return np.array([counts(packed) for packed in values])
