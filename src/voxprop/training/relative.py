"""Targets in coordinates in which a difference is a relative error, and which turn as they do."""

import numpy as np

from voxprop.prediction.symmetry import Symmetry


def are_positive(symmetry: Symmetry, values: np.ndarray) -> np.ndarray:
    """A mask of the targets that are never negative and mostly positive, or whose diagonal is."""
    positive = ~(values < 0).any(axis=0) & ((values > 0).sum(axis=0) > (values == 0).sum(axis=0))
    alone = symmetry.diagonal[0] == symmetry.diagonal[1]
    return (positive & ~(alone & symmetry.off_diagonal))[symmetry.diagonal].all(axis=0)


def to_relative(symmetry: Symmetry, values: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The logarithm of each `positive` target, but T_ij / sqrt(T_ii T_jj) off a tensor's diagonal.

    `values` has shape (samples, targets). The result is NaN where it is undefined.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.sqrt(values[:, symmetry.diagonal].prod(axis=1))
        found = np.where(symmetry.off_diagonal, values / size, np.log(values))
    return np.where(positive, np.where(np.isfinite(found), found, np.nan), values)


def from_relative(symmetry: Symmetry, found: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The reverse of `to_relative`."""
    size = np.exp(np.where(positive, found[:, symmetry.diagonal].mean(axis=1), 0))
    return np.where(positive & ~symmetry.off_diagonal, size, found * size)
