"""Aggregation multigrid for a network of conductances.

Nodes merge within blocks of eight, but only along strong links, so that a thin wall or a poor
conductor still separates them on every level. The cycle is a fixed, symmetric W-cycle with an
enlarged correction (Braess, Computing 55, 1995), and so can precondition conjugate gradients.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from voxprop.runtime.jit import inlined, kernel

STRONG = 0.1  # of a node's strongest link
# Constant pieces make a smooth field about twice too stiff. Below 2, the W-cycle is definite.
BOOST = 1.7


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


def merge(graph: Graph, block: np.ndarray) -> tuple[np.ndarray, int]:
    """Each node's group, and their count. A node of block -1, or without links, has group -1."""
    return _merge(*graph[:3], block)


def contract(graph: Graph, group: np.ndarray, members: tuple[np.ndarray, np.ndarray]) -> Graph:
    """The graph of the groups. A link to group -1 goes to the ground."""
    count, room = len(members[0]) - 1, 7
    while True:
        starts, ground = np.zeros(count + 1, np.int32), np.zeros(count)
        coarse = Graph(
            starts, np.empty(room * count, np.int32), np.empty(room * count, np.float32), ground
        )
        if _contract(*graph, group, *members, *coarse):
            used = starts[-1]
            return Graph(starts, coarse.columns[:used], coarse.weights[:used], ground)
        room *= 2


class Level(NamedTuple):
    """A graph, each node's group on the next level, and its block in a grid of `shape`."""

    graph: Graph
    group: np.ndarray
    block: np.ndarray
    shape: Sequence[int]


def coarsened(
    graph: Graph, block: np.ndarray, shape: Sequence[int], edges: np.ndarray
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
        graph, block = contract(graph, group, members), larger[nodes[first[:-1]]]
        shape, edges = fewer, edges * sizes


class Multigrid:
    """Levels, end to end. `solve` turns `load` into `solution`."""

    def __init__(self, hierarchy: Iterable[Level]) -> None:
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

    def solve(self, visits: int = 1) -> None:
        matrix = self._starts, self._columns, self._weights, self._diagonal
        moves = self._moves if visits == 1 else np.concatenate([self._moves] * visits)
        _cycle(*matrix, self._parents, self._ends, moves, self.load, self.solution)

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
    starts: np.ndarray, columns: np.ndarray, weights: np.ndarray, block: np.ndarray
) -> tuple[np.ndarray, int]:
    size = len(block)
    root, weak = np.empty(size, np.int32), np.zeros(size, np.float32)
    alone = np.ones(size, np.bool_)
    for node in range(size):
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
    for node in range(size):
        if alone[node] and weak[node] > 0:
            best, strongest = node, weak[node]
            for at in _row(starts, weights, node):
                other, weight = _link(columns, weights, node, at)
                if weight > strongest and block[other] == block[node]:
                    best, strongest = other, weight
            _unite(root, node, best)
    count = 0
    for node in range(size):
        if weak[node] == 0:
            root[node] = -1
        elif root[node] == node:
            root[node] = count
            count += 1
        else:
            root[node] = root[root[node]]
    return root, count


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
    new_starts: np.ndarray,
    new_columns: np.ndarray,
    new_weights: np.ndarray,
    new_ground: np.ndarray,
) -> bool:
    """False if the links do not fit."""
    sums, used = np.zeros(len(new_ground)), 0
    for g in range(len(new_ground)):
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
                        return False
                    new_columns[used] = h
                    used += 1
                sums[h] += weight
        for at in range(new_starts[g], used):
            new_weights[at], sums[new_columns[at]] = sums[new_columns[at]], 0
        new_starts[g + 1] = used
    return True


@kernel
def _add_rows(starts: np.ndarray, weights: np.ndarray, diagonal: np.ndarray) -> None:
    for node in range(len(diagonal)):
        for at in range(starts[node], starts[node + 1]):
            diagonal[node] += weights[at]


@kernel
def _cycle(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    parents: np.ndarray,
    ends: np.ndarray,
    moves: np.ndarray,
    load: np.ndarray,
    x: np.ndarray,
) -> None:
    """Gauss-Seidel forwards on the way down, and backwards on the way up."""

    def inflow(node: int) -> float:
        flow = load[node]
        for at in range(starts[node], starts[node + 1]):
            flow += weights[np.uint64(at)] * x[columns[np.uint64(at)]]
        return flow

    def relax(node: int) -> None:
        # A piece that touches no fixed node ends as one node without a diagonal.
        x[node] = inflow(node) * (1 / diagonal[node] if diagonal[node] else 0.0)

    for node in range(ends[1]):
        x[node] = 0
    for move in range(len(moves)):
        level, visits = moves[move, 0], moves[move, 1]
        start, stop = ends[level], ends[level + 1]
        if visits:
            boost = BOOST if visits == 2 else 1.0
            for node in range(start, stop):
                x[node] += boost * x[parents[node]]
            for node in range(stop - 1, start - 1, -1):
                relax(node)
            continue
        for node in range(start, stop):
            relax(node)
        for node in range(stop, ends[level + 2]):
            load[node] = x[node] = 0
        for node in range(start, stop):
            load[parents[node]] += inflow(node) - diagonal[node] * x[node]
