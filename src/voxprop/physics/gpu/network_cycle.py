"""The cycle of `linalg.multigrid` on the card, in single precision.

Two Chebyshev steps stand in for each Gauss-Seidel sweep, so threads need no order. All flows are
summed from differences: rounding then grounds no node, at any contrast.
"""

from typing import Any

import numpy as np

from voxprop.physics.gpu.aggregation import Nodes, coarsened
from voxprop.physics.gpu.device import Array, Kernel, Launch, cuda, each, f32, on_host, xp
from voxprop.physics.linalg.aggregation import Graph
from voxprop.physics.linalg.multigrid import BOOST, visits_below
from voxprop.runtime.jit import inlined

DENSE = 256  # nodes, at most, of the level that is solved directly
# Over its diagonal, a network's eigenvalues are at most 2. The coarse levels take those below 0.4.
_WEIGHTS: Any = tuple(f32(1 / (1.2 + way * 0.8 * 0.5**0.5)) for way in (1, -1))


class Multigrid:
    """`cycle` turns `load` into `x`. A node without links or ground stays at zero.

    The first level is given the `boost` of its correction, and visits the next one once.
    `inverse` is that of the diagonal.
    """

    def __init__(self, nodes: Nodes, boost: float | None = None) -> None:
        graph, count = nodes.graph, len(nodes.cells)
        self.load, self.x, other, self.inverse = xp.zeros((4, count), f32)
        each(_invert, count, graph.starts, graph.weights, graph.ground, self.inverse)()
        self.is_dense = count <= DENSE
        if self.is_dense:
            root = _inverse_root(graph)
            there, back = (xp.asarray(np.array(m, f32, order="C")) for m in (root, root.T))
            self._first = self._again = each(_product, count, there, self.load, other)
            self._steps = [each(_product, count, back, other, self.x)]
            return

        def relax(x: Array, out: Array, weight: float) -> Launch:
            return each(_relax, count, *graph[:4], self.inverse, self.load, x, out, weight)

        self._first = each(_relax_from_zero, count, self.inverse, self.load, other, _WEIGHTS[0])
        self._again, second = relax(self.x, other, _WEIGHTS[0]), relax(other, self.x, _WEIGHTS[1])
        correction: list[Launch] = []
        if found := coarsened(nodes):
            groups, below = found[0], Multigrid(found[1])
            visits = 1 if boost or below.is_dense else visits_below(count, len(below.x))
            boost = boost or (BOOST if visits == 2 or below.is_dense else 1)
            given = *graph[:4], self.load, self.x, groups.first, groups.members, below.load
            correction = [each(_restrict, len(below.x), *given), below.cycle]
            correction += [lambda: below.cycle(from_zero=False)] * (visits - 1)
            correction += [each(_prolong, count, groups.of_node, below.x, self.x, f32(boost))]
        self._steps = [second, *correction, self._again, second]

    def cycle(self, from_zero: bool = True) -> None:
        for step in (self._first if from_zero else self._again), *self._steps:
            step()


def _inverse_root(graph: Graph) -> np.ndarray:
    """F, such that F Fᵀ inverts the network. That stays definite however F is rounded."""
    starts, columns, weights, ground = map(on_host, graph[:4])
    count, links = len(ground), slice(starts[-1])
    matrix = np.zeros((count, count))
    np.add.at(matrix, (np.repeat(range(count), np.diff(starts)), columns[links]), weights[links])
    free = matrix.sum(axis=1) + ground > 0
    ground = ground + matrix[:, ~free].sum(axis=1)
    matrix = (matrix + matrix.T) / 2 * np.outer(free, free)
    diagonal = matrix.sum(axis=1) + ground
    scales = np.where(free, diagonal, np.inf) ** -0.5
    values, vectors = np.linalg.eigh((np.diag(diagonal) - matrix) * np.outer(scales, scales))
    return scales[:, None] * vectors * np.where(values > 1e-13, values, np.inf) ** -0.5


@inlined
def outflow(
    starts: Array, columns: Array, weights: Array, ground: Array, x: Array, node: int
) -> float:
    own = x[node]
    total = ground[node] * own
    for at in range(starts[node], starts[node + 1]):
        total += weights[at] * (own - x[columns[at]])
    return total


@Kernel
def _invert(starts: Array, weights: Array, ground: Array, inverse: Array) -> None:
    node = cuda.grid(1)
    if node < len(inverse):
        diagonal = ground[node]
        for at in range(starts[node], starts[node + 1]):
            diagonal += weights[at]
        inverse[node] = f32(1) / diagonal if diagonal > f32(0) else f32(0)


@Kernel
def _relax_from_zero(inverse: Array, load: Array, out: Array, weight: float) -> None:
    node = cuda.grid(1)
    if node < len(out):
        out[node] = weight * inverse[node] * load[node]


@Kernel
def _relax(
    starts: Array,
    columns: Array,
    weights: Array,
    ground: Array,
    inverse: Array,
    load: Array,
    x: Array,
    out: Array,
    weight: float,
) -> None:
    node = cuda.grid(1)
    if node < len(out):
        left = load[node] - outflow(starts, columns, weights, ground, x, node)
        out[node] = x[node] + weight * inverse[node] * left


@Kernel
def _restrict(
    starts: Array,
    columns: Array,
    weights: Array,
    ground: Array,
    load: Array,
    x: Array,
    first: Array,
    members: Array,
    below: Array,
) -> None:
    group = cuda.grid(1)
    if group < len(below):
        total = f32(0)
        for member in range(first[group], first[group + 1]):
            node = members[member]
            total += load[node] - outflow(starts, columns, weights, ground, x, node)
        below[group] = total


@Kernel
def _prolong(group: Array, below: Array, x: Array, boost: float) -> None:
    node = cuda.grid(1)
    if node < len(x) and group[node] >= 0:
        x[node] += boost * below[group[node]]


@Kernel
def _product(matrix: Array, vector: Array, out: Array) -> None:
    """out = matrixᵀ vector, so that neighbouring threads read neighbouring entries."""
    column = cuda.grid(1)
    if column < len(out):
        total = f32(0)
        for row in range(len(vector)):
            total += matrix[row, column] * vector[row]
        out[column] = total
