"""The signed Euclidean distance transform, with any axes periodic."""

from collections.abc import Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.jit import compiled


def signed_distance(
    solid: np.ndarray,
    periodic: Sequence[bool] = (True, True, True),
    spacing: Sequence[float] = (1.0, 1.0, 1.0),
) -> np.ndarray:
    """float64 [x, y, z]: the distance from each voxel's centre to the nearest of the other phase.

    Positive in the solid, negative outside it, and infinite if there is no other phase.
    """
    solid = np.asarray(solid, dtype=bool)
    if not solid.ndim == len(periodic) == len(spacing) == 3 or not min(spacing) > 0:
        raise InputError(
            "a distance needs a 3D array; give it three flags and three positive edges"
        )
    if solid.all() or not solid.any():
        return np.where(solid, np.inf, -np.inf)
    inside = squared_distance(~solid, periodic, spacing)
    outside = squared_distance(solid, periodic, spacing)
    return np.sqrt(inside, out=inside) - np.sqrt(outside, out=outside)


def squared_distance(
    target: np.ndarray, periodic: Sequence[bool], spacing: Sequence[float]
) -> np.ndarray:
    squared = np.where(target, 0.0, np.inf)
    for wraps, step in zip(periodic, spacing, strict=True):
        swept = _sweep(np.ascontiguousarray(squared), bool(wraps), float(step))
        squared = swept.transpose(1, 2, 0)
    return np.ascontiguousarray(squared)


@compiled()
def _sweep(squared: np.ndarray, periodic: bool, step: float) -> np.ndarray:
    """min over d of squared[x ± d] + (d step)², row by row, until no farther row can matter."""
    nx, ny, nz = squared.shape
    out = squared.copy()
    for y in range(ny):
        for x in range(nx):
            row = out[x, y]
            for d in range(1, nx // 2 + 1 if periodic else max(x + 1, nx - x)):
                below = squared[(x - d) % nx if periodic else max(x - d, 0), y]
                above = squared[(x + d) % nx if periodic else min(x + d, nx - 1), y]
                cost = (d * step) ** 2
                unsettled = 0
                for z in range(nz):
                    best = min(row[z], min(below[z], above[z]) + cost)
                    row[z] = best
                    unsettled += best > cost
                if unsettled == 0:
                    break
    return out
