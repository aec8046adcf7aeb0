"""The cells of `elasticity`, with the few operations that Newton's method adds to theirs."""

from typing import Any, Protocol

import numpy as np

from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.load_cases import NO_STRAIN
from voxprop.physics.elasticity.sparse.cell import SparseCell
from voxprop.physics.linalg.cg import System
from voxprop.physics.plasticity import sweeps
from voxprop.physics.plasticity.law import PLASTIC_STRAIN, PRESTRESSED


class PlasticCell(System, Protocol):
    """A cell in a medium of `law.PLASTIC`. Its fields are arrays on its device.

    It solves the first of two load cases. The solution of the second only stores a field.
    `direction_strain` is the mean strain that `update_direction` adds to the search direction.
    `energy` is about what the present stress stores, and so tells what is lost in rounding.
    """

    direction_strain: np.ndarray
    energy: float

    def solution(self, case: int = 0) -> Any:
        """It may be set."""

    def direction(self) -> Any: ...

    def prestress(self, on: bool) -> None:
        """Whether the forces include those of the present stress."""

    def visit(self, field: Any, strain: np.ndarray, move: np.ndarray) -> np.ndarray:
        """The means over the box of what `sweeps` describes."""

    def plastic_strain(self, solid: np.ndarray) -> np.ndarray:
        """The equivalent one in the voxels of the medium's `solid`, in C order."""


class GridCell(Cell):
    direction_strain, energy = NO_STRAIN, 0.0

    def solution(self, case: int = 0) -> np.ndarray:
        return self.solutions[case]

    def direction(self) -> np.ndarray:
        return self._direction

    def prestress(self, on: bool) -> None:
        self._operator[1][1][PRESTRESSED] = on

    def visit(self, field: np.ndarray, strain: np.ndarray, move: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(field), 6))
        arrays = *self._operator, strain, field, move, sums
        self._pool.share(len(field), lambda _, a, b: sweeps.visit_grid(a, b, *arrays))
        return sums.sum(0) / self._voxels

    def plastic_strain(self, solid: np.ndarray) -> np.ndarray:
        padded = self._operator[1][2][:, PLASTIC_STRAIN].reshape(*solid.shape[:2], -1)
        return padded[..., : solid.shape[2]][solid]

    def _sweep(self, field: np.ndarray, strain: np.ndarray) -> float:
        return super()._sweep(field, self.direction_strain if field is self._direction else strain)


class ListCell(SparseCell):
    direction_strain, energy = NO_STRAIN, 0.0

    def recompute_residual(self) -> float:
        self._energy = max(super().recompute_residual(), self.energy)
        return self._energy

    def solution(self, case: int = 0) -> np.ndarray:
        return self._solutions[case]

    def direction(self) -> np.ndarray:
        return self._direction

    def prestress(self, on: bool) -> None:
        self._operator[2][1][PRESTRESSED] = on

    def visit(self, field: np.ndarray, strain: np.ndarray, move: np.ndarray) -> np.ndarray:
        arrays = *self._operator, strain, field, move
        return np.sum(self.mesh.elements.run(sweeps.visit_list, *arrays), 0) / self._voxels

    def plastic_strain(self, solid: np.ndarray) -> np.ndarray:
        return self._operator[2][2][:, PLASTIC_STRAIN].ravel()[: self.count]

    def _sweep(self, field: np.ndarray, forces: np.ndarray, *strain: np.ndarray) -> float:
        along = field is self._direction
        return super()._sweep(field, forces, *((self.direction_strain,) if along else strain))
