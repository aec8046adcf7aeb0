"""A scan's mean strains, summed on the card."""

import numpy as np

from voxprop.physics.elasticity.averages import Average
from voxprop.physics.gpu.device import Array, Kernel, cuda, each, f32, xp
from voxprop.physics.gpu.elasticity.grid import across_columns


class CardAverage(Average):
    """Its `solid` is on the card, and so are the cells that it takes."""

    def _sums(self, fields: Array) -> np.ndarray:
        if 0 in fields.strides:  # ones and places, which the host has broadcast
            distinct = fields[tuple(slice(None if step else 1) for step in fields.strides)]
            fields = xp.empty(fields.shape, f32)
            fields[...] = xp.asarray(np.array(distinct))
        x, y, z = self._factors
        columns = xp.empty((3 * len(fields), y.shape[1] * z.shape[1]), f32)
        each(_along_x, columns.shape[1], fields, self._solid, xp.asarray(x), columns)()
        sums = across_columns(columns, y, z).reshape(-1, 3, 3, 3).transpose(1, 2, 3, 0)
        return np.array([sums[1:, 0, 0], sums[0, 1:, 0], sums[0, 0, 1:]])


@Kernel
def _along_x(fields: Array, solid: Array, factors: Array, columns: Array) -> None:
    """Each field's sums with the three rows of `factors`. A node weighs as its solid voxels."""
    column = cuda.grid(1)
    if column >= columns.shape[1]:
        return
    (y, z), totals = divmod(column, fields.shape[3]), cuda.local.array(9, f32)
    for k in range(9):
        totals[k] = 0
    behind = 0
    for x in range(fields.shape[1]):
        ahead = 0
        if x < len(solid):
            for j in range(max(y - 1, 0), min(y + 1, solid.shape[1])):
                for k in range(max(z - 1, 0), min(z + 1, solid.shape[2])):
                    ahead += int(solid[x, j, k] != 0)
        for c in range(len(fields)):
            value = fields[c, x, y, z] * f32(behind + ahead)
            for k in range(3):
                totals[3 * c + k] += value * factors[k, x]
        behind = ahead
    for k in range(len(columns)):
        columns[k, column] = totals[k]
