"""Aggregation multigrid for a network of conductances.

Nodes merge within blocks of eight, but only along strong links, so that a thin wall or a poor
conductor still separates them on every level. The cycle is a fixed, symmetric W-cycle with an
enlarged correction (Braess, Computing 55, 1995), and so can precondition conjugate gradients.
Threads share out parts that the network alone decides, so their number does not change a result.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from voxprop.physics.linalg import smoothing
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.threads import ThreadPool

STRONG = 0.1  # of a node's strongest link
# Constant pieces make a smooth field about twice too stiff. Below 2, the W-cycle is definite.
BOOST = 1.7
MANY_NODES = 300_000  # a first level with fewer is swept in one piece
_ONE_THREAD = ThreadPool(1)


class Graph(NamedTuple):
    """Links by rows, as in a CSR matrix, and each node's conductance to fixed nodes.

    The voxel grid is a graph too: its `weights` are a Network's, its `columns` the six steps to a
    node's neighbours, and it has no `starts` or `ground`.
    """

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    ground: np.ndarray


def block_sizes(shape: Sequence[int], edges: np.ndarray) -> np.ndarray:
    """Blocks of eight cells, or four in 2D, as near to cubes as the cells' edges allow."""
    sizes = np.ones(3, int)
    for _ in range(sum(n > 1 for n in shape) or 1):
        sizes[np.where(sizes < shape, edges * sizes**1.5, np.inf).argmin()] *= 2
    return sizes


def block_numbers(places: Sequence[np.ndarray]) -> tuple[np.ndarray, tuple[int, ...]]:
    """Each cell's block, flat, from its block along each axis; and the shape of the blocks."""
    shape = tuple(int(along.max()) + 1 for along in places)
    x, y, z = np.ix_(*(along.astype(np.int32) for along in places))
    return ((x * shape[1] + y) * shape[2] + z).ravel(), shape


def merge(
    graph: Graph, block: np.ndarray, cuts: Sequence[int] = (), pool: ThreadPool = _ONE_THREAD
) -> tuple[np.ndarray, int]:
    """Each node's group, and their count. A node of block -1, or without links, has group -1.

    No block has nodes on both sides of any of the `cuts`, so threads can share out the parts.
    """
    size = len(block)
    root, weak, alone = np.empty(size, np.int32), np.zeros(size, np.float32), np.ones(size, bool)
    ends, arguments = [0, *cuts, size], (*graph[:3], block, root, weak, alone)
    pool.share(len(ends) - 1, lambda _, start, stop: _merge(*arguments, ends[start], ends[stop]))
    return root, _number_groups(root, weak)


def contract(
    graph: Graph,
    group: np.ndarray,
    members: tuple[np.ndarray, np.ndarray],
    pool: ThreadPool = _ONE_THREAD,
) -> Graph:
    """The graph of the groups. A link to group -1 goes to the ground."""
    count, parts = len(members[0]) - 1, {}
    starts, ground = np.zeros(count + 1, np.int32), np.zeros(count)

    def contract_part(thread: int, start: int, stop: int) -> None:
        room, used = 7 * (stop - start), -1
        while used < 0:
            links = np.empty(room, np.int32), np.empty(room, np.float32)
            used = _contract(*graph, group, *members, starts, *links, ground, start, stop)
            room *= 2
        parts[thread] = links[0][:used], links[1][:used]

    if pool.size == 1 or count < 2**12:
        contract_part(0, 0, count)
        columns, weights = parts[0]
    else:
        pool.share(count, contract_part)
        in_order = (parts[thread] for thread in sorted(parts))
        columns, weights = map(np.concatenate, zip(*in_order, strict=True))
    return Graph(np.cumsum(starts, out=starts), columns, weights, ground)


class Level(NamedTuple):
    """A graph, each node's group on the next level, and its block in a grid of `shape`."""

    graph: Graph
    group: np.ndarray
    block: np.ndarray
    shape: Sequence[int]


def coarsened(
    graph: Graph,
    block: np.ndarray,
    shape: Sequence[int],
    edges: np.ndarray,
    pool: ThreadPool = _ONE_THREAD,
) -> Iterator[Level]:
    """All levels from `graph` down. `block` places its nodes in a grid of cells with `edges`."""
    while len(block):
        sizes = block_sizes(shape, edges)
        places = [np.arange(n) // size for n, size in zip(shape, sizes, strict=True)]
        larger, fewer = block_numbers(places)
        larger = larger[block]
        group, count = merge(graph, larger)
        yield Level(graph, group, block, shape)
        first, nodes = members = members_of(group, count)
        graph, block = contract(graph, group, members, pool), larger[nodes[first[:-1]]]
        shape, edges = fewer, edges * sizes


class Multigrid:
    """Levels, end to end. `solve` turns `load` into `solution`."""

    def __init__(self, hierarchy: Iterable[Level], pool: ThreadPool = _ONE_THREAD) -> None:
        levels, groups = zip(*(level[:2] for level in hierarchy), strict=True)
        counts = [len(group) for group in groups]
        ends = np.cumsum([0, *counts]).tolist()
        links = np.cumsum([0, *(len(level.columns) for level in levels)]).tolist()
        starts = [level.starts[:-1] + at for level, at in zip(levels, links, strict=False)]
        columns = [level.columns + at for level, at in zip(levels, ends, strict=False)]
        # A node without a group hands its residual to a spare one at the end.
        parents = [
            np.where(g < 0, ends[-1], g + at) for g, at in zip(groups, ends[1:], strict=True)
        ]
        self._starts, self._columns, self._parents = (
            np.concatenate(parts, dtype=np.uint32, casting="unsafe")
            for parts in ([*starts, links[-1:]], columns, parents)
        )
        self._weights = np.concatenate([level.weights for level in levels])
        self._diagonal = np.concatenate([level.ground for level in levels])
        _add_rows(self._starts, self._weights, self._diagonal)
        self._ends = np.array([*ends, ends[-1]])
        self._moves = np.array(list(_moves(counts, 0)))
        self.load, self.solution = np.zeros((2, ends[-1] + 1))
        self._pool, self._strips = pool, np.empty((0, 0, 2), int)
        if counts[0] >= MANY_NODES and len(counts) > 1:
            self._strips = smoothing.strips(self._starts, self._columns, self._parents, self._ends)

    def solve(self, visits: int = 1) -> None:
        matrix = self._starts, self._columns, self._weights, self._diagonal
        arguments = *matrix, self._parents, self.load, self.solution
        self.solution[: self._ends[1]] = 0
        for _ in range(visits):
            if not len(self._strips):
                smoothing.cycle(*arguments, self._ends, self._moves, BOOST)
                continue
            self._sweep(arguments, smoothing.FORWARDS)
            below = slice(*self._ends[1:3])
            self.load[below] = self.solution[below] = 0
            self._sweep(arguments, smoothing.RESTRICT)
            smoothing.cycle(*arguments, self._ends, self._moves[1:-1], BOOST)
            self._sweep(arguments, smoothing.PROLONG)
            self._sweep(arguments, smoothing.BACKWARDS)

    def _sweep(self, arguments: tuple[Any, ...], stage: int) -> None:
        """A stage on the first level: on its even strips and then its odd ones, or the reverse."""
        boost = BOOST if self._moves[-1, 1] == 2 else 1.0

        def work(spans: np.ndarray, _: int, start: int, stop: int) -> None:
            complete: tuple[Any, ...] = (*arguments, stage, boost, spans[start:stop])
            smoothing.sweep_strips(*complete)

        for half in self._strips[:: -1 if stage == smoothing.BACKWARDS else 1]:
            self._pool.share(len(half), partial(work, half))

    def tabulated(self, visits: int) -> np.ndarray:
        """The dense matrix by which `solve` acts on the first level."""
        count = self._ends[1]
        columns = np.empty((count, count))
        for node in range(count):
            self.load[:count] = 0
            self.load[node] = 1
            self.solve(visits)
            columns[node] = self.solution[:count]
        return columns.T


def visits_below(count: int, below: int) -> int:
    """Two, unless the level below has shrunk too little to pay for that."""
    return 2 if 0 < 2.5 * below < count else 1


def _moves(counts: Sequence[int], level: int) -> Iterator[tuple[int, int]]:
    """(level, 0) to go down from a level, and (level, visits) to come back after those visits."""
    yield level, 0
    below = counts[level + 1] if level + 1 < len(counts) else 0
    visits = visits_below(counts[level], below)
    for _ in range(visits if below else 0):
        yield from _moves(counts, level + 1)
    yield level, visits


@inlined
def _row(starts: np.ndarray, weights: np.ndarray, node: int) -> range:
    if weights.ndim == 3:
        return range(6)
    return range(np.int64(starts[node]), np.int64(starts[node + 1]))


@inlined
def _link(columns: np.ndarray, weights: np.ndarray, node: int, at: int) -> tuple[int, float]:
    if weights.ndim == 3:
        lower = np.uint64(node + min(columns[at], 0))
        return node + columns[at], weights[at >> 1, lower & np.uint64(1), lower >> np.uint64(1)]
    return columns[at], weights[at]


@inlined
def _unite(root: np.ndarray, a: int, b: int) -> None:
    while root[a] != a:
        a = root[a]
    while root[b] != b:
        b = root[b]
    root[max(a, b)] = min(a, b)


@kernel
def _merge(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    root: np.ndarray,
    weak: np.ndarray,
    alone: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for node in range(start, stop):
        root[node] = node
        if block[node] < 0:
            continue
        strongest = 0.0
        for at in _row(starts, weights, node):
            strongest = max(strongest, _link(columns, weights, node, at)[1])
        weak[node] = STRONG * strongest
        for at in _row(starts, weights, node):
            other, weight = _link(columns, weights, node, at)
            near = other < node and block[other] == block[node]
            if near and weight > max(weak[node], weak[other]):
                _unite(root, node, other)
                alone[node] = alone[other] = False
    # A node that is left over follows its strongest link, however weak that is for the other end.
    for node in range(start, stop):
        if alone[node] and weak[node] > 0:
            best, strongest = node, weak[node]
            for at in _row(starts, weights, node):
                other, weight = _link(columns, weights, node, at)
                if weight > strongest and block[other] == block[node]:
                    best, strongest = other, weight
            _unite(root, node, best)


@kernel
def _number_groups(root: np.ndarray, weak: np.ndarray) -> int:
    count = 0
    for node in range(len(root)):
        if weak[node] == 0:
            root[node] = -1
        elif root[node] == node:
            root[node] = count
            count += 1
        else:
            root[node] = root[root[node]]
    return count


@kernel
def members_of(group: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`first` and `nodes`, such that group g holds `nodes[first[g]:first[g + 1]]`."""
    first = np.zeros(count + 2, np.uint32)
    for g in group:
        if g >= 0:
            first[g + 2] += 1
    for g in range(count):
        first[g + 2] += first[g + 1]
    nodes = np.empty(first[-1], np.uint32)
    for node, g in enumerate(group):
        if g >= 0:
            nodes[first[g + 1]] = node
            first[g + 1] += 1
    return first[:-1], nodes


@kernel
def _contract(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    ground: np.ndarray,
    group: np.ndarray,
    first: np.ndarray,
    nodes: np.ndarray,
    lengths: np.ndarray,
    new_columns: np.ndarray,
    new_weights: np.ndarray,
    new_ground: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """The number of these groups' links, or -1 if they do not fit. `lengths[g + 1]` is row g's."""
    sums, used = np.zeros(len(new_ground)), 0
    for g in range(start, stop):
        new_ground[g], before = 0, used
        for member in range(first[g], first[g + 1]):
            node = nodes[member] + 0  # signed
            if len(ground):
                new_ground[g] += ground[node]
            for at in _row(starts, weights, node):
                other, weight = _link(columns, weights, node, at)
                h = group[other]
                if weight == 0 or h == g:
                    continue
                if h < 0:
                    new_ground[g] += weight
                    continue
                if sums[h] == 0:
                    if used == len(new_columns):
                        return -1
                    new_columns[used] = h
                    used += 1
                sums[h] += weight
        for at in range(before, used):
            new_weights[at], sums[new_columns[at]] = sums[new_columns[at]], 0
        lengths[g + 1] = used - before
    return used


@kernel
def _add_rows(starts: np.ndarray, weights: np.ndarray, diagonal: np.ndarray) -> None:
    for node in range(len(diagonal)):
        for at in range(starts[node], starts[node + 1]):
            diagonal[node] += weights[at]
