"""One step of load: Newton's method around conjugate gradients.

The step's displacement minimises a convex energy, whose gradient is the unbalanced force. So each
correction, however roughly it is solved, leads downhill, and a search along it makes that safe.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from voxprop.physics.elasticity.solves import SlowConvergence
from voxprop.physics.linalg.cg import (
    ROUNDING,
    Iteration,
    Ritz,
    Spectrum,
    Stagnation,
    conjugate_gradients,
)
from voxprop.physics.plasticity.cells import PlasticCell

MOST_CORRECTIONS = 40  # of Newton's method, before a step is cut
MOST_ITERATIONS = 300  # of conjugate gradients, for one correction
TRUNCATION = 0.5  # they stop once an iteration gains under this share of their mean gain
MARGIN = 10  # on a correction's gain, which is thus too low, as an estimate of the work's error
_NO_MOVE = np.empty(0, np.float32)


class Linearised:
    """The `System` of a cell's tangent, in which some mean strains are unknowns too.

    `strain` is that of the cell's load case. `compliance`, shape (6, 6), preconditions the mean
    stresses that must vanish, and is zero for the others.
    """

    def __init__(self, cell: PlasticCell, strain: np.ndarray, compliance: np.ndarray) -> None:
        self.cell, self.strain, self._compliance = cell, strain, compliance
        self._residual, self._direction, self._response = np.zeros((3, 6))

    def recompute_residual(self) -> float:
        self.cell.prestress(True)
        energy = self.cell.recompute_residual()
        self._residual = -self._mean_stress(self.cell.solution(), self.strain)
        self.cell.prestress(False)
        return energy

    def precondition(self) -> float:
        return self.cell.precondition() + self._residual @ self._compliance @ self._residual

    def update_direction(self, beta: float) -> float:
        self._direction = self._compliance @ self._residual + beta * self._direction
        self.cell.direction_strain = strain = self._direction.astype(np.float32)
        curvature = self.cell.update_direction(beta)
        self._response = self._mean_stress(self.cell.direction(), strain)
        return curvature

    def step(self, alpha: float) -> None:
        self.cell.step(alpha)
        self.strain += alpha * self._direction
        self._residual -= alpha * self._response

    def _mean_stress(self, field: Any, strain: np.ndarray) -> np.ndarray:
        return self.cell.visit(field, strain, _NO_MOVE) if self._compliance.any() else np.zeros(6)


class Loading:
    """A cell on its way along the curve. It starts unstrained, with a unit load in its case.

    `iterations` counts those of conjugate gradients.
    """

    def __init__(self, system: Linearised) -> None:
        self._system, self._cell, self.iterations = system, system.cell, 0
        # The present step: its displacement, its mean strain, and the load's part in that.
        self._field, self._strain, self._size = self._cell.solution(1), system.strain.copy(), 1.0
        self._reached = 0.0  # the load's strain, at the end of the step

    def modulus(
        self, spectrum: Spectrum, least: float, tol: float, most_iterations: float
    ) -> tuple[float, float]:
        """Solve the elastic problem. The modulus, or 0 if it is under `least`, and its error.

        Raises `SlowConvergence` after `most_iterations`.
        """
        ritz, last_error = Ritz(), math.inf
        while True:  # where rounding stops the iteration, it starts again as long as that gains
            for running, error in conjugate_gradients(self._system, spectrum, ritz):
                self.iterations += 1
                if self.iterations > most_iterations:
                    raise SlowConvergence
                if running <= least or error <= tol / 4 * (running - error):
                    break
            if (energy := self._system.recompute_residual()) <= least:
                return 0.0, 0.0
            error = max(error, abs(energy - running))
            if error <= tol * energy or error > last_error / 2:
                break
            last_error = error
        self._field[:], self._strain[:] = self._cell.solution(), self._system.strain
        return energy, error / energy

    def begin(self, size: float) -> None:
        """Accept the last step, and guess that the next one, of this `size`, goes on like it."""
        self._scale(size)
        self._move(self._field, self._strain, 1.0, settle=True)
        self._reached += size

    def cut(self) -> None:
        """Take back half of the present step."""
        self._scale(self._size / 2)
        self._move(self._field, self._strain, -1.0)
        self._reached -= self._size

    def balance(self, tol: float) -> tuple[float, float] | None:
        """The stress at the end of the step and its relative error, or None if it is not found.

        The stress is taken from its work on the step's displacement. Unlike the mean stress, that
        is of nearly second order in the error.
        """
        work = self._move(self._field, self._strain, 0.0)
        for _ in range(MOST_CORRECTIONS):
            self._cell.energy = abs(work) * self._reached / self._size
            gain = self._correct()
            share, correction = self._search(gain), self._cell.solution()
            correction *= share
            self._field += correction
            self._strain += share * self._system.strain
            last, work = work, self._move(self._field, self._strain, 0.0)
            if (error := max(abs(work - last), MARGIN * gain)) < tol * work:
                return work / self._size, error / work
        return None

    def _correct(self) -> float:
        """Solve the tangent's problem roughly, and return the unbalanced forces' work on that.

        The rule that ends it is Nash and Sofer's, for truncated Newton methods.
        """
        self._cell.solution().fill(0)
        self._system.strain.fill(0)
        cg, gain = Iteration(self._system), 0.0
        with suppress(Stagnation):
            while len(cg.alphas) < MOST_ITERATIONS and cg.step(ROUNDING * self._cell.energy):
                gain += cg.decrease
                if len(cg.alphas) * cg.decrease <= TRUNCATION * gain:
                    break
        self.iterations += len(cg.alphas)
        return gain

    def _search(self, gain: float) -> float:
        """Move by a share of the correction, at which the energy's slope, `-gain`, has halved."""
        field, strain = self._cell.solution(), self._system.strain
        share, low, high = 1.0, (0.0, -gain), (math.inf, math.inf)
        slope = self._move(field, strain, share)
        for _ in range(8):
            if slope <= gain / 2 and (share == 1 or slope >= -gain / 2):
                break
            low, high = ((share, slope), high) if slope < 0 else (low, (share, slope))
            part = min(max(low[1] / (low[1] - high[1]), 0.2), 0.8)
            last, share = share, low[0] + part * (high[0] - low[0])
            slope = self._move(field, strain, share - last)
        return share

    def _scale(self, size: float) -> None:
        self._field *= size / self._size
        self._strain *= size / self._size
        self._size = size

    def _move(self, field: Any, strain: np.ndarray, share: float, settle: bool = False) -> float:
        """Strain the elements by a `share` of a displacement. The new stress's work on it all."""
        return float(self._cell.visit(field, strain, np.array([share, settle], np.float32))[0])
