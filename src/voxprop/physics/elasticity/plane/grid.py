"""A `Grid` one voxel thick along y, which works on only the components that a load case moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxprop.physics.elasticity.grid import Operator, add_scaled, advance, field_shape, node_counts
from voxprop.physics.elasticity.laws import ISOTROPIC
from voxprop.physics.elasticity.load_cases import Boundary, LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.plane import quadrilaterals
from voxprop.physics.elasticity.plane.inverses import ROWS, HeldInverse, PeriodicInverse
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.simd import LANES, whole_vectors
from voxprop.runtime.threads import ThreadPool

_ACROSS = np.array([False, False, False, True, False, True])  # the shears yz and xy


def fits_plane(medium: Medium, cases: Sequence[LoadCase]) -> bool:
    """Whether the grid is a 2D image, and each case moves it only in its plane or only across."""
    pure = all(not (c.strain[_ACROSS].any() and c.strain[~_ACROSS].any()) for c in cases)
    nx, ny, nz = medium.phase.shape
    return pure and ny == 1 < min(nx, nz) and medium.materials.law is ISOTROPIC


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


class Plane:
    """Has the methods of `Grid`, where `fits_plane`."""

    def __init__(self, medium: Medium, boundary: Boundary, pool: ThreadPool) -> None:
        shape, kind = medium.phase.shape, PeriodicInverse if boundary.periodic else HeldInverse
        self._inverse, self._pool = kind(shape, medium.edges, medium.homogeneous, pool), pool
        nx, _, self._nz = node_counts(shape, boundary.periodic)
        self._moved = aligned_zeros((pool.size, ROWS, *field_shape(shape, boundary.periodic)[1:]))
        self._scratch = aligned_zeros((pool.size, 12, whole_vectors(self._nz) + LANES))
        self._count = -(-nx // ROWS)

    def select(self, case: LoadCase, stale: Sequence[np.ndarray]) -> None:
        self._across, held = int(case.strain[_ACROSS].any()), np.array(case.boundary.held)
        self._inverse.select((1,) if self._across else (0, 2), held)
        for field in stale:
            field[:] = 0

    def precondition(self, residual: np.ndarray, alpha: float, forces: np.ndarray) -> float:
        def over_z(thread: int, start: int, stop: int) -> None:
            for x in range(start * ROWS, stop * ROWS, ROWS):
                add_scaled(residual[x : x + ROWS], -alpha, forces[x : x + ROWS], self._across, 2)
                self._inverse.forward(thread, residual[x : x + ROWS], x)

        self._pool.share(self._count, over_z)
        return self._inverse.solve()

    def advance(
        self, solution: np.ndarray, alpha: float, p: np.ndarray, beta: float, forces: np.ndarray
    ) -> None:
        def over_z(thread: int, start: int, stop: int) -> None:
            for x in range(start * ROWS, stop * ROWS, ROWS):
                slab = slice(x, x + ROWS)
                z = self._moved[thread, : len(p[slab])]
                self._inverse.backward(thread, x, z)
                advance(solution[slab], alpha, p[slab], beta, z, self._nz, self._across, 2)

        self._pool.share(self._count, over_z)

    def sweep(
        self, operator: Operator, strain: np.ndarray, field: np.ndarray, forces: np.ndarray
    ) -> float:
        energy = np.zeros(len(field))
        arrays = *operator, self._across, strain, field, forces, energy

        def sweep(thread: int, start: int, stop: int) -> None:
            quadrilaterals.apply_stiffness(start, stop, *arrays, self._scratch[thread])

        self._pool.share(len(field), sweep)
        return float(energy.sum())
