"""A cell of one solid whose voxels change, and the derivative of its stiffness by each of them.

The stiffness is a minimum of the energy over the displacements, so its derivative by a voxel's
modulus is that voxel's share of the mutual energies, with no adjoint solve (Sigmund 1994,
doi:10.1016/0020-7683(94)90154-6).
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from voxprop.errors import BreakdownError
from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.solids import ELEMENTS, Moduli
from voxprop.physics.linalg.cg import Iteration
from voxprop.runtime.threads import ThreadPool

_WINDOW = 3  # steps over which the fall of the energy is judged


class VariableCell:
    """A periodic cell of cubic voxels. Each solve starts from the solutions of the last."""

    def __init__(self, shape: tuple[int, ...], solid: Isotropic, pool: ThreadPool) -> None:
        moduli, phase = Moduli.of([solid], "blended"), np.ones(shape, np.uint8)
        self._medium = Medium(phase, moduli.materials, (1, 1, 1), ELEMENTS["blended"])
        self._cell = Cell(self._medium, pool)
        # What a voxel adds to the stiffness is its energy in this medium.
        table = moduli.materials.table * (moduli.unit / phase.size)
        self._shares = replace(self._medium, materials=moduli.materials._replace(table=table))

    def solve(self, weights: np.ndarray, tol: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Solve the cell in which each voxel is `weights` times as stiff as the solid.

        A load case ends when a step lowers its energy by less than `tol` of it, or after `steps`.

        Returns
        -------
        stiffness : ndarray, shape (21,)
            The upper triangle of the Voigt matrix, by rows.
        derivatives : ndarray, shape (21, voxels)
            Of the stiffness by each weight.
        """
        weights = weights.astype(np.float32)
        lame = np.multiply.outer(np.trim_zeros(self._medium.materials.table[1], "b"), weights)
        self._cell.change_medium(replace(self._medium, fields=lame))
        for case in self._cell.cases:
            self._cell.select(case)
            with suppress(BreakdownError):  # a design may have no stiffness under a load
                self._relax(tol, steps)
        derivatives = self._cell.voxel_energies(self._shares).reshape(21, -1)
        return (derivatives @ weights.ravel()).astype(float), derivatives

    def _relax(self, tol: float, steps: int) -> None:
        cg, falls = Iteration(self._cell), list[float]()
        while len(falls) < steps and cg.step(1e-12 * abs(cg.energy)):
            falls.append(cg.decrease)
            if len(falls) >= _WINDOW and sum(falls[-_WINDOW:]) < _WINDOW * tol * cg.energy:
                return
