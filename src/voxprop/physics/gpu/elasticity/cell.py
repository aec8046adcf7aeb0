"""What the cells on the card share: their vectors, and the steps of conjugate gradients."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from voxprop.physics.elasticity.load_cases import LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.gpu.device import Array, Launch, each, f32, on_host, recorded, xp
from voxprop.physics.gpu.vectors import advance, dot, turn


class CardCell(ABC):
    """An `AnyCell`, whose methods are those of `elasticity.cell.Cell`. A step waits twice.

    Its vectors have the shape of `forces`. `correction`, the preconditioned residual, may be them.
    """

    def __init__(
        self, medium: Medium, cases: Sequence[LoadCase], forces: Array, correction: Array
    ) -> None:
        self.cases, self._shape, self._voxels = cases, medium.phase.shape, medium.phase.size
        self._forces, self._correction = forces, correction
        self._solutions = [xp.zeros(forces.shape, f32) for _ in cases]
        self._residual, self._direction = (xp.zeros(forces.shape, f32) for _ in range(2))
        self._sum = xp.zeros(1, np.float64)
        self._turn = each(turn, forces.size, self._direction.ravel(), correction.ravel())
        self.change_medium(medium)
        self.select(cases[0])

    def change_medium(self, medium: Medium) -> None:
        """Go on from the present solutions, in a medium of the same solid and bounds."""
        self._take(medium)
        self._search = recorded(self._sweep(self._direction, xp.zeros(6, f32)))

    def select(self, case: LoadCase) -> None:
        self._case = self.cases.index(case)
        self._solution, self._strain = self._solutions[self._case], xp.asarray(case.strain, f32)
        vectors = self._solution, self._residual, self._direction, self._forces
        self._advance = each(advance, self._forces.size, *(vector.ravel() for vector in vectors))

    def nodal_forces(self) -> tuple[float, Array]:
        self._sweep(self._solution, self._strain)()
        return self._mean(), self._forces

    def recompute_residual(self) -> float:
        energy, forces = self.nodal_forces()
        xp.negative(forces, out=self._residual)
        return energy

    def update_direction(self, beta: float) -> float:
        self._turn(f32(beta))
        self._search()
        return self._mean()

    def step(self, alpha: float) -> None:
        self._advance(f32(alpha))

    def energies(self) -> np.ndarray:
        """By virtual work."""
        found, selected = np.zeros((len(self.cases),) * 2), self.cases[self._case]
        for j, case in enumerate(self.cases):
            self.select(case)
            found[j, j], forces = self.nodal_forces()
            if others := [i for i in range(j) if self.cases[i].boundary == case.boundary]:
                stress = self.mean_stress([np.ones(n) for n in self._shape])
            for i in others:
                work = dot(self._solutions[i], forces) / self._voxels
                found[i, j] = found[j, i] = self.cases[i].strain @ stress + work
        self.select(selected)
        return found

    def displacement(self, weights: np.ndarray) -> Array:
        """It stays on the card."""
        if np.count_nonzero(weights) == 1 == weights.sum():
            return self._solutions[int(weights.argmax())]
        mixed = xp.zeros(self._forces.shape, f32)
        for weight, solution in zip(weights, self._solutions, strict=True):
            mixed += solution * f32(weight)
        return mixed

    @abstractmethod
    def mean_stress(self, window: Sequence[np.ndarray]) -> np.ndarray: ...

    @abstractmethod
    def _take(self, medium: Medium) -> None:
        """Arrange the medium's elements for `_sweep`."""

    @abstractmethod
    def _sweep(self, field: Array, strain: Array) -> Launch:
        """A launch that sets `_forces` to those of a field, and `_sum` to twice its energy."""

    def _mean(self) -> float:
        return float(on_host(self._sum)[0]) / self._voxels
