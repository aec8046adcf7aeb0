"""The metrics of a study with a `scale`: on that scale, and in the target's unit."""

import math

import numpy as np
from scipy import stats

from voxprop.evaluation import metrics


def five(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Of one component, shape (samples, 1). A constant has no correlation."""
    pair = true.ravel(), predicted.ravel()
    varies = all(np.ptp(values) > 0 for values in pair)
    return {
        "mse": float(np.mean((predicted - true) ** 2)),
        "mae": metrics.mae(true, predicted),
        "r2": metrics.r2(true, predicted),
        "pearson": float(np.corrcoef(*pair)[0, 1]) if varies else math.nan,
        "spearman": float(np.corrcoef(*map(stats.rankdata, pair))[0, 1]) if varies else math.nan,
    }


def score(
    true: np.ndarray, predicted: np.ndarray, scaled: np.ndarray | None = None
) -> dict[str, float]:
    """A study's metrics. One with a scale gives `scaled`, shape (samples, 2): both on that scale.

    Then the plain names are on the scale, and those that end in `_physical` in the target's unit.
    """
    if scaled is None:
        return metrics.score(true, predicted)
    physical = {f"{name}_physical": value for name, value in five(true, predicted).items()}
    relative = {"relative_error": metrics.relative_error(true, predicted)}
    return five(scaled[:, :1], scaled[:, 1:]) | physical | relative
