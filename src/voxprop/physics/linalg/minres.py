"""Preconditioned MINRES for a symmetric, indefinite system S x = f, with an estimate of its error.

The quantity sought is f·S⁻¹f. Its estimate 2 f·x - x·Sx is off by r·S⁻¹r, which is at most the
preconditioned residual's square over the eigenvalue nearest to zero. The Lanczos vectors are in
single precision, and every result comes from a residual that is recomputed in double.

The recurrences are those of Paige and Saunders, SIAM J. Numer. Anal. 12 (1975), 617.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.linalg import eigvals_banded

from voxprop.errors import BreakdownError, StepLimitError
from voxprop.runtime.jit import kernel
from voxprop.runtime.progress import Progress, converged_share
from voxprop.runtime.threads import ThreadPool

MAX_STEPS = 5000
LONGEST_RUN = 500  # steps between restarts
RESTART = 1e-9  # the fall of the squared residual that single precision can follow
ROUNDING = 1e-24  # of the first squared residual
DRIFT = 0.01  # of the error
RITZ_MARGIN = 4


class System(Protocol):
    """A matrix S and a definite preconditioner P, which act on flat vectors."""

    def multiply(self, vector: np.ndarray, scale: float, keep: float, out: np.ndarray) -> float:
        """out = scale * S vector + keep * out. Returns vector·out."""

    def precondition(self, vector: np.ndarray, out: np.ndarray) -> float:
        """out = P⁻¹ vector. Returns vector·out."""


class Solution(NamedTuple):
    """x, the estimate of f·S⁻¹f, a bound on its absolute error, and the steps that it took."""

    x: np.ndarray
    value: float
    error: float
    steps: int


class Minres:
    """The work vectors for one system, and what its solves have shown of its spectrum.

    The size of the preconditioned eigenvalue nearest to zero is taken as `nearest`, or as what the
    steps show, over a margin, if that is less. A subclass holds the vectors on a card.
    """

    zeros: Any = staticmethod(np.zeros)

    def __init__(self, system: System, size: int, nearest: float, pool: ThreadPool) -> None:
        self._system, self._pool = system, pool
        self._vectors = self.zeros((5, size), np.float32)
        self._nearest = nearest

    @property
    def residual(self) -> np.ndarray:
        """f - Sx, as the last solve left it."""
        return self._vectors[0]

    def solve(
        self,
        x: np.ndarray,
        residual: Callable[[np.ndarray, np.ndarray], float],
        tol: float,
        progress: Progress,
    ) -> Solution:
        """Improve `x` until the error is within `tol` of a positive f·S⁻¹f.

        Parameters
        ----------
        x : ndarray, shape (size,)
            The first guess, which is overwritten. If it is in single precision, a restart goes on
            from a copy in double.
        residual : callable
            Takes x, writes f - Sx into its second argument, and returns 2 f·x - x·Sx.
        tol : float
            The largest relative error.
        progress : callable
            Hears the share of the work that is done.

        Raises
        ------
        StepLimitError, BreakdownError
        """
        steps, first = 0, 0.0
        value = residual(x, self.residual)
        while True:
            squared = self._norm(self.residual, self._vectors[1], steps) ** 2
            first = first or squared
            if _within(squared / self._nearest, value, tol):
                return Solution(x, value, squared / self._nearest, steps)
            if squared <= ROUNDING * first:
                raise _breakdown(steps, "a residual that is lost in rounding")
            if steps >= MAX_STEPS:
                raise StepLimitError(
                    f"MINRES did not converge in {MAX_STEPS} steps; the pores are barely "
                    "connected, so loosen `tol`"
                )
            x = x.astype(float, copy=False) if steps else x
            _, estimate, error, steps = self._run(x, value, squared**0.5, tol, steps, progress)
            value = residual(x, self.residual)
            # Recurrences that foretold the value have not drifted, and need no further check.
            if abs(value - estimate) <= DRIFT * error and _within(error, value, tol):
                return Solution(x, value, error, steps)

    def _run(
        self, x: np.ndarray, value: float, start: float, tol: float, steps: int, progress: Progress
    ) -> Solution:
        """Steps from a residual of norm `start`, until `tol` seems met or a restart is due."""
        v, z, other_v, direction, other_direction = self._vectors
        self._pool.by_slab(lambda slab: slab.fill(0), self._vectors[2:].reshape(-1))
        small = _Tridiagonal(start)
        norm, last_norm, pivots, length = start, math.inf, (1.0, 1.0), 0.0
        last = min(steps + LONGEST_RUN, MAX_STEPS)
        while True:
            steps += 1
            alpha = self._system.multiply(z, 1 / norm, -norm / last_norm, other_v) / norm
            # A direction is kept times its pivot, which depends on the next z. So z is free before
            # the preconditioner runs, and x takes each step one iteration late.
            one, two = small.above_pivot(alpha)
            weights = np.array([alpha / norm, 1 / norm, -one / pivots[0], -two / pivots[1]], "f4")
            self._advance(x, length, weights, v, other_v, z, direction, other_direction)
            next_norm = self._norm(other_v, z, steps)
            pivot, length = small.extend(alpha, next_norm, steps)
            v, other_v, direction, other_direction = other_v, v, other_direction, direction
            norm, last_norm, pivots = next_norm, norm, (pivot, pivots[0])

            squared, estimate = small.residual**2, value + small.gain()
            restart = squared <= RESTART * start**2 or steps == last
            if restart or _within(squared / self._nearest, estimate, tol):
                self._nearest = min(self._nearest, small.nearest_eigenvalue() / RITZ_MARGIN)
            error = squared / self._nearest
            if restart or _within(error, estimate, tol):
                self._advance(x, length, 0 * weights, v, other_v, z, direction, other_direction)
                return Solution(x, estimate, error, steps)
            progress(converged_share(error / max(estimate, error), tol))

    def _norm(self, vector: np.ndarray, preconditioned: np.ndarray, steps: int) -> float:
        squared = self._system.precondition(vector, preconditioned)
        if not math.isfinite(squared):
            raise _breakdown(steps, "a residual that is not finite")
        if squared < 0:
            raise _breakdown(steps, "a preconditioner that is not definite")
        return math.sqrt(squared)

    def _advance(self, x: np.ndarray, length: float, weights: np.ndarray, *vectors: Any) -> None:
        work: Any = partial(_advance, x, length, weights, *vectors)
        self._pool.share(len(x), lambda _, start, stop: work(start, stop), len(x) // 4)


class _Tridiagonal:
    """The Lanczos matrix, its QR factors by Givens rotations, and x in the Lanczos basis."""

    def __init__(self, start: float) -> None:
        self.residual = self._start = start
        self._count = 0
        self._alphas, self._betas = np.zeros((2, LONGEST_RUN + 1))
        self._bands = np.zeros((3, LONGEST_RUN))  # column j of R, from its diagonal upwards
        self._x, *self._directions = np.zeros((3, LONGEST_RUN))
        self._rotations = (1.0, 0.0), (1.0, 0.0)

    def above_pivot(self, alpha: float) -> tuple[float, float]:
        """The two entries of R's next column above its diagonal."""
        beta, ((c1, s1), (c2, s2)) = self._betas[self._count], self._rotations
        return s1 * alpha + c2 * c1 * beta, s2 * beta

    def extend(self, alpha: float, beta: float, steps: int) -> tuple[float, float]:
        """Add a column. Returns its pivot, and the length of the step over that pivot."""
        j, ((c1, s1), (c2, _)) = self._count, self._rotations
        lower = c1 * alpha - c2 * s1 * self._betas[j]
        column = math.hypot(lower, beta), *self.above_pivot(alpha)
        if not 0 < column[0] < math.inf:
            raise _breakdown(steps, "a singular system")
        cosine, sine = lower / column[0], beta / column[0]
        factors = np.array([1, -column[1], -column[2]]) / column[0]
        length = cosine * self.residual
        self.residual *= -sine
        self._rotations = (cosine, sine), (c1, s1)
        self._alphas[j], self._betas[j + 1], self._bands[:, j] = alpha, beta, column
        last, before = self._directions
        self._directions = [factors[1] * last + factors[2] * before, last]
        self._directions[0][j] = factors[0]
        self._x += length * self._directions[0]
        self._count += 1
        return column[0], length / column[0]

    def gain(self) -> float:
        """How much 2 f·x - x·Sx has grown since the restart."""
        x, n = self._x[: self._count], self._count
        curvature = self._alphas[:n] @ x**2 + 2 * self._betas[1:n] @ (x[:-1] * x[1:])
        return float(2 * self._start * x[0] - curvature)

    def nearest_eigenvalue(self) -> float:
        """R's smallest singular value, which falls towards the eigenvalue nearest to zero."""
        a, b, c = self._bands[:, : self._count]
        squared = np.zeros((3, self._count))
        squared[0] = a**2 + b**2 + c**2
        squared[1, :-1] = a[:-1] * b[1:] + b[:-1] * c[1:]
        squared[2, :-2] = a[:-2] * c[2:]
        lowest = eigvals_banded(squared[: self._count], True, select="i", select_range=(0, 0))
        return math.sqrt(max(lowest[0], 1e-16))


def _within(error: float, value: float, tol: float) -> bool:
    return error <= tol * (value - error)


def _breakdown(steps: int, cause: str) -> BreakdownError:
    return BreakdownError(
        f"MINRES broke down after {steps} steps, on {cause}; rounding has swamped the solution, "
        "so loosen `tol`, or solve a part of the volume with `crop`"
    )


@kernel
def _advance(
    x: np.ndarray,
    length: float,
    weights: np.ndarray,
    v: np.ndarray,
    next_v: np.ndarray,
    z: np.ndarray,
    last: np.ndarray,
    before: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Orthogonalise `next_v`, step along the `last` direction, and replace the one `before` it."""
    along_v, a, b, c = weights[0], weights[1], weights[2], weights[3]
    for at in range(np.uint64(start), np.uint64(stop)):
        next_v[at] -= along_v * v[at]
        x[at] += length * last[at]
        before[at] = a * z[at] + b * last[at] + c * before[at]
