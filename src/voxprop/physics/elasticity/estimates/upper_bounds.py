"""Upper bounds on the stiffness, from solves that stop after their first steps.

The solution has the least energy of all displacements that meet the boundary conditions, so every
iterate of conjugate gradients has more. The elements are the solver's own, and so the bounds hold
for its converged result on this grid. A scan's tensor is not that of its energies, so its only
bound is Voigt's.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from voxprop.physics.elasticity.cell import Cell, bytes_needed
from voxprop.physics.elasticity.contacts import joined_pieces
from voxprop.physics.elasticity.lean_cell import LeanCell
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, LoadCase
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.preconditioners import FFT, MULTIGRID, choose_preconditioner
from voxprop.physics.elasticity.solids import ELEMENTS, Moduli, solid_phases
from voxprop.physics.elasticity.solves import AnyCell
from voxprop.physics.elasticity.sparse.cell import SparseCell
from voxprop.physics.linalg.cg import Spectrum, conjugate_gradients
from voxprop.runtime.threads import ThreadPool

# Steps a load case. A solve takes about 15 and 8.
STEPS = {FFT: 3, MULTIGRID: 2}
_SMALL = 2e8  # bytes, which any worker has


@dataclass(frozen=True, eq=False)
class Unsolved:
    """A 3D volume with some solid, as the finite elements take it."""

    phase: np.ndarray
    moduli: Moduli
    voxel_size: Sequence[float]
    periodic: bool
    blend: float
    solids: Sequence[Isotropic]

    @classmethod
    def of(
        cls,
        labels: np.ndarray,
        materials: Mapping[int, Isotropic],
        voxel_size: Sequence[float],
        periodic: bool,
        element: str,
    ) -> "Unsolved":
        phase, solids = solid_phases(labels, materials, ThreadPool(1))
        moduli = Moduli.of(solids, element)
        return cls(phase, moduli, voxel_size, periodic, ELEMENTS[element], solids)

    @property
    def is_small(self) -> bool:
        """Whether `energy` may take the memory of a full grid without a check."""
        return bytes_needed(self.phase.shape, self.periodic) <= _SMALL

    @cached_property
    def voigt(self) -> np.ndarray:
        """The mean of the voxels' stiffnesses, shape (6, 6)."""
        size = len(self.solids) + 1
        counts = np.sum([np.bincount(plane.ravel(), minlength=size) for plane in self.phase], 0)
        return np.tensordot(counts[1:] / self.phase.size, [s.matrix for s in self.solids], 1)

    def energy(self, strain: np.ndarray, enough: float) -> float:
        """A bound on strain·C·strain, from the FFT's `STEPS`, or fewer once it is below `enough`.

        The `strain`, shape (6,), has engineering shear.
        """
        if not self.periodic:
            return float(strain @ self.voigt @ strain)
        case = LoadCase("trial", strain.astype(np.float32))
        cell = Cell(self._medium(self.phase), ThreadPool(1), [case])
        for energy, _ in islice(self._steps(cell, case), STEPS[FFT]):
            if energy * self.moduli.unit < enough:
                break
        return energy * self.moduli.unit

    def stiffness(self) -> np.ndarray:
        """A Voigt matrix B such that B - C is positive semi-definite, after `STEPS` steps."""
        if not self.periodic:
            return self.voigt
        phase = self.phase * joined_pieces(self.phase > 0, True).percolating()
        if not phase.any():
            return np.zeros((6, 6))
        cases, edges = UNIT_STRAINS, self.voxel_size
        kind = choose_preconditioner(phase, self.moduli, edges, True, 1, 0, phase.shape)
        make = SparseCell if kind.first == MULTIGRID else LeanCell if kind.lean else Cell
        cell: AnyCell = make(self._medium(phase), ThreadPool(1), cases)
        for case in cases:
            list(islice(self._steps(cell, case), STEPS[kind.first]))
        return cell.energies() * self.moduli.unit

    def _medium(self, phase: np.ndarray) -> Medium:
        return Medium(phase, self.moduli.materials, self.voxel_size, self.blend)

    def _steps(self, cell: AnyCell, case: LoadCase) -> Iterator[tuple[float, float]]:
        cell.select(case)
        return conjugate_gradients(cell, Spectrum(self.moduli.softest, voids=True))
