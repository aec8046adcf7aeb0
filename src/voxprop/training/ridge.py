"""Ridge regression on standardised features."""

from collections.abc import Mapping

import numpy as np
from sklearn.linear_model import RidgeCV

from voxprop.training.model import ArrayModel, Samples, Table, side_by_side, standardisation


class Ridge(ArrayModel):
    """Each target's penalty is chosen by leaving one out within the training part."""

    FILE, STORED = "ridge.npz", ("centre", "scale", "slopes", "intercept")

    def __init__(self, *, seed: int = 0) -> None:
        """Nothing is random here; every model takes a seed."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        matrix = side_by_side(train.features)
        self.centre, self.scale = standardisation(matrix)
        ridge = RidgeCV(matrix.shape[1] * np.logspace(-4, 4, 17), alpha_per_target=True)
        ridge.fit(self._standard(matrix), train.targets.values)
        self.slopes, self.intercept = np.atleast_2d(ridge.coef_).T, np.ravel(ridge.intercept_)
        return {}

    def _standard(self, matrix: np.ndarray) -> np.ndarray:
        """Clipped, since a pixel of a persistence image may hardly vary in the training part."""
        return ((matrix - self.centre) / self.scale).clip(-4, 4)

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return self._standard(side_by_side(features)) @ self.slopes + self.intercept
