"""Connected pieces of a mask on the card. Only tables by piece, and faces, come to the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.ndimage import generate_binary_structure

from voxprop.morphology.connectivity import Pieces, pieces_from
from voxprop.physics.gpu.device import Array, ndimage, on_host, xp
from voxprop.runtime.threads import ThreadPool


class _Whole(ThreadPool):
    """Takes an image as one slab, since the card shares out the voxels itself."""

    def by_slab(self, function: Callable[..., Any], *arrays: Array) -> list[Any]:
        return [function(*arrays)]

    def image(self, function: Callable[..., Any], *arrays: Array, dtype: DTypeLike = bool) -> Array:
        return xp.ascontiguousarray(function(*arrays), dtype)

    def padded(self, image: Array, widths: Sequence[tuple[int, int]]) -> Array:
        return xp.ascontiguousarray(xp.pad(image, widths))


WHOLE = _Whole(1)


def pieces(mask: Array, periodic: bool = True, corners: bool = False) -> Pieces:
    """`morphology.connectivity.pieces` of a mask on the card. It keeps four bytes a voxel there.

    The result's `labels`, `paint`, `mask` and `percolating` are on the card, and so is the argument
    of `meeting`. All else is on the host. It has no `sizes`: CuPy's `bincount` takes a table of the
    pieces for each block of threads, which is gigabytes on a noisy scan.
    """
    return pieces_from(_Labels(mask, corners), mask.shape, periodic, corners)


class _Labels:
    pool = WHOLE

    def __init__(self, mask: Array, corners: bool) -> None:
        self._labels, count = ndimage.label(mask, generate_binary_structure(3, 3 if corners else 1))
        self.count = int(count)

    def meeting(self, mask: Array) -> np.ndarray:
        met = xp.zeros(self.count + 1, bool)
        met[self._labels * mask] = True
        return on_host(met)[1:]

    def paint(self, values: np.ndarray) -> Array:
        return xp.asarray(np.insert(values, 0, 0))[self._labels]

    def face(self, values: np.ndarray, axis: int, last: bool) -> np.ndarray:
        labels = xp.moveaxis(self._labels, axis, 0)[-1 if last else 0]
        return np.insert(values, 0, 0)[on_host(labels)]
