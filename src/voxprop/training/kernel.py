"""Kernel ridge regression, for tens to a few thousand samples."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.distance import cdist

from voxprop.training.model import ArrayModel, Samples, Table, side_by_side, standardisation

_PENALTIES = np.logspace(-6, 2, 17)


class Kernel(ArrayModel):
    """A Gaussian kernel of `width` plus `slope` times a linear one, on standardised features.

    Leaving one out chooses each target's penalty, and whether a positive one is learnt as its
    logarithm. Nothing is stopped early, so it learns from the validation part too.
    """

    FILE = "kernel.npz"
    STORED = ("width", "slope", "centre", "scale", "points", "logged", "mean", "weights")

    def __init__(self, *, seed: int = 0, width: float = 2.0, slope: float = 0.1) -> None:
        self.width, self.slope = width, slope

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        matrix = np.vstack([side_by_side(part.features) for part in (train, validation)])
        targets = np.vstack([part.targets.values for part in (train, validation)], dtype=float)
        self.centre, self.scale = standardisation(matrix, least=1e-12)
        self.points = self._standard(matrix)
        spectrum = np.linalg.eigh(self._kernel(self.points))

        positive = targets.min(0) > 0
        logarithms = np.log(np.where(positive, targets, 1))
        plain, errors = _ridge(*spectrum, targets)
        logged, log_errors = _ridge(*spectrum, logarithms)
        with np.errstate(over="ignore"):
            log_errors = np.exp(logarithms) * np.expm1(-log_errors)
        self.logged = positive & (abs(log_errors).sum(0) < abs(errors).sum(0))
        self.mean = np.where(self.logged, logarithms, targets).mean(0)
        self.weights = np.where(self.logged, logged, plain)
        return {}

    def _standard(self, matrix: np.ndarray) -> np.ndarray:
        """Of about unit length, and clipped, since a feature may hardly vary in training."""
        return ((matrix - self.centre) / self.scale).clip(-5, 5) / np.sqrt(matrix.shape[1])

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        near = np.exp(-cdist(points, self.points, "sqeuclidean") / (2 * self.width**2))
        return near + self.slope * points @ self.points.T

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        found = self.mean + self._kernel(self._standard(side_by_side(features))) @ self.weights
        found[:, self.logged] = np.exp(found[:, self.logged])
        return found


def _ridge(
    values: np.ndarray, vectors: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the kernel's eigenpairs: the best penalty's weights, and its leave-one-out residuals."""
    shrink = 1 / (values + _PENALTIES[:, None])
    weights = vectors @ (shrink[..., None] * (vectors.T @ (targets - targets.mean(0))))
    residuals = weights / (shrink @ vectors.T**2)[..., None]
    best = (residuals**2).sum(1).argmin(0), slice(None), np.arange(targets.shape[1])
    return weights[best].T, residuals[best].T
