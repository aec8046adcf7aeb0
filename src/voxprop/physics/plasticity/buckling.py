"""Euler's estimate of the strain at which slender parts buckle, which the solver cannot see."""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.morphology.sections import by_slice
from voxprop.topology.distance import squared_distance


def struts_strain(solid: np.ndarray, mask: np.ndarray | None, edges: Sequence[float]) -> float:
    """For pinned round struts with the solid's volume and surface, as long as its widest pore."""
    filled = solid if mask is None else solid | ~mask
    if filled.all():
        return math.inf
    faces = sum(np.count_nonzero(solid != np.roll(solid, 1, a)) / edges[a] for a in range(3))
    gyration = np.count_nonzero(solid) / (
        2 / 3 * faces
    )  # a staircase has half as much more surface
    length = 2 * math.sqrt(squared_distance(filled, (True,) * 3, edges).max())
    return float(math.pi * gyration / length) ** 2


def column_strain(solid: np.ndarray, edges: Sequence[float], axis: int) -> float:
    """For a whole specimen whose ends may sway, but not turn. A 2D image bends in its plane."""
    least = math.inf
    for side in (a for a in range(3) if a != axis and solid.shape[a] > 1):
        variance = np.cov(np.arange(solid.shape[side]), aweights=by_slice(solid, side), bias=True)
        least = min(least, float(variance + 1 / 12) * edges[side] ** 2)
    return math.pi**2 * least / (solid.shape[axis] * edges[axis]) ** 2
