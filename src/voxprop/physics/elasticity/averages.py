"""The mean strain and stress of a scan, over the whole sample or under a window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from voxprop.runtime.jit import compiled

if TYPE_CHECKING:
    from voxprop.physics.elasticity.solves import AnyCell

_I, _J = np.array([[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]])


class Average:
    """Means under a `window`: each axis's weights of the voxels. `edges` is the voxel's size.

    By parts, the mean gradient along an axis is the mean displacement where the window falls, less
    that where it rises, over their distance. For the whole sample these are two opposite faces.
    A void has no displacement, so both means are over the `solid` alone, between its centroids.
    """

    def __init__(
        self, solid: np.ndarray, window: Sequence[np.ndarray], edges: Sequence[float]
    ) -> None:
        self.window = window
        # Each node's number of solid voxels. An axis one voxel long has one plane of nodes.
        self._solid = solid.astype(np.uint8)
        factors, places = [], []
        for axis, along in enumerate(window):
            if len(along) == 1:
                factors.append(np.array([[1.0], [0], [0]]))
            else:
                padded = np.moveaxis(
                    np.pad(self._solid, np.eye(3, dtype=int)[:, [axis] * 2]), axis, 0
                )
                self._solid = np.moveaxis(padded[1:] + padded[:-1], 0, axis)
                weights = np.pad(along, 1, "edge")
                slope = np.diff(np.pad(along, 1))
                middle = (weights[1:] + weights[:-1]) / 2
                factors.append(np.array([middle, (-slope).clip(0), slope.clip(0)]))
            places.append(np.arange(factors[-1].shape[1]) * edges[axis] / min(edges))
        self._solid = np.ascontiguousarray(self._solid)
        self._factors = tuple(np.array(each, np.float32) for each in factors)

        ones = np.broadcast_to(np.float32(1), (1, *self._solid.shape))
        self._totals = np.maximum(self._sums(ones), 1e-30)
        grids = np.ix_(*(along.astype(np.float32) for along in places))
        distances = np.hstack([self._differences(np.broadcast_to(g, ones.shape)) for g in grids])
        self._over_distances = np.linalg.pinv(distances, rtol=1e-5)

    def of(self, cell: "AnyCell", case: int) -> np.ndarray:
        """The mean strain and stress, shape (2, 6), of the case that the cell has selected."""
        moved = cell.displacement(np.eye(len(cell.cases))[case])
        gradient = self._over_distances @ self._differences(moved)
        strain = gradient[_I, _J] + gradient[_J, _I] * (_I != _J)
        return np.array([cell.cases[case].strain + strain, cell.means(self.window)[1]])

    def _sums(self, fields: np.ndarray) -> np.ndarray:
        """Shape (axis, falling or rising, field)."""
        sums = np.zeros((3, 2, len(fields)))
        fields = np.asarray(fields, np.float32)
        x, y, z = self._factors
        _add_weighted(np.broadcast_to(fields, fields.shape), self._solid, x, y, z, sums)
        return sums

    def _differences(self, fields: np.ndarray) -> np.ndarray:
        means = self._sums(fields) / self._totals
        return (means[:, 0] - means[:, 1]) * (self._totals.min(1) > 1e-30)


@compiled(fastmath=True)
def _add_weighted(
    fields: np.ndarray,
    solid: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    along_z: np.ndarray,
    sums: np.ndarray,
) -> None:
    nx, ny, nz = solid.shape
    for x in range(nx):
        for c in range(len(fields)):
            for y in range(ny):
                level = falling = rising = 0.0
                row, counts = fields[c, x, y], solid[x, y]
                for z in range(nz):
                    value = row[z] * np.float32(counts[z])
                    level += value * along_z[0, z]
                    falling += value * along_z[1, z]
                    rising += value * along_z[2, z]
                for side in range(2):
                    sums[0, side, c] += along_x[1 + side, x] * along_y[0, y] * level
                    sums[1, side, c] += along_x[0, x] * along_y[1 + side, y] * level
                    sums[2, side, c] += (
                        along_x[0, x] * along_y[0, y] * (rising if side else falling)
                    )
