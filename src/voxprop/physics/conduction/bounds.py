"""Bounds on the conductivity of a mixture, from its fractions alone."""

import math
from collections.abc import Mapping

import numpy as np


def wiener_bounds(
    fractions: Mapping[int, float], materials: Mapping[int, float]
) -> tuple[float, float]:
    """The conductivity of the phases in series, and side by side."""
    pairs = [(share, materials[label]) for label, share in fractions.items()]
    resistance = sum(share / k if k else math.inf for share, k in pairs)
    return 1 / resistance, sum(share * k for share, k in pairs)


def at_most(matrix: np.ndarray, bound: float) -> np.ndarray:
    """The tensor with no principal value above `bound`. A row of zeros stays as it is.

    The step rule can overshoot Wiener's upper bound, along thin layers at about 45 degrees.
    """
    values, vectors = np.linalg.eigh(matrix)
    vectors *= np.any(matrix, axis=1, keepdims=True)
    excess = vectors * (values - bound).clip(0) @ vectors.T
    return matrix - (excess + excess.T) / 2
