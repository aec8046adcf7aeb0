"""`linalg.aggregation` on the card: the same groups, with a thread for each node or group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxprop.physics.gpu.device import Array, Kernel, cuda, each, f32, xp
from voxprop.physics.linalg.aggregation import STRONG, Graph, block_sizes

_STRONG = f32(STRONG)


class Nodes(NamedTuple):
    """A graph whose nodes lie in `cells`, which are flat indices in a grid of `shape`."""

    graph: Graph
    cells: Array
    shape: Sequence[int]
    edges: np.ndarray


class Groups(NamedTuple):
    """Each node's group or -1. Group g holds `members[first[g]:first[g + 1]]`."""

    of_node: Array
    first: Array
    members: Array


def coarsened(fine: Nodes) -> tuple[Groups, Nodes] | None:
    """The groups and their graph, unless no node has a link."""
    graph, (_, ny, nz) = fine.graph, fine.shape
    sizes = block_sizes(fine.shape, fine.edges).tolist()
    shape = [-(-n // size) for n, size in zip(fine.shape, sizes, strict=True)]
    block = fine.cells // (ny * nz * sizes[0]) * shape[1] + fine.cells // nz % ny // sizes[1]
    block = block * shape[2] + fine.cells % nz // sizes[2]
    root = _roots(graph, block)
    is_root = root == xp.arange(len(root), dtype=np.int32)
    if not len(block := block[is_root]):
        return None
    group = xp.where(root < 0, root, (xp.cumsum(is_root, dtype=np.int32) - 1)[root])
    del root, is_root
    members = xp.argsort(group).astype(np.int32)
    first = xp.searchsorted(group[members], xp.arange(len(block) + 1, dtype=np.int32))
    groups = Groups(group, first, members)
    return groups, Nodes(_contracted(graph, groups), block, shape, fine.edges * sizes)


def _roots(graph: Graph, block: Array) -> Array:
    """For each node, one node of its group, which has itself. One without links has -1."""
    count = len(block)
    root, weak, changed = xp.empty(count, np.int32), xp.empty(count, f32), xp.ones(1, np.int32)
    each(_seed, count, graph.starts, graph.weights, weak, root)()
    spread = each(_spread, count, *graph[:3], block, weak, root, changed)
    while int(changed[0]):
        spread(), spread()
        changed.fill(0)
        spread()
    return root


def _contracted(graph: Graph, groups: Groups) -> Graph:
    count = len(groups.first) - 1
    starts, ground = xp.zeros(count + 1, np.int64), xp.empty(count, f32)

    def contract(links: int, fill: bool) -> Graph:
        coarse = Graph(starts, xp.zeros(links + 1, np.int32), xp.zeros(links + 1, f32), ground)
        each(_contract, count, *graph[:4], *groups, *coarse[:4], fill)()
        return coarse

    contract(0, False)
    starts = xp.cumsum(starts)
    return contract(int(starts[-1]), True)


@Kernel
def _seed(starts: Array, weights: Array, weak: Array, root: Array) -> None:
    node = cuda.grid(1)
    if node < len(root):
        strongest = f32(0)
        for at in range(starts[node], starts[node + 1]):
            strongest = max(strongest, weights[at])
        weak[node], root[node] = _STRONG * strongest, node if strongest > f32(0) else -1


@Kernel
def _spread(
    starts: Array,
    columns: Array,
    weights: Array,
    block: Array,
    weak: Array,
    root: Array,
    changed: Array,
) -> None:
    """A node takes the least root along its strong links. Without any, it follows its strongest.

    The threads' order changes how often this must run, but not where it ends.
    """
    node = cuda.grid(1)
    if node < len(root) and root[node] >= 0:
        least, joined, best, strongest = root[node], False, node, weak[node]
        for at in range(starts[node], starts[node + 1]):
            other, weight = columns[at], weights[at]
            if block[other] == block[node] and root[other] >= 0:
                if weight > max(weak[node], weak[other]):
                    least, joined = min(least, root[other]), True
                elif weight > strongest:
                    best, strongest = other, weight
        found = least if joined else root[best]
        if found != root[node]:
            root[node], changed[0] = found, 1


@Kernel
def _contract(
    starts: Array,
    columns: Array,
    weights: Array,
    ground: Array,
    group: Array,
    first: Array,
    members: Array,
    new_starts: Array,
    new_columns: Array,
    new_weights: Array,
    new_ground: Array,
    fill: bool,
) -> None:
    """Sum a group's links to each other group in turn, from -1, the ground. Or just count those."""
    own = cuda.grid(1)
    if own < len(new_ground):
        target, length, end = -1, 0, len(new_ground)
        while target < end:
            total, following = f32(0), end
            for member in range(first[own], first[own + 1]):
                node = members[member]
                if target < 0:
                    total += ground[node]
                for at in range(starts[node], starts[node + 1]):
                    other = group[columns[at]]
                    if other == target:
                        total += weights[at]
                    elif target < other < following and other != own and weights[at] > f32(0):
                        following = other
            if target < 0:
                new_ground[own] = total
            else:
                if fill:
                    at = new_starts[own] + length
                    new_columns[at], new_weights[at] = target, total
                length += 1
            target = following
        if not fill:
            new_starts[own + 1] = length
