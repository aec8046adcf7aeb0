"""Aggregation multigrid for a network of conductances.

The cycle is a fixed, symmetric W-cycle with an enlarged correction (Braess, Computing 55, 1995),
and so can precondition conjugate gradients. The network alone decides the order of its sweeps, so
the number of threads does not change a result.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from voxprop.physics.linalg.aggregation import NODE_COST, Graph, Level, layer_starts
from voxprop.runtime.jit import kernel
from voxprop.runtime.threads import SERIAL, ThreadPool

STRIP = 4096  # nodes at least. A level with fewer than four strips is swept in one piece.
# Constant pieces make a smooth field about twice too stiff. Below 2, the W-cycle is definite.
BOOST = 1.7
CLEAR, FORWARDS, RESTRICT, PROLONG, PROLONG_BOOSTED, BACKWARDS = range(6)


class Multigrid:
    """`solve` turns `load` into `solution`, on the first level. Both have that `precision`.

    Gauss-Seidel runs forwards on the way down, and backwards on the way up. A large level is cut
    into strips. No two even strips touch, nor two odd ones, so threads sweep all of one kind at
    once. The small levels lie end to end, and one call of the kernel cycles through them.
    """

    def __init__(self, hierarchy: Iterable[Level], precision: type = float) -> None:
        levels = list(hierarchy)
        counts = [len(level.group) for level in levels]
        self._count, self._below = counts[0], None
        if len(cuts := _strips(levels)):
            self._below = Multigrid(levels[1:], precision)
            self._visits = visits_below(*counts[:2])
            graph, parents = levels[0][:2]
            even, odd = (list(zip(cuts[p::2], cuts[p + 1 :: 2], strict=False)) for p in (0, 1))
            up = PROLONG + self._visits - 1
            stages = (
                [FORWARDS],
                [FORWARDS, RESTRICT],
                [RESTRICT],
                [up],
                [up, BACKWARDS],
                [BACKWARDS],
            )
            self._tasks = [
                np.array([[(stage, *strip) for stage in each] for strip in strips])
                for each, strips in zip(stages, [even, odd, even] * 2, strict=True)
            ]
        else:
            graph, parents = _end_to_end(levels)
            self._tasks = [_w_cycle(counts)]
        matrix = graph.starts.view(np.uint32), graph.columns.view(np.uint32), graph.weights
        self.load: np.ndarray = np.zeros(len(parents) + 1, precision)
        self.solution: np.ndarray = np.zeros(len(parents) + 1, precision)
        coarse = self._below or self
        vectors = self.load, self.solution, coarse.load, coarse.solution
        self._run = partial(_run_tasks, *matrix, graph.ground, parents, *vectors)

    def solve(self, visits: int = 1, pool: ThreadPool = SERIAL) -> None:
        if self._below is None:
            self.solution[: self._count] = 0
            for _ in range(visits):
                self._run(self._tasks[0])
            return
        _clear(self.solution, pool)
        for _ in range(visits):
            _clear(self._below.load, pool)
            self._sweep(self._tasks[:3], pool)
            self._below.solve(self._visits, pool)
            self._sweep(self._tasks[3:], pool)

    def _sweep(self, phases: Sequence[np.ndarray], pool: ThreadPool) -> None:
        def work(tasks: np.ndarray, _: int, start: int, stop: int) -> None:
            self._run(tasks[start:stop].reshape(-1, 3))

        for tasks in phases:
            pool.share(len(tasks), partial(work, tasks), NODE_COST * self._count // 2)


def visits_below(count: int, below: int) -> int:
    """Two, unless the level below has shrunk too little to pay for that."""
    return 2 if 0 < 2.5 * below < count else 1


def _clear(values: np.ndarray, pool: ThreadPool) -> None:
    pool.share(len(values), lambda _, start, stop: values[start:stop].fill(0), len(values) // 4)


def _strips(levels: Sequence[Level]) -> np.ndarray:
    """The ends of the first level's strips, which are whole layers of the next level's blocks."""
    first, layers = levels[0], levels[1].shape[0] if len(levels) > 1 else 0
    if (count := min(32, len(first.block) // STRIP, layers) // 2 * 2) < 4:
        return np.empty(0)
    size = 2 ** math.ceil(math.log2(first.shape[0] / layers))
    cuts = np.arange(count + 1) * layers // count * size
    return layer_starts(first.block, first.shape).take(cuts, mode="clip")


def _end_to_end(levels: Sequence[Level]) -> tuple[Graph, np.ndarray]:
    """The levels as one graph, and each node's parent in it."""
    parts, nodes, links = [], 0, 0
    for (starts, columns, weights, ground, _), group, *_ in levels:
        parents = np.where(group < 0, -1, group + (nodes + len(group)))
        parts.append((starts[bool(nodes) :] + links, columns + nodes, weights, ground, parents))
        nodes, links = nodes + len(group), links + len(columns)
    starts, columns, weights, ground, parents = map(np.concatenate, zip(*parts, strict=True))
    return Graph(starts, columns, weights, ground), parents


def _w_cycle(counts: Sequence[int], start: int = 0) -> np.ndarray:
    """The tasks of one cycle on levels of so many nodes, which lie end to end from `start`."""
    stop = start + counts[0]
    if len(counts) == 1:
        return np.array([(FORWARDS, start, stop), (BACKWARDS, start, stop)])
    visits = visits_below(*counts[:2])
    down = (CLEAR, stop, stop + counts[1]), (FORWARDS, start, stop), (RESTRICT, start, stop)
    up = (PROLONG + visits - 1, start, stop), (BACKWARDS, start, stop)
    return np.concatenate([down, *[_w_cycle(counts[1:], stop)] * visits, up])


@kernel
def _run_tasks(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    ground: np.ndarray,
    parents: np.ndarray,
    load: np.ndarray,
    x: np.ndarray,
    coarse_load: np.ndarray,
    coarse_x: np.ndarray,
    tasks: np.ndarray,
) -> None:
    """Run the `tasks` in order. Each is a stage, and the start and stop of its nodes.

    The coarse vectors end in a spare entry, which is the parent -1.
    """

    def row(node: Any) -> tuple[float, float]:
        """The inflow, and the diagonal, which is summed so that rounding grounds no node."""
        inflow, diagonal = np.float64(load[node]), np.float64(ground[node])
        for at in range(starts[node], starts[node + np.uint64(1)]):
            weight = np.float64(weights[np.uint64(at)])
            inflow += weight * x[columns[np.uint64(at)]]
            diagonal += weight
        return inflow, diagonal

    def relax(node: Any) -> None:
        inflow, diagonal = row(node)
        # A piece that touches no fixed node ends as one node without a diagonal.
        x[node] = inflow * (1 / diagonal if diagonal else 0.0)

    for task in range(len(tasks)):
        stage, start, stop = tasks[task, 0], tasks[task, 1], tasks[task, 2]
        nodes = range(np.uint64(start), np.uint64(stop))
        if stage == CLEAR:
            for node in nodes:
                coarse_load[node] = coarse_x[node] = 0
        elif stage == FORWARDS:
            for node in nodes:
                relax(node)
        elif stage == RESTRICT:
            for node in nodes:
                inflow, diagonal = row(node)
                coarse_load[parents[node]] += inflow - diagonal * x[node]
        elif stage == BACKWARDS:
            for node in range(stop - 1, start - 1, -1):
                relax(np.uint64(node))
        else:
            boost = BOOST if stage == PROLONG_BOOSTED else 1.0
            for node in nodes:
                x[node] += boost * coarse_x[parents[node]]
