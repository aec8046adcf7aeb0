"""One step of the design variables, from the linearised goal."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

_TARGET_DAMPING, _CONSTRAINT_DAMPING = 1e-2, 1e-3
_REACH = 0.2  # of the length of the move limits' diagonal


class Linearised(NamedTuple):
    """Residuals and their derivatives by the variables, shape (residuals, variables).

    The first `equalities` should be zero, and the others at most zero. `slope` is the derivative of
    what is minimised.
    """

    residuals: np.ndarray
    derivatives: np.ndarray
    equalities: int
    slope: np.ndarray


def step(model: Linearised, low: np.ndarray, high: np.ndarray, length: float) -> np.ndarray:
    """The change of each variable, between `low` and `high`.

    After a descent along the slope, whose root mean square is `length`, it takes the shortest way
    to small residuals, as the Levenberg-Marquardt method does. Constraints come before a target,
    so they have the last word.
    """
    residuals, rows, equalities, slope = model
    movable = slope * np.where(slope > 0, low < 0, high > 0)
    descent = slope * np.float32(-length / max(np.sqrt(np.mean(movable**2)), 1e-12))
    if len(residuals):
        descent = _corrected(descent, residuals, rows, equalities, low, high)
    if 0 < equalities < len(residuals):
        descent = _corrected(descent, residuals[equalities:], rows[equalities:], 0, low, high)
    return descent.clip(low, high)


def _corrected(
    descent: np.ndarray,
    residuals: np.ndarray,
    rows: np.ndarray,
    equalities: int,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """The change before it is clipped. It is found in the dual, which has one unknown a row."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows)).astype(float)
    if equalities:
        norms[:equalities] = np.sqrt(np.mean(norms[:equalities] ** 2))
    norms[norms == 0] = 1
    is_equality = np.arange(len(rows)) < equalities
    damping = np.where(is_equality, _TARGET_DAMPING, _CONSTRAINT_DAMPING)
    residuals = residuals / norms
    if equalities:  # a far target is approached in stages, or it would outweigh the constraints
        reach = _REACH * np.linalg.norm(high - low)
        residuals[:equalities] *= reach / max(reach, np.linalg.norm(residuals[:equalities]))

    def change(multipliers: np.ndarray) -> np.ndarray:
        return descent - (multipliers / norms).astype(np.float32) @ rows

    def negative_dual(multipliers: np.ndarray) -> tuple[float, np.ndarray]:
        moved = change(multipliers).clip(low, high)
        reached = residuals + rows @ moved / norms
        value = moved @ (moved / 2 - descent) + multipliers @ (reached - damping * multipliers / 2)
        return -float(value), damping * multipliers - reached

    bounds = [(None if free else 0, None) for free in is_equality]
    options = {"maxfun": 40, "ftol": 1e-6, "gtol": 0}
    start = np.zeros(len(rows))
    found = minimize(
        negative_dual, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return change(found.x)
