"""The elastic cell on a full grid: its fields, and the operations that conjugate gradients need."""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.physics.elasticity import green, hexahedra
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, LoadCase
from voxprop.physics.linalg.slabs import Slabs, add_scaled, advance
from voxprop.physics.linalg.standing_waves import Axis, StandingSlabs, axis_of
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.simd import LANES, whole_vectors
from voxprop.runtime.threads import ThreadPool

NO_STRAIN = np.zeros(6, np.float32)


def bytes_needed(shape: Sequence[int], periodic: bool = True) -> int:
    """The memory of a `Cell`: six solutions, three work fields, the moduli and any spectrum."""
    nx, ny, nz = (n + (n > 1 and not periodic) for n in shape)
    spectrum = 6 * whole_vectors(nz // 2 + 1) * _takes_standing_waves(shape, periodic)
    spectrum = 5 * whole_vectors(nz + 2) if ny == 1 else spectrum
    return 4 * nx * ny * (27 * whole_vectors(nz + 2) + 2 * whole_vectors(nz) + spectrum)


def _takes_standing_waves(shape: Sequence[int], periodic: bool) -> bool:
    """Always for held faces, and in a cell whose edges have factors that slow an FFT more.

    FFTW has fast code for primes up to 13. Both costs are in nanoseconds a voxel, roughly.
    """
    primes = [max(p for p in range(1, n + 1) if n % p == 0 and _is_prime(p)) for n in shape]
    extra = sum(0.7 * min(p, 64) for p in primes if p > 13)
    return not periodic or (extra > 0 and extra + 8 > 0.045 * sum(shape))


def _is_prime(n: int) -> bool:
    return all(n % factor for factor in range(2, math.isqrt(n) + 1))


def _axes(shape: Sequence[int], held: np.ndarray | None) -> list[Axis]:
    """An axis one voxel long is wrapped, which is the same as holding its faces."""
    ends = [
        "periodic" if held is None or n == 1 else "normal" if held[a, a] else "tangential"
        for a, n in enumerate(shape)
    ]
    return [axis_of(n, ends[a], a == 2) for a, n in enumerate(shape)]


class Cell:
    """A grid of elements under its load `cases`, one at a time: all periodic, or all mixed.

    `lam` and `mu` give each voxel's Lamé constants, scaled to about 1, and `reference` those of the
    preconditioner's medium. Energies are twice the strain energy of a unit volume, so that of
    unit strain j is an upper bound on the stiffness C_jj.

    The sweeps always wrap around. Under mixed conditions a layer of void parts the faces, and the
    preconditioner holds them, since none of its waves moves what is held.
    """

    def __init__(
        self,
        lam: np.ndarray,
        mu: np.ndarray,
        reference: tuple[float, float],
        voxel_size: Sequence[float],
        blend: float,
        pool: ThreadPool,
        cases: Sequence[LoadCase] = UNIT_STRAINS,
    ) -> None:
        periodic, self._shape = cases[0].held is None, mu.shape
        nx, ny, self._nz = (n + (n > 1 and not periodic) for n in mu.shape)
        self._pool, self._voxels, self.cases = pool, mu.size, cases
        self._strains = np.array([case.strain for case in cases], np.float32)
        self._edges = edges = np.array(voxel_size, float) / min(voxel_size)
        self._element = np.array([*(0.25 / edges), blend], np.float32)
        self._medium = np.array([*reference, blend], np.float32)
        self._moduli = aligned_zeros((nx, 2, ny, whole_vectors(self._nz)))
        x, y, z = map(slice, mu.shape)
        self._moduli[x, 0, y, z], self._moduli[x, 1, y, z] = lam, mu

        pitch = whole_vectors(self._nz + 2)
        shape = (nx, 3, ny, pitch)
        self._scratch = aligned_zeros((pool.size, 6 * ny + 24, whole_vectors(self._nz) + LANES))
        self._solutions = aligned_zeros((len(cases), *shape))
        self._residual, self._direction, self._forces = aligned_zeros((3, *shape))
        self._prepare_transforms()
        self._case = 0
        # Steps not yet added. Each is added when its slab is next in the cache.
        self._pending_in_solution = self._pending_in_residual = 0.0

    def select(self, case: LoadCase) -> None:
        """Turn to a load case. Its solution is as it was left: at first, a uniform strain."""
        self._apply_pending_step()
        self._case = self.cases.index(case)
        self._select_transforms(case)

    def _prepare_transforms(self) -> None:
        shape, held, threads = self._forces.shape, self.cases[0].held, range(self._pool.size)
        self._slabs: Sequence[Slabs | StandingSlabs]
        if _takes_standing_waves(self._shape, held is None):
            axes = _axes(self._shape, held)
            self._slabs = [StandingSlabs(shape, axes) for _ in threads]
            self._spectrum = aligned_zeros((shape[0], 3, len(axes[1].steps), len(axes[2].steps)))
            self._waves = green.standing_tables([axis.steps for axis in axes], self._edges)
        else:
            self._slabs = [Slabs(shape, self._nz) for _ in threads]
            self._spectrum = self._forces  # which are not needed between two sweeps
            self._waves = green.wave_tables(self._shape, self._edges, shape[3])

    def _select_transforms(self, case: LoadCase) -> None:
        if case.held is not None:
            axes = _axes(self._shape, case.held)
            self._waves = green.standing_tables([axis.steps for axis in axes], self._edges)
            for slabs in self._slabs:
                assert isinstance(slabs, StandingSlabs)
                slabs.axes = axes

    def recompute_residual(self) -> float:
        """Recompute the residual from the solution, and return the solution's energy."""
        self._apply_pending_step()
        self._residual[:] = 0
        self._pending_in_residual = 1.0
        return self._sweep(self._solutions[self._case], self._strains[self._case])

    def precondition(self) -> float:
        """Solve the reference medium under the residual r, giving z, and return r·z."""
        nx, _, ny, _ = self._spectrum.shape
        x_planes, y_planes = self._slabs[0].x_planes, self._slabs[0].y_planes
        energy = np.empty(ny)

        def over_yz(thread: int, start: int, stop: int) -> None:
            for x in range(start * x_planes, stop * x_planes, x_planes):
                residual, forces = self._residual[x : x + x_planes], self._forces[x : x + x_planes]
                add_scaled(residual, -self._pending_in_residual, forces)
                self._slabs[thread].forward_yz(residual, self._spectrum[x : x + x_planes])

        def over_x(thread: int, start: int, stop: int) -> None:
            for y in range(start * y_planes, stop * y_planes, y_planes):
                waves = self._slabs[thread].forward_x(self._spectrum, y)
                green.apply_inverse(y, self._waves, self._medium, waves, energy)
                self._slabs[thread].backward_x(self._spectrum, y)

        self._pool.share(nx // x_planes, over_yz)
        self._pool.share(ny // y_planes, over_x)
        return float(energy.sum()) / self._voxels

    def update_direction(self, beta: float) -> float:
        """Set the search direction p = z + beta p, and return p·Kp."""
        planes, solution = self._slabs[0].x_planes, self._solutions[self._case]
        alpha, self._pending_in_solution = self._pending_in_solution, 0.0

        def over_yz(thread: int, start: int, stop: int) -> None:
            for x in range(start * planes, stop * planes, planes):
                slab = slice(x, x + planes)
                new = self._slabs[thread].backward_yz(self._spectrum[slab])
                advance(solution[slab], alpha, self._direction[slab], beta, new, self._nz)

        self._pool.share(len(solution) // planes, over_yz)
        return self._sweep(self._direction, NO_STRAIN)

    def step(self, alpha: float) -> None:
        """Move the solution by alpha p."""
        self._pending_in_solution = self._pending_in_residual = alpha

    def energies(self) -> np.ndarray:
        """The mutual energies of the solutions. Under unit strains they bound the stiffness."""
        self._apply_pending_step()
        sums = np.zeros((len(self._moduli), len(self.cases), len(self.cases)))
        arrays = self._moduli, self._element, self._strains, self._solutions, sums
        self._pool.share(len(sums), lambda _, a, b: hexahedra.mutual_energies(a, b, *arrays))
        upper = sums.sum(0) / self._voxels
        return upper + np.triu(upper, 1).T

    def means(self, window: Sequence[np.ndarray]) -> np.ndarray:
        """The load case's strain and stress, shape (2, 6), under one window for each axis."""
        self._apply_pending_step()
        nx, _, ny, width = self._moduli.shape
        weights = tuple(
            np.pad(along / along.sum(), (0, n - len(along))).astype(np.float32)
            for along, n in zip(window, (nx, ny, width), strict=True)
        )
        sums = np.zeros((nx, 2, 6))
        strain, field = self._strains[self._case], self._solutions[self._case]
        arrays = self._moduli, self._element, strain, field, weights, sums
        self._pool.share(nx, lambda _, a, b: hexahedra.windowed_means(a, b, *arrays))
        return sums.sum(0)

    def displacement(self, weights: np.ndarray) -> np.ndarray:
        """The nodes' fluctuation under a sum of the cases, shape (3, x, y, z). Do not change it."""
        self._apply_pending_step()
        if np.count_nonzero(weights) == 1 == weights.sum():
            mixed = self._solutions[weights.argmax()]
        else:
            mixed = np.tensordot(weights.astype(np.float32), self._solutions, 1)
        return mixed[..., : self._nz].swapaxes(0, 1)

    def _apply_pending_step(self) -> None:
        if self._pending_in_solution:
            add_scaled(self._solutions[self._case], self._pending_in_solution, self._direction)
            self._pending_in_solution = 0.0

    def _sweep(self, field: np.ndarray, strain: np.ndarray) -> float:
        energy = np.empty(len(field))
        arrays = self._moduli, self._element, strain, field, self._forces, energy

        def sweep(thread: int, start: int, stop: int) -> None:
            hexahedra.apply_stiffness(start, stop, self._nz, *arrays, self._scratch[thread])

        self._pool.share(len(field), sweep)
        return float(energy.sum()) / self._voxels
