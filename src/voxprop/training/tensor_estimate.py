"""The tensor model's baseline: its physical estimate, with nothing learnt or with one constant."""

from collections.abc import Mapping

import numpy as np

from voxprop.descriptors.tensors import Blocks
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, from_coordinates, pack, unpack
from voxprop.prediction.network import best_estimate
from voxprop.training.model import ArrayModel, Samples, Table


class TensorEstimate(ArrayModel):
    """The finest solve of the descriptor `tensors`.

    If it is `scaled`, it is multiplied by the median ratio of the training tensors' norms to its.
    """

    FILE, STORED = "factor.npz", ("factor",)

    def __init__(self, *, seed: int = 0, scaled: bool = False) -> None:
        self.scaled, self.factor = scaled, 1.0

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        if train.targets.names != COMPONENTS:
            raise InputError("the estimate has all 21 components; give its method fit_on: full")
        if self.scaled:
            both = np.array([unpack(train.targets.values), _estimate(train.features)])
            true, estimated = np.linalg.norm(both, axis=(2, 3))
            self.factor = float(np.median(true / estimated))
        return {}

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return self.factor * pack(_estimate(features))


def _estimate(features: Mapping[str, Table]) -> np.ndarray:
    blocks = Blocks.of(next(iter(features.values())).values)
    return from_coordinates(best_estimate(blocks), unpack(blocks.bound))
