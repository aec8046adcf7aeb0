"""Code2Vect: regression in a space where squared distance is the difference of the targets."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from voxprop.training.model import standardisation

MAX_SAMPLES = 3000  # the fit is over all pairs


class Code2Vect(RegressorMixin, BaseEstimator):
    """A polynomial map z(x) with |z_i - z_j|² ≈ |y_i - y_j|, and interpolation among the z.

    The map is fitted by nonlinear least squares, starting from the targets' classical scaling.

    Parameters
    ----------
    degree, alpha
        The map's degree in the standardised inputs, and its ridge penalty.
    n_neighbors, power
        A prediction is the mean over so many nearest training points, weighted by distance^-power.
    n_components
        The dimension of z.

    Attributes
    ----------
    embedding_ : ndarray, shape (samples, n_components)
        The training points.
    stress_ : float
        The misfit's norm over that of the differences. In two dimensions it can vanish for three
        distinct targets.
    """

    def __init__(
        self,
        *,
        degree: int = 2,
        alpha: float = 0.0,
        n_neighbors: int = 4,
        power: float = 2.0,
        n_components: int = 2,
    ) -> None:
        self.degree = degree
        self.alpha = alpha
        self.n_neighbors = n_neighbors
        self.power = power
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for name in "degree", "n_neighbors", "n_components":
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in "alpha", "power":
            check_scalar(getattr(self, name), name, Real, min_val=0)
        inputs, targets = validate_data(self, X, y, dtype=float, y_numeric=True)
        if len(inputs) > MAX_SAMPLES:
            raise ValueError(f"Code2Vect takes at most {MAX_SAMPLES} samples; give a subset")
        self.centre_, self.scale_ = standardisation(inputs)
        self.targets_ = targets.astype(float)
        self.powers_ = PolynomialFeatures(self.degree, include_bias=False).fit(inputs).powers_
        terms, unit = self._terms(inputs), self.targets_.std() or 1.0
        gaps = abs(np.subtract.outer(self.targets_, self.targets_)) / unit
        self.coef_ = np.sqrt(unit) * self._map(terms - terms.mean(axis=0), gaps)
        self.embedding_ = terms @ self.coef_
        misfit = cdist(self.embedding_, self.embedding_, "sqeuclidean") / unit - gaps
        self.stress_ = float(np.linalg.norm(misfit) / (np.linalg.norm(gaps) or 1))
        return self

    def embed(self, X: ArrayLike) -> np.ndarray:
        """Shape (samples, n_components)."""
        check_is_fitted(self)
        return self._terms(validate_data(self, X, dtype=float, reset=False)) @ self.coef_

    def predict(self, X: ArrayLike) -> np.ndarray:
        points = self.embed(X)
        ranks = range(1, 1 + min(self.n_neighbors, len(self.targets_)))
        distances, nearest = KDTree(self.embedding_).query(points, list(ranks))
        distances = distances.clip(1e-100)
        weights = (distances[:, :1] / distances) ** self.power
        return np.average(self.targets_[nearest], axis=1, weights=weights)

    def _terms(self, inputs: np.ndarray) -> np.ndarray:
        return np.prod(((inputs - self.centre_) / self.scale_)[:, None] ** self.powers_, axis=2)

    def _map(self, terms: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        count = len(terms)
        # The search runs in a basis in which the penalised terms are orthonormal.
        _, sizes, axes = np.linalg.svd(terms / np.sqrt(count), full_matrices=False)
        keep = sizes > 1e-8 * sizes[0]
        basis = axes[keep].T / np.sqrt(sizes[keep] ** 2 + self.alpha)
        white = terms @ basis

        def loss(flat: np.ndarray) -> tuple[Any, np.ndarray]:
            unknowns = flat.reshape(-1, self.n_components)
            z, coefficients = white @ unknowns, basis @ unknowns
            misfit = cdist(z, z, "sqeuclidean") - gaps
            pull = 8 / count**2 * (misfit.sum(axis=1)[:, None] * z - misfit @ z)
            slope = white.T @ pull + 2 * self.alpha * basis.T @ coefficients
            return np.mean(misfit**2) + self.alpha * np.sum(coefficients**2), slope.ravel()

        values, vectors = np.linalg.eigh(
            (gaps.mean(0) + gaps.mean(1)[:, None] - gaps.mean() - gaps) / 2
        )
        ideal = np.pad(vectors * np.sqrt(values.clip(0)), ((0, 0), (self.n_components, 0)))
        unknowns = white.T @ ideal[:, : -self.n_components - 1 : -1] / count
        if unknowns.size:
            options = {"maxiter": 300, "gtol": 1e-8}
            unknowns.flat = minimize(
                loss, unknowns.ravel(), jac=True, method="L-BFGS-B", options=options
            ).x
        return basis @ unknowns
