"""The Stokes system of a grid, with a block-diagonal preconditioner. A `minres.System`.

Each velocity gets one multigrid cycle on its Laplacian A. The pressure gets I + (Gᵀ W G)⁻¹: the
identity serves within a pore, and Darcy's operator, again by one cycle, between pores. W = A⁻¹ 1
is the local mobility. The finest level sweeps all four at once, and they share its aggregates.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from voxprop.physics.flow import stencil
from voxprop.physics.flow.grid import Grid
from voxprop.physics.linalg import aggregation, multigrid
from voxprop.runtime.threads import ThreadPool

# Walls keep the velocities' errors short, so their coarse correction needs little enlarging.
BOOSTS = (1.2, 1.2, 1.2, multigrid.BOOST)
# The weights of the cycles and of the identity: the fewest steps on sandstone and on open cells.
OF_CYCLES, OF_IDENTITY = (1, 1, 1, 1.5), (0, 0, 0, 0.7)
# The preconditioned eigenvalue nearest to zero is taken as this for cubic voxels, or less if the
# steps show it.
NEAREST = 0.1


class Stokes:
    """Unit viscosity, and lengths in the unit of the grid's edges. Vectors have `size` entries.

    `check` gets the number of aggregates on the first coarse level, before that is built.
    """

    def __init__(
        self, grid: Grid, edges: np.ndarray, pool: ThreadPool, check: Callable[[int], object]
    ) -> None:
        self._flags, self._gradient, self._pool = grid.flags, grid.gradient, pool
        self.size = 4 * len(grid.flags)
        self.nearest = nearest_eigenvalue(grid, edges)
        self._sums = np.zeros(len(grid.voxels) // stencil.CHUNK + 1)
        self._cells = grid.neighbours.view(np.uint32).ravel(), grid.flags
        self._operator = *self._cells, grid.walls.ravel(), grid.friction.ravel()
        self._c = singles(grid.gradient**2)
        shares = np.array([(1, 1, 1)] * 3 + [(1, 0.5, 0.5)])  # of a control volume's faces
        by_walls = (grid.friction + 2 * shares @ grid.gradient[:, None] ** 2).ravel()
        by_walls = np.divide(1, np.where(by_walls > 0, by_walls, np.inf), dtype=np.float32)
        self._diagonals = grid.walls.ravel(), by_walls, np.zeros(len(grid.flags), np.float32)
        self._mobility = np.zeros(3 * len(grid.flags), np.uint16)
        self._coarse: list[multigrid.Multigrid] = []
        # The four lanes' coarse levels cycle side by side, each on its share of the threads.
        self._lane_pools = [ThreadPool(max(pool.size // 4, 1)) for _ in range(4)]
        self._build(grid, edges, check)

    def multiply(self, vector: np.ndarray, scale: float, keep: float, out: np.ndarray) -> float:
        matrix = *self._operator, self._c, singles(self._gradient)
        return self._summed(stencil.multiply, *matrix, vector, *singles((scale, keep)), out)

    def precondition(self, vector: np.ndarray, out: np.ndarray) -> float:
        self._cycle(vector, out)
        weights = singles(OF_CYCLES), singles(OF_IDENTITY)
        return self._summed(stencil.blend, self._flags, vector, *weights, out)

    def residual(self, axis: int, x: np.ndarray, out: np.ndarray) -> float:
        """Write f - Sx into `out`, for a unit body force f along `axis`. Returns 2 f·x - x·Sx."""
        gradient = tuple(self._gradient.tolist())
        return self._summed(stencil.residual, *self._operator, gradient, axis, x, out)

    def mutual(self, axis: int, x: np.ndarray, y: np.ndarray, residual: np.ndarray) -> float:
        """f·y + x·g - x·Sy, for x under a force f along `axis`, and y with `residual` g - Sy."""
        return self._summed(stencil.mutual, self._flags, axis, x, y, residual)

    def _build(self, grid: Grid, edges: np.ndarray, check: Callable[[int], object]) -> None:
        count = len(grid.voxels)
        sizes, pool = aggregation.block_sizes(grid.shape, edges), self._pool
        block, shape = aggregation.blocks_of(grid.voxels, grid.shape, sizes, pool)
        # Threads take whole layers of blocks, so that no two add to one group.
        layers = grid.planes.take(np.arange(shape[0] + 1) * sizes[0], axis=1, mode="clip")
        self._colours = layers = layers[layers[:, 0] < layers[:, -1]]
        linked = np.repeat(grid.gradient > 0, 2)
        weights = pool.image(lambda near: (near < count) & linked, grid.neighbours, dtype="f4")
        starts = np.arange(0, 6 * count + 7, 6, dtype=np.int32)
        graph = aggregation.Graph(
            starts, grid.neighbours.ravel(), weights.ravel(), np.zeros(count + 1, np.float32)
        )
        group, block = aggregation.merge(graph, np.append(block, np.int32(-1)), layers, pool)
        check(groups := len(block))
        members = aggregation.members_of(group, groups, layers, pool)
        # A spare group at the end takes the cells that have none. The last colour needs no group.
        swept = group[: layers[-1, 0]]
        self._group = pool.image(lambda g: np.where(g < 0, groups, g), swept, dtype=np.int32)
        self._corrections = np.zeros(4 * (groups + 1), np.float32)
        for lane in range(4):
            if lane == 3:  # until now the cycle has left the pressure at zero
                self._find_mobility()
            matrix = *self._operator, self._mobility, self._c, lane
            self._over(0, count, stencil.links, *matrix, *graph[2:4], self._diagonals[2])
            if groups:
                coarse = aggregation.contract(graph, group, members, pool)
                levels = aggregation.coarsened(coarse, block, shape, edges * sizes, pool)
                self._coarse.append(multigrid.Multigrid(levels, np.float32))

    def _find_mobility(self) -> None:
        """W, by one cycle, as the conductance of each cell's three lower faces."""
        loads, velocity = (np.zeros(self.size, np.float32) for _ in range(2))
        self._fill(loads, 1)
        self._cycle(loads, velocity)
        self._over(0, self.size // 4, stencil.relax, *self._sweep(loads, loads), True)  # Jacobi

        def store(out: np.ndarray, cycled: np.ndarray, least: np.ndarray) -> None:
            out[:] = (np.maximum(cycled, least)[:, :3] * np.array(self._c)).view(np.uint32) >> 16

        quads = velocity.reshape(-1, 4), loads.reshape(-1, 4)
        self._pool.by_slab(store, self._mobility.reshape(-1, 3), *quads)

    def _fill(self, values: np.ndarray, value: float) -> None:
        self._over(0, len(values), lambda start, stop: values[start:stop].fill(value))

    def _sweep(self, loads: np.ndarray, x: np.ndarray) -> tuple[Any, ...]:
        """The first arguments of `stencil.relax` and `stencil.restrict`."""
        return *self._cells, self._mobility, self._c, self._diagonals, loads, x

    def _cycle(self, loads: np.ndarray, x: np.ndarray) -> None:
        """Gauss-Seidel colour by colour, the coarse levels, and the same sweep backwards."""
        spans, sweep = self._colours[:, [0, -1]].tolist(), self._sweep(loads, x)
        if len(spans) > 2:
            self._fill(x, 0)
        for span in spans:
            self._over(*span, stencil.relax, *sweep, span == spans[0])
        transfer = self._group, self._corrections

        def restrict(start: int, stop: int) -> None:
            for layers in self._colours[:-1]:  # the last colour has no residual
                span = layers[start], layers[stop]
                arguments: tuple[Any, ...] = (*sweep, len(spans) == 2, *transfer, *span)
                stencil.restrict(*arguments)

        if self._coarse:
            self._fill(self._corrections, 0)
            self._over(0, len(self._colours[0]) - 1, restrict)
            self._corrections[-4:] = 0
            self._over(0, len(self._coarse), self._correct)
            self._over(0, spans[-1][0], stencil.prolong, self._flags, *transfer, x)
        for span in reversed(spans):
            self._over(*span, stencil.relax, *sweep, False)

    def _correct(self, start: int, stop: int) -> None:
        """Turn some lanes' residuals on the first coarse level into their corrections."""
        for lane in range(start, stop):
            levels, values = self._coarse[lane], self._corrections[lane:-4:4]
            levels.load[: len(values)] = values
            levels.solve(1, self._lane_pools[lane])
            np.multiply(levels.solution[: len(values)], BOOSTS[lane], out=values)

    def _summed(self, kernel: Callable[..., None], *arguments: Any) -> float:
        self._over(0, len(self._sums), kernel, *arguments, self._sums)
        return float(self._sums.sum())

    def _over(self, first: int, last: int, work: Callable[..., None], *arguments: Any) -> None:
        if first < last:
            self._pool.share(
                last - first, lambda _, a, b: work(*arguments, first + a, first + b), self.size // 4
            )


def nearest_eigenvalue(grid: Grid, edges: np.ndarray) -> float:
    across = edges[np.greater(grid.shape, 1)]
    return NEAREST * float(across.min() / across.max())


def singles(values: Any) -> tuple[np.float32, ...]:
    return tuple(map(np.float32, values))
