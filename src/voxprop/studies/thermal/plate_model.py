"""What the models of a plate's K22 share."""

import copy
from abc import abstractmethod
from pathlib import Path
from typing import Self

import numpy as np

from voxprop.errors import InputError
from voxprop.training.model import Model, Samples

FOLDS = 5


class PlateModel(Model):
    """Its state is `arrays`. Once saved, they include its mean relative `error`."""

    arrays: dict[str, np.ndarray]
    _fitted_on: tuple[Samples, Samples] | None = None

    @abstractmethod
    def learn(self, train: Samples, validation: Samples) -> dict[str, np.ndarray]:
        """The arrays that `predict` needs."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        if "plate" not in train.features or train.targets.names != ("K22",):
            raise InputError(
                f"{type(self).__name__} learns K22 of plates; give it that target alone, "
                "and the descriptor plate"
            )
        self.arrays = self.learn(train, validation)
        self._fitted_on = train, validation
        return {}

    def save(self, folder: Path) -> None:
        """With the `error` of a cross-validation, which only a model that is kept is worth."""
        if self._fitted_on:
            self.arrays["error"] = np.array(self._cross_validate(*self._fitted_on))
        np.savez(folder / "arrays.npz", allow_pickle=False, **self.arrays)

    def _cross_validate(self, train: Samples, validation: Samples) -> float:
        errors, folds = [], np.arange(len(train)) % FOLDS
        for fold in np.unique(folds):
            twin, left_out = copy.deepcopy(self), train.rows(folds == fold)
            twin.fit(train.rows(folds != fold), validation)
            errors.append(twin.predict(left_out.features) / left_out.targets.values - 1)
        return float(abs(np.concatenate(errors)).mean())

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        with np.load(folder / "arrays.npz") as arrays:
            model.arrays = dict(arrays)
        return model
