"""The inscribed balls that decide a phase's local thickness, as `thickness` defines them."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.memory import require_memory
from voxprop.runtime.threads import ThreadPool, slabs

FLAT_SHARE = 0.7  # of a ball's radius, over which a wall must be level to count as flat
_TIE = 1 - 1e-7  # Squared distances that differ by less are equal.
_BALL, _PEAK, _WALL = 1, 2, -1
_BYTES_A_BALL = 170


class Balls(NamedTuple):
    """In the order of their voxels. A ball holds the voxels within its squared reach."""

    centres: np.ndarray
    reaches: np.ndarray
    diameters: np.ndarray
    is_peak: np.ndarray

    def select(self, which: np.ndarray | slice) -> "Balls":
        return Balls(*(column[which] for column in self))


def _ridge(squared: np.ndarray, steps: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Each voxel's kind. It is positive for a ball that lies in no neighbour's."""
    largest, shortest = max(pool.by_slab(np.max, squared)), steps[np.array(squared.shape) > 1].min()
    width = max(shortest**2, largest / (squared.size / 64 + 1000))
    needed = np.zeros((int(largest / width) + 2, 8))
    _farthest_points(np.array(squared.shape), steps, largest, width, needed)
    np.maximum.accumulate(needed, out=needed)
    kinds = np.zeros(squared.shape, np.int8)
    pool.share(len(squared), lambda _, a, b: _find_ridge(squared, needed, width, a, b, kinds))

    need = _BYTES_A_BALL * sum(_counts(kinds, pool)) / kinds.size + 5
    require_memory(squared.shape, need, "measure a part of it with `crop`")
    return kinds


def ridge_balls(
    squared: np.ndarray, steps: np.ndarray, diameters: np.ndarray, pool: ThreadPool
) -> Balls:
    """Those on voxel centres that lie in no neighbour's, with `diameters` from an image."""
    kinds = _ridge(squared, steps, pool)
    centres = _places(kinds > 0, 0)
    at = tuple(centres.T)
    return Balls(centres, squared[at] * _TIE, diameters[at].astype(float), kinds[at] == _PEAK)


def inscribed_balls(squared: np.ndarray, steps: np.ndarray, pool: ThreadPool) -> Balls:
    """Those that can matter, in the longest voxel edge. `steps` are the `relative_edges`."""
    kinds, shortest = _ridge(squared, steps, pool), steps[np.array(squared.shape) > 1].min()
    parts = slabs(kinds.shape)
    peaks = np.vstack(pool.map(lambda part: _places(kinds[part] == _PEAK, part.start), parts))
    refined, limits = np.sqrt(squared[*peaks.T]), np.full(len(peaks), np.inf)
    plain = 2 * refined - shortest / 2
    shifts = [np.arange(-2, 3) / 4 * (n > 1) * h for n, h in zip(squared.shape, steps, strict=True)]
    grid = np.ascontiguousarray(np.unique(np.reshape(np.meshgrid(*shifts), (3, -1)), axis=1))

    def refine(_: int, start: int, stop: int) -> None:
        _limit_by_chords(squared, steps, peaks[start:stop], limits[start:stop])
        part, radii = peaks[start:stop], refined[start:stop]
        sizes = (radii * 4 / shortest).astype(int)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            # Only walls within a voxel's diagonal of the nearest can be nearest to the grid.
            outer = (size + 1) / 4 * shortest + 2 * np.linalg.norm(grid[:, 0])
            shell = _shell(np.array(squared.shape), steps, size / 4 * shortest * _TIE, outer)
            radii[alike] = _widest_gaps(kinds, steps, shell, grid, part[alike])

    pool.share(len(peaks), refine)
    # A peak that its chords have narrowed no longer stands in for its neighbours.
    narrowed, last = peaks[limits < plain], np.subtract(squared.shape, 1)
    for step in product((-1, 0, 1), repeat=3):
        beside = tuple((narrowed + step).clip(0, last).T)
        kinds[beside] = kinds[beside] + _BALL * ((kinds[beside] == 0) & (squared[beside] > 0))

    ends = np.cumsum([0, *_counts(kinds, pool)])
    size = ends[-1]
    balls = Balls(np.empty((size, 3), int), np.empty(size), np.empty(size), np.empty(size, bool))

    def gather(at: int) -> None:
        part, own = parts[at], balls.select(slice(*ends[at : at + 2]))
        ridge, tops = kinds[part] > 0, slice(*np.searchsorted(peaks[:, 0], [part.start, part.stop]))
        own.centres[:], own.is_peak[:] = _places(ridge, part.start), kinds[part][ridge] == _PEAK
        radii = np.sqrt(squared[part][ridge])
        own.diameters[:] = 2 * radii - shortest / 2
        own.diameters[own.is_peak] = np.minimum(2 * refined[tops] - shortest / 2, limits[tops])
        radii[own.is_peak] = refined[tops] + shortest / 2
        own.reaches[:] = radii**2 * _TIE

    pool.map(gather, range(len(parts)))
    return balls


def _counts(kinds: np.ndarray, pool: ThreadPool) -> list[int]:
    """The number of balls in each slab."""
    return pool.by_slab(lambda part: int(np.count_nonzero(part > 0)), kinds)


def _places(slab: np.ndarray, start: int) -> np.ndarray:
    x, y, z = np.unravel_index(np.flatnonzero(slab), slab.shape)
    return np.column_stack([x + start, y, z])


@kernel
def _farthest_points(
    shape: np.ndarray, steps: np.ndarray, largest: float, width: float, farthest: np.ndarray
) -> None:
    """By bin of squared distance from a voxel: the greatest from each kind of its neighbours."""
    for x in range(shape[0]):
        for y in range(shape[1]):
            for z in range(shape[2]):
                own = (x * steps[0]) ** 2 + (y * steps[1]) ** 2 + (z * steps[2]) ** 2
                if own > largest:
                    break
                at = int(own / width)
                for kind in range(8):
                    other = ((x + (kind >> 2)) * steps[0]) ** 2
                    other += ((y + (kind >> 1 & 1)) * steps[1]) ** 2
                    other += ((z + (kind & 1)) * steps[2]) ** 2
                    farthest[at, kind] = max(farthest[at, kind], other)


@inlined
def _highest_neighbours(squared: np.ndarray, x: int, y: int, rows: np.ndarray) -> None:
    """`rows[k, z + 1]` is the highest of the rows beside (x, y) along x (k & 2) and y (k & 1)."""
    nx, ny, nz = squared.shape
    for kind in range(4):
        dx, dy = kind >> 1, kind & 1
        # At the box's face the neighbour on the other side stands in, and in a 2D image none does.
        x0, x1 = abs(x - dx), x + dx if x + dx < nx else x - dx
        y0, y1 = abs(y - dy), y + dy if y + dy < ny else y - dy
        if dx < nx and dy < ny:
            a, b, c, d = squared[x0, y0], squared[x0, y1], squared[x1, y0], squared[x1, y1]
            row = rows[kind, 1:]
            for z in range(nz):
                row[z] = max(max(a[z], b[z]), max(c[z], d[z]))


@kernel
def _find_ridge(
    squared: np.ndarray, needed: np.ndarray, width: float, start: int, stop: int, kinds: np.ndarray
) -> None:
    """Mark walls, local maxima, and balls with a voxel that no neighbour's larger ball holds."""
    rows = np.zeros((4, squared.shape[2] + 2))
    for x in range(start, stop):
        for y in range(squared.shape[1]):
            _highest_neighbours(squared, x, y, rows)
            for z in range(squared.shape[2]):
                own = rows[0, z + 1]
                if own <= 0:
                    kinds[x, y, z] = _WALL * (own == 0)
                    continue
                at, highest, held = int(own * _TIE / width), 0.0, False
                for kind in range(4):
                    level, aside = rows[kind, z + 1], max(rows[kind, z], rows[kind, z + 2])
                    highest = max(highest, max(level, aside))
                    held |= level * _TIE**2 > max(own, needed[at, 2 * kind])
                    held |= aside * _TIE**2 > max(own, needed[at, 2 * kind + 1])
                kinds[x, y, z] = _PEAK if highest * _TIE <= own else 0 if held else _BALL


@inlined
def _to_wall(squared: np.ndarray, x: int, y: int, z: int, axis: int, way: int, far: int) -> int:
    """The steps along an axis to the first wall voxel, or -1 if none is within `far` steps."""
    nx, ny, nz = squared.shape
    dx, dy, dz = way * (axis == 0), way * (axis == 1), way * (axis == 2)
    for count in range(far + 1):
        if not (0 <= x < nx and 0 <= y < ny and 0 <= z < nz):
            break
        if squared[x, y, z] == 0:
            return count
        x, y, z = x + dx, y + dy, z + dz
    return -1


@kernel
def _limit_by_chords(
    squared: np.ndarray, steps: np.ndarray, peaks: np.ndarray, limits: np.ndarray
) -> None:
    at = np.empty(3, np.int64)
    for peak in range(len(peaks)):
        x, y, z = peaks[peak, 0], peaks[peak, 1], peaks[peak, 2]
        radius = math.sqrt(squared[x, y, z])
        for axis in range(3):
            far = int(2 * (radius + 1) / steps[axis]) + 2
            before = _to_wall(squared, x, y, z, axis, -1, far)
            after = _to_wall(squared, x, y, z, axis, 1, far - before) if before > 0 else -1
            if after < 0:
                continue
            flat = True
            for side in range(4):
                other = (axis + 1 + (side >> 1)) % 3
                at[0], at[1], at[2] = x, y, z
                at[other] += (1 - 2 * (side & 1)) * int(FLAT_SHARE * radius / steps[other] + 1e-6)
                at[other] = min(max(at[other], 0), squared.shape[other] - 1)
                u, v, w = at[0], at[1], at[2]
                if squared[u, v, w] >= 0 and (
                    _to_wall(squared, u, v, w, axis, -1, far) != before
                    or _to_wall(squared, u, v, w, axis, 1, far) != after
                ):
                    flat = False
                    break
            limits[peak] = min(limits[peak], (before + after - (1 if flat else 0.5)) * steps[axis])


@kernel
def _shell(shape: np.ndarray, steps: np.ndarray, inner: float, outer: float) -> np.ndarray:
    """Rows of x, y, z for each step within the box whose length is between two radii."""
    nx, ny = (min(int(outer / steps[0]), shape[0] - 1), min(int(outer / steps[1]), shape[1] - 1))
    found = []
    for x in range(-nx, nx + 1):
        for y in range(-ny, ny + 1):
            used = (x * steps[0]) ** 2 + (y * steps[1]) ** 2
            low = math.ceil(math.sqrt(max(inner**2 - used, 0.0)) / steps[2])
            high = int(math.sqrt(outer**2 - used) / steps[2]) if used <= outer**2 else -1
            for z in range(low, min(high + 1, shape[2])):
                found.append((x, y, z))
                if z:
                    found.append((x, y, -z))
    return np.array(found)


@kernel
def _widest_gaps(
    kinds: np.ndarray, steps: np.ndarray, shell: np.ndarray, grid: np.ndarray, peaks: np.ndarray
) -> np.ndarray:
    """By peak: the largest distance from a point of `grid` to the nearest wall in `shell`."""
    nx, ny, nz = kinds.shape
    flat, strides, margin = kinds.ravel(), (ny * nz, nz, 1), np.zeros(3, np.int64)
    offsets, before = np.empty(len(shell), np.int64), np.empty(len(shell), np.int64)
    for k in range(len(shell)):
        top = 0
        for axis in range(3):
            margin[axis] = max(margin[axis], shell[k, axis])
            top = axis if abs(shell[k, axis]) > abs(shell[k, top]) else top
        offsets[k] = (shell[k, 0] * ny + shell[k, 1]) * nz + shell[k, 2]
        before[k] = offsets[k] - (strides[top] if shell[k, top] > 0 else -strides[top])

    gx, gy, gz = grid[0], grid[1], grid[2]
    near, gaps, radii = np.empty(len(shell), np.int64), np.empty(len(gx)), np.empty(len(peaks))
    for peak in range(len(peaks)):
        x, y, z = peaks[peak, 0], peaks[peak, 1], peaks[peak, 2]
        clear = margin[0] <= x < nx - margin[0] and margin[1] <= y < ny - margin[1]
        clear, at, count = clear and margin[2] <= z < nz - margin[2], (x * ny + y) * nz + z, 0
        for k in range(len(shell)):
            if clear or (
                0 <= x + shell[k, 0] < nx
                and 0 <= y + shell[k, 1] < ny
                and 0 <= z + shell[k, 2] < nz
            ):
                # A wall voxel behind another is farther from every point.
                near[np.uint64(count)], hidden = k, flat[np.uint64(at + before[k])] == _WALL
                count += (flat[np.uint64(at + offsets[k])] == _WALL) > hidden
        gaps[:] = np.inf
        for wall in range(count):
            k = near[wall]
            px, py, pz = shell[k, 0] * steps[0], shell[k, 1] * steps[1], shell[k, 2] * steps[2]
            for i in range(len(gaps)):
                gap = (px - gx[i]) ** 2 + (py - gy[i]) ** 2 + (pz - gz[i]) ** 2
                gaps[i] = np.fmin(gaps[i], gap)  # `min` makes masked stores, slow on some AMDs
        radii[peak] = math.sqrt(gaps.max())
    return radii
