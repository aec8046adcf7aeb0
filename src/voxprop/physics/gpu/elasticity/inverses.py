"""The inverse of a homogeneous grid's stiffness: by cuFFT, or between held faces by products."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from voxprop.physics.elasticity import green
from voxprop.physics.elasticity.grid import node_counts
from voxprop.physics.elasticity.load_cases import Boundary
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.gpu.device import SIMULATED, Array, Kernel, bound, cuda, each, f32, fft, xp
from voxprop.runtime.jit import inlined
from voxprop.runtime.simd import Single

# Voxels, up to which the components are transformed together: fewer calls, but 24 bytes a voxel.
TOGETHER = 2**22
ALIGNED = 1 if SIMULATED else 4  # cuBLAS is fastest on rows of whole 16 bytes
_BLOCK = (2, 2) if SIMULATED else (32, 8)


class _Waves:
    """`green.apply_inverse` on rows of waves. `rows` has each one's first place in the `tables`."""

    def __init__(self, medium: Medium, tables: green.Waves, rows: np.ndarray, scale: float) -> None:
        self._count, self._scale = len(rows), f32(scale)
        arrays = np.ascontiguousarray(rows, np.int32), *tables, medium.homogeneous
        self._arrays = [xp.asarray(np.ascontiguousarray(array)) for array in arrays]

    def invert(self, components: Sequence[Array]) -> None:
        u, v, w = (component.reshape(self._count, -1) for component in components)
        grid = -(-self._count // _BLOCK[1]), -(-u.shape[1] // _BLOCK[0])
        bound(_invert, grid, _BLOCK, u, v, w, *self._arrays, self._scale)()


@Kernel
def _invert(
    u: Array,
    v: Array,
    w: Array,
    rows: Array,
    along_x: Array,
    along_y: Array,
    along_z: Array,
    medium: Array,
    scale: Single,
) -> None:
    row = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    k = cuda.blockIdx.y * cuda.blockDim.x + cuda.threadIdx.x
    if row >= u.shape[0] or k >= u.shape[1]:
        return
    x, y = green.factors_at(along_x, rows[row, 0]), green.factors_at(along_y, rows[row, 1])
    z = green.factors_at(along_z, rows[row, 2] + k)
    if x[0] + y[0] + z[0] == f32(0):
        scale = f32(0)
    matrix = green.wave_stiffness(x, y, z, (medium[0], medium[1], medium[2], medium[3]))
    moved = green.solved(matrix, (u[row, k], v[row, k], w[row, k]), scale)
    u[row, k], v[row, k], w[row, k] = moved[0], moved[1], moved[2]


class PeriodicInverse:
    """`apply` writes to `result`, shape (3, x, y, z), which others may use in between."""

    def __init__(self, medium: Medium) -> None:
        nx, ny, nz = shape = medium.phase.shape
        self.result = xp.zeros((3, *shape), f32)
        tables = green.wave_tables(shape, medium.edges, 2 * (nz // 2 + 1))
        rows = np.indices((nx, ny, 1)).reshape(3, -1).T
        self._waves = _Waves(medium, tables, rows, 1 / medium.phase.size)
        self._shape = (*(n for n in (nx, ny) if n > 1), nz)
        self._groups = 1 if medium.phase.size <= TOGETHER else 3

    @staticmethod
    def bytes_needed(shape: Sequence[int]) -> float:
        """The result, the spectrum, and a group's copy and work areas of cuFFT's two plans."""
        nx, ny, nz = shape
        group = 3 if math.prod(shape) <= TOGETHER else 1
        return nx * ny * (12 * nz + (12 + 12 * group) * (nz + 2) + 12)

    def apply(self, residual: Array, _: Boundary) -> None:
        shape, axes = (self._groups, -1, *self._shape), tuple(range(1, len(self._shape) + 1))
        given, result = residual.reshape(shape), self.result.reshape(shape)
        # cuFFT refuses an input that does not start on a whole complex number, so that is copied.
        groups = (part.copy() if k * part.size % 2 else part for k, part in enumerate(given))
        spectra = [fft.rfftn(part, axes=axes) for part in groups]
        spectra = [xp.ascontiguousarray(spectrum) for spectrum in spectra]
        self._waves.invert([part[c].view(f32) for part in spectra for c in range(len(part))])
        for group, spectrum in enumerate(spectra):
            result[group] = fft.irfftn(spectrum, self._shape, axes, "forward", overwrite_x=True)


class HeldInverse:
    """The same between held faces, in the waves of `linalg.standing_waves`.

    Each wave is even or odd about the middle of each axis. So a field is folded into eight parts,
    which halves the matrices, and one batch of products takes all parts along an axis.
    """

    def __init__(self, medium: Medium) -> None:
        self._shape, nodes = medium.phase.shape, node_counts(medium.phase.shape, False)
        self._parts, self._halves = parts, halves = _folded_shape(self._shape)
        self._buffers = [xp.zeros(3 * math.prod(parts + halves), f32) for _ in range(2)]
        self.result = self._buffers[1][: 3 * math.prod(nodes)].reshape(3, *nodes)
        steps = [
            np.where(k <= n, np.pi * k / n, np.nan).ravel()
            for n, p, h in zip(self._shape, parts, halves, strict=True)
            for k in [np.arange(2 * h).reshape(h, 2).T[:p]]
        ]
        px, py, pz, j, i = np.indices((*parts, halves[1], halves[0])).reshape(5, -1)
        rows = np.stack([px * halves[0] + i, py * halves[1] + j, pz * halves[2]], 1)
        self._waves = _Waves(medium, green.standing_tables(steps, medium.edges), rows, 1)
        self._boundary: Boundary | None = None

    @staticmethod
    def bytes_needed(shape: Sequence[int]) -> float:
        """Two folded fields, the matrices there and back, and the rows of waves."""
        parts, halves = _folded_shape(shape)
        matrices = 2 * sum(half**2 for half in halves)
        return 12 * math.prod(parts) * (2 * math.prod(halves) + matrices + math.prod(halves[:2]))

    def apply(self, residual: Array, boundary: Boundary) -> None:
        if boundary != self._boundary:
            self._hold(boundary)
        (a, b), (hx, hy, hz) = self._buffers, self._halves
        (x, y, z), (back_x, back_y, back_z), n = *self._matrices, len(a) // (hx * hy * hz)
        folded = a.reshape(3, *self._parts, hx, hy, hz)
        each(_fold, 3 * hx * hy * hz, residual, self._sines, folded)()
        # CuPy copies a matrix for each product that it is broadcast to, so y is brought in front.
        xp.matmul(x, a.reshape(n, hx, -1), out=b.reshape(n, hx, -1))
        xp.matmul(b.reshape(n, -1, hz), back_z, out=a.reshape(n, -1, hz))
        b.reshape(n, hy, hx, hz)[...] = a.reshape(n, hx, hy, hz).swapaxes(1, 2)
        xp.matmul(y, b.reshape(n, hy, -1), out=a.reshape(n, hy, -1))
        self._waves.invert([folded[c] for c in range(3)])
        xp.matmul(back_y, a.reshape(n, hy, -1), out=b.reshape(n, hy, -1))
        a.reshape(n, hx, hy, hz)[...] = b.reshape(n, hy, hx, hz).swapaxes(1, 2)
        xp.matmul(a.reshape(n, -1, hz), z, out=b.reshape(n, -1, hz))
        xp.matmul(back_x, b.reshape(n, hx, -1), out=a.reshape(n, hx, -1))
        each(_unfold, 3 * hx * hy * hz, folded, self._sines, self.result)()

    def _hold(self, boundary: Boundary) -> None:
        """Make each axis's matrices, shape (3 parts, wave, node), and their transposes."""
        self._boundary = boundary
        self._matrices: tuple[list[Array], list[Array]] = [], []
        sines = np.zeros((3, 3), np.uint8)  # by component and axis
        component, *parities = np.indices((3, *self._parts)).reshape(4, -1)
        for axis, (n, half) in enumerate(zip(self._shape, self._halves, strict=True)):
            own, tangential = np.arange(3) == axis, not boundary.held[axis][axis]
            sines[:, axis] = (own != tangential) & (n > 1)
            waves = xp.asarray(_half_waves(n, half, tangential))
            chosen = xp.asarray(2 * own[component] + parities[axis])
            self._matrices[0].append(waves[chosen])
            self._matrices[1].append(xp.ascontiguousarray(waves.swapaxes(1, 2))[chosen])
        self._sines = xp.asarray(sines)


def _folded_shape(shape: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Along each axis, the number of parts and their length. An axis of one voxel has one node."""
    halves = (-(-(n // 2 + 1) // ALIGNED) * ALIGNED if n > 1 else 1 for n in shape)
    return tuple(1 + (n > 1) for n in shape), tuple(halves)


@lru_cache(6)
def _half_waves(n: int, half: int, tangential: bool) -> np.ndarray:
    """Shape (4, wave, node): the even and the odd waves of other components, then of the axis's."""
    if n == 1:
        return np.ones((4, 1, 1), f32)
    k, j = np.arange(2 * half)[:, None], np.arange(half)
    angle = np.pi * (k * j / n + tangential / 2)
    waves = np.array([np.cos(angle), np.sin(angle)]) * (k <= n) * (2 * j <= n)
    waves[abs(waves) < 1e-9] = 0  # so that a held node does not move at all
    waves /= np.sqrt(np.where(k % n, n / 2, n))
    return np.ascontiguousarray(waves.reshape(2, half, 2, half).swapaxes(1, 2), f32).reshape(
        4, half, half
    )


@inlined
def _node_of(folded: Array, thread: int) -> tuple[int, int, int, int]:
    """The thread's component, and its node in the first eighth of the grid."""
    rest, k = divmod(thread, folded.shape[6])
    rest, j = divmod(rest, folded.shape[5])
    c, i = divmod(rest, folded.shape[4])
    return c, i, j, k


@inlined
def _mirrored(low: Single, high: Single, odd: int) -> Single:
    return low - high if odd else low + high


@Kernel
def _fold(field: Array, sines: Array, folded: Array) -> None:
    """A part is odd along an axis if it is of the odd waves of a cosine, or the even of a sine."""
    c, i, j, k = _node_of(folded, cuda.grid(1))
    if c >= 3:
        return
    x, y, z = field.shape[1] - 1 - i, field.shape[2] - 1 - j, field.shape[3] - 1 - k
    weight = f32(0.5 if x == i else 1) * f32(0.5 if y == j else 1) * f32(0.5 if z == k else 1)
    o = f32(0)
    near = far = (o, o, o, o)
    if x >= i and y >= j and z >= k:
        near = field[c, i, j, k], field[c, i, j, z], field[c, i, y, k], field[c, i, y, z]
        far = field[c, x, j, k], field[c, x, j, z], field[c, x, y, k], field[c, x, y, z]
    for p in range(folded.shape[1]):
        odd = p != sines[c, 0]
        a, b = _mirrored(near[0], far[0], odd), _mirrored(near[1], far[1], odd)
        d, e = _mirrored(near[2], far[2], odd), _mirrored(near[3], far[3], odd)
        for q in range(folded.shape[2]):
            low, high = _mirrored(a, d, q != sines[c, 1]), _mirrored(b, e, q != sines[c, 1])
            for r in range(folded.shape[3]):
                folded[c, p, q, r, i, j, k] = weight * _mirrored(low, high, r != sines[c, 2])


@Kernel
def _unfold(folded: Array, sines: Array, field: Array) -> None:
    """The transpose of `_fold`."""
    c, i, j, k = _node_of(folded, cuda.grid(1))
    x, y, z = field.shape[1] - 1 - i, field.shape[2] - 1 - j, field.shape[3] - 1 - k
    if c >= 3 or x < i or y < j or z < k:
        return
    o = f32(0)
    near = far = (o, o, o, o)
    for p in range(folded.shape[1]):
        a = b = d = e = o
        for q in range(folded.shape[2]):
            low = high = o
            for r in range(folded.shape[3]):
                value = folded[c, p, q, r, i, j, k]
                low, high = low + value, _mirrored(high, value, r != sines[c, 2])
            odd = q != sines[c, 1]
            a, b, d, e = a + low, b + high, _mirrored(d, low, odd), _mirrored(e, high, odd)
        near, odd = (near[0] + a, near[1] + b, near[2] + d, near[3] + e), p != sines[c, 0]
        a, b = _mirrored(far[0], a, odd), _mirrored(far[1], b, odd)
        far = a, b, _mirrored(far[2], d, odd), _mirrored(far[3], e, odd)
    field[c, i, j, k], field[c, i, j, z], field[c, i, y, k], field[c, i, y, z] = near
    field[c, x, j, k], field[c, x, j, z], field[c, x, y, k], field[c, x, y, z] = far
