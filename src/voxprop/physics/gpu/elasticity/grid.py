"""The cell on a full grid, with a homogeneous medium's inverse as its preconditioner."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.physics.elasticity.element import (
    centre_strain,
    constants,
    modal_forces,
    modal_work,
    to_corners,
    to_modes,
    with_uniform,
)
from voxprop.physics.elasticity.grid import node_counts
from voxprop.physics.elasticity.laws import Values
from voxprop.physics.elasticity.lean_cell import LeanCell
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.gpu.device import (
    SIMULATED,
    Array,
    Kernel,
    Launch,
    bound,
    cuda,
    each,
    f32,
    on_host,
    recorded,
    xp,
)
from voxprop.physics.gpu.elasticity.cell import CardCell
from voxprop.physics.gpu.elasticity.inverses import HeldInverse, PeriodicInverse
from voxprop.physics.gpu.elasticity.media import LAW, PARAMETERS, Elements
from voxprop.physics.gpu.vectors import dot_into, sum_into
from voxprop.runtime.jit import inlined

# A block's threads along z and y, and the planes that it goes through.
TZ, TY, MARCH = (7, 4, 4) if SIMULATED else (32, 8, 32)


def bytes_needed(shape: Sequence[int], periodic: bool, lean: bool) -> float:
    """Of a `GridCell` or a `LeanGridCell` of six cases, with phases of one byte."""
    solutions = 6 if not lean else 1 + (5 if periodic else 3) / 4
    nodes = node_counts(shape, periodic)
    sums = 4 / MARCH + 120 / nodes[0]  # by columns along x
    inverse = (PeriodicInverse if periodic else HeldInverse).bytes_needed(shape)
    return math.prod(nodes) * (12 * (solutions + 2) + 1 + sums) + inverse


class GridCell(CardCell):
    """Has the arguments of `elasticity.cell.Cell`. Fields have the shape (3, x, y, z).

    The sweeps always wrap around. Under mixed conditions a layer of void parts the faces.
    """

    def __init__(self, medium: Medium, _: object, cases: Sequence[LoadCase] = UNIT_STRAINS) -> None:
        periodic = cases[0].boundary.periodic
        self._nodes = nx, ny, nz = node_counts(medium.phase.shape, periodic)
        self._inverse = (PeriodicInverse if periodic else HeldInverse)(medium)
        self._block = min(TZ, nz + 1), min(TY, ny + 1)
        self._grid = -(-nz // (self._block[0] - 1)), -(-ny // (self._block[1] - 1)), -(-nx // MARCH)
        self._columns = xp.zeros((self._grid[2], ny, nz), f32)
        super().__init__(medium, cases, self._inverse.result, self._inverse.result)
        self._product = recorded(dot_into(self._residual, self._correction, self._sum))

    def replace(self, case: LoadCase) -> None:
        self.cases = [case if k == self._case else old for k, old in enumerate(self.cases)]
        self.select(case)
        self._solution.fill(0)

    def precondition(self) -> float:
        self._inverse.apply(self._residual, self.cases[self._case].boundary)
        self._product()
        return self._mean()

    def mean_stress(self, window: Sequence[np.ndarray]) -> np.ndarray:
        x, y, z = (
            np.pad(along / along.sum(), (0, n - len(along)))
            for along, n in zip(window, self._nodes, strict=True)
        )
        sums = xp.empty((6, len(y) * len(z)), f32)
        arrays = *self._elements.arrays, self._strain, self._solution.ravel(), xp.asarray(x, f32)
        each(self._elements.kernel(_column_stresses), sums.shape[1], *arrays, sums, *self._nodes)()
        return across_columns(sums, y[None], z[None])[:, 0, 0]

    def _take(self, medium: Medium) -> None:
        def padded(values: Array, dtype: Any) -> Array:
            found = xp.zeros(self._nodes, dtype)
            found[tuple(map(slice, values.shape))] = values
            return found.ravel()

        self._elements = Elements(medium, padded)

    def _sweep(self, field: Array, strain: Array) -> Launch:
        arrays = *self._elements.arrays, strain, field.ravel(), self._forces.ravel(), self._columns
        sweep = bound(self._elements.kernel(_march), self._grid, self._block, *arrays, *self._nodes)
        total = sum_into(self._columns, self._sum)
        return lambda: (sweep(), total())


def across_columns(sums: Array, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Weighted sums of `sums`, shape (n, columns), for each row of weights along `y` and `z`."""
    rows = sums.reshape(-1, z.shape[1]).astype(np.float64) @ xp.asarray(z.T, np.float64)
    return y @ on_host(rows).reshape(len(sums), y.shape[1], len(z))


class LeanGridCell(LeanCell):
    def _of_one_case(self, medium: Medium) -> GridCell:
        return GridCell(medium, None, self.cases[:1])

    def _in_bytes(self, moved: Array) -> "_Rounded":
        return _Rounded(moved)


class _Rounded:
    """A field in bytes, with a jittered scale for each column along x, as on the CPU."""

    def __init__(self, field: Array) -> None:
        field = field.reshape(3, field.shape[1], -1)
        self._bytes = xp.empty(field.shape, np.int8)
        self._scales = xp.empty(3 * field.shape[2], f32)
        each(_round, len(self._scales), field, self._bytes, self._scales)()

    def dot(self, forces: Array) -> float:
        sums, total = xp.empty(len(self._scales), f32), xp.empty(1, np.float64)
        each(_rounded_work, len(sums), self._bytes, forces.reshape(self._bytes.shape), sums)()
        dot_into(sums, self._scales, total)()
        return float(on_host(total)[0])


@Kernel
def _round(field: Array, rounded: Array, scales: Array) -> None:
    i = cuda.grid(1)
    if i < len(scales):
        c, column = divmod(i, field.shape[2])
        largest = f32(1e-30)
        for x in range(field.shape[1]):
            largest = max(largest, abs(field[c, x, column]))
        scales[i] = scale = largest * (f32(1) + f32(i * 40503 % 65536) * f32(2**-18)) / f32(127)
        for x in range(field.shape[1]):
            value = field[c, x, column] / scale
            rounded[c, x, column] = np.int32(value + f32(0.5) - f32(value < f32(0)))


@Kernel
def _rounded_work(rounded: Array, forces: Array, sums: Array) -> None:
    i = cuda.grid(1)
    if i < len(sums):
        c, column = divmod(i, forces.shape[2])
        total = f32(0)
        for x in range(forces.shape[1]):
            total += f32(rounded[c, x, column]) * forces[c, x, column]
        sums[i] = total


@inlined
def _offsets(y: int, z: int, ny: int, nz: int) -> Values:
    """Of an element's four corners in a plane. Unsigned indices spare numba a test."""
    row, next_row, above, u = y * nz, (y + 1) % ny * nz, (z + 1) % nz, np.uint64
    return u(row + z), u(row + above), u(next_row + z), u(next_row + above)


@inlined
def _face(field: Array, plane: int, at: Values) -> Values:
    p = np.uint64(plane)
    return field[p + at[0]], field[p + at[1]], field[p + at[2]], field[p + at[3]]


@inlined
def _faces(field: Array, plane: int, size: int, at: Values) -> Values:
    """Of the three components, each of which has `size` values."""
    u, v = _face(field, plane, at), _face(field, size + plane, at)
    return u, v, _face(field, 2 * size + plane, at)


@inlined
def _modes(near: Values, far: Values, uniform: Values) -> Values:
    u, v, w = to_modes(near[0] + far[0]), to_modes(near[1] + far[1]), to_modes(near[2] + far[2])
    return with_uniform(u, v, w, uniform)


@Kernel
def _march(
    phase: Array,
    table: Array,
    fields: Array,
    geometry: Array,
    strain: Array,
    field: Array,
    forces: Array,
    energy: Array,
    nx: int,
    ny: int,
    nz: int,
) -> None:
    """Each thread marches one column of elements along x. Neighbours meet in shared memory.

    A block's first row and column only feed the others, so no sum is atomic and results repeat.
    """
    shared = cuda.shared.array((3, 3, TY, TZ), f32)
    tz, ty = cuda.threadIdx.x, cuda.threadIdx.y
    z = cuda.blockIdx.x * (cuda.blockDim.x - 1) + tz - 1
    y = cuda.blockIdx.y * (cuda.blockDim.y - 1) + ty - 1
    owns = tz > 0 and ty > 0 and z < nz and y < ny
    at, plane = _offsets((y + ny) % ny, (z + nz) % nz, ny, nz), ny * nz
    size, start = nx * plane, cuda.blockIdx.z * MARCH
    numbers, uniform = constants(geometry, strain)
    x = (start + nx - 1) % nx
    near = _faces(field, x * plane, size, at)
    o = total = f32(0)
    cu = cv = cw = (o, o, o, o)  # the last element's forces on this plane
    for i in range(start - 1, min(start + MARCH, nx)):
        ahead = x + 1 if x + 1 < nx else 0
        far, here = _faces(field, ahead * plane, size, at), np.uint64(x * plane) + at[0]
        m = _modes(near, far, uniform)
        f = modal_forces(LAW, PARAMETERS(phase, table, fields, here), m, numbers)
        fu, fv, fw = to_corners(f[0]), to_corners(f[1]), to_corners(f[2])
        for k in range(3):
            shared[0, k, ty, tz] = cu[k + 1] + fu[k + 1]
            shared[1, k, ty, tz] = cv[k + 1] + fv[k + 1]
            shared[2, k, ty, tz] = cw[k + 1] + fw[k + 1]
        cuda.syncthreads()
        if owns and i >= start:
            centre, hourglass = modal_work(m, f)
            total += centre + hourglass
            own = cu[0] + fu[0], cv[0] + fv[0], cw[0] + fw[0]
            a, b = np.uint32(ty - 1), np.uint32(tz - 1)
            for c in range(3):
                others = shared[c, 0, ty, b] + shared[c, 1, a, tz] + shared[c, 2, a, b]
                forces[np.uint64(c * size) + here] = own[c] + others
        cuda.syncthreads()
        cu, cv, cw, near, x = fu[4:], fv[4:], fw[4:], far, ahead
    if owns:
        energy[cuda.blockIdx.z, y, z] = total


@Kernel
def _column_stresses(
    phase: Array,
    table: Array,
    fields: Array,
    geometry: Array,
    strain: Array,
    field: Array,
    along_x: Array,
    sums: Array,
    nx: int,
    ny: int,
    nz: int,
) -> None:
    """`sums[:, column]` is the stress, summed along x with the weights `along_x`."""
    column, plane = cuda.grid(1), ny * nz
    if column >= plane:
        return
    at, total = _offsets(column // nz, column % nz, ny, nz), cuda.local.array(6, f32)
    numbers, uniform = constants(geometry, strain)
    for k in range(6):
        total[k] = 0
    near = _faces(field, 0, nx * plane, at)
    for x in range(nx):
        far = _faces(field, (x + 1 if x + 1 < nx else 0) * plane, nx * plane, at)
        parameters = PARAMETERS(phase, table, fields, np.uint64(x * plane + column))
        stress = LAW.stress(centre_strain(_modes(near, far, uniform), numbers), parameters)
        for k in range(6):
            total[k] += along_x[x] * stress[k]
        near = far
    for k in range(6):
        sums[k, column] = total[k]
