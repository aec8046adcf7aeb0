"""A cell for large volumes, which holds the solution of only one load case.

By virtual work, the mutual energy of cases i and j is e_i · <stress_j> + u_i · f_j. The nodal
forces f_j of a solved case are small, so a byte a number is enough for the earlier fluctuation u_i.
Its rounding errors are independent, and cancel as the root of the number of nodes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.load_cases import LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.plane.grid import fits_plane
from voxprop.runtime.threads import ThreadPool


class LeanCell:
    """Has the arguments and methods of `Cell`, but a case that is selected again starts afresh.

    So `displacement` is only that of the selected case.
    """

    def __init__(self, medium: Medium, pool: ThreadPool, cases: Sequence[LoadCase]) -> None:
        self.cases, self._pool, self._shape = cases, pool, medium.phase.shape
        self._cell = cell = self._of_one_case(medium)
        self.recompute_residual, self.precondition = cell.recompute_residual, cell.precondition
        self.update_direction, self.step = cell.update_direction, cell.step
        self.mean_stress = cell.mean_stress
        self._case: int | None = None
        self._rounded: dict[int, _Rounded] = {}
        self._energies = np.zeros((len(cases),) * 2)

    def select(self, case: LoadCase) -> None:
        if (number := self.cases.index(case)) == self._case:
            return
        self._rounded.pop(number, None)
        if self._case is not None:
            self.energies()
            boundary = self.cases[self._case].boundary
            if sum(other.boundary == boundary for other in self.cases) > 1:
                self._rounded[self._case] = self._in_bytes(self._cell.displacement(np.ones(1)))
        self._case = number
        self._cell.replace(case)

    def energies(self) -> np.ndarray:
        if (j := self._case) is not None:
            self._energies[j, j], forces = self._cell.nodal_forces()
            boundary = self.cases[j].boundary
            if others := [i for i in self._rounded if self.cases[i].boundary == boundary]:
                stress = self._cell.mean_stress([np.ones(n) for n in self._shape])
                for i in others:
                    work = self._rounded[i].dot(forces) / np.prod(self._shape)
                    self._energies[[i, j], [j, i]] = self.cases[i].strain @ stress + work
        return self._energies.copy()

    def displacement(self, weights: np.ndarray) -> np.ndarray:
        assert np.flatnonzero(weights).tolist() == [self._case]
        return self._cell.displacement(weights[weights != 0])

    def _of_one_case(self, medium: Medium) -> Any:
        most_general = min(self.cases, key=lambda case: fits_plane(medium, [case]))
        return Cell(medium, self._pool, [most_general])

    def _in_bytes(self, moved: np.ndarray) -> Any:
        return _Rounded(moved.swapaxes(0, 1), self._pool)


class _Rounded:
    """A field of shape (x, 3, y, z) in bytes, with a scale for each row. Zeros stay exact.

    The scales are jittered, so that rows that are alike, as in a laminate, round differently.
    """

    def __init__(self, field: np.ndarray, pool: ThreadPool) -> None:
        self._pool, self._bytes = pool, np.empty(field.shape, np.int8)
        self._scales = np.random.default_rng(0).uniform(1, 1.25, field.shape[:3]).astype("f4") / 127

        def round_planes(_: int, start: int, stop: int) -> None:
            for x in range(start, stop):
                self._scales[x] *= np.maximum(abs(field[x]).max(2), 1e-30)
                self._bytes[x] = np.rint(field[x] / self._scales[x, ..., None])

        pool.share(len(field), round_planes)

    def dot(self, forces: np.ndarray) -> float:
        sums, nz = np.empty(len(forces)), len(self._bytes[0, 0, 0])

        def sum_planes(_: int, start: int, stop: int) -> None:
            for x in range(start, stop):
                rows = (self._bytes[x] * forces[x, ..., :nz]).sum(2)
                sums[x] = (rows * self._scales[x]).sum(dtype=float)

        self._pool.share(len(sums), sum_planes)
        return float(sums.sum())
