"""What a design must reach: a target tensor or an objective, under constraints."""

import math
from dataclasses import dataclass, replace

import numpy as np

from voxprop.design.objectives import POISSON_RATIOS, Constraint, Objective, Quantity
from voxprop.physics.elasticity.coordinates import pack, unpack
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.tensors import engineering_constants, relative_error

_TERM_WEIGHTS = pack(np.sqrt(2 - np.eye(6)))  # a term beside the diagonal occurs twice
_USUAL_FRACTION = 0.4


@dataclass(frozen=True, eq=False)
class Goal:
    """Exactly one of `target` and `objective` is set. `label` is the solid's.

    A *state* is a cell's 21 stiffness terms, as `pack` orders them, and then its solid fraction.
    """

    label: int
    solid: Isotropic
    target: np.ndarray | None
    within: float
    objective: Objective | None
    constraints: tuple[Constraint, ...]

    @property
    def equalities(self) -> int:
        """The number of the target's residuals."""
        return 0 if self.target is None else 21

    def fraction_range(self) -> tuple[float, float]:
        """The least and the most solid that the constraints allow."""
        limits = [c for c in self.constraints if c.quantity.is_solid_fraction]
        lower, upper = ([c.limit for c in limits if c.is_lower_limit == k] for k in (True, False))
        return max([0.0, *lower]), min([1.0, *upper])

    def first_density(self) -> float:
        """A uniform density that suits the goal."""
        least, most = self.fraction_range()
        if self.target is None:
            return max(least, most if most < 1 else _USUAL_FRACTION)
        return float(np.linalg.norm(self.target) / np.linalg.norm(self.solid.matrix)) ** (1 / 3)

    def guarded(self) -> "Goal":
        """With a floor on Young's moduli along the axes of each Poisson's ratio that it names.

        Without one, the cheapest way to any ratio is a cell that falls apart. The floor is about a
        tenth of an open foam's modulus. A constraint on a modulus takes the place of its floor.
        """
        limited = {constraint.quantity.constant for constraint in self.constraints}
        aim = self.objective and self.objective.quantity
        ratios = (limited | {aim and aim.constant}) & set(POISSON_RATIOS) if self.objective else ()
        axes = {axis for name in ratios for axis in str(name)[3:].replace("hill", "xyz")}
        floor = 0.1 * self.solid.E * min(self.first_density(), _USUAL_FRACTION) ** 2
        moduli = sorted({f"E_{axis}" for axis in axes}.difference(limited))
        floors = tuple(Constraint(Quantity(name), ">=", floor) for name in moduli)
        return replace(self, constraints=self.constraints + floors)

    def target_error(self, state: np.ndarray) -> float | None:
        if self.target is None:
            return None
        return float(relative_error(unpack(state[:21]), self.target))

    def values(self, state: np.ndarray) -> np.ndarray:
        """Each constraint's quantity, and then the objective if there is one."""
        matrix, fraction = unpack(state[:21]), float(state[21])
        quantities = [constraint.quantity for constraint in self.constraints]
        constants = engineering_constants(matrix) if any(q.constant for q in quantities) else {}
        found = [constants.get(q.constant or "") or q(matrix, fraction) for q in quantities]
        return np.array(found + ([self.objective(matrix, fraction)] if self.objective else []))

    def missed(self, state: np.ndarray) -> tuple[str, ...]:
        """`target` if that is too far, and each constraint that does not hold."""
        pairs = zip(self.constraints, self.values(state), strict=False)
        far = (self.target_error(state) or 0) > self.within
        return ("target",) * far + tuple(str(c) for c, value in pairs if not c.holds(value))

    def rank(self, state: np.ndarray, margin: float = 0.0) -> tuple[float, float]:
        """Less is better: the constraints' relative violation, and then the cost.

        A constraint counts as violated up to `margin` inside its limit. NaN ranks last.
        """
        terms = np.nan_to_num(self._terms(state), nan=1e9)
        count = len(self.constraints)
        cost = float(terms[count]) if self.objective else self.target_error(state) or 0.0
        return float((terms[:count] + margin).clip(0).sum()), cost

    def is_reached(self, rank: tuple[float, float]) -> bool:
        """Whether the search can stop: at half of the error allowed, and never for an objective."""
        return self.objective is None and rank <= (0, self.within / 2)

    def linearised(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms of the goal, and their derivatives by the state, shape (terms, 22).

        They are the target's 21 residuals if it has them, each constraint's relative violation,
        and what the objective minimises if there is one. Differences give their derivatives, so
        any smooth function of the stiffness can be an objective.
        """
        terms = self._terms(state)
        steps = 1e-7 * np.append(np.full(21, np.linalg.norm(state[:21])), 1)
        changes = np.array([self._terms(state + step) - terms for step in np.diag(steps)])
        terms, slopes = np.nan_to_num(terms), np.nan_to_num(changes.T / steps)
        if self.target is None:
            return terms, slopes
        weights = _TERM_WEIGHTS / np.linalg.norm(self.target)
        residuals = weights * (state[:21] - pack(self.target))
        return np.append(residuals, terms), np.vstack([weights[:, None] * np.eye(21, 22), slopes])

    def _terms(self, state: np.ndarray) -> np.ndarray:
        values = self.values(state)
        for n, constraint in enumerate(self.constraints):
            values[n] = -constraint.slack(values[n]) / self._scale(constraint)
        if self.objective and not self.objective.lowest:
            values[-1] *= -1
        return values

    def _scale(self, constraint: Constraint) -> float:
        """The size against which a violation counts."""
        if constraint.quantity.constant in POISSON_RATIOS:
            return 1.0
        whole = 1.0 if constraint.quantity.is_solid_fraction else self.solid.E
        return math.fabs(constraint.limit) or 0.01 * whole
