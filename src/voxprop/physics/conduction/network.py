"""Steady conduction by cell-centred finite volumes: a node in each voxel, a link in each face.

Red nodes are eliminated exactly, and conjugate gradients run on the black ones. The preconditioner
is a Gauss-Seidel sweep on either side of a multigrid correction.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voxprop.physics.conduction import stencil
from voxprop.physics.conduction.sweeps import Grid, Operators, Sweeps, Vector
from voxprop.physics.linalg import multigrid
from voxprop.physics.linalg.cg import Spectrum, conjugate_gradients
from voxprop.runtime.progress import Progress, converged_share
from voxprop.runtime.threads import ThreadPool

SLAB = 2**14  # voxels
# The smallest eigenvalue after preconditioning is taken as this, or less if the steps show it.
SPECTRUM = Spectrum(floor=0.05, voids=True)

MakeOperators = Callable[[Grid, Iterable[multigrid.Level]], Operators]


@dataclass(frozen=True, eq=False)
class Fields:
    """One load case at the voxels' centres, in single precision.

    `potential` is indexed [x, y, z], falls along the load, and is NaN where nothing flows.
    `flux` is indexed [component, x, y, z].
    """

    potential: np.ndarray
    flux: np.ndarray


def pool_for(voxels: int, threads: int) -> ThreadPool:
    return ThreadPool(min(threads, 1 + voxels // 200_000))


@dataclass(frozen=True, eq=False)
class _Layers:
    """The grid along one axis: each layer's voxel (-1 for none), width and position.

    `inner` layers hold unknowns, and voxel 0 is the first of them. `ghosts` lie at either end.
    """

    voxels: np.ndarray
    widths: np.ndarray
    positions: np.ndarray
    inner: slice
    ghosts: tuple[int, ...]

    @classmethod
    def of(cls, count: int, edge: float, ends: str, outermost: bool) -> "_Layers":
        inner = [(i, edge, (i + 0.5) * edge) for i in range(count)]
        low, high = [], []
        if ends == "fixed":
            low, high = [(0, 0.0, 0.0)], [(count - 1, 0.0, count * edge)]
        elif ends == "periodic":
            if count % 2:  # a layer without width in the seam, so that colours alternate across it
                inner.append((count - 1, 0.0, count * edge))
            low = [(*inner[-1][:2], inner[-1][2] - count * edge)]
            high = [(0, edge, (count + 0.5) * edge)]
        empty = [(-1, 0.0, 0.0)]
        layers = empty * outermost + low + inner + high
        layers += empty * (outermost or len(layers) % 2 == 0)
        start = outermost + len(low)
        stop = start + len(inner)
        voxels, widths, positions = map(np.array, zip(*layers, strict=True))
        return cls(voxels, widths, positions, slice(start, stop), (start - 1, stop) if low else ())


class Network:
    """The conductances of a volume, and the potential of one load case at a time. A `cg.System`.

    `phase` indexes `conductivities`, and phase 0 is an insulator. The `ends` of each axis are
    `closed`, `periodic` or `fixed`. Load case `axis` has a unit mean gradient along that axis, and
    holds every fixed face at its coordinate along it. Energies are per volume. `operators`
    makes those that hold the potentials; by default `Sweeps`, in double precision.
    """

    def __init__(
        self,
        phase: np.ndarray,
        conductivities: Sequence[float],
        edges: Sequence[float],
        ends: Sequence[str],
        pool: ThreadPool,
        operators: MakeOperators | None = None,
    ) -> None:
        self._pool = pool
        self._unit, self._length = max(conductivities), min(edges)
        # The outermost axis takes two empty planes, so it should be the longest.
        self._order = sorted(range(3), key=lambda axis: -phase.shape[axis])
        phase = np.ascontiguousarray(phase.transpose(self._order))
        self._voxels, self._edges = phase.shape, np.array(edges)[self._order] / self._length
        self._scale = self._unit / (phase.size * float(self._edges.prod()))
        self._layers = [
            _Layers.of(phase.shape[a], self._edges[a], ends[axis], a == 0)
            for a, axis in enumerate(self._order)
        ]
        self._shape = tuple(len(layers.voxels) for layers in self._layers)
        self._strides = (self._shape[1] * self._shape[2], self._shape[2], 1)
        self._size = math.prod(self._shape)
        places = (self._size + 1) // 2

        self._weights, conducts = np.zeros((3, 2, places), np.float32), np.zeros(2 * places, bool)
        resistivity = np.array([self._unit / k if k else np.inf for k in conductivities])
        voxels = tuple(np.append(layers.voxels, -1) for layers in self._layers)
        widths = tuple(np.append(layers.widths, 0) for layers in self._layers)
        arguments = phase, resistivity, voxels, widths, self._weights, conducts
        pool.share(self._shape[0], lambda _, start, stop: stencil.connect(*arguments, start, stop))
        kind = self._classify(conducts, [ends[axis] for axis in self._order])
        self._kind = np.ascontiguousarray(kind.reshape(-1, 2).T)
        members, levels = self._coarsen(kind)
        reach = [stencil.reach(c, self._strides, self._size, places) for c in (0, 1)]
        grid = Grid(self._weights, self._kind, reach, self._seams, members)
        self._on = operators(grid, levels) if operators else Sweeps(grid, levels, pool)

        self._red, self._black, self._gradient, self._direction, self._work = self._on.vectors(5)
        self._earlier: dict[int, Vector] = {}
        self._energies, self._case = np.zeros((3, 3)), -1

    def _classify(self, conducts: np.ndarray, ends: Sequence[str]) -> np.ndarray:
        """Each node's kind. Lists the ghosts: nodes that are fixed, and copies across a seam."""
        kind = np.zeros(len(conducts), np.uint8)
        inner = tuple(layers.inner for layers in self._layers)
        grid, source = (values[: self._size].reshape(self._shape) for values in (kind, conducts))
        grid[inner] = source[inner]
        fixed, copies = [np.empty(0, int)], [np.empty((2, 0), int)]
        for axis, layers in enumerate(self._layers):
            offsets = [
                np.arange(s.start, s.stop) * n for s, n in zip(inner, self._strides, strict=True)
            ]
            del offsets[axis]
            for ghost, way in zip(layers.ghosts, (1, -1), strict=False):
                nodes = np.add.outer(*offsets).ravel() + ghost * self._strides[axis]
                nodes = nodes[conducts[nodes]]
                period = (layers.inner.stop - layers.inner.start) * self._strides[axis]
                if ends[axis] == "fixed":
                    fixed.append(nodes)
                else:
                    copies.append(np.array([nodes, nodes + way * period]))
        self._fixed, self._copies = np.concatenate(fixed), np.concatenate(copies, axis=1)
        self._seams = [self._copies[:, self._copies[0] % 2 == c] // 2 for c in (0, 1)]
        kind[self._fixed] = stencil.FIXED
        return kind

    def _coarsen(
        self, kind: np.ndarray
    ) -> tuple[tuple[np.ndarray, np.ndarray], Iterator[multigrid.Level]]:
        """The red members of each node of the next level, and the levels from that one down."""
        sizes = multigrid.block_sizes(self._voxels, self._edges)
        places = [layers.voxels.clip(0) // n for layers, n in zip(self._layers, sizes, strict=True)]
        block, shape = multigrid.block_numbers(places)
        cuts = (1 + np.flatnonzero(np.diff(places[0]))) * self._strides[0]
        np.putmask(block, kind[: self._size] != stencil.FREE, -1)
        steps = np.array([way * stride for stride in self._strides for way in (1, -1)], np.int32)
        grid = multigrid.Graph(steps[:0], steps, self._weights, np.empty(0))
        group, count = multigrid.merge(grid, block, cuts.tolist(), self._pool)
        reds = multigrid.members_of(group[::2].copy(), count)
        first, nodes = members = multigrid.members_of(group, count)
        block = block[nodes[first[:-1]]]
        group[self._copies[0]] = group[self._copies[1]]
        coarse = multigrid.contract(grid, group, members, self._pool)
        return reds, multigrid.coarsened(coarse, block, shape, self._edges * sizes, self._pool)

    def solve(self, axis: int) -> Iterator[tuple[float, float]]:
        """Yield a load case's energy and its excess over the minimum, until the caller stops."""
        if self._case >= 0:
            self.energies()
            self._earlier[self._case] = self._on.rounded(self._black)
        self._case = case = self._order.index(axis)
        self._on.ramp(self._black, self._layers[case].positions, self._strides[case], self._size)
        for energy, excess in conjugate_gradients(self, SPECTRUM):
            yield energy * self._scale, excess * self._scale

    def recompute_residual(self) -> float:
        """Recompute the gradient, which is kept divided by each node's total conductance."""
        self._complete(self._case, self._red, self._black)
        self._on.to_black(self._red, self._black, -1.0, self._gradient)
        return self._energy(self._red, self._black)

    def recompute_energy(self) -> float:
        """That of the present case, free of the rounding of the steps."""
        self._complete(self._case, self._red, self._black)
        return self._energy(self._red, self._black) * self._scale

    def precondition(self) -> float:
        self._to_red(self._gradient, mean=False)
        self._on.correct(self._red)
        return self._to_work(self._gradient, multigrid.BOOST)

    def update_direction(self, beta: float) -> float:
        self._on.combine(self._direction, beta, self._work, -1.0)
        self._to_red(self._direction, mean=True)
        return self._to_work(self._direction, -1.0)

    def step(self, alpha: float) -> None:
        for target, source in (self._black, self._direction), (self._gradient, self._work):
            self._on.combine(target, 1.0, source, alpha)

    def energies(self) -> np.ndarray:
        """The mutual energies of the cases so far, shape (3, 3). This ends the present case.

        Rounding in an earlier potential does no work against the present one, which is balanced.
        """
        row = self._energies[axis := self._order[self._case]]
        row[axis] = self.recompute_residual() * self._scale
        for case, rounded in self._earlier.items():
            self._work[:] = rounded
            self._complete(case, self._direction, self._work)
            row[self._order[case]] = self._energy(self._direction, self._work) * self._scale
        self._energies[:, axis] = row
        self._direction[:] = 0
        return self._energies

    def moments(self, factors: Sequence[np.ndarray]) -> np.ndarray:
        """Sums over the voxels of the present case, weighted by a factor along each axis.

        `factors` has an array of shape (m, voxels) for each of x, y and z. The result has shape
        (5, m, m, m): for the conductors' indicator, the potential, and the flux along each axis.
        """
        x, y, z = (factors[axis] for axis in self._order)
        slabs, sample = self._sampler()
        sums = np.zeros((len(slabs), 5, len(x), len(y), len(z)))

        def add(_: int, start: int, stop: int) -> None:
            for slab, total in zip(slabs[start:stop], sums[start:stop], strict=True):
                values = sample(slab)
                conducts = np.isfinite(values[:, :1])
                np.copyto(values[:, :1], 0, where=~conducts)
                planes = np.concatenate([y @ conducts.astype(float), y @ values], axis=1) @ z.T
                total[:] = np.tensordot(x[:, slab], planes, 1).swapaxes(0, 1)

        self._pool.share(len(slabs), add)
        back = np.argsort(self._order)
        offset, scales = self._units()
        total = sums.sum(axis=0)
        total[1:] *= scales[:, None, None, None]
        total[1] += offset * total[0]
        return total[[0, 1, *back + 2]].transpose(0, *back + 1)

    def fields(self) -> Fields:
        """Those of the present case."""
        back = np.argsort(self._order)
        values = np.empty((4, *np.array(self._voxels)[back]), np.float32)
        ordered = values.transpose(0, *np.add(self._order, 1))
        (offset, scales), (slabs, sample) = self._units(), self._sampler()
        for slab in slabs:
            sampled = sample(slab) * scales[:, None, None]
            sampled[:, 0] += offset
            ordered[:, slab] = sampled[:, [0, *back + 1]].swapaxes(0, 1)
        return Fields(values[0], values[1:])

    def _sampler(self) -> tuple[list[slice], Callable[[slice], np.ndarray]]:
        """The slabs of planes, and what gives `stencil.sample` of one, shape (planes, 4, y, z)."""
        self._complete(self._case, self._red, self._black)
        red, black = self._on.on_host(self._red), self._on.on_host(self._black)
        grid = self._weights, self._kind, red, black, self._strides
        corner = int(np.dot([layers.inner.start for layers in self._layers], self._strides))
        count, thickness = self._voxels[0], 1 + SLAB // math.prod(self._voxels[1:])

        def sample(slab: slice) -> np.ndarray:
            out = np.empty((slab.stop - slab.start, 4, *self._voxels[1:]))
            stencil.sample(*grid, corner + slab.start * self._strides[0], out)
            return out

        return [slice(x, min(x + thickness, count)) for x in range(0, count, thickness)], sample

    def _units(self) -> tuple[float, np.ndarray]:
        """The offset of a potential that falls to 0 along the load, and a sample's four scales."""
        extent = self._voxels[self._case] * self._edges[self._case] * self._length
        return extent, np.array([-self._length, *self._unit * self._edges / self._edges.prod()])

    def _complete(self, case: int, red: Vector, black: Vector) -> None:
        """Set a case's ghosts and its red nodes, from its free black ones."""
        positions = self._layers[case].positions

        def position(nodes: np.ndarray) -> np.ndarray:
            return positions[nodes // self._strides[case] % len(positions)]

        def set_ghosts(colour: int, values: Vector) -> None:
            fixed, (copies, sources) = self._fixed[self._fixed % 2 == colour], self._seams[colour]
            self._on.put(values, fixed // 2, position(fixed))
            jumps = position(2 * copies + colour) - position(2 * sources + colour)
            self._on.wrap(colour, values, jumps)

        set_ghosts(1, black)
        self._on.to_red(black, red, True)
        set_ghosts(0, red)

    def _to_red(self, black: Vector, mean: bool) -> None:
        self._on.wrap(1, black)
        self._on.to_red(black, self._red, mean)

    def _to_work(self, base: Vector, factor: float) -> float:
        self._on.wrap(0, self._red)
        return self._on.to_black(self._red, base, factor, self._work)

    def _energy(self, red: Vector, black: Vector) -> float:
        return self._on.mutual_energy(self._red, self._black, red, black)


def solve_load_case(
    network: Network, axis: int, tol: float, progress: Progress
) -> tuple[float, float, int]:
    """Solve a case until its energy is within `tol`: the energy, its excess, and the steps."""
    for steps, (energy, excess) in enumerate(network.solve(axis), 1):  # noqa: B007
        if excess <= tol * (energy - excess):
            break
        if energy > 0:
            progress(converged_share(excess / energy, tol))
    return energy, excess, steps
