"""A `Network` on the CPU: the whole grid, with its nodes coloured as on a chessboard.

Red nodes are eliminated exactly, and conjugate gradients run on the black ones. The preconditioner
is a Gauss-Seidel sweep on either side of a multigrid correction.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.physics.conduction import links, stencil
from voxprop.physics.conduction.network import Network
from voxprop.physics.images import Images
from voxprop.physics.linalg import aggregation, multigrid
from voxprop.runtime.threads import ThreadPool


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


class Chessboard(Network):
    """A `smooth` one follows the step rule of `links`.

    With one conductor, a `compact` one has a byte for each link, and potentials in single
    precision. `check` gets the number of nodes on the first coarse level, before the rest is built.
    """

    def __init__(
        self,
        phase: np.ndarray,
        conductivities: Sequence[float],
        edges: Sequence[float],
        ends: Sequence[str],
        pool: ThreadPool,
        smooth: bool = False,
        compact: bool = False,
        check: Callable[[int], object] = lambda _: None,
    ) -> None:
        super().__init__(phase.shape, conductivities, edges, ends, Images(pool))
        self._layers = [
            _Layers.of(self._voxels[a], self._edges[a], self._ends[a], a == 0) for a in range(3)
        ]
        self._shape = tuple(len(layers.voxels) for layers in self._layers)
        self._strides = (self._shape[1] * self._shape[2], self._shape[2], 1)
        self._size = math.prod(self._shape)
        places = (self._size + 1) // 2

        self._weights = np.zeros((3, 2, places), np.uint8 if compact else np.float32)
        scales = (self._edges.prod() / self._edges**2).astype(np.float32)
        self._scales = tuple(scale / links.PARTS for scale in scales.tolist()) if compact else None
        self._kind = np.zeros((2, places), np.uint8)
        self._members, levels = self._build(phase, smooth)
        check(len(self._members[0]) - 1)
        self._multigrid = multigrid.Multigrid(levels)
        self._reach = [stencil.reach(c, self._strides, self._size, places) for c in (0, 1)]
        self._sums = np.zeros(places // stencil.CHUNK + 1)
        vectors = np.zeros((5, places), np.float32 if compact else float)
        self._red, self._black, self._gradient, self._direction, self._work = vectors

    def _build(
        self, phase: np.ndarray, smooth: bool
    ) -> tuple[tuple[np.ndarray, np.ndarray], Iterator[aggregation.Level]]:
        """Fill in the grid. Returns each group's red members, and the coarse levels."""
        pool, axes = self._pool, self._layers
        sizes = aggregation.block_sizes(self._voxels, self._edges)
        places = [axes[a].voxels.clip(0, self._voxels[a] - 1) // sizes[a] for a in range(3)]
        shape = tuple(int(along.max()) + 1 for along in places)
        offsets = places[0] * shape[1] * shape[2], places[1] * shape[2], places[2]
        block = self._connect(phase, smooth, offsets)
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

    def _connect(self, phase: np.ndarray, smooth: bool, offsets: Any) -> np.ndarray:
        """Fill in the weights and kinds. Returns each node's block, the sum of its `offsets`."""
        (phase, steps), axes = self._with_rim(phase), self._layers
        voxels = tuple((axes[a].voxels + links.RIM) * steps[a] for a in range(3))
        layers = voxels, tuple(a.widths for a in axes), tuple(a.kinds for a in axes), offsets
        block = np.empty(self._size, np.int32)
        grid = self._weights, self._scales, self._kind, block
        given: Any = phase, self._k, steps, smooth, *layers, *grid
        self._pool.share(self._shape[0], lambda _, *to: stencil.connect(*given, *to), self._size)
        return block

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

    def recompute_residual(self) -> float:
        """Recompute the gradient, which is kept divided by each node's total conductance."""
        energy = self._energy()
        self._summed(stencil.to_black, 1, self._red, self._black, -1.0, self._gradient)
        return energy

    def precondition(self) -> float:
        self._to_red(self._gradient, mean=False)
        coarse, groups = self._multigrid, len(self._members[0]) - 1
        self._share(groups, stencil.restrict, *self._members, self._red, coarse.load)
        coarse.solve(1, self._pool)
        self._share(groups, stencil.prolong, *self._members, self._red, coarse.solution)
        return self._to_work(self._gradient, multigrid.BOOST)

    def update_direction(self, beta: float) -> float:
        self._share(len(self._work), stencil.combine, self._direction, beta, self._work, -1.0)
        self._to_red(self._direction, mean=True)
        return self._to_work(self._direction, -1.0)

    def step(self, alpha: float) -> None:
        for target, source in (self._black, self._direction), (self._gradient, self._work):
            self._share(len(target), stencil.combine, target, 1.0, source, alpha)

    def _start(self) -> None:
        if self._earlier:  # `_mutual_energy` has borrowed it
            self._direction[:] = 0
        given = self._black, self._layers[self._case].positions, self._strides[self._case]
        self._share(self._size // 2, lambda start, stop: stencil.ramp(*given, 2 * stop, start))

    def _kept(self) -> np.ndarray:
        """Its rounding does no work against a later potential, which is balanced."""
        return self._pool.image(np.asarray, self._black, dtype=np.float32)

    def _mutual_energy(self, case: int, kept: np.ndarray) -> float:
        self._work[:] = kept
        self._fill_in(case, self._direction, self._work)
        fields = self._red, self._black, self._direction, self._work
        return self._summed(stencil.mutual_energy, 0, *fields)

    def _energy(self) -> float:
        self._complete()
        return self._summed(stencil.mutual_energy, 0, *(self._red, self._black) * 2)

    def _sample(self, slab: slice) -> np.ndarray:
        first = np.add([layers.inner.start for layers in self._layers], (slab.start, 0, 0))
        grid = self._weights, self._scales, self._kind, self._red, self._black, self._strides
        out = np.empty((slab.stop - slab.start, 4, *self._voxels[1:]))
        stencil.sample(*grid, int(first @ self._strides), out)
        return out

    def _complete(self) -> None:
        self._fill_in(self._case, self._red, self._black)

    def _fill_in(self, case: int, red: np.ndarray, black: np.ndarray) -> None:
        """Set a case's ghosts and its red nodes, from its free black ones."""
        positions = self._layers[case].positions

        def set_ghosts(colour: int, values: np.ndarray) -> None:
            def position(places: np.ndarray) -> np.ndarray:
                return positions[(2 * places + colour) // self._strides[case] % len(positions)]

            fixed, (copies, sources) = self._fixed[colour], self._seams[colour]
            values[fixed] = position(fixed)
            values[copies] = values[sources] + (position(copies) - position(sources))

        set_ghosts(1, black)
        self._sweep(stencil.to_red, 0, black, red, True)
        set_ghosts(0, red)

    def _to_red(self, black: np.ndarray, mean: bool) -> None:
        copies, sources = self._seams[1]
        black[copies] = black[sources]
        self._sweep(stencil.to_red, 0, black, self._red, mean)

    def _to_work(self, base: np.ndarray, factor: float) -> float:
        copies, sources = self._seams[0]
        self._red[copies] = self._red[sources]
        return self._summed(stencil.to_black, 1, self._red, base, factor, self._work)

    def _summed(self, kernel: Callable[..., None], colour: int, *arguments: Any) -> float:
        self._sweep(kernel, colour, *arguments, self._sums)
        return float(self._sums.sum())

    def _sweep(self, kernel: Callable[..., None], colour: int, *arguments: Any) -> None:
        grid = self._weights.ravel(), self._scales, self._reach[colour], self._kind[colour]
        self._share(len(self._sums), kernel, *grid, *arguments)

    def _share(self, count: int, kernel: Callable[..., None], *arguments: Any) -> None:
        voxels = self._kind.shape[1] // 2  # these sweeps are light
        self._pool.share(count, lambda _, start, stop: kernel(*arguments, start, stop), voxels)
