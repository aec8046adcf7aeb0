"""What a model is written with: its interface, and helpers for features and stored arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from voxprop.prediction.model import Model, Samples, Table

__all__ = ["ArrayModel", "Model", "Samples", "Table", "side_by_side", "standardisation"]


def side_by_side(features: Mapping[str, Table]) -> np.ndarray:
    """All descriptors as one matrix, shape (samples, features)."""
    return np.hstack([table.values for table in features.values()], dtype=float)


def standardisation(matrix: np.ndarray, least: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is infinite for a range up to `least`."""
    return matrix.mean(0), np.where(np.ptp(matrix, axis=0) > least, matrix.std(0), np.inf)


class ArrayModel(Model):
    """A model that saves its attributes `STORED` as the arrays of `FILE`."""

    FILE: ClassVar[str]
    STORED: ClassVar[tuple[str, ...]]

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {name: getattr(self, name) for name in self.STORED}
        np.savez(folder / self.FILE, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        with np.load(folder / cls.FILE) as arrays:
            vars(model).update({name: arrays[name] for name in cls.STORED})
        return model
