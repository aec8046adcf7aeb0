"""A solve's images on the card. NumPy's functions hand an array of CuPy to their like there."""

import numpy as np

from voxprop.morphology.connectivity import Pieces
from voxprop.physics.gpu.connectivity import WHOLE, pieces
from voxprop.physics.gpu.device import Array, on_host, xp
from voxprop.physics.images import Images


class CardImages(Images):
    def put(self, values: np.ndarray) -> Array:
        return xp.asarray(values)

    def get(self, values: Array) -> np.ndarray:
        return on_host(values)

    def pieces(self, mask: Array, periodic: bool, corners: bool = False) -> Pieces:
        return pieces(mask, periodic, corners)


ON_CARD = CardImages(WHOLE)
