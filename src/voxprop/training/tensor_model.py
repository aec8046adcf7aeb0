"""The tensor model as a method of the stiffness study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.linear_model import RidgeCV

from voxprop.descriptors.tensors import Blocks
from voxprop.errors import InputError
from voxprop.physics.coordinates import COMPONENTS, from_coordinates, pack, to_coordinates, unpack
from voxprop.prediction.network import Network
from voxprop.training import tensor_fit
from voxprop.training.model import Model, Samples, Table

_INNER_FOLDS = 3
_RIDGE = ("slopes", "centre", "scale")


def examples(samples: Samples) -> tensor_fit.Examples:
    if samples.targets.names != COMPONENTS:
        raise InputError("the tensor model learns all 21 components; give its method fit_on: full")
    return _split(samples.features)[0], unpack(samples.targets.values)


def _split(features: Mapping[str, Table]) -> tuple[Blocks, np.ndarray]:
    """The first descriptor, which is `tensors`, and all the others side by side."""
    first, *others = (table.values for table in features.values())
    return Blocks.of(first), np.hstack([first[:, :0], *others])


class TensorModel(Model):
    """`settings` are those of `tensor_fit.Settings`.

    Further descriptors are no tensors and cannot enter the network. They get a ridge regression on
    the errors that it makes on training structures held out from it, in three inner folds.
    """

    network: Network
    slopes: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def __init__(self, **settings: Any) -> None:
        self.settings = tensor_fit.Settings(**settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        self.network, curves = tensor_fit.fit(examples(train), examples(validation), self.settings)
        others = _split(train.features)[1]
        self.centre, self.slopes = others.mean(0), np.zeros((others.shape[1], 21))
        self.scale = np.where(np.ptp(others, axis=0) > 0, others.std(0), np.inf)
        if others.size:
            ridge = RidgeCV(others.shape[1] * np.logspace(-2, 4, 13), alpha_per_target=True)
            ridge.fit(self._standard(others), self._held_out_errors(train))
            self.slopes = ridge.coef_.T
        return curves

    def _standard(self, others: np.ndarray) -> np.ndarray:
        """Clipped, since a pixel of a persistence image may hardly vary in the training part."""
        return ((others - self.centre) / self.scale).clip(-4, 4)

    def _held_out_errors(self, train: Samples) -> np.ndarray:
        errors = np.empty((len(train), 21))
        for fold in range(_INNER_FOLDS):
            held = np.arange(len(train)) % _INNER_FOLDS == fold
            blocks, matrices = tested = examples(train.rows(held))
            network, _ = tensor_fit.fit(examples(train.rows(~held)), tested, self.settings)
            wanted = to_coordinates(matrices, unpack(blocks.bound))
            errors[held] = wanted - network.opinions(blocks).mean(1)
        return errors

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        blocks, others = _split(features)
        coordinates = self.network.opinions(blocks).mean(1) + self._standard(others) @ self.slopes
        return pack(from_coordinates(coordinates, unpack(blocks.bound)))

    def save(self, folder: Path) -> None:
        others = {f"other_{name}": getattr(self, name) for name in _RIDGE}
        np.savez(folder / "network.npz", allow_pickle=False, **self.network.to_arrays() | others)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        with np.load(folder / "network.npz") as arrays:
            model.network = Network.from_arrays(arrays)
            model.slopes, model.centre, model.scale = (arrays[f"other_{name}"] for name in _RIDGE)
        return model
