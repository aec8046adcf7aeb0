"""Sine and cosine transforms of a nodal field, of any size.

Along an axis of n elements, a *wave* moves the component along that axis as sin(t j + p) and the
other two as cos(t j + p), at node j. A homogeneous grid couples only the components of one wave.

    ends          t                      p
    "normal"      pi k / n, k = 0...n    0            the faces hold the normal component
    "tangential"  the same               pi / 2       they hold the other two
    "periodic"    2 pi k / n             0 and pi / 2

There are as many waves as nodes, so a field is transformed in place. Each wave is even or odd about
the middle of the axis, which halves the matrix. If n is even, the waves t and pi - t differ only in
the sign of every other node, which halves it again. If n = q P, what remains splits into blocks of
the sizes q and P, as in one step of Cooley and Tukey's FFT. Those are multiplied 16 or 32 lines
at a time, in registers. That beats a library's FFT, which only very long axes get.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import scipy.fft
import scipy.fftpack

from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, REGISTERS, load, splat, store, transpose, whole_vectors

LONGEST_PRODUCT = 1200
_HEIGHT = 4  # rows of a block that are summed at once
# Each half of the work array needs `_HEIGHT` sums and a term. Out of registers, they cost twice.
_HALVES = 2 if REGISTERS > 2 * (_HEIGHT + 1) else 1

Block = tuple[np.ndarray, np.ndarray, np.ndarray]  # a matrix, and the slots of its rows and columns


class Axis:
    """The waves along one axis. `steps` has the t of each; along the `last` axis, NaN pads it."""

    def __init__(self, n: int, ends: str, last: bool) -> None:
        self.n, self.ends, self.last = n, ends, last
        self.nodes = n + (ends != "periodic")
        k = np.arange(self.nodes)
        k += k % 2 * (ends == "periodic")
        self.steps = np.full(whole_vectors(self.nodes + 2) if last else self.nodes, np.nan)
        self.steps[: self.nodes] = np.pi * k / n
        self.long = n > LONGEST_PRODUCT
        if not self.long:
            # The waves whose mirror images about t = pi / 2 follow from them.
            self._mirrors = int(np.count_nonzero(2 * k < n)) * (1 - n % 2)
            solved, rest = np.unique(k[: self.nodes - self._mirrors]), n // (2 - n % 2)
            q = min((q for q in range(1, n + 1) if rest % q == 0), key=partial(_cost, solved))
            stages = [self._blocks(k, own, q) for own in (False, True)]
            back = [[(m.T, columns, rows) for m, rows, columns in each[::-1]] for each in stages]
            self._programs = [tuple(map(_program, way)) for way in (stages, back)]
            self._waves_at = len(self.steps) * (q == 1)

    def transform(
        self, axis: int, source: np.ndarray, target: np.ndarray, work: np.ndarray, back: bool
    ) -> None:
        """From nodes to waves, or `back`. Arrays have shape (planes, 3, rows, pitch).

        `axis` is the component along this axis, which is the arrays' last or last but one.
        """
        if self.long:
            self._by_fft(axis, source, target, back)
        elif self.nodes > 1 or source is not target:
            sizes = self.n, self.nodes, self._mirrors, self._waves_at, axis, self.last, back
            _transform(*sizes, _HALVES, self._programs[back], source, target, work)

    def _blocks(self, k: np.ndarray, own: bool, q: int) -> list[Block]:
        """The transform of the axis's `own` component or of another, in the order of its products.

        Between the nodes ±j modulo n / q and the waves ±k modulo 2 q, the matrix has rank 2.
        """
        n, spare = self.n, len(self.steps)
        shifted = np.full(self.nodes, self.ends == "tangential")
        if self.ends == "periodic":  # of the first and the last wave, only the cosine exists
            shifted = np.where(k % n == 0, own, np.arange(n) % 2 == (2 * k > n) * (1 - n % 2))
        angle = np.pi * (np.outer(k, np.arange(n + 1)) / n + shifted[:, None] / 2)
        shapes = _cleaned(np.sin(angle) if own else np.cos(angle))
        shapes /= np.sqrt(np.maximum(np.trapezoid(shapes**2), 1e-9))[:, None]

        first: list[Block] = []
        second: list[Block] = []
        for waves, targets, nodes, sources in self._symmetric_parts(k, shifted != own):
            if q == 1:
                second.append((shapes[np.ix_(waves, nodes)], spare + targets, sources))
                continue
            classes = list(_up_to_sign(k[waves], 2 * q))
            parts = [[(np.zeros((len(rows), 0)), nodes[:0])] for rows in classes]
            for group in _up_to_sign(nodes, n // q):
                sums, start = [np.zeros((0, len(group)))], spare
                for rows, part in zip(classes, parts, strict=True):
                    u, s, v = np.linalg.svd(shapes[np.ix_(waves[rows], nodes[group])], False)
                    rank = int(np.count_nonzero(s > 1e-9))
                    part.append((u[:, :rank] * s[:rank], spare + np.arange(rank)))
                    sums.append(v[:rank])
                    spare += rank
                first.append((np.vstack(sums), np.arange(start, spare), sources[group]))
            for rows, part in zip(classes, parts, strict=True):
                matrices, columns = zip(*part, strict=True)
                second.append((np.hstack(matrices), targets[rows], np.hstack(columns)))
        return first + second

    def _symmetric_parts(self, k: np.ndarray, sine: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """The parts of the matrix between two `_fold`s: waves and their slots, nodes and theirs."""
        n, waves, j = self.n, np.arange(self.nodes - self._mirrors), np.arange(self.n // 2 + 1)
        paired, is_odd = j[(j < n - j) & (n - j < self.nodes)], (k + sine)[waves] % 2 == 1
        for half, nodes, slots in (waves[~is_odd], j, j), (waves[is_odd], paired, n - paired):
            if n % 2:
                yield half, half, nodes, slots
                continue
            for parity in 0, 1:
                rows = half[(sine[half] == parity) | (half < self._mirrors)]
                targets = np.where(sine[rows] == parity, rows, self.nodes - 1 - rows)
                yield rows, targets, nodes[nodes % 2 == parity], slots[nodes % 2 == parity]

    def _by_fft(self, axis: int, source: np.ndarray, target: np.ndarray, back: bool) -> None:
        for c in range(3):
            given, found = (
                a[:, c] if self.last else a[:, c].swapaxes(1, 2) for a in (source, target)
            )
            by_fft = self._wrapped if self.ends == "periodic" else self._mirrored
            found[..., : self.nodes] = by_fft(given[..., : self.nodes], c == axis, back)
            found[..., self.nodes :] = 0

    def _mirrored(self, given: np.ndarray, own: bool, back: bool) -> np.ndarray:
        sine, found = own != (self.ends == "tangential"), np.zeros_like(given)
        start, stop = (1, self.n) if sine else (0, self.n + 1)
        weights = np.full(stop - start, -1 if sine and not own else 1, np.float32)
        weights[[0, -1]] *= 1 if sine else 2**0.5
        values = given[..., start:stop] * (1 if back else weights)
        values = (scipy.fft.dst if sine else scipy.fft.dct)(values, 1, norm="ortho")
        found[..., start:stop] = values * weights if back else values
        return found

    def _wrapped(self, given: np.ndarray, own: bool, back: bool) -> np.ndarray:
        """FFTPACK's waves after the first are pairs of a cosine and of minus a sine."""
        places, weights = np.arange(self.n), np.full(self.n, self.n**-0.5, np.float32)
        pairs = slice(1, self.n - 1 + self.n % 2)
        weights[pairs] *= 2**0.5
        if own:
            places[pairs] += np.resize([1, -1], len(places[pairs]))
            weights[pairs][::2] *= -1
        if back:
            return scipy.fftpack.irfft((given / weights)[..., places])
        return scipy.fftpack.rfft(given)[..., places] * weights


axis_of = lru_cache(32)(Axis)


def _cost(k: np.ndarray, q: int) -> float:
    """The multiplications a value. A block is padded to whole heights, and its start costs 3."""
    sizes = np.array([len(rows) for rows in _up_to_sign(k, 2 * q)])
    second = ((sizes + 3) * np.ceil(sizes / _HEIGHT)).sum() * _HEIGHT / len(k)
    return float(second + (q > 1) * (q + 3) * np.ceil(q / _HEIGHT) * _HEIGHT / q)


def _cleaned(values: np.ndarray) -> np.ndarray:
    """With exact zeros, so that a held node does not move at all."""
    return np.where(abs(values) < 1e-9, 0, values)


def _up_to_sign(numbers: np.ndarray, modulus: int) -> Iterator[np.ndarray]:
    """The indices of the numbers that have the same residue, or opposite ones."""
    residues = np.minimum(numbers % modulus, -numbers % modulus)
    return (np.flatnonzero(residues == residue) for residue in np.unique(residues))


def _program(blocks: Sequence[Block]) -> tuple[np.ndarray, np.ndarray]:
    """For `_multiply`: of each four rows, the count and offsets of the terms, and the factors."""
    offsets, factors = [np.zeros(0)], [np.zeros(0)]
    for matrix, rows, columns in blocks:
        for start in range(0, len(rows), _HEIGHT):
            four = np.minimum(np.arange(start, start + _HEIGHT), len(rows) - 1)
            offsets += [np.array([len(columns)]), LANES * columns, LANES * rows[four]]
            factors.append(matrix[four].T.ravel())
    return np.hstack(offsets).astype(np.uint32), _cleaned(np.hstack(factors)).astype(np.float32)


def work_array(longest: int) -> np.ndarray:
    """One thread's, for `Axis.transform` on arrays with so many rows or so long a pitch."""
    return aligned_zeros((2, 3 * longest, LANES))


@inlined
def _multiply(offsets: np.ndarray, factors: np.ndarray, work: np.ndarray, both: bool) -> None:
    """Run a `_program` on the first half of `work`, or `both`. Unsigned indices spare a test."""
    u, at, factor, half = np.uintp, 0, 0, work.size // 2
    while at < len(offsets):
        terms = np.intp(offsets[u(at)]).item()
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = splat(0)
        for j in range(terms):
            slot, k = offsets[u(at + 1 + j)], factor + _HEIGHT * j
            v, w = load(work, slot), load(work, half + slot)
            a, b, c, d = factors[u(k)], factors[u(k + 1)], factors[u(k + 2)], factors[u(k + 3)]
            s0, s1, s2, s3 = s0 + a * v, s1 + b * v, s2 + c * v, s3 + d * v
            t0, t1, t2, t3 = t0 + a * w, t1 + b * w, t2 + c * w, t3 + d * w
        at, factor = at + 1 + terms, factor + _HEIGHT * terms
        for row in range(_HEIGHT):
            store(work, offsets[u(at + row)], (s0, s1, s2, s3)[row])
            if both:
                store(work, half + offsets[u(at + row)], (t0, t1, t2, t3)[row])
        at += _HEIGHT


@inlined
def _fold(work: np.ndarray, at: int, start: int, stop: int, end: int) -> None:
    """Replace the slots j and end - j by their sum and difference. This is its own transpose."""
    for j in range(start, stop):
        low, high = load(work, at + j * LANES), load(work, at + (end - j) * LANES)
        store(work, at + j * LANES, low + high)
        store(work, at + (end - j) * LANES, low - high)


@kernel
def _transform(
    n: int,
    nodes: int,
    mirrors: int,
    waves_at: int,
    axis: int,
    last: bool,
    back: bool,
    halves: int,
    programs: tuple[tuple[np.ndarray, np.ndarray], ...],
    source: np.ndarray,
    target: np.ndarray,
    work: np.ndarray,
) -> None:
    """Take 16 lines into each of the `halves` of `work`, transposed if along the `last` axis."""
    planes, _, rows, pitch = source.shape
    given, found = (waves_at * LANES, 0) if back else (0, waves_at * LANES)
    of_nodes, of_waves = (n + 1 - nodes, (n + 1) // 2, n), (0, mirrors, nodes - 1)
    before, after = (of_waves, of_nodes) if back else (of_nodes, of_waves)
    # Where each line starts, or each 16 across the rows. Lines past the last repeat it.
    lines, step, lanes = (rows, pitch, LANES) if last else (pitch // LANES, LANES, 1)
    count, half = planes * lines, work.size // 2
    starts = np.full(count + 2 * lanes, 3 * (planes - 1) * rows * pitch + (lines - 1) * step)
    for plane in range(planes):
        for k in range(lines):
            starts[plane * lines + k] = 3 * plane * rows * pitch + k * step
    for c in range(3):
        offsets, factors = programs[int(c == axis)]
        for pair in range(0, count, halves * lanes):
            for h in range(halves):
                line, at, block = np.uintp(pair + h * lanes), h * half + given, c * rows * pitch
                if last:
                    for z in range(0, nodes, LANES):
                        for lane in range(LANES):
                            values = load(source, block + starts[line + np.uintp(lane)] + z)
                            store(work, at + (z + lane) * LANES, values)
                        transpose(work, at + z * LANES)
                else:
                    first = block + starts[line]
                    for j in range(nodes):
                        store(work, at + j * LANES, load(source, first + j * pitch))
                _fold(work, at, before[0], before[1], before[2])
            if halves == 2:  # with a constant, the sums that are not stored are compiled away
                _multiply(offsets, factors, work, True)
            else:
                _multiply(offsets, factors, work, False)
            for h in range(halves):
                line, at, block = np.uintp(pair + h * lanes), h * half + found, c * rows * pitch
                _fold(work, at, after[0], after[1], after[2])
                if last:
                    for j in range(nodes, pitch):
                        store(work, at + j * LANES, splat(0))
                    for z in range(0, pitch, LANES):
                        transpose(work, at + z * LANES)
                        for lane in range(LANES):
                            values = load(work, at + (z + lane) * LANES)
                            store(target, block + starts[line + np.uintp(lane)] + z, values)
                else:
                    first = block + starts[line]
                    for j in range(nodes):
                        store(target, first + j * pitch, load(work, at + j * LANES))
