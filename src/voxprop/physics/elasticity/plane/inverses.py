"""The inverse of a homogeneous 2D grid's stiffness, periodic or between held faces.

Both transform the rows along z. A cell then transforms along x too. Between held faces, each wave
along z is a block-tridiagonal system along x, which is solved directly (Hockney 1965,
doi:10.1145/321250.321259). A `part` is the components (0, 2) in the plane, or (1,) across it.
"""

from collections.abc import Sequence

import numpy as np

from voxprop.physics.elasticity import green
from voxprop.runtime.fourier import aligned_zeros, plan
from voxprop.runtime.jit import compiled, kernel
from voxprop.runtime.simd import LANES, load, store, whole_vectors
from voxprop.runtime.threads import ThreadPool

ROWS = 8  # in a slab
Part = tuple[int, ...]


class _Rows:
    """One thread's slab of rows of `length` real values, and of their interleaved spectra."""

    def __init__(self, count: int, length: int) -> None:
        self.values, self.waves = aligned_zeros((2, count, whole_vectors(length + 2)))
        real, half = self.values[:, :length], self.waves.view(np.complex64)[:, : length // 2 + 1]
        self.forward, self.backward = plan(real, half, (1,)), plan(half, real, (1,), backward=True)
        self.values[:] = self.waves[:] = 0


class PeriodicInverse:
    """`forward` each slab of a part's forces, `solve`, then take each slab `backward`."""

    def __init__(
        self, shape: Sequence[int], edges: np.ndarray, medium: np.ndarray, pool: ThreadPool
    ) -> None:
        nx, _, nz = shape
        pitch, self._medium, self._pool = whole_vectors(nz + 2), medium, pool
        x, y, z = green.wave_tables((nx, 1, nz), edges, pitch)
        self._tables = [(x, y, z[:, at : at + LANES].copy()) for at in range(0, pitch, LANES)]
        # By blocks of columns, each of which fits the cache.
        self._spectrum = aligned_zeros((len(self._tables), 1, 3, nx, LANES))
        self._rows = [_Rows(ROWS, nz) for _ in range(pool.size)]
        self._blocks = aligned_zeros((pool.size, 1, 3, nx, LANES))
        stored = self._spectrum[0, 0, 0].view(np.complex64)
        self._plans = [
            (plan(stored, waves, (0,)), plan(waves, stored, (0,), backward=True))
            for waves in self._blocks[:, 0, 0].view(np.complex64)
        ]
        self._spectrum[0] = 0

    def select(self, part: Part, held: np.ndarray) -> None:
        self._part = part
        self._blocks[:] = 0

    def forward(self, thread: int, forces: np.ndarray, first: int) -> None:
        rows = self._rows[thread]
        for component in self._part:
            rows.values[: len(forces)] = forces[:, component, 0]
            rows.forward.execute()
            _exchange(rows.waves, self._spectrum, component, first, True)

    def solve(self) -> float:
        """Turn the forces into displacements, and return the product of the two."""
        energy = np.empty((len(self._tables), 1))

        def over_x(thread: int, start: int, stop: int) -> None:
            (forward, backward), block = self._plans[thread], self._blocks[thread]
            waves = block[0].view(np.complex64)
            for at in range(start, stop):
                stored = self._spectrum[at, 0].view(np.complex64)
                for component in self._part:
                    forward.update_arrays(stored[component], waves[component])
                    forward.execute()
                green.apply_inverse(0, self._tables[at], self._medium, block, energy[at])
                for component in self._part:
                    backward.update_arrays(waves[component], stored[component])
                    backward.execute()

        self._pool.share(len(energy), over_x)
        return float(energy.sum())

    def backward(self, thread: int, first: int, moved: np.ndarray) -> None:
        rows = self._rows[thread]
        for component in self._part:
            _exchange(rows.waves, self._spectrum, component, first, False)
            rows.backward.execute()
            moved[:, component, 0] = rows.values[: len(moved)]


@kernel
def _exchange(rows: np.ndarray, blocks: np.ndarray, component: int, first: int, put: bool) -> None:
    count, _, _, nx, _ = blocks.shape
    for block in range(count):
        for row in range(min(len(rows), nx - first)):
            here = (row * count + block) * LANES
            there = ((3 * block + component) * nx + first + row) * LANES
            if put:
                store(blocks, there, load(rows, here))
            else:
                store(rows, here, load(blocks, there))


class HeldInverse:
    """A `PeriodicInverse` for mixed conditions.

    The faces across z hold one component of a part and leave the other free. Mirrored, the first
    is odd and the second even, so one real FFT of their sum has the sine transform of the first as
    its imaginary part, and the cosine transform of the second as its real part.
    """

    def __init__(
        self, shape: Sequence[int], edges: np.ndarray, medium: np.ndarray, pool: ThreadPool
    ) -> None:
        nx, _, self._n = shape
        self._edges, self._medium, self._pool = edges, medium, pool
        self._rows = [_Rows(ROWS, 2 * self._n) for _ in range(pool.size)]
        width = whole_vectors(self._n + 1)
        self._spectrum, self._pivots = (aligned_zeros((nx + 1, k, width)) for k in (2, 3))
        self._weights = aligned_zeros((width,))  # in Parseval's sum
        self._weights[: self._n + 1] = [0.5, *[1] * (self._n - 1), 0.5]

    def select(self, part: Part, held: np.ndarray) -> None:
        # The even component and the odd one, or -1 for none.
        self._pair = np.array([next((c for c in part if held[2, c] == odd), -1) for odd in (0, 1)])
        self._free = np.tile(self._pair >= 0, (len(self._spectrum), 1))
        self._free[[0, -1]] &= ~held[0, self._pair]
        element = self._element()
        self._links = np.ascontiguousarray(element[:2, 2:], np.float32)
        _factorise(element, self._free, self._n, self._pivots)

    def _element(self) -> np.ndarray:
        """By wave, the matrix of a row of elements: shape (4, 4, waves), near nodes first."""
        (lam, mu, blend, excess), (hx, _, hz) = self._medium.tolist(), self._edges
        half_step = np.pi / 2 * np.arange(len(self._weights)) / self._n
        sin, cos = np.sin(half_step), np.cos(half_step)
        # Gradients by component, as multiples of a cosine or a sine along z.
        along_x, along_z, twist = np.zeros((3, 3, 4, len(sin)))
        for odd, component in enumerate(self._pair):
            if component >= 0:
                along_x[component, odd::2] = np.outer([-1, 1], cos / hx * (-1) ** odd)
                along_z[component, odd::2] = -sin / hz
                twist[component, odd::2] = np.outer([-1, 1], sin * (blend / 3) ** 0.5)
        stiff = lam + 2 * mu
        terms = [
            (lam + excess, along_x[0] + along_z[2]),
            (2 * mu, along_x[0]),
            (2 * mu, along_z[2]),
            (mu, along_z[0] + along_x[2]),
            (mu, along_x[1]),
            (mu, along_z[1]),
            (stiff / hx**2 + mu / hz**2, twist[0]),
            (mu / hx**2 + mu / hz**2, twist[1]),
            (mu / hx**2 + stiff / hz**2, twist[2]),
        ]
        return 2 * self._n * np.sum([k * term * term[:, None] for k, term in terms], 0)

    def forward(self, thread: int, forces: np.ndarray, first: int) -> None:
        rows = self._rows[thread]
        _mirror(self._n, self._pair, self._free[first:], forces, rows.values)
        rows.forward.execute()
        _split(self._n, rows.waves, self._spectrum[first : first + ROWS], True)

    def solve(self) -> float:
        energy = np.zeros(len(self._weights))
        arrays = self._links, self._pivots, self._spectrum, energy
        self._pool.share(len(energy) // LANES, lambda _, a, b: _substitute(a, b, *arrays))
        return float(energy @ self._weights)

    def backward(self, thread: int, first: int, moved: np.ndarray) -> None:
        rows = self._rows[thread]
        _split(self._n, rows.waves, self._spectrum[first : first + ROWS], False)
        rows.backward.execute()
        _unmirror(self._n, self._pair, self._free[first:], rows.values, moved)


@compiled(error_model="numpy", fastmath={"contract"})
def _mirror(
    n: int, pair: np.ndarray, free: np.ndarray, field: np.ndarray, sums: np.ndarray
) -> None:
    for x in range(len(field)):
        even, odd, row = field[x, pair[0], 0], field[x, pair[1], 0], sums[x]
        p, q = np.float32(free[x, 0]), np.float32(free[x, 1])
        for z in range(n):
            row[z] = p * even[z] + q * odd[z]
        for z in range(n):
            back = np.uintp(n - z)
            row[np.uintp(n + z)] = p * even[back] - q * odd[back]
        row[0], row[n] = 2 * p * even[0], 2 * p * even[n]


@kernel
def _unmirror(
    n: int, pair: np.ndarray, free: np.ndarray, sums: np.ndarray, field: np.ndarray
) -> None:
    for x in range(len(field)):
        row = sums[x]
        row[2 * n] = row[0]
        for odd in range(2):
            if pair[odd] >= 0:
                found, share = field[x, pair[odd], 0], np.float32(free[x, odd] / 2)
                sign = np.float32(1 - 2 * odd)
                for z in range(n + 1):
                    found[z] = share * (row[z] + sign * row[np.uintp(2 * n - z)])


@kernel
def _split(n: int, waves: np.ndarray, spectrum: np.ndarray, put: bool) -> None:
    """Between interleaved rows and separate real and imaginary parts."""
    for x in range(len(spectrum)):
        row, real, imaginary = waves[x], spectrum[x, 0], spectrum[x, 1]
        if put:
            for k in range(n + 1):
                real[k], imaginary[k] = row[np.uintp(2 * k)], row[np.uintp(2 * k + 1)]
        else:
            for k in range(n + 1):
                row[np.uintp(2 * k)], row[np.uintp(2 * k + 1)] = real[k], imaginary[k]


@kernel
def _factorise(element: np.ndarray, free: np.ndarray, n: int, pivots: np.ndarray) -> None:
    """The inverses of the 2×2 pivots of block L D L^T, in double precision. What is held gets 0."""
    last, inverse = len(pivots) - 1, np.zeros((3, n + 1))
    for x in range(last + 1):
        near, far = x < last, x > 0
        for k in range(n + 1):
            a, b, c, d = element[0, 2, k], element[0, 3, k], element[1, 2, k], element[1, 3, k]
            p, r, q = inverse[0, k], inverse[1, k], inverse[2, k]
            t, u, v, w = p * a + r * c, r * a + q * c, p * b + r * d, r * b + q * d
            even, odd = free[x, 0], free[x, 1] and 0 < k < n
            p = near * element[0, 0, k] + far * element[2, 2, k] - a * t - c * u if even else 1.0
            q = near * element[1, 1, k] + far * element[3, 3, k] - b * v - d * w if odd else 1.0
            r = (near * element[0, 1, k] + far * element[2, 3, k] - a * v - c * w) * even * odd
            over = 1 / (p * q - r * r)
            inverse[0, k], inverse[1, k], inverse[2, k] = q * over * even, -r * over, p * over * odd
        for entry in range(3):
            for k in range(n + 1):
                pivots[x, entry, k] = inverse[entry, k]


@kernel
def _substitute(
    start: int,
    stop: int,
    links: np.ndarray,
    pivots: np.ndarray,
    spectrum: np.ndarray,
    energy: np.ndarray,
) -> None:
    """Solve the waves of the vectors `start` to `stop` in place, and add their `energy`."""
    nodes, _, width = spectrum.shape
    work = np.empty(width, np.float32)
    for step in range(2 * nodes - 1):
        down = step < nodes
        x = step if down else 2 * nodes - 2 - step
        for z in range(start * LANES, stop * LANES, LANES):
            a, b = load(links, z), load(links, width + z)
            c, d = load(links, 2 * width + z), load(links, 3 * width + z)
            at, pivot = 2 * x * width + z, 3 * x * width + z
            p, r = load(pivots, pivot), load(pivots, pivot + width)
            q = load(pivots, pivot + 2 * width)
            f, g = load(spectrum, at), load(spectrum, at + width)
            if down:
                if x:
                    u, v = load(spectrum, at - 2 * width), load(spectrum, at - width)
                    f, g = f - a * u - c * v, g - b * u - d * v
                u, v = p * f + r * g, r * f + q * g
                store(work, z, f * u + g * v)
            else:
                u, v = load(spectrum, at + 2 * width), load(spectrum, at + 3 * width)
                u, v = a * u + b * v, c * u + d * v
                u, v = f - p * u - r * v, g - r * u - q * v
            store(spectrum, at, u)
            store(spectrum, at + width, v)
        if down:
            sums, added = energy[start * LANES : stop * LANES], work[start * LANES : stop * LANES]
            for k in range(len(sums)):
                sums[k] += added[k]
