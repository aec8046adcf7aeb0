"""A `Cell` one voxel thick along y, which works on only the components that a load case moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxprop.physics.elasticity.cell import NO_STRAIN, Cell
from voxprop.physics.elasticity.load_cases import LoadCase
from voxprop.physics.elasticity.plane import quadrilaterals
from voxprop.physics.elasticity.plane.inverses import ROWS, HeldInverse, PeriodicInverse
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.jit import kernel
from voxprop.runtime.simd import LANES, load, store

_ACROSS = np.array([False, False, False, True, False, True])  # the shears yz and xy


def fits_plane(shape: Sequence[int], cases: Sequence[LoadCase]) -> bool:
    """Whether the grid is a 2D image, and each case moves it only in its plane or only across."""
    pure = all(not (c.strain[_ACROSS].any() and c.strain[~_ACROSS].any()) for c in cases)
    return pure and shape[1] == 1 < min(shape[0], shape[2])


def with_free_prism(
    cases: list[LoadCase], shape: Sequence[int], ratios: set[float]
) -> list[LoadCase]:
    """The cases, with one that takes no steps if all solids of a 2D image have one Poisson's ratio.

    Pulled along its length, such a prism narrows evenly.
    """
    if shape[1] > 1 or len(ratios) > 1 or [case.name for case in cases[:3]] != ["xx", "yy", "zz"]:
        return cases
    (nu,) = ratios
    pull = replace(cases[1], strain=np.array([-nu, 1, -nu, 0, 0, 0], np.float32))
    return [cases[0], pull, *cases[2:]]


class PlaneCell(Cell):
    """Takes the arguments of `Cell`, where `fits_plane`."""

    def _prepare_transforms(self) -> None:
        kind = PeriodicInverse if self.cases[0].held is None else HeldInverse
        self._inverse = kind(self._shape, self._edges, self._medium, self._pool)
        self._moved = aligned_zeros((self._pool.size, ROWS, *self._forces.shape[1:]))
        self._count = -(-len(self._forces) // ROWS)
        self._select_transforms(self.cases[0])

    def _select_transforms(self, case: LoadCase) -> None:
        self._across, self._is_ready = bool(case.strain[_ACROSS].any()), False

    def recompute_residual(self) -> float:
        if not self._is_ready:
            held, self._is_ready = self.cases[self._case].held, True
            self._inverse.select((1,) if self._across else (0, 2), held)  # type: ignore[arg-type]
            self._direction[:] = 0
        return super().recompute_residual()

    def precondition(self) -> float:
        def over_z(thread: int, start: int, stop: int) -> None:
            for x in range(start * ROWS, stop * ROWS, ROWS):
                residual, forces = self._residual[x : x + ROWS], self._forces[x : x + ROWS]
                _subtract(self._across, residual, self._pending_in_residual, forces)
                self._inverse.forward(thread, residual, x)

        self._pool.share(self._count, over_z)
        return self._inverse.solve() / self._voxels

    def update_direction(self, beta: float) -> float:
        alpha, self._pending_in_solution = self._pending_in_solution, 0.0

        def over_z(thread: int, start: int, stop: int) -> None:
            for x in range(start * ROWS, stop * ROWS, ROWS):
                solution = self._solutions[self._case, x : x + ROWS]
                direction, new = self._direction[x : x + ROWS], self._moved[thread, : len(solution)]
                self._inverse.backward(thread, x, new)
                _advance(self._across, solution, alpha, direction, beta, new, self._nz)

        self._pool.share(self._count, over_z)
        return self._sweep(self._direction, NO_STRAIN)

    def _sweep(self, field: np.ndarray, strain: np.ndarray) -> float:
        energy = np.zeros(len(field))
        arrays = self._across, self._moduli, self._element, strain, field, self._forces, energy

        def sweep(thread: int, start: int, stop: int) -> None:
            quadrilaterals.apply_stiffness(start, stop, self._nz, *arrays, self._scratch[thread])

        self._pool.share(len(field), sweep)
        return float(energy.sum()) / self._voxels


@kernel
def _subtract(across: bool, target: np.ndarray, scale: float, source: np.ndarray) -> None:
    pitch = target.shape[3]
    for row in range(3 * len(target)):
        if (row % 3 == 1) == across:
            for at in range(row * pitch, (row + 1) * pitch, LANES):
                store(target, at, load(target, at) - scale * load(source, at))


@kernel
def _advance(
    across: bool,
    solution: np.ndarray,
    alpha: float,
    direction: np.ndarray,
    beta: float,
    new: np.ndarray,
    nz: int,
) -> None:
    """`slabs.advance` on one part."""
    pitch = solution.shape[3]
    for row in range(3 * len(solution)):
        if (row % 3 == 1) == across:
            new[row // 3, row % 3, 0, nz] = new[row // 3, row % 3, 0, 0]
            for at in range(row * pitch, (row + 1) * pitch, LANES):
                old = load(direction, at)
                store(solution, at, load(solution, at) + alpha * old)
                store(direction, at, load(new, at) + beta * old)
