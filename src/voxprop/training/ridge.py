"""Ridge regression on standardised features."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.linear_model import RidgeCV

from voxprop.training.model import Model, Samples, Table, side_by_side

_ARRAYS = ("centre", "scale", "slopes", "intercept")


class Ridge(Model):
    """Each target's penalty is chosen by leaving one out within the training part."""

    centre: np.ndarray
    scale: np.ndarray
    slopes: np.ndarray
    intercept: np.ndarray

    def __init__(self, *, seed: int = 0) -> None:
        """Nothing is random here; every model takes a seed."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        matrix = side_by_side(train.features)
        self.centre = matrix.mean(0)
        self.scale = np.where(np.ptp(matrix, axis=0) > 0, matrix.std(0), np.inf)
        ridge = RidgeCV(matrix.shape[1] * np.logspace(-4, 4, 17), alpha_per_target=True)
        ridge.fit(self._standard(matrix), train.targets.values)
        self.slopes, self.intercept = np.atleast_2d(ridge.coef_).T, np.ravel(ridge.intercept_)
        return {}

    def _standard(self, matrix: np.ndarray) -> np.ndarray:
        """Clipped, since a pixel of a persistence image may hardly vary in the training part."""
        return ((matrix - self.centre) / self.scale).clip(-4, 4)

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return self._standard(side_by_side(features)) @ self.slopes + self.intercept

    def save(self, folder: Path) -> None:
        np.savez(folder / "ridge.npz", **{name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        with np.load(folder / "ridge.npz") as arrays:
            vars(model).update({name: arrays[name] for name in _ARRAYS})
        return model
