"""A solve's images on the card. NumPy's functions hand an array of CuPy to their like there."""

import numpy as np

from voxprop.morphology.connectivity import Pieces
from voxprop.physics.gpu.connectivity import WHOLE, pieces
from voxprop.physics.gpu.device import Array, on_host, xp
from voxprop.physics.transport import Images


class _OnCard(Images):
    def placed(self, image: np.ndarray) -> Array:
        return xp.asarray(image)

    def fetched(self, image: Array) -> np.ndarray:
        return on_host(image)

    def pieces(self, mask: Array, periodic: bool) -> Pieces:
        return pieces(mask, periodic)


ON_CARD = _OnCard(WHOLE)
