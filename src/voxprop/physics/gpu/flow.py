"""`flow.stokes.Stokes` and the vectors of MINRES on the card. The host has built the grid.

A solution is the sum of the steps, in double precision, and all else is single.
"""

from typing import Any

import numpy as np

from voxprop.physics.flow import stencil, stokes
from voxprop.physics.flow.grid import Grid
from voxprop.physics.flow.stokes import singles
from voxprop.physics.gpu.aggregation import Nodes
from voxprop.physics.gpu.device import Array, Kernel, cuda, each, f32, recorded, xp
from voxprop.physics.gpu.network_cycle import Multigrid
from voxprop.physics.gpu.vectors import dot, sum_into
from voxprop.physics.linalg import minres
from voxprop.physics.linalg.aggregation import Graph


class Stokes:
    """Each of the four Laplacians has a multigrid of its own."""

    def __init__(self, grid: Grid, edges: np.ndarray) -> None:
        count = len(grid.flags)
        self.size, self.nearest = 4 * count, stokes.nearest_eigenvalue(grid, edges)
        arrays = grid.neighbours, grid.flags, grid.walls, grid.friction.astype(f32)
        neighbours, *_ = operator = [xp.asarray(array.ravel()) for array in arrays]
        self._matrix, c = (*operator, singles(grid.gradient)), singles(grid.gradient**2)
        cells = xp.asarray(np.append(grid.voxels.view(np.int32), np.int32(0)))
        starts = xp.arange(0, 6 * count + 1, 6, dtype=np.int64)
        mobility = xp.zeros(3 * count, np.uint16)
        self._lanes: list[Multigrid] = []
        for lane in range(4):
            graph = Graph(starts, neighbours, xp.empty(6 * count, f32), xp.empty(count, f32))
            each(_links, count, *operator, mobility, c, lane, graph.weights, graph.ground)()
            levels = Multigrid(Nodes(graph, cells, grid.shape, edges), stokes.BOOSTS[lane])
            self._lanes.append(levels)
            if lane < 3:  # the mobility by one cycle, or by one Jacobi step if that gives more
                levels.load.fill(1)
                levels.cycle()
                faces = xp.maximum(levels.x, levels.inverse) * c[lane]
                mobility[lane::3] = (faces.view(np.uint32) >> 16).astype(np.uint16)
        self._cycles = [recorded(levels.cycle) for levels in self._lanes]

    def multiply(self, vector: Array, scale: float, keep: float, out: Array) -> float:
        each(_multiply, self.size, *self._matrix, vector, out)(f32(scale), f32(keep))
        return dot(vector, out)

    def precondition(self, vector: Array, out: Array) -> float:
        for lane, levels in enumerate(self._lanes):
            levels.load[:] = vector[lane::4]
            self._cycles[lane]()
        weights = singles(stokes.OF_CYCLES), singles(stokes.OF_IDENTITY)
        each(_blend, self.size // 4, *(levels.x for levels in self._lanes), vector, *weights, out)()
        return dot(vector, out)

    def residual(self, axis: int, x: Array, out: Array) -> float:
        terms, total = xp.empty(self.size, f32), xp.empty(1, np.float64)
        each(_residual, self.size, *self._matrix, axis, x, out, terms)()
        sum_into(terms, total)()
        return float(total[0])

    def mutual(self, axis: int, x: Array, y: Array, residual: Array) -> float:
        """For a periodic cell, all of whose faces have a whole control volume."""
        return float(y[axis::4].sum()) + dot(x.astype(f32), residual)


class Minres(minres.Minres):
    zeros = staticmethod(xp.zeros)

    def _advance(self, x: Array, length: float, weights: np.ndarray, *vectors: Any) -> None:
        each(_advance, len(x), x, *vectors)(f32(length), *weights)


@Kernel
def _links(
    neighbours: Array,
    flags: Array,
    walls: Array,
    friction: Array,
    mobility: Array,
    c: stencil.Three,
    lane: int,
    weights: Array,
    ground: Array,
) -> None:
    cell = cuda.grid(1)
    if cell < len(ground):
        stencil.cell_links(
            neighbours, flags, walls, friction, mobility, c, lane, weights, ground, cell
        )


@Kernel
def _multiply(
    neighbours: Array,
    flags: Array,
    walls: Array,
    friction: Array,
    g: stencil.Three,
    x: Array,
    out: Array,
    scale: float,
    keep: float,
) -> None:
    at = cuda.grid(1)
    if at < len(out):
        row = stencil.row(neighbours, flags, walls, friction, g, x, at >> 2, at & 3, f32)
        out[at] = scale * row + keep * out[at]


@Kernel
def _residual(
    neighbours: Array,
    flags: Array,
    walls: Array,
    friction: Array,
    g: stencil.Three,
    axis: int,
    x: Array,
    out: Array,
    terms: Array,
) -> None:
    """out = f - S x, and the terms of x·(f + out)."""
    at = cuda.grid(1)
    if at < len(out):
        force = stencil.force(flags, at >> 2, at & 3, axis)
        left = force - stencil.row(neighbours, flags, walls, friction, g, x, at >> 2, at & 3, f32)
        out[at], terms[at] = left, f32(x[at]) * (force + left)


@Kernel
def _blend(
    u: Array,
    v: Array,
    w: Array,
    p: Array,
    loads: Array,
    of_cycles: tuple[float, ...],
    of_loads: tuple[float, ...],
    out: Array,
) -> None:
    cell = cuda.grid(1)
    if cell < len(p):
        cycled = u[cell], v[cell], w[cell], p[cell]
        for lane in range(4):
            at = 4 * cell + lane
            out[at] = of_cycles[lane] * cycled[lane] + of_loads[lane] * loads[at]


@Kernel
def _advance(
    x: Array,
    v: Array,
    next_v: Array,
    z: Array,
    last: Array,
    before: Array,
    length: float,
    along_v: float,
    a: float,
    b: float,
    c: float,
) -> None:
    at = cuda.grid(1)
    if at < len(x):
        next_v[at] -= along_v * v[at]
        x[at] += length * last[at]
        before[at] = a * z[at] + b * last[at] + c * before[at]
