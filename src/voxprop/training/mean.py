"""The baseline that every model must beat."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from voxprop.training.model import Model, Samples, Table


class Mean(Model):
    """Predicts the mean of the training targets."""

    mean: np.ndarray

    def __init__(self, *, seed: int = 0) -> None:
        """Nothing is random here; every model takes a seed."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        self.mean = train.targets.values.mean(axis=0)
        return {}

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        """One row for each sample; with no descriptor to count them by, one row for all."""
        rows = max((len(table.values) for table in features.values()), default=1)
        return np.tile(self.mean, (rows, 1))

    def save(self, folder: Path) -> None:
        np.save(folder / "mean.npy", self.mean)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.mean = np.load(folder / "mean.npy")
        return model
