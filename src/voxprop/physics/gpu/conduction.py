"""A `Network` on the card: a list of the conducting voxels, with six links each.

The unknown is the potential's departure from the applied, linear one. It is the sum of the steps,
in double precision, and all else is single. The last node stands for the fixed faces, and stays 0.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.physics.conduction.links import RIM, conductance
from voxprop.physics.conduction.network import Network
from voxprop.physics.gpu.aggregation import Nodes
from voxprop.physics.gpu.device import Array, Kernel, cuda, each, f32, recorded, xp
from voxprop.physics.gpu.images import ON_CARD
from voxprop.physics.gpu.network_cycle import Multigrid, outflow
from voxprop.physics.gpu.vectors import dot_into, sum_into, turn
from voxprop.physics.linalg.aggregation import Graph
from voxprop.physics.linalg.multigrid import BOOST
from voxprop.runtime.jit import inlined

# A residual r·z above this share of the energy is computed anew after each step, whose rounding
# would load a poor conductor. A smaller one follows the recurrence, which has no floor.
LARGE = 1e-8
_ENDS = "closed", "periodic", "fixed"
_PERIODIC, _FIXED = 1, 2
_ZERO: Any = f32(0)
_Three = tuple[int, int, int]


class Conductors(Network):
    """`phase` is on the card. A `smooth` network follows the step rule of `links`."""

    SLAB = 2**22

    def __init__(
        self,
        phase: Array,
        conductivities: Sequence[float],
        edges: Sequence[float],
        ends: Sequence[str],
        smooth: bool,
    ) -> None:
        super().__init__(phase.shape, conductivities, edges, ends, ON_CARD)
        nodes = self._connected(phase, smooth)
        self._cells, self._links, count = nodes.cells, nodes.graph[1:3], len(nodes.cells)
        self._levels = levels = Multigrid(nodes, BOOST)
        self._potential, self._sum = xp.zeros(count, np.float64), xp.zeros(1, np.float64)
        direction, self._work = xp.zeros((2, count), f32)
        self._turn = each(turn, count, direction, levels.x)
        self._step = each(_step, count, self._potential, levels.load, direction, self._work)
        self._multiply = each(_multiply, count, *nodes.graph[:4], direction, self._work)
        self._curvature = dot_into(direction, self._work, self._sum)
        product = dot_into(levels.load, levels.x, self._sum)
        self._cycle = recorded(lambda: [launch() for launch in (levels.cycle, product)])

    def _connected(self, phase: Array, smooth: bool) -> Nodes:
        k = xp.asarray(self._k.astype(f32))
        conducts = (k > 0)[phase.transpose(self._order)].ravel()
        cells = xp.pad(xp.flatnonzero(conducts).astype(np.int32), (0, 1))
        number, count = xp.cumsum(conducts, dtype=np.int32), len(cells)
        del conducts
        columns, weights = xp.zeros(6 * count, np.int32), xp.zeros(6 * count, f32)
        ends = tuple(map(_ENDS.index, self._ends))
        edges, areas = (tuple(map(f32, v)) for v in (self._edges, self._edges.prod() / self._edges))
        image = *self._with_rim(phase), k, self._voxels, ends, edges, areas, smooth
        each(_connect, count - 1, *image, cells, number, columns, weights)()
        starts = xp.arange(0, 6 * count + 1, 6, dtype=np.int64)
        graph = Graph(starts, columns, weights, xp.zeros(count, f32))
        return Nodes(graph, cells, self._voxels, self._edges)

    def recompute_residual(self) -> float:
        self._inflow()
        self._last_energy = self._energy()
        return self._last_energy

    def precondition(self) -> float:
        self._cycle()
        self._residual = float(self._sum[0])
        return self._residual

    def update_direction(self, beta: float) -> float:
        self._turn(f32(beta))
        self._multiply()
        self._curvature()
        return float(self._sum[0])

    def step(self, alpha: float) -> None:
        self._step(f32(alpha))
        if self._residual > LARGE * self._last_energy:
            self._inflow()

    def _start(self) -> None:
        self._potential.fill(0)
        self._inflow = each(_inflow, len(self._work), *self._present(), self._levels.load)

    def _kept(self) -> Array:
        return self._potential.copy()

    def _energy(self) -> float:
        return self._mutual_energy(self._case, self._potential)

    def _mutual_energy(self, case: int, kept: Array) -> float:
        other = kept, self._applied(case)
        each(_energies, len(kept), *self._present(), *other, self._work)()
        sum_into(self._work, self._sum)()
        return float(self._sum[0])

    def _sample(self, slab: slice) -> Array:
        plane, case = math.prod(self._voxels[1:]), self._case
        ends = xp.asarray(np.array([slab.start * plane, slab.stop * plane], np.int32))
        first, last = xp.searchsorted(self._cells[:-1], ends).tolist()
        out = xp.zeros((slab.stop - slab.start, 4, plane), np.float64)
        out[:, 0] = np.nan
        given = *self._present(), self._cells, first, last, slab.start
        each(_sample, last - first, *given, out)()
        out = out.reshape(len(out), 4, *self._voxels[1:])
        positions = (np.arange(self._voxels[case]) + 0.5) * self._edges[case]
        positions = positions if case else positions[slab]
        out[:, 0] += xp.asarray(np.expand_dims(positions, [*{0, 1, 2} - {case}]))
        return out

    def _present(self) -> tuple[Array, ...]:
        """The first arguments of `_rise`."""
        return *self._links, self._potential, self._applied(self._case)

    def _applied(self, case: int) -> Array:
        """The rise of a case's linear potential to each side: to a voxel, and to a fixed face."""
        rises = np.zeros((2, 6))
        rises[:, 2 * case : 2 * case + 2] = np.outer([1, 0.5], [-1, 1]) * self._edges[case]
        return xp.asarray(rises)


@inlined
def _rise(columns: Array, potential: Array, applied: Array, node: int, side: int) -> Any:
    other = columns[6 * node + side]
    to_face = 1 if other == len(potential) - 1 else 0
    return f32(potential[other] - potential[node] + applied[to_face, side])


@Kernel
def _connect(
    phase: Array,
    steps: _Three,
    k: Array,
    shape: _Three,
    ends: _Three,
    edges: tuple[float, ...],
    areas: tuple[float, ...],
    smooth: bool,
    cells: Array,
    number: Array,
    columns: Array,
    weights: Array,
) -> None:
    """`phase` has a rim, and the strides `steps`. `number` counts the conductors up to a voxel."""
    node = cuda.grid(1)
    if node < len(cells) - 1:
        cell, strides = cells[node], (shape[1] * shape[2], shape[2], 1)
        at = 0
        for axis in range(3):
            at += (cell // strides[axis] % shape[axis] + RIM) * steps[axis]
        for side in range(6):
            axis, way = side >> 1, 2 * (side & 1) - 1
            turned = steps[axis], steps[(axis + 1) % 3], steps[(axis + 2) % 3]
            edge, other, weight = edges[axis], node, _ZERO
            inside = 0 <= cell // strides[axis] % shape[axis] + way < shape[axis]
            if not inside and ends[axis] == _FIXED:
                other, weight = (
                    len(cells) - 1,
                    conductance(phase, k, at, turned, edge, _ZERO, False),
                )
            elif (inside or ends[axis] == _PERIODIC) and k[phase[at + way * steps[axis]]] > f32(0):
                other = number[cell + way * strides[axis] * (1 if inside else 1 - shape[axis])] - 1
                lower = at if way > 0 else at - steps[axis]
                weight = conductance(phase, k, lower, turned, edge, edge, smooth)
            columns[6 * node + side], weights[6 * node + side] = other, areas[axis] * weight


@Kernel
def _inflow(columns: Array, weights: Array, potential: Array, applied: Array, out: Array) -> None:
    node = cuda.grid(1)
    if node < len(out):
        total = f32(0)
        for side in range(6):
            total += weights[6 * node + side] * _rise(columns, potential, applied, node, side)
        out[node] = total


@Kernel
def _energies(
    columns: Array,
    weights: Array,
    potential: Array,
    applied: Array,
    other: Array,
    other_applied: Array,
    out: Array,
) -> None:
    """A node's share of the mutual energy: half of a link to a voxel, and all of one to a face."""
    node = cuda.grid(1)
    if node < len(out):
        total = f32(0)
        for side in range(6):
            flow = weights[6 * node + side] * _rise(columns, potential, applied, node, side)
            share = f32(1) if columns[6 * node + side] == len(out) - 1 else f32(0.5)
            total += share * flow * _rise(columns, other, other_applied, node, side)
        out[node] = total


@Kernel
def _multiply(
    starts: Array, columns: Array, weights: Array, ground: Array, x: Array, out: Array
) -> None:
    node = cuda.grid(1)
    if node < len(out):
        out[node] = outflow(starts, columns, weights, ground, x, node)


@Kernel
def _step(potential: Array, residual: Array, direction: Array, work: Array, alpha: float) -> None:
    node = cuda.grid(1)
    if node < len(potential):
        potential[node] += alpha * direction[node]
        residual[node] -= alpha * work[node]


@Kernel
def _sample(
    columns: Array,
    weights: Array,
    potential: Array,
    applied: Array,
    cells: Array,
    first: int,
    last: int,
    start: int,
    out: Array,
) -> None:
    """The nodes from `first` to `last`, into the flat planes of `out`, which begin at `start`."""
    node = first + cuda.grid(1)
    if node < last:
        plane, place = cells[node] // out.shape[2] - start, cells[node] % out.shape[2]
        out[plane, 0, place] = potential[node]
        for axis in range(3):
            down, up = 2 * axis, 2 * axis + 1
            flow = weights[6 * node + up] * _rise(columns, potential, applied, node, up)
            flow -= weights[6 * node + down] * _rise(columns, potential, applied, node, down)
            out[plane, 1 + axis, place] = f32(0.5) * flow
