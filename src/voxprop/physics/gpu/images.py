"""A solve's images on the card. NumPy's functions hand an array of CuPy to their like there."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from voxprop.morphology.connectivity import Pieces
from voxprop.physics.gpu.connectivity import pieces
from voxprop.physics.gpu.device import Array, on_host, xp
from voxprop.physics.transport import Images
from voxprop.runtime.threads import ThreadPool


class _Pool(ThreadPool):
    """Takes a whole image as one slab, since the card shares out the voxels itself."""

    def by_slab(self, function: Callable[..., Any], *arrays: Array) -> list[Any]:
        return [function(*arrays)]

    def image(self, function: Callable[..., Any], *arrays: Array, dtype: DTypeLike = bool) -> Array:
        return xp.ascontiguousarray(function(*arrays), dtype)

    def padded(self, image: Array, widths: Sequence[tuple[int, int]]) -> Array:
        return xp.ascontiguousarray(xp.pad(image, widths))


class _OnCard(Images):
    def placed(self, image: np.ndarray) -> Array:
        return xp.asarray(image)

    def fetched(self, image: Array) -> np.ndarray:
        return on_host(image)

    def pieces(self, mask: Array, periodic: bool) -> Pieces:
        return pieces(mask, periodic)


ON_CARD = _OnCard(_Pool(1))
