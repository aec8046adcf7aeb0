"""The triple phase boundary: voxel edges at which three phases meet, smoothed."""

from collections.abc import Sequence

import numpy as np

from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.memory import require_memory

SURFACE_RELAXATION = 0.4
LINE_RELAXATION = 0.5
LINE_PASSES = 2  # one, as in the electrode paper, leaves a straight line up to 10% too long
# Further passes would shrink the bends along with the staircase, so these find only the direction.
DIRECTION_PASSES = 10
MOST_ELONGATION = 8  # of a voxel, that the number of those passes follows
CUT_OFF = 8
EDGE_BYTES = 260


def triple_line_lengths(
    bits: np.ndarray, edges: Sequence[float] = (1.0, 1.0, 1.0), passes: int = LINE_PASSES
) -> tuple[float, float]:
    """The total length, and that of the edges between connected voxels only.

    `bits` is 1, 2 or 4 by phase, plus `CUT_OFF` for a voxel that is not connected. The corners of
    the interfaces get two passes of Laplacian smoothing, and those of the lines `passes` more along
    the lines. Corners on the outer faces stay in place. Each edge then counts by its projection on
    the line's direction, which is smoothed further, over a distance set by the voxel's longest
    edge. With one pass on cubic voxels there is no such smoothing, as in the electrode paper.
    """
    around = _around_edges(bits)
    strides, shape = np.array(around.strides[1:]), around.shape[1:]
    fixed = np.pad(np.zeros(np.subtract(shape, 2), bool), 1, constant_values=True).ravel()
    around = around.reshape(3, -1)
    axes, starts = np.divmod(np.flatnonzero(around & 7 == 7), around.shape[1])
    require_memory(bits.shape, EDGE_BYTES * len(axes) / bits.size, "measure a part, with `crop`")
    corners, at = np.unique([starts, starts + strides[axes]], return_inverse=True)
    ends = at.reshape(2, -1)
    points = np.array(np.unravel_index(corners, shape), float).T.copy()
    points = (points + _surface_shifts(around, fixed, strides, corners)) * edges
    _smooth_lines(points, ends, np.ones(len(axes)), fixed[corners], passes)
    steps = points[ends[1]] - points[ends[0]]
    # The distance over which smoothing reaches grows as the root of the passes.
    sizes = np.divide(edges, min(edges))
    total = (passes + DIRECTION_PASSES * (passes > 1)) * min(sizes.max(), MOST_ELONGATION) ** 2
    _smooth_lines(points, ends, sizes[axes], fixed[corners], round(total) - passes)
    directions = points[ends[1]] - points[ends[0]]
    norms = np.linalg.norm(directions, axis=1)
    lengths = np.linalg.norm(steps, axis=1)  # kept by a small loop that has shrunk to a point
    np.divide(abs((steps * directions).sum(1)), norms, out=lengths, where=norms > 1e-9 * min(edges))
    return float(lengths.sum()), float(lengths[around[axes, starts] == 7].sum())


@kernel
def _smooth_lines(
    points: np.ndarray, ends: np.ndarray, sizes: np.ndarray, fixed: np.ndarray, passes: int
) -> None:
    """Laplacian passes on `points`, shape (corners, 3), along edges of these lengths, 1 or more."""
    share, pulls, weights = np.zeros(len(points)), np.zeros_like(points), 1 / sizes
    for edge, size in enumerate(sizes):
        share[ends[0, edge]] += size
        share[ends[1, edge]] += size
    share = LINE_RELAXATION * ~fixed / share
    for _ in range(passes):
        for edge, weight in enumerate(weights):
            first, second = np.uint64(ends[0, edge]), np.uint64(ends[1, edge])
            for axis in range(3):
                step = weight * (points[second, axis] - points[first, axis])
                pulls[first, axis] += step
                pulls[second, axis] -= step
        for corner in range(len(points)):
            for axis in range(3):
                points[corner, axis] += share[corner] * pulls[corner, axis]
                pulls[corner, axis] = 0


def _around_edges(bits: np.ndarray) -> np.ndarray:
    """[axis, corner]: the union of the four voxels around the edge that leaves a corner."""
    around = np.zeros((3, *np.add(bits.shape, 1)), np.uint8)
    for axis in range(3):
        voxels, union = np.moveaxis(bits, axis, 0), np.moveaxis(around[axis], axis, 0)[:-1]
        for rows in slice(1, None), slice(-1):
            for columns in slice(1, None), slice(-1):
                union[:, rows, columns] |= voxels
    return around


@inlined
def _neighbours(around: np.ndarray, strides: np.ndarray, corner: int, joined: np.ndarray) -> None:
    """The weights of a corner's six neighbours in their mean: 0 off the interfaces."""
    count = 0
    for side in range(6):
        phases = around[side >> 1, corner - (side & 1) * strides[side >> 1]] & 7
        joined[side] = (phases & (phases - 1)) > 0
        count += joined[side] > 0
    for side in range(6):
        joined[side] /= count


@kernel
def _surface_shifts(
    around: np.ndarray, fixed: np.ndarray, strides: np.ndarray, corners: np.ndarray
) -> np.ndarray:
    """How far two passes over the interfaces move each corner, shape (corners, 3)."""
    shifts, near, far = np.zeros((len(corners), 3)), np.zeros(6), np.zeros(6)
    r = SURFACE_RELAXATION
    for i, corner in enumerate(corners):
        if fixed[corner]:
            continue
        _neighbours(around, strides, corner, near)
        # A pass takes the shift s to (1 - r) s + r (mean step to a neighbour + their mean s).
        for axis in range(3):
            shifts[i, axis] = r * (2 - r) * (near[2 * axis] - near[2 * axis + 1])
        for side in range(6):
            other = corner + (1 - 2 * (side & 1)) * strides[side >> 1]
            if near[side] and not fixed[other]:
                _neighbours(around, strides, other, far)
                for axis in range(3):
                    shifts[i, axis] += r * r * near[side] * (far[2 * axis] - far[2 * axis + 1])
    return shifts
