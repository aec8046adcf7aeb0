"""Sine and cosine transforms of a nodal field, by the slabs of `slabs.Slabs`.

Along an axis of n elements, a *wave* moves the component along that axis as sin(t j + p) and the
other two as cos(t j + p), at node j. A homogeneous grid couples only the components of one wave.

    ends          t                      p
    "normal"      pi k / n, k = 0...n    0            the faces hold the normal component
    "tangential"  the same               pi / 2       they hold the other two
    "periodic"    2 pi k / n             0 and pi / 2

Each wave is even or odd about the middle of the axis, so a transform is two matrix products of half
the size. These run at the processor's peak whatever the prime factors of n are, which beats an FFT
of the mirrored rows up to some hundreds of elements. Longer axes get that FFT.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.fft

from voxprop.physics.linalg.slabs import exchange, planes_in_slab
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, load, splat, store, whole_vectors

LONGEST_PRODUCT = 1200


class Axis:
    """The waves along one axis, in two halves of `half` places. `steps` has t, or NaN for none.

    In the first half the other components are even about the middle, and the axis's own is odd.
    In the second it is the reverse. `shapes[own, half, wave, node]` are orthonormal.
    """

    def __init__(self, n: int, ends: str, last: bool) -> None:
        self.n, self.ends, self.last = n, ends, last
        self.nodes = n + (ends != "periodic")
        self.flat = self.nodes == 1 and not last
        self.long = n > LONGEST_PRODUCT and ends != "periodic"
        count = n // 2 + 1
        self.half = whole_vectors(count) if last else count
        k = 2 * np.arange(self.half) + np.array([[0], [ends != "periodic"]])
        k = k[::-1] if ends == "tangential" else k
        self.steps = np.where(k <= n, np.pi * k / n, np.nan).ravel()[: 1 if self.flat else None]
        self._orders = k
        if self.long:
            return
        phase = np.pi / 2 * np.array({"normal": [0, 0], "periodic": [0, 1]}.get(ends, [1, 1]))
        angle = (np.pi * k / n)[..., None] * np.arange(n + 1) + phase[:, None, None]
        waves = np.array([np.cos(angle), np.sin(angle)])
        waves[(abs(waves) < 1e-9) | (k > n)[..., None]] = 0
        waves /= np.sqrt(np.maximum(np.trapezoid(waves**2), 1e-9))[..., None]
        self.shapes = aligned_zeros((2, 2, self.half, self.half))
        self.shapes[..., :count] = waves[..., :count]
        self.transposed = np.ascontiguousarray(self.shapes.swapaxes(2, 3))

    def transform(
        self, axis: int, source: np.ndarray, target: np.ndarray, spare: np.ndarray, back: bool
    ) -> None:
        """From nodes to waves, or `back`. Arrays have shape (planes, 3, rows, pitch).

        `axis` is the component along this axis, which is the arrays' last or last but one.
        """
        sizes = self.n, self.nodes, axis
        if self.flat:
            target[:] = source
        elif self.long:
            self._by_fft(axis, source, target, back)
        elif self.last and back:
            _from_waves_along(*sizes, self.shapes, source, target, spare)
        elif self.last:
            _to_waves_along(*sizes, self.transposed, source, target, spare)
        elif back:
            _from_waves_across(*sizes, self.transposed, source, target, spare)
        else:
            _to_waves_across(*sizes, self.shapes, source, target, spare)

    def _by_fft(self, axis: int, source: np.ndarray, target: np.ndarray, back: bool) -> None:
        n, k = self.n, self._orders.ravel()
        places = np.flatnonzero(k <= n)
        target[:] = 0
        for c in range(3):
            given, found = (
                a[:, c] if self.last else a[:, c].swapaxes(1, 2) for a in (source, target)
            )
            sine = (c == axis) != (self.ends == "tangential")
            nodes = slice(1, n) if sine else slice(n + 1)
            where = places[np.argsort(k[places])][nodes]
            weights = np.full(len(where), -1 if sine and c != axis else 1, np.float32)
            weights[[0, -1]] *= 1 if sine else 2**0.5
            transform = scipy.fft.dst if sine else scipy.fft.dct
            if back:
                found[..., nodes] = transform(given[..., where], 1, norm="ortho") * weights
            else:
                found[..., where] = transform(given[..., nodes] * weights, 1, norm="ortho")


axis_of = lru_cache(12)(Axis)


class StandingSlabs:
    """One thread's buffers, with the methods of `slabs.Slabs`. `axes` may change between steps."""

    def __init__(self, field_shape: tuple[int, ...], axes: Sequence[Axis]) -> None:
        nx, _, ny, pitch = field_shape
        self.axes = axes
        wx, wy, wz = (len(axis.steps) for axis in axes)
        self.x_planes = planes_in_slab(nx, 12 * wy * wz)
        self.y_planes = planes_in_slab(wy, 12 * wx * wz)
        self._values = aligned_zeros((self.x_planes, 3, ny, pitch))
        self._rows = aligned_zeros((self.x_planes, 3, ny, wz))
        self._gathered = aligned_zeros((self.y_planes, 3, nx, wz))
        self._waves = aligned_zeros((self.y_planes, 3, wx, wz))
        self._spare = aligned_zeros((max(wx, wy, ny) * wz,))

    def forward_yz(self, values: np.ndarray, spectrum: np.ndarray) -> None:
        self.axes[2].transform(2, values, self._rows, self._spare, False)
        self.axes[1].transform(1, self._rows, spectrum, self._spare, False)

    def forward_x(self, spectrum: np.ndarray, first: int) -> np.ndarray:
        exchange(spectrum, first, self._gathered, True)
        self.axes[0].transform(0, self._gathered, self._waves, self._spare, False)
        return self._waves

    def backward_x(self, spectrum: np.ndarray, first: int) -> None:
        self.axes[0].transform(0, self._waves, self._gathered, self._spare, True)
        exchange(spectrum, first, self._gathered, False)

    def backward_yz(self, spectrum: np.ndarray) -> np.ndarray:
        self.axes[1].transform(1, spectrum, self._rows, self._spare, True)
        self.axes[2].transform(2, self._rows, self._values, self._spare, True)
        return self._values


Place = tuple[int, int]  # a matrix in a flat array: its first entry, and the step from row to row


@kernel
def _multiply(
    rows: int,
    terms: int,
    width: int,
    a: np.ndarray,
    in_a: Place,
    b: np.ndarray,
    in_b: Place,
    c: np.ndarray,
    in_c: Place,
) -> None:
    """c = a b, eight rows by one vector at a time. Rows past the last repeat it."""
    for z in range(0, width, LANES):
        for i in range(0, rows, 8):
            r = _eight_rows(i, rows, in_a[0], in_a[1])
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0)
            for j in range(terms):
                v, k = load(b, in_b[0] + j * in_b[1] + z), np.uintp(j)
                s0, s1 = s0 + a[r[0] + k] * v, s1 + a[r[1] + k] * v
                s2, s3 = s2 + a[r[2] + k] * v, s3 + a[r[3] + k] * v
                s4, s5 = s4 + a[r[4] + k] * v, s5 + a[r[5] + k] * v
                s6, s7 = s6 + a[r[6] + k] * v, s7 + a[r[7] + k] * v
            r = _eight_rows(i, rows, in_c[0] + z, in_c[1])
            store(c, r[0], s0)
            store(c, r[1], s1)
            store(c, r[2], s2)
            store(c, r[3], s3)
            store(c, r[4], s4)
            store(c, r[5], s5)
            store(c, r[6], s6)
            store(c, r[7], s7)


@inlined
def _eight_rows(i: int, rows: int, first: int, step: int) -> tuple[np.uintp, ...]:
    """Their offsets, unsigned so that numba does not test them for wrapping."""
    at, end = first + i * step, first + (rows - 1) * step
    return (
        np.uintp(at),
        np.uintp(min(at + step, end)),
        np.uintp(min(at + 2 * step, end)),
        np.uintp(min(at + 3 * step, end)),
        np.uintp(min(at + 4 * step, end)),
        np.uintp(min(at + 5 * step, end)),
        np.uintp(min(at + 6 * step, end)),
        np.uintp(min(at + 7 * step, end)),
    )


@kernel
def _to_waves_across(
    n: int,
    nodes: int,
    axis: int,
    shapes: np.ndarray,
    values: np.ndarray,
    waves: np.ndarray,
    folded: np.ndarray,
) -> None:
    planes, _, rows, width = values.shape
    half, matrices, out = shapes.shape[2], shapes.reshape(-1), waves.reshape(-1)
    for block in range(3 * planes):
        own = int(block % 3 == axis)
        for j in range(half):
            paired = j < n - j < nodes
            near, far = (block * rows + j) * width, (block * rows + (n - j) * paired) * width
            for z in range(0, width, LANES):
                low, high = load(values, near + z), load(values, far + z) * paired
                store(folded, (own * half + j) * width + z, low + high)
                store(folded, ((1 - own) * half + j) * width + z, low - high)
        for h in range(2):
            in_a, in_b = ((2 * own + h) * half * half, half), (h * half * width, width)
            in_c = (2 * block + h) * half * width, width
            _multiply(half, half, width, matrices, in_a, folded, in_b, out, in_c)


@kernel
def _from_waves_across(
    n: int,
    nodes: int,
    axis: int,
    transposed: np.ndarray,
    waves: np.ndarray,
    values: np.ndarray,
    folded: np.ndarray,
) -> None:
    planes, _, rows, width = values.shape
    half, matrices, given = transposed.shape[2], transposed.reshape(-1), waves.reshape(-1)
    for block in range(3 * planes):
        own = int(block % 3 == axis)
        for h in range(2):
            in_a, in_c = ((2 * own + h) * half * half, half), (h * half * width, width)
            in_b = (2 * block + h) * half * width, width
            _multiply(half, half, width, matrices, in_a, given, in_b, folded, in_c)
        for j in range(half):
            for z in range(0, width, LANES):
                even = load(folded, (own * half + j) * width + z)
                odd = load(folded, ((1 - own) * half + j) * width + z)
                if n - j < nodes:
                    store(values, (block * rows + n - j) * width + z, even - odd)
                store(values, (block * rows + j) * width + z, even + odd)


@kernel
def _to_waves_along(
    n: int,
    nodes: int,
    axis: int,
    transposed: np.ndarray,
    values: np.ndarray,
    waves: np.ndarray,
    folded: np.ndarray,
) -> None:
    planes, _, rows, pitch = values.shape
    half, matrices, out = transposed.shape[2], transposed.reshape(-1), waves.reshape(-1)
    count, width = n // 2 + 1, 2 * half
    for block in range(3 * planes):
        own = int(block % 3 == axis)
        for row in range(rows):
            first = (block * rows + row) * pitch
            even, odd = row * width + own * half, row * width + (1 - own) * half
            # The far half, backwards, waits in the place of the odd part.
            far, kept = values[block // 3, block % 3, row], folded[odd:]
            for j in range(count):
                kept[np.uintp(j)] = far[np.uintp(n - j)]
            kept[0] *= nodes - n
            kept[count - 1] *= n % 2
            for z in range(0, half, LANES):
                low, high = load(values, first + z), load(folded, odd + z)
                store(folded, even + z, low + high)
                store(folded, odd + z, low - high)
        for h in range(2):
            in_a, in_b = (h * half, width), ((2 * own + h) * half * half, half)
            in_c = block * rows * width + h * half, width
            _multiply(rows, count, half, folded, in_a, matrices, in_b, out, in_c)


@kernel
def _from_waves_along(
    n: int,
    nodes: int,
    axis: int,
    shapes: np.ndarray,
    waves: np.ndarray,
    values: np.ndarray,
    folded: np.ndarray,
) -> None:
    planes, _, rows, pitch = values.shape
    half, matrices, given = shapes.shape[2], shapes.reshape(-1), waves.reshape(-1)
    count, width = n // 2 + 1, 2 * half
    for block in range(3 * planes):
        own = int(block % 3 == axis)
        for h in range(2):
            in_a = block * rows * width + h * half, width
            in_b, in_c = ((2 * own + h) * half * half, half), (h * half, width)
            _multiply(rows, count, half, given, in_a, matrices, in_b, folded, in_c)
        for row in range(rows):
            first = (block * rows + row) * pitch
            even, odd = row * width + own * half, row * width + (1 - own) * half
            for z in range(0, half, LANES):
                a, b = load(folded, even + z), load(folded, odd + z)
                store(values, first + z, a + b)
                store(folded, odd + z, a - b)
            far, kept = values[block // 3, block % 3, row], folded[odd:]
            for j in range(n - count + 1):
                far[np.uintp(n - j)] = kept[np.uintp(j)]
