"""Local thickness: the diameter of the largest inscribed ball that holds each voxel."""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.morphology.balls import Balls, inscribed_balls
from voxprop.morphology.walls import relative_edges
from voxprop.runtime.jit import kernel
from voxprop.runtime.threads import ThreadPool

_CELL = 4  # voxels
# Where the balls' squared radii sum to more than this for each voxel, as in a wide void, the peaks
# go first. They leave few rows that another ball can raise.
_CROWDED = 40


def local_thickness(squared: np.ndarray, edges: Sequence[float], pool: ThreadPool) -> np.ndarray:
    """The local thickness of a phase, with no binning of radii.

    Each voxel is the centre of a ball that reaches the nearest wall voxel's centre, and holds the
    voxels nearer than that. A voxel's thickness is the largest diameter of the balls that hold it.
    Balls on voxel centres alone would make a sphere up to two voxels too thin and a plate one too
    thick, so with h the shortest voxel edge:

    - A diameter is twice the radius less h/2, since a wall begins before its voxels' centres.
    - At a local maximum of the radius, the radius is the largest on a grid of quarter voxels in
      that voxel, and the ball holds the voxels within h/2 more. Its diameter is at most the chord
      along each axis if that ends on flat walls, and else at most half a voxel more.

    Parameters
    ----------
    squared : array of shape (x, y, z)
        From `walls.squared_radii`, for a phase that has a wall.
    edges : sequence of three floats
        The voxel's edges.
    pool : ThreadPool
        The result does not depend on its size.

    Returns
    -------
    float32 array of shape (x, y, z)
        In the unit of `edges`, and 0 outside the phase.

    References
    ----------
    Hildebrand and Rüegsegger, Journal of Microscopy 185 (1997), 67.
    """
    order = slice_order(squared.shape)
    squared = np.ascontiguousarray(squared.transpose(order))
    steps = np.array(relative_edges(edges))[list(order)]
    balls = inscribed_balls(squared, steps, pool)
    np.multiply(balls.diameters, max(edges), out=balls.diameters)
    return largest_holding(balls, squared, steps, pool).transpose(order)


def slice_order(shape: Sequence[int]) -> tuple[int, int, int]:
    """The axes in an order, its own inverse, in which the slices of a 2D image are its rows."""
    return (0, 2, 1) if shape[2] == 1 else (1, 0, 2) if shape[0] == 1 else (0, 1, 2)


def largest_holding(
    balls: Balls, squared: np.ndarray, steps: np.ndarray, pool: ThreadPool
) -> np.ndarray:
    """float32: for each voxel of the phase, the largest diameter of the balls that hold it."""
    thickness = np.zeros(squared.shape, np.float32)
    if balls.reaches.sum() > _CROWDED * squared.size and balls.is_peak.any():
        _paint(balls.select(balls.is_peak), squared, steps, thickness, pool)
        balls = balls.select(~balls.is_peak)
    if len(balls.centres):
        _paint(balls, squared, steps, thickness, pool)
    return thickness


def _paint(
    balls: Balls, squared: np.ndarray, steps: np.ndarray, thickness: np.ndarray, pool: ThreadPool
) -> None:
    """Raise each voxel's thickness to the diameter of every ball that holds it, slice by slice."""
    (nx, ny, nz), widest = squared.shape, math.sqrt(balls.reaches.max())
    levels = min(int(2 * widest / steps[2]) + 1, nz).bit_length()
    cells, largest = (ny // _CELL + 1, nz // _CELL + 1), np.float32(balls.diameters.max())
    reach = np.array([[-1], [1]]) * (widest / steps[0] + 1)
    near = np.searchsorted(balls.centres[:, 0], np.arange(nx) + reach)

    def in_slices(_: int, start: int, stop: int) -> None:
        spans = np.zeros((ny, levels, nz), np.float32)
        for x in range(start, stop):
            rows = np.flatnonzero(((thickness[x] < largest) & (squared[x] > 0)).any(axis=1))
            if len(rows):
                centres, reaches, diameters, _peaks = balls.select(slice(*near[:, x]))
                discs = _discs(x, centres, reaches, diameters, steps, cells)
                _paint_discs(discs, steps, rows[0], rows[-1], spans)
                _flatten(spans, squared[x], thickness[x])

    pool.share(nx, in_slices)


@kernel
def _discs(
    x: int,
    centres: np.ndarray,
    reaches: np.ndarray,
    diameters: np.ndarray,
    steps: np.ndarray,
    cells: tuple[int, int],
) -> np.ndarray:
    """The balls' sections in a slice, as rows of y, z, squared radius and diameter.

    One is left out if it lies in the widest that is centred near it, and has no larger diameter.
    """
    discs, widest, count = np.empty((len(centres), 5)), np.full(cells, -1), 0
    for ball in range(len(centres)):
        left = reaches[ball] - ((x - centres[ball, 0]) * steps[0]) ** 2
        if left > 0:
            y, z = centres[ball, 1], centres[ball, 2]
            discs[count, 0], discs[count, 1], discs[count, 2] = y, z, left
            discs[count, 3], discs[count, 4] = diameters[ball], math.sqrt(left)
            leader = widest[y // _CELL, z // _CELL]
            if leader < 0 or left > discs[leader, 2]:
                widest[y // _CELL, z // _CELL] = count
            count += 1
    kept, total = np.empty((count, 4)), 0
    for disc in range(count):
        y, z = discs[disc, 0], discs[disc, 1]
        leader = widest[int(y) // _CELL, int(z) // _CELL]
        apart = ((y - discs[leader, 0]) * steps[1]) ** 2 + ((z - discs[leader, 1]) * steps[2]) ** 2
        held = (discs[leader, 4] - discs[disc, 4]) ** 2 > apart
        for column in range(4):
            kept[total, column] = discs[disc, column]
        total += not (held & (discs[leader, 3] >= discs[disc, 3]))
    return kept[:total]


@kernel
def _paint_discs(
    discs: np.ndarray, steps: np.ndarray, first: int, last: int, spans: np.ndarray
) -> None:
    """`spans[y, k, z]` is the largest diameter on all 2**k voxels from z on, in some rows.

    Two such spans cover a disc's row, so a disc costs its width and not its area.
    """
    ny, depth, nz = spans.shape
    hy, per_y, per_z, flat = steps[1], 1 / steps[1], 1 / steps[2], spans.ravel()
    levels, halves = np.zeros(nz + 1, np.int64), np.empty(ny, np.int32)
    for count in range(2, nz + 1):
        levels[count] = levels[count >> 1] + 1
    for disc in range(len(discs)):
        cy, cz, left = int(discs[disc, 0]), int(discs[disc, 1]), discs[disc, 2]
        diameter, rows = np.float32(discs[disc, 3]), min(int(math.sqrt(left) * per_y), ny - 1)
        for dy in range(max(first - cy, cy - last, 0), min(rows, max(cy - first, last - cy)) + 1):
            halves[dy] = int(math.sqrt(max(left - (dy * hy) ** 2, 0.0)) * per_z)
        for y in range(max(cy - rows, first), min(cy + rows, last) + 1):
            half = halves[np.uint64(abs(y - cy))]
            start, stop = max(cz - half, 0), min(cz + half + 1, nz)
            level = levels[np.uint64(stop - start)]
            row = (y * depth + level) * nz
            for at in np.uint64(row + start), np.uint64(row + stop - (1 << level)):
                flat[at] = max(flat[at], diameter)


@kernel
def _flatten(spans: np.ndarray, squared: np.ndarray, thickness: np.ndarray) -> None:
    """Hand each span down to its two halves, and leave `spans` at zero."""
    ny, depth, nz = spans.shape
    for y in range(ny):
        for level in range(depth - 1, 0, -1):
            upper, lower = spans[y, level], spans[y, level - 1]
            later = lower[1 << level - 1 :]
            for z in range(len(later)):
                later[z] = np.fmax(later[z], upper[z])
            for z in range(nz):
                lower[z], upper[z] = np.fmax(lower[z], upper[z]), 0
        values, radii, row = spans[y, 0], squared[y], thickness[y]
        for z in range(nz):
            row[z], values[z] = np.fmax(row[z], values[z] * np.float32(radii[z] > 0)), 0
