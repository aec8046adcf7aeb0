"""The metrics of a study with a `scale`: on that scale, and in the target's unit."""

import math

import numpy as np
from scipy import stats

from voxprop.evaluation import metrics


def five(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Of shape (samples, components), averaged over these. A constant has no correlation."""
    pairs = [pair for pair in zip(true.T, predicted.T, strict=True) if np.ptp(pair, axis=1).all()]
    ranks = [stats.rankdata(pair, axis=1) for pair in pairs]
    return {
        "mse": float(np.mean((predicted - true) ** 2)),
        "mae": metrics.mae(true, predicted),
        "r2": metrics.r2(true, predicted),
        "pearson": _correlation(pairs),
        "spearman": _correlation(ranks),
    }


def _correlation(pairs: list) -> float:
    return float(np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs])) if pairs else math.nan


def score(
    true: np.ndarray, predicted: np.ndarray, scaled: np.ndarray | None = None
) -> dict[str, float]:
    """A study's metrics. One with a scale gives `scaled`: both on that scale, side by side.

    Then the plain names are on the scale, and those that end in `_physical` in the target's unit.
    """
    if scaled is None:
        return metrics.score(true, predicted)
    physical = {f"{name}_physical": value for name, value in five(true, predicted).items()}
    relative = {"relative_error": metrics.relative_error(true, predicted)}
    return five(*np.hsplit(scaled, 2)) | physical | relative
