"""Steady conduction by cell-centred finite volumes: a node in each voxel, a link in each face.

Red nodes are eliminated exactly, and conjugate gradients run on the black ones. The preconditioner
is a Gauss-Seidel sweep on either side of a multigrid correction.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from voxprop.physics.conduction import links, stencil
from voxprop.physics.conduction.sweeps import Grid, Operators, Sweeps, Vector
from voxprop.physics.linalg import aggregation, multigrid
from voxprop.physics.linalg.cg import Spectrum, conjugate_gradients
from voxprop.runtime.progress import Progress, converged_share
from voxprop.runtime.threads import ThreadPool

SLAB = 2**14  # voxels, of a sample of the fields
# The smallest eigenvalue after preconditioning is taken as this, or less if the steps show it.
SPECTRUM = Spectrum(floor=0.05, voids=True)

MakeOperators = Callable[[Grid, Iterable[aggregation.Level]], Operators]


@dataclass(frozen=True, eq=False)
class Fields:
    """One load case at the voxels' centres, in single precision.

    `potential` is indexed [x, y, z], falls along the load, and is NaN where nothing flows.
    `flux` is indexed [component, x, y, z].
    """

    potential: np.ndarray
    flux: np.ndarray


@dataclass(frozen=True, eq=False)
class _Layers:
    """The grid along one axis: each layer's voxel, width, position and kind (0 if it is empty).

    `inner` layers hold unknowns, and voxel 0 is the first of them. `ghosts` lie at either end,
    in the rim of the image.
    """

    voxels: np.ndarray
    widths: np.ndarray
    positions: np.ndarray
    kinds: np.ndarray
    inner: slice
    ghosts: tuple[int, ...]

    @classmethod
    def of(cls, count: int, edge: float, ends: str, outermost: bool) -> "_Layers":
        inner = [(i, edge, (i + 0.5) * edge) for i in range(count)]
        low, high = [], []
        if ends == "fixed":
            low, high = [(-1, 0.0, 0.0)], [(count, 0.0, count * edge)]
        elif ends == "periodic":
            if count % 2:  # a layer without width in the seam, so that colours alternate across it
                inner.append((count - 1, 0.0, count * edge))
            low = [(-1, inner[-1][1], inner[-1][2] - count * edge)]
            high = [(count, edge, (count + 0.5) * edge)]
        empty = [(0, 0.0, 0.0)]
        layers = empty * outermost + low + inner + high
        layers += empty * (outermost or len(layers) % 2 == 0)
        start = outermost + len(low)
        stop = start + len(inner)
        voxels, widths, positions = map(np.array, zip(*layers, strict=True))
        kinds, ghosts = np.zeros(len(layers) + 1, int), (start - 1, stop) if low else ()
        kinds[start:stop] = stencil.FREE
        kinds[[*ghosts]] = stencil.FIXED if ends == "fixed" else stencil.COPY
        return cls(voxels, widths, positions, kinds, slice(start, stop), ghosts)


class Network:
    """The conductances of a volume, and the potential of one load case at a time. A `cg.System`.

    `phase` indexes `conductivities`, of which 0 is an insulator. The `ends` of each axis are
    `closed`, `periodic` or `fixed`. Load case `axis` has a unit mean gradient along that axis, and
    holds every fixed face at its coordinate along it. Energies are per volume. `operators`
    makes those that hold the potentials; by default `Sweeps`. With one conductor, a `compact`
    network has a byte for each link, and potentials in single precision. A `smooth` one follows
    the step rule of `links`.
    """

    def __init__(
        self,
        phase: np.ndarray,
        conductivities: Sequence[float],
        edges: Sequence[float],
        ends: Sequence[str],
        pool: ThreadPool,
        operators: MakeOperators | None = None,
        compact: bool = False,
        smooth: bool = False,
    ) -> None:
        self._pool = pool
        self._unit, self._length = max(conductivities), min(edges)
        # The outermost axis takes two empty planes, so it should be the longest.
        self._order = sorted(range(3), key=lambda axis: -phase.shape[axis])
        phase = phase.transpose(self._order)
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

        self._weights = np.zeros((3, 2, places), np.uint8 if compact else np.float32)
        scales = (self._edges.prod() / self._edges**2).astype(np.float32)
        self._scales = tuple(scale / links.PARTS for scale in scales.tolist()) if compact else None
        self._kind = np.zeros((2, places), np.uint8)
        members, levels = self._build(phase, conductivities, smooth)
        reach = [stencil.reach(c, self._strides, self._size, places) for c in (0, 1)]
        grid = Grid(self._weights, self._scales, self._kind, reach, self._seams, members)
        self._on = operators(grid, levels) if operators else Sweeps(grid, levels, pool)

        self._red, self._black, self._gradient, self._direction, self._work = self._on.vectors(5)
        self._earlier: dict[int, Vector] = {}
        self._energies, self._case = np.zeros((3, 3)), -1

    def _build(
        self, phase: np.ndarray, conductivities: Sequence[float], smooth: bool
    ) -> tuple[tuple[np.ndarray, np.ndarray], Iterator[aggregation.Level]]:
        """Fill in the grid. Returns each group's red members, and the coarse levels."""
        pool, axes = self._pool, self._layers
        sizes = aggregation.block_sizes(self._voxels, self._edges)
        places = [axes[a].voxels.clip(0, self._voxels[a] - 1) // sizes[a] for a in range(3)]
        shape = tuple(int(along.max()) + 1 for along in places)
        offsets = places[0] * shape[1] * shape[2], places[1] * shape[2], places[2]
        phase, steps, voxels = self._with_rim(phase)
        widths, kinds = tuple(a.widths for a in axes), tuple(a.kinds for a in axes)
        block = np.empty(self._size, np.int32)
        given = phase, np.divide(conductivities, self._unit), steps, smooth, voxels, widths, kinds
        arguments = *given, offsets, self._weights, self._scales, self._kind
        pool.share(
            self._shape[0], lambda _, a, b: stencil.connect(*arguments, block, a, b), self._size
        )
        del phase, given, arguments
        self._list_ghosts()

        planes = np.r_[0, 1 + np.flatnonzero(np.diff(places[0])), self._shape[0]]
        layers = planes[None] * self._strides[0]
        steps = np.array([way * stride for stride in self._strides for way in (1, -1)], np.int32)
        grid = aggregation.Graph(steps[:0], steps, self._weights, np.empty(0, "f4"), self._scales)
        group, block = aggregation.merge(grid, block, layers, pool)
        reds = aggregation.members_of(group, len(block), layers, pool, step=2)
        members = aggregation.members_of(group, len(block), layers, pool)
        for colour, (copies, sources) in enumerate(self._seams):
            group[2 * copies + colour] = group[2 * sources + colour]
        coarse = aggregation.contract(grid, group, members, pool)
        return reds, aggregation.coarsened(coarse, block, shape, self._edges * sizes, pool)

    def _with_rim(self, phase: np.ndarray) -> tuple[np.ndarray, Any, Any]:
        """The flat image, repeated or mirrored beyond its faces; the steps to a voxel's neighbours
        in it; and each layer's term of its voxel's index.
        """
        rims = [links.RIM * (n > 1) for n in phase.shape]
        framed = self._pool.padded(phase, [(rim, rim) for rim in rims])
        for axis, (rim, layers) in enumerate(zip(rims, self._layers, strict=True)):
            mode: Any = "wrap" if stencil.COPY in layers.kinds else "symmetric"
            planes = framed.swapaxes(0, axis)
            sources = rim + np.pad(np.arange(phase.shape[axis]), rim, mode)
            for plane in range(-rim, rim):
                planes[plane] = planes[int(sources[plane])]
        steps = tuple(math.prod(framed.shape[a + 1 :]) * (rims[a] > 0) for a in range(3))
        voxels = tuple((self._layers[a].voxels + rims[a]) * steps[a] for a in range(3))
        return framed.ravel(), steps, voxels

    def _list_ghosts(self) -> None:
        """By colour, the places of fixed nodes; and those of copies and their sources."""
        spans = [np.arange(axis.inner.start, axis.inner.stop) for axis in self._layers]
        fixed, copies = [np.empty(0, int)], [np.empty((2, 0), int)]
        for axis, layers in enumerate(self._layers):
            across = [spans[other] * self._strides[other] for other in range(3) if other != axis]
            for ghost, way in zip(layers.ghosts, (1, -1), strict=False):
                nodes = np.add.outer(*across).ravel() + ghost * self._strides[axis]
                if layers.kinds[ghost] == stencil.FIXED:
                    fixed.append(nodes[self._kind[nodes & 1, nodes >> 1] > 0])
                else:
                    sources = nodes + way * len(spans[axis]) * self._strides[axis]
                    conducts = self._kind[sources & 1, sources >> 1] > 0
                    copies.append(np.array([nodes[conducts], sources[conducts]]))
        held, pairs = np.concatenate(fixed), np.concatenate(copies, axis=1)
        self._fixed = [held[held & 1 == colour] >> 1 for colour in (0, 1)]
        self._seams = [pairs[:, pairs[0] & 1 == colour] >> 1 for colour in (0, 1)]

    def solve(self, axis: int) -> Iterator[tuple[float, float]]:
        """Yield a load case's energy and a bound on its error, until the caller stops."""
        if self._case >= 0:
            self.energies()
            self._earlier[self._case] = self._on.rounded(self._black)
        self._case = case = self._order.index(axis)
        self._on.ramp(self._black, self._layers[case].positions, self._strides[case], self._size)
        for energy, error in conjugate_gradients(self, SPECTRUM):
            yield energy * self._scale, error * self._scale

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

        def add(slab: slice, values: np.ndarray) -> np.ndarray:
            conducts = np.isfinite(values[:, :1])
            np.copyto(values[:, :1], 0, where=~conducts)
            planes = np.concatenate([y @ conducts.astype(float), y @ values], axis=1) @ z.T
            return np.tensordot(x[:, slab], planes, 1).swapaxes(0, 1)

        back = np.argsort(self._order)
        offset, scales = self._units()
        # On large planes BLAS would start threads of its own, which fight the pool's.
        with threadpool_limits(1, "blas") if math.prod(self._voxels) > SLAB else nullcontext():
            total = np.sum(self._sampled(add), axis=0)
        total[1:] *= scales[:, None, None, None]
        total[1] += offset * total[0]
        return total[[0, 1, *back + 2]].transpose(0, *back + 1)

    def fields(self) -> Fields:
        """Those of the present case."""
        back = np.argsort(self._order)
        values = np.empty((4, *np.array(self._voxels)[back]), np.float32)
        ordered = values.transpose(0, *np.add(self._order, 1))
        offset, scales = self._units()

        def keep(slab: slice, sample: np.ndarray) -> None:
            sample *= scales[:, None, None]
            sample[:, 0] += offset
            ordered[:, slab] = sample[:, [0, *back + 1]].swapaxes(0, 1)

        self._sampled(keep)
        return Fields(values[0], values[1:])

    def _sampled(self, use: Callable[[slice, np.ndarray], Any]) -> list[Any]:
        """What `use` makes of each slab and its `stencil.sample`, shape (planes, 4, y, z)."""
        self._complete(self._case, self._red, self._black)
        red, black = self._on.on_host(self._red), self._on.on_host(self._black)
        grid = self._weights, self._scales, self._kind, red, black, self._strides
        corner = int(np.dot([layers.inner.start for layers in self._layers], self._strides))
        count, thickness = self._voxels[0], 1 + SLAB // math.prod(self._voxels[1:])

        def sample(start: int) -> Any:
            slab = slice(start, min(start + thickness, count))
            out = np.empty((slab.stop - slab.start, 4, *self._voxels[1:]))
            stencil.sample(*grid, corner + slab.start * self._strides[0], out)
            return use(slab, out)

        return self._pool.map(sample, range(0, count, thickness))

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
            fixed, (copies, sources) = self._fixed[colour], self._seams[colour]
            self._on.put(values, fixed, position(2 * fixed + colour))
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
    """Solve a case until its energy is within `tol`: the energy, its error, and the steps."""
    for steps, (energy, error) in enumerate(network.solve(axis), 1):  # noqa: B007
        if error <= tol * (energy - error):
            break
        if energy > 0:
            progress(converged_share(error / energy, tol))
    return energy, error, steps
