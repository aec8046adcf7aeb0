"""A cell of one solid whose voxels change, and the derivative of its stiffness by each of them.

The stiffness is a minimum of the energy over the displacements, so its derivative by a voxel's
modulus is that voxel's share of the mutual energies, with no adjoint solve (Sigmund 1994,
doi:10.1016/0020-7683(94)90154-6).
"""

import math

import numpy as np

from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.hexahedra import (
    _get,
    _modes,
    _put,
    _rows,
    element_constants,
    modal_forces,
    modal_work,
)
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.solids import ELEMENTS
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.jit import kernel
from voxprop.runtime.simd import LANES, splat, store
from voxprop.runtime.threads import ThreadPool

_WINDOW = 3  # steps over which the fall of the energy is judged


class VariableCell(Cell):
    """A periodic cell of cubic voxels. Each solve starts from the solutions of the last."""

    def __init__(self, shape: tuple[int, ...], solid: Isotropic, pool: ThreadPool) -> None:
        lam, self._unit = solid.lame
        self._lam = lam / self._unit
        empty = np.zeros(shape, np.float32)
        super().__init__(empty, empty, (self._lam, 1.0), (1, 1, 1), ELEMENTS["blended"], pool)
        self._shares = aligned_zeros((21, *shape[:2], self._moduli.shape[3]))

    def solve(self, weights: np.ndarray, tol: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Solve the cell in which each voxel is `weights` times as stiff as the solid.

        A load case ends when a step lowers its energy by less than `tol` of it, or after `steps`.

        Returns
        -------
        stiffness : ndarray, shape (21,)
            The upper triangle of the Voigt matrix, by rows.
        derivatives : ndarray, shape (21, voxels)
            Of the stiffness by each weight. The next solve may overwrite them.
        """
        self._moduli[:, 0, :, : self._nz] = self._lam * weights
        self._moduli[:, 1, :, : self._nz] = weights
        for case in self.cases:
            self.select(case)
            self._relax(tol, steps)
        self._apply_pending_step()
        scale = np.float32(self._unit / weights.size)
        arrays = self._element, self._strains, self._solutions, self._shares
        lame = float(np.float32(self._lam) * scale), float(scale)
        self._pool.share(len(weights), lambda _, a, b: _voxel_energies(a, b, *lame, *arrays))
        derivatives = self._shares[..., : self._nz].reshape(21, -1)
        return (derivatives @ weights.ravel().astype(np.float32)).astype(float), derivatives

    def _relax(self, tol: float, steps: int) -> None:
        energy, previous, falls = self.recompute_residual(), math.inf, []
        for _ in range(steps):
            if (residual := self.precondition()) <= 1e-12 * abs(energy):
                return
            if not (curvature := self.update_direction(residual / previous)) > 0:
                return
            self.step(residual / curvature)
            falls.append(residual**2 / curvature)
            energy, previous = energy - falls[-1], residual
            if len(falls) >= _WINDOW and sum(falls[-_WINDOW:]) < _WINDOW * tol * energy:
                return


@kernel
def _voxel_energies(
    start: int,
    stop: int,
    lam: float,
    mu: float,
    element: np.ndarray,
    strains: np.ndarray,
    fields: np.ndarray,
    energies: np.ndarray,
) -> None:
    """The work of case j's stress on case i's strain, i <= j, in each voxel if it were solid.

    `energies` has shape (21, nx, ny, width). The other arrays are those of `mutual_energies`.
    """
    _, nx, _, ny, pitch = fields.shape
    width = energies.shape[3]
    cases = [element_constants(element, strains[j])[1] for j in range(6)]
    numbers = element_constants(element, strains[0])[0]
    kept = np.empty(6 * 21 * LANES, np.float32)
    for x in range(start, stop):
        for y in range(ny):
            rows = _rows(fields.shape[1:], x, y)
            for z in range(0, width, LANES):
                for j in range(6):
                    m = _modes(fields, rows, j * nx * 3 * ny * pitch + z, ny * pitch, cases[j])
                    f = modal_forces(m, splat(lam), splat(mu), numbers)
                    _put(kept, 21 * j * LANES, m[0])
                    _put(kept, (21 * j + 7) * LANES, m[1])
                    _put(kept, (21 * j + 14) * LANES, m[2])
                    for i in range(j + 1):
                        work = modal_work(_get(kept, 21 * i * LANES), f[0])
                        work += modal_work(_get(kept, (21 * i + 7) * LANES), f[1])
                        work += modal_work(_get(kept, (21 * i + 14) * LANES), f[2])
                        term = i * (11 - i) // 2 + j
                        store(energies, ((term * nx + x) * ny + y) * width + z, work)
