"""The stiffness matrix of a full grid, and the inverse of a homogeneous one, slab by slab.

A field is transformed over y and z a few x planes at a time, and over x a few y planes at a time.
The vector updates are made while a slab is in the cache, and threads share the slabs out.
"""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.physics.elasticity import green, sweeps
from voxprop.physics.elasticity.laws import Law
from voxprop.physics.elasticity.load_cases import Boundary, LoadCase
from voxprop.physics.elasticity.medium import Medium, Packed
from voxprop.physics.linalg.standing_waves import Axis, axis_of, work_array
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.jit import kernel
from voxprop.runtime.simd import LANES, load, store, whole_vectors
from voxprop.runtime.threads import ThreadPool

SLAB_BYTES = 200_000
STRIP = 12_000  # voxels of a plane that a sweep takes at a time, at 48 bytes each in the cache
Operator = tuple[Law, Packed, np.ndarray, int]  # the last two are the element's geometry, and nz


def node_counts(shape: Sequence[int], periodic: bool) -> tuple[int, ...]:
    """An axis one voxel long is wrapped, which is the same as holding its faces."""
    return tuple(n + (n > 1 and not periodic) for n in shape)


def field_shape(shape: Sequence[int], periodic: bool) -> tuple[int, int, int, int]:
    nx, ny, nz = node_counts(shape, periodic)
    return nx, 3, ny, whole_vectors(nz + 2)


def _axes(shape: Sequence[int], boundary: Boundary) -> list[Axis]:
    axes = []
    for a, n in enumerate(shape):
        wraps = boundary.periodic or n == 1
        ends = "periodic" if wraps else "normal" if boundary.held[a][a] else "tangential"
        axes.append(axis_of(n, ends, a == 2))
    return axes


class Grid:
    """The operations of a `Cell` on its fields.

    The sweeps always wrap around. Under mixed conditions a layer of void parts the faces, and the
    preconditioner holds them, since its basis functions satisfy the Dirichlet conditions.
    """

    def __init__(self, medium: Medium, boundary: Boundary, pool: ThreadPool) -> None:
        self._shape, self._edges, self._pool = medium.phase.shape, medium.edges, pool
        self._reference = medium.homogeneous
        nx, ny, self._nz = node_counts(self._shape, boundary.periodic)
        strip, pitch = math.ceil(ny / math.ceil(ny * self._nz / STRIP)), whole_vectors(self._nz + 2)
        self._scratch = aligned_zeros((pool.size, 6 * strip + 24, whole_vectors(self._nz) + LANES))
        self._x_planes = max(SLAB_BYTES // (12 * ny * pitch), 1, 4 * LANES // ny)
        y_planes = min(ny, max(SLAB_BYTES // (12 * nx * pitch), 1))
        self._slabs = aligned_zeros((pool.size, y_planes, 3, nx, pitch))
        self._work = [work_array(max(nx, ny, pitch)) for _ in range(pool.size)]
        self._boundary: Boundary | None = None

    def select(self, case: LoadCase, stale: Sequence[np.ndarray]) -> None:
        """Prepare for a load case. The `stale` fields hold what the last one left."""
        if case.boundary != self._boundary:
            self._boundary, self._axes = case.boundary, _axes(self._shape, case.boundary)
            self._waves = green.standing_tables([axis.steps for axis in self._axes], self._edges)

    def precondition(self, residual: np.ndarray, alpha: float, forces: np.ndarray) -> float:
        """r -= alpha forces. Then keep the spectrum of z in `forces`, and return r·z."""
        (nx, _, ny, _), (along_x, along_y, along_z) = forces.shape, self._axes
        x_planes, y_planes, energy = self._x_planes, self._slabs.shape[1], np.empty(ny)

        def over_yz(thread: int, start: int, stop: int) -> None:
            for x in range(start * x_planes, stop * x_planes, x_planes):
                r, f = residual[x : x + x_planes], forces[x : x + x_planes]
                add_scaled(r, -alpha, f, 0, 1)
                along_z.transform(2, r, f, self._work[thread], False)
                along_y.transform(1, f, f, self._work[thread], False)

        def over_x(thread: int, start: int, stop: int) -> None:
            for y in range(start * y_planes, stop * y_planes, y_planes):
                slab = self._slabs[thread, : ny - y]
                _exchange(forces, y, slab, True)
                along_x.transform(0, slab, slab, self._work[thread], False)
                green.apply_inverse(y, self._waves, self._reference, slab, energy)
                along_x.transform(0, slab, slab, self._work[thread], True)
                _exchange(forces, y, slab, False)

        self._pool.share(-(-nx // x_planes), over_yz)
        self._pool.share(-(-ny // y_planes), over_x)
        return float(energy.sum())

    def advance(
        self, solution: np.ndarray, alpha: float, p: np.ndarray, beta: float, forces: np.ndarray
    ) -> None:
        """solution += alpha p, and then p = z + beta p."""
        planes, (_, along_y, along_z) = self._x_planes, self._axes

        def over_yz(thread: int, start: int, stop: int) -> None:
            for x in range(start * planes, stop * planes, planes):
                z = forces[slab := slice(x, x + planes)]
                along_y.transform(1, z, z, self._work[thread], True)
                along_z.transform(2, z, z, self._work[thread], True)
                advance(solution[slab], alpha, p[slab], beta, z, self._nz, 0, 1)

        self._pool.share(-(-len(solution) // planes), over_yz)

    def sweep(
        self, operator: Operator, strain: np.ndarray, field: np.ndarray, forces: np.ndarray
    ) -> float:
        """Set the `forces` of the `field` under the mean `strain`, and return twice its energy."""
        energy = np.zeros(len(field))
        arrays = *operator, strain, field, forces, energy

        def sweep(thread: int, start: int, stop: int) -> None:
            sweeps.apply_stiffness(start, stop, *arrays, self._scratch[thread])

        self._pool.share(len(field), sweep)
        return float(energy.sum())


@kernel
def _exchange(spectrum: np.ndarray, first: int, slab: np.ndarray, gather: bool) -> None:
    nx, components, ny, pitch = spectrum.shape
    for x in range(nx):
        for c in range(components):
            for y in range(len(slab)):
                there = ((x * components + c) * ny + first + y) * pitch
                here = ((y * components + c) * nx + x) * pitch
                for z in range(0, pitch, LANES):
                    if gather:
                        store(slab, here + z, load(spectrum, there + z))
                    else:
                        store(spectrum, there + z, load(slab, here + z))


@kernel
def add_scaled(target: np.ndarray, scale: float, source: np.ndarray, first: int, step: int) -> None:
    """target += scale * source, in the components `range(first, 3, step)`."""
    size = target.shape[2] * target.shape[3]
    for x in range(len(target)):
        for c in range(3 * x + first, 3 * x + 3, step):
            for at in range(c * size, (c + 1) * size, LANES):
                store(target, at, load(target, at) + scale * load(source, at))


@kernel
def advance(
    solution: np.ndarray,
    alpha: float,
    p: np.ndarray,
    beta: float,
    z: np.ndarray,
    nz: int,
    first: int,
    step: int,
) -> None:
    """solution += alpha p, then p = z + beta p, in the components `range(first, 3, step)`.

    Each row's first entry is repeated at `nz`, where the element sweep looks for it.
    """
    planes, _, ny, pitch = z.shape
    for x in range(planes):
        for c in range(first, 3, step):
            for y in range(ny):
                z[x, c, y, nz] = z[x, c, y, 0]
            for at in range((3 * x + c) * ny * pitch, (3 * x + c + 1) * ny * pitch, LANES):
                old = load(p, at)
                store(solution, at, load(solution, at) + alpha * old)
                store(p, at, load(z, at) + beta * old)
