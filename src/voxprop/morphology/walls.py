"""The distance from a phase's voxels to its walls, which thickness and grain sizes share."""

from collections.abc import Sequence

import numpy as np

from voxprop.runtime.jit import kernel
from voxprop.runtime.threads import ThreadPool


def relative_edges(edges: Sequence[float]) -> list[float]:
    """In units of the longest, and rounded so that the unit of length changes no result."""
    return np.round(np.divide(edges, max(edges)), 9).tolist()


def squared_radii(
    mask: np.ndarray, walls: np.ndarray, edges: Sequence[float], pool: ThreadPool
) -> np.ndarray:
    """From each voxel of `mask` to the nearest of `walls`, centre to centre, in the longest edge.

    It is 0 in the walls, and -1 in what is neither: that, like the box's faces, is no wall.
    Unlike `topology.distance`, this works in place, and its time does not grow with the distances.

    References
    ----------
    Felzenszwalb and Huttenlocher, Theory of Computing 8 (2012), 415.
    """
    hx, hy, hz = relative_edges(edges)
    squared, walls = np.empty(mask.shape), np.ascontiguousarray(walls)
    columns, blocked = (array.reshape(len(mask), -1) for array in (squared, walls))
    pool.share(columns.shape[1], lambda _, start, stop: _count_steps(blocked, start, stop, columns))

    def in_slices(_: int, start: int, stop: int) -> None:
        _finish_slices(squared[start:stop], hx, hy, hz)
        for x in range(start, stop):
            np.copyto(squared[x], -1.0, where=~(mask[x] | walls[x]))

    pool.share(len(mask), in_slices)
    return squared


@kernel
def _count_steps(walls: np.ndarray, start: int, stop: int, steps: np.ndarray) -> None:
    """To the nearest wall along the first axis."""
    latest = np.full(stop - start, np.inf)
    for x in range(len(walls)):
        blocked, row = walls[x, start:stop], steps[x, start:stop]
        for i in range(len(row)):
            row[i] = latest[i] = 0.0 if blocked[i] else latest[i] + 1
    for x in range(len(walls) - 2, -1, -1):
        row, after = steps[x, start:stop], steps[x + 1, start:stop]
        for i in range(len(row)):
            row[i] = min(row[i], after[i] + 1)


@kernel
def _finish_slices(slices: np.ndarray, hx: float, hy: float, hz: float) -> None:
    ny, nz = slices.shape[1:]
    apexes, heights = np.empty(max(ny, nz)), np.empty(max(ny, nz))
    starts, turned = np.empty(max(ny, nz) + 1), np.empty((nz, ny))
    for x in range(len(slices)):
        plane = slices[x]
        for y in range(ny):
            for z in range(nz):
                turned[z, y] = (plane[y, z] * hx) ** 2
        _lower_envelopes(turned, hy, apexes, heights, starts)
        for y in range(ny):
            for z in range(nz):
                plane[y, z] = turned[z, y]
        _lower_envelopes(plane, hz, apexes, heights, starts)


@kernel
def _lower_envelopes(
    lines: np.ndarray, step: float, apexes: np.ndarray, heights: np.ndarray, starts: np.ndarray
) -> None:
    """Replace each line[i] by the least line[j] + ((i - j) step)², run by run between its zeros."""
    size, per_step = lines.shape[1], 1 / step**2
    for row in range(len(lines)):
        first = 0
        while first < size:
            if lines[row, first] == 0:
                first += 1
                continue
            last, top = max(first - 1, 0), -1
            while last < size:
                height = lines[row, last]
                if height < np.inf:
                    start = -np.inf
                    while top >= 0:
                        rise = (height - heights[top]) * per_step / (last - apexes[top])
                        start = (rise + last + apexes[top]) / 2
                        if start > starts[top]:
                            break
                        top -= 1
                    top += 1
                    apexes[top], heights[top], starts[top] = last, height, start
                if height == 0 and last > first:
                    break
                last += 1
            for i in range(last - 1, first - 1 if top >= 0 else last - 1, -1):
                while starts[top] > i:
                    top -= 1
                lines[row, i] = heights[top] + ((i - apexes[top]) * step) ** 2
            first = last
