"""From design variables to a solid with a minimum feature size.

The variables, one a voxel, are smoothed by a Gaussian and opened by a ball. The solid is where the
resulting level is at least one half. Thresholding and opening commute, so at any threshold it is a
union of such balls (Sigmund 2007, doi:10.1007/s00158-006-0087-x).
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from voxprop.design.symmetry import Orbits
from voxprop.morphology.connectivity import pieces
from voxprop.runtime.jit import kernel

_SHIFTS = 300


class Level(NamedTuple):
    """`eroded` and `opened` have the cell's shape. `source` is the voxel that each value is of."""

    eroded: np.ndarray
    opened: np.ndarray
    source: np.ndarray


def ball(diameter: int) -> np.ndarray:
    """The offsets, shape (n, 3), of the voxels whose centres lie in a ball of so many voxels.

    The innermost come first. In that order balls can leave a thin wall without cutting others off.
    """
    places = np.indices((diameter,) * 3).reshape(3, -1).T
    radii = np.linalg.norm(places - (diameter - 1) / 2, axis=1)
    order = np.argsort(radii, kind="stable")
    return places[order[radii[order] <= diameter / 2]] - diameter // 2


class Geometry:
    """The filter and the opening of a periodic cube of `size` voxels.

    `orbits` are those of its voxels under the symmetry, and `centre_orbits` those of the balls.
    """

    def __init__(self, size: int, min_feature: int, symmetry: str | None = None) -> None:
        self.shape, self.ball, self.symmetry = (size,) * 3, ball(min_feature), symmetry
        self.orbits = Orbits(size, symmetry)
        self.centre_orbits = Orbits(size, symmetry, at_corners=min_feature % 2 == 0)
        apart = abs(
            (np.subtract.outer(np.arange(size), np.arange(size)) + size / 2) % size - size / 2
        )
        width = max(1.0, 0.43 * min_feature)
        weights = np.exp(-((apart / width) ** 2) / 2) * (apart <= 4 * width)
        self._gaussian = (weights / weights.sum(1)).astype(np.float32)

    def smoothed(self, fields: np.ndarray) -> np.ndarray:
        """The periodic Gaussian filter, which is its own transpose, on the last three axes."""
        size, weights = self.shape[0], self._gaussian
        along_z = fields.reshape(-1, size) @ weights
        along_y = weights @ along_z.reshape(-1, size, size)
        return (weights @ along_y.reshape(-1, size, size * size)).reshape(fields.shape)

    def level(self, variables: np.ndarray) -> Level:
        eroded, lowest = _erosion(self.smoothed(variables), self.ball)
        opened, highest = _erosion(-eroded, -self.ball)
        return Level(eroded, -opened, lowest.ravel()[highest.ravel()])

    def by_variables(self, level: Level, by_level: np.ndarray) -> np.ndarray:
        """Turn derivatives by the opened level, shape (n, voxels), into those by the variables."""
        gathered = np.zeros_like(by_level)
        _add_at(gathered, level.source, by_level)
        return self.smoothed(gathered.reshape(-1, *self.shape)).reshape(by_level.shape)

    def solid(self, centres: np.ndarray) -> np.ndarray:
        """The union of the balls around the voxels of a mask."""
        return _erosion(-centres.astype(np.float32), -self.ball)[0] < 0

    def touching(self, voxels: np.ndarray) -> np.ndarray:
        """The centres whose balls cover a voxel of a mask."""
        return _erosion(-voxels.astype(np.float32), self.ball)[0] < 0

    def network(self, centres: np.ndarray) -> np.ndarray:
        """`as_network`, with the symmetry. A network crosses each mirror, and meets its image."""
        return self.centre_orbits.union(as_network(centres))


def surface(solid: np.ndarray) -> np.ndarray:
    """The voxels, solid or void, that share a face with one of the other kind."""
    return np.any([solid != np.roll(solid, by, axis) for axis in range(3) for by in (-1, 1)], 0)


def best_shift(
    solid: np.ndarray, start: np.ndarray, symmetry: str | None, rng: np.random.Generator
) -> np.ndarray:
    """The shift of a periodic mask at which the cell's faces cut as little loose as is found.

    It is `start` if that cuts nothing loose. A symmetric cell keeps mirrors in its faces.
    """

    def loose(shift: np.ndarray) -> int:
        sizes = pieces(np.roll(solid, shift, (0, 1, 2)), periodic=False).sizes()
        return int(sizes.sum() - sizes.max())

    size, best, least = len(solid), start, loose(start)
    for _ in range(20 if symmetry else _SHIFTS):
        if not least or (symmetry and size % 2):
            break
        if symmetry:
            shift = best + size // 2 * rng.integers(2, size=1 if symmetry == "cubic" else 3)
        else:
            shift = best + rng.integers(size, size=3) * (rng.random(3) < 0.6)
        if (found := loose(shift)) <= least:
            best, least = shift, found
    return best


def as_network(centres: np.ndarray) -> np.ndarray:
    """The mask as one piece that percolates in three directions, joined at faces or corners.

    Loose pieces go. The others, such as parallel columns, are joined by the shortest lines, and a
    line across the cell is added for each direction that is still missing.
    """
    found = pieces(centres, corners=True)
    counts = found.sizes()
    kept = sorted(found.spans, key=lambda label: -counts[label])
    network = found.mask(kept[:1])
    for label in kept[1:]:
        network |= shortest_line(network, piece := found.mask([label])) | piece
    for axis in range(3):
        span = pieces(network, corners=True).spans.get(1, np.zeros((0, 3)))
        if (span[:, axis] ** 2).sum() < 1 - 1e-9:
            network |= line_across(network, axis)
    return network


def shortest_line(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A mask of the shortest line between two periodic masks."""
    size, ours, theirs = len(first), np.argwhere(first), np.argwhere(second)
    distances, nearest = KDTree(ours, boxsize=size).query(theirs)
    start = theirs[distances.argmin()]
    way = (ours[nearest[distances.argmin()]] - start + size // 2) % size - size // 2
    places = start + np.rint(np.linspace(0, way, abs(way).max() + 1)).astype(int)
    line = np.zeros_like(first)
    line[*(places % size).T] = True
    return line


def line_across(weights: np.ndarray, axis: int) -> np.ndarray:
    """A mask of the line along an axis that has the largest sum of `weights`."""
    filled, line = weights.sum(axis), np.zeros(weights.shape, bool)
    np.moveaxis(line, axis, 2)[np.unravel_index(filled.argmax(), filled.shape)] = True
    return line


def _erosion(values: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least of a periodic field over the offsets, and the flat index of where that is."""
    reach = int(abs(offsets).max())
    indices = np.arange(values.size, dtype=np.int32).reshape(values.shape)
    least, source = np.full_like(values, np.inf), np.empty_like(indices)
    padded = np.pad(values, reach, "wrap"), np.pad(indices, reach, "wrap")
    _keep_least(*padded, offsets + reach, least, source)
    return least, source


@kernel
def _keep_least(
    values: np.ndarray,
    indices: np.ndarray,
    offsets: np.ndarray,
    least: np.ndarray,
    source: np.ndarray,
) -> None:
    nx, ny, nz = least.shape
    for x in range(nx):
        for y in range(ny):
            best, where = least[x, y], source[x, y]
            for n in range(len(offsets)):
                i, j, k = x + offsets[n, 0], y + offsets[n, 1], offsets[n, 2]
                row, places = values[i, j, k : k + nz], indices[i, j, k : k + nz]
                for z in range(nz):
                    lower = row[z] < best[z]
                    where[z] = places[z] if lower else where[z]
                    best[z] = row[z] if lower else best[z]


@kernel
def _add_at(sums: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """`np.add.at` on each row, which takes several times as long."""
    for row in range(len(sums)):
        for n in range(len(places)):
            sums[row, places[n]] += values[row, n]
