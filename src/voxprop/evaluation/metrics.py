"""Scores of predictions. `true` and `predicted` have shape (samples, components)."""

import math

import numpy as np


def r2(true: np.ndarray, predicted: np.ndarray) -> float:
    """1 - SSE / SST of each component, averaged. A constant component has none and is left out."""
    varies = np.ptp(true, axis=0) > 0
    if not varies.any():
        return math.nan
    squared_error = np.mean((predicted - true) ** 2, axis=0)
    return float(np.mean(1 - squared_error[varies] / true.var(axis=0)[varies]))


def mae(true: np.ndarray, predicted: np.ndarray) -> float:
    """The mean absolute error, in the targets' unit."""
    return float(np.abs(predicted - true).mean())


def relative_error(true: np.ndarray, predicted: np.ndarray) -> float:
    """The mean over samples of |predicted - true| / |true|, in the 2-norm over components.

    A sample whose components are all zero has none and is left out.
    """
    size = np.linalg.norm(true, axis=1)
    if not size.any():
        return math.nan
    return float(np.mean(np.linalg.norm(predicted - true, axis=1)[size > 0] / size[size > 0]))


METRICS = {"r2": r2, "mae": mae, "relative_error": relative_error}
HIGHER_IS_BETTER = {"r2"}


def score(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {name: metric(true, predicted) for name, metric in METRICS.items()}
