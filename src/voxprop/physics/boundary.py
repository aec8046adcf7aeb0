"""Whether a volume is a periodic cell, and how one that is not is closed into a cell."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.fft import next_fast_len

# Opposite faces of periodic cells differ by up to 1.07 times the largest difference between
# neighbouring slices; those of crops by 1.25 times or more.
SEAM_LIMIT = 1.2


def looks_periodic(labels: np.ndarray) -> bool:
    """Whether, on every axis, opposite faces differ about as little as neighbouring slices can."""
    for axis in range(3):
        slices = np.moveaxis(labels, axis, 0)
        seam = np.count_nonzero(slices[0] != slices[-1])
        steps = (np.count_nonzero(a != b) for a, b in pairwise(slices))
        if seam and not any(seam <= SEAM_LIMIT * step for step in steps):
            return False
    return True


def without_repeats(labels: np.ndarray) -> np.ndarray:
    """The volume cut to one slice along each axis on which it does not vary."""
    for axis in range(3):
        slices = np.moveaxis(labels, axis, 0)
        if all(np.array_equal(slices[0], other) for other in slices[1:]):
            labels = np.moveaxis(slices[:1], 0, axis)
    return labels


def padded(phase: np.ndarray, fill: Sequence[int]) -> np.ndarray:
    """The volume with at least one more layer, of phase `fill[axis]`, at the far end of each axis.

    The size is one that transforms quickly. An axis one voxel long has no seam and stays as it is.
    Where layers cross, the lowest phase number wins.
    """
    for axis in np.argsort(fill)[::-1]:
        if (n := phase.shape[axis]) > 1:
            widths = [(0, 0)] * 3
            widths[axis] = (0, 2 * next_fast_len(n // 2 + 1, real=True) - n)
            phase = np.pad(phase, widths, constant_values=fill[axis])
    return phase


def hann(n: int) -> np.ndarray:
    """The Hann window at the centres of n voxels."""
    return np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2
