"""The model behind `voxprop predict`: the tensor model, calibrated on the validation part."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxprop.descriptors.tensors import Blocks
from voxprop.physics.elasticity.coordinates import pack
from voxprop.prediction.surrogate import Surrogate
from voxprop.training import tensor_fit
from voxprop.training.model import Model, Samples, Table
from voxprop.training.tensor_model import examples

FILE = "stiffness.npz"


class Shipped(Model):
    """`settings` are those of `tensor_fit.Settings`."""

    surrogate: Surrogate

    def __init__(self, **settings: Any) -> None:
        self.settings = tensor_fit.Settings(**settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        learnt, held_out = examples(train), examples(validation)
        network, curves = tensor_fit.fit(learnt, held_out, self.settings)
        self.surrogate = Surrogate.calibrated(network, learnt[0], *held_out)
        return curves

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        (table,) = features.values()
        return pack(self.surrogate.network.predict(Blocks.of(table.values)))

    def save(self, folder: Path) -> None:
        self.surrogate.save(folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.surrogate = Surrogate.load(folder / FILE)
        return model
