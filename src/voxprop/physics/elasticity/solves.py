"""From the load cases on a cell to its stiffness, and when to stop solving each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity import accuracy
from voxprop.physics.elasticity.averages import Average
from voxprop.physics.elasticity.load_cases import LoadCase
from voxprop.physics.elasticity.solids import Settings
from voxprop.physics.elasticity.tensors import ORTHOTROPIC, VOIGT, relative_error
from voxprop.physics.linalg.cg import Ritz, Spectrum, System, conjugate_gradients
from voxprop.physics.scan import symmetrised, whole_tensor
from voxprop.runtime.progress import Progress, converged_share, part_of

# Above this condition number of the interior's mean strains, they do not determine a tensor.
CONDITION_LIMIT = 20.0
# Of the softest solid's stiffness. Hinges can leave a solid that percolates with none at all, so
# `tol` is relative to this much more than each modulus.
NEGLIGIBLE = 1e-7
MOST_ROUNDS = 8


class SlowConvergence(Exception):
    """The FFT solver has used up its steps on a load case, and the multigrid takes over."""


class AnyCell(System, Protocol):
    """A `cell.Cell`, which says what each method does, or its like in another form.

    Of `displacement` only the nodes of solid voxels are read: n + 1 along an axis with held faces.
    Of `energies`, only those between cases with the same boundary conditions are read.
    """

    cases: Sequence[LoadCase]

    def select(self, case: LoadCase) -> None: ...
    def energies(self) -> np.ndarray: ...
    def mean_stress(self, window: Sequence[np.ndarray]) -> np.ndarray: ...
    def displacement(self, weights: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Solution:
    """`steps` are by Voigt component. `boundary_error` is None where a scan has no interior."""

    matrix: np.ndarray
    error: float
    steps: tuple[int, ...]
    boundary_error: float | None = 0.0


@dataclass(frozen=True, eq=False)
class Scan:
    """The two regions of a volume under mixed conditions, and which one the result is of.

    `whole` is None where the sample has no mean strain, and the energies are its tensor. `bounds`
    has Reuss's stiffness and Voigt's.
    """

    whole: Average | None
    interior: Average
    of_interior: bool
    bounds: np.ndarray

    @property
    def region(self) -> Average | None:
        return self.interior if self.of_interior else self.whole

    @property
    def other_region(self) -> Average | None:
        return self.whole if self.of_interior else self.interior


@dataclass
class _Run:
    """How far one load case has come. `checks` has its energy error and means at some steps.

    `other_means` are the last ones over a scan's other region.
    """

    energy_error: float = math.inf
    ritz: Ritz = field(default_factory=Ritz)
    checks: list[tuple[float, np.ndarray]] = field(default_factory=list)
    other_means: np.ndarray | None = None
    at_rounding: bool = False

    def drift(self) -> np.ndarray:
        """An estimate of the last means' error, which falls as the root of the energy error."""
        energy_error, means = self.checks[-1]
        earlier = [check for check in self.checks[:-1] if check[0] > 8 * energy_error]
        if not earlier:
            return means * (not self.at_rounding)
        ratio = math.sqrt(energy_error / earlier[-1][0])
        return (earlier[-1][1] - means) * (2 * ratio / (1 - ratio))


def solve(
    cell_for: Callable[[Sequence[LoadCase]], AnyCell],
    cases: Sequence[LoadCase],
    spectrum: Spectrum,
    scan: Scan | None,
    settings: Settings,
    most_steps: float = math.inf,
    further_error: Callable[[AnyCell, np.ndarray], float] | None = None,
) -> tuple[Solution, AnyCell]:
    """The stiffness under `cases` that span the strains that the solid resists, and their cell.

    Each case first gets the share of `tol` that suits a nearly isotropic tensor. If a modulus
    may still miss `tol`, they go on. Where a soft mode is a small difference of stiff cases,
    single precision cannot resolve it, and the tensor's own modes are solved instead.
    `scan` is None for a periodic cell. `further_error` gets the cell and its cases' energy errors
    after each round, and gives that of another result, of first order, which must meet `tol` too.
    Raises `SlowConvergence` once a case takes more steps in a row than `most_steps`.
    """
    tol, floor, steps = settings.tol, NEGLIGIBLE * spectrum.floor, np.zeros(6, int)
    components = [int(abs(case.strain).argmax()) for case in cases]
    groups = np.array([[a.boundary == b.boundary for a in cases] for b in cases])
    order = np.argsort(groups.sum(0), kind="stable")  # a `LeanCell` keeps nothing of lone cases
    cell, runs = cell_for(cases), [_Run() for _ in cases]
    goals, region = np.full(len(cases), math.inf), scan.region if scan else None
    for attempt in range(1, MOST_ROUNDS + 1):
        for done, index in enumerate(order.tolist()):
            progress = part_of(settings.progress if attempt == 1 else None, done, len(runs))
            limits, run = (goals[index], tol, floor, progress, most_steps), runs[index]
            taken = _iterate(cell, index, run, spectrum, region, *limits)
            steps[components[index]] += taken
            if taken and scan and scan.other_region:
                run.other_means = scan.other_region.of(cell, index)
        strains = np.array([case.strain for case in cell.cases], np.float32).astype(float)
        energies = cell.energies() * groups
        values, vectors = np.linalg.eigh(energies)
        definite = vectors * (values.clip(0) + floor) @ vectors.T
        energy_errors = np.array([run.energy_error for run in runs])
        error = accuracy.energy_bound(definite, strains, energy_errors, groups)
        dual = np.linalg.pinv(strains)
        matrix = mirrored = dual @ energies @ dual.T
        if scan and region:
            means = np.array([run.checks[-1][1] for run in runs])
            drifted = means + [run.drift() for run in runs]
            matrix, other = (
                _of_region(scan, mirrored, strains, m, floor) for m in (means, drifted)
            )
            moved = accuracy.moved_moduli(matrix, other, floor)
            moved = max(moved, float(relative_error(other, matrix)))
            error = moved if scan.of_interior else math.hypot(error, moved)
        if further_error:
            error = max(error, further_error(cell, energy_errors))

        softness = np.linalg.inv(definite).diagonal()
        cancels = (softness * definite.diagonal()).max() > max(30, 1e6 * tol)
        if cancels and attempt <= MOST_ROUNDS // 2:
            cases = _modes(cell.cases, definite, groups)
            del cell
            cell, runs = cell_for(cases), [_Run() for _ in cases]
            goals[:] = math.inf
        elif error <= tol or all(run.at_rounding for run in runs):
            break
        else:
            # The cases that weigh most in the compliance go on first.
            cut = min(0.5, max(1e-3, 0.5 * (tol / error) ** (2 if region or further_error else 1)))
            goals = np.minimum((energy_errors * softness).max() * cut / softness, energy_errors)
            goals = np.minimum(goals, energy_errors * math.sqrt(cut)) if attempt > 1 else goals

    resists, boundary_error = matrix.diagonal() > floor, None if scan else 0.0
    if scan and resists.any():
        boundary_error = _boundary_error(runs, scan, mirrored, strains, floor, matrix)
    matrix = (matrix + matrix.T) / 2 * np.outer(resists, resists) + 0.0
    return Solution(matrix, error, tuple(steps.tolist()), boundary_error), cell


def _iterate(
    cell: AnyCell,
    index: int,
    run: _Run,
    spectrum: Spectrum,
    region: Average | None,
    most_error: float,
    tol: float,
    floor: float,
    progress: Progress,
    most_steps: float,
) -> int:
    """Take steps on a load case until it meets its share of `tol`, and return their number.

    The mean stress and strain of a `region` are first order in the solution's error, so the energy
    does not bound theirs. They are checked whenever the energy error has fallen threefold.
    """
    if run.at_rounding or run.energy_error <= most_error < math.inf:
        return 0
    cell.select(case := cell.cases[index])
    share, steps = tol * (0.22 if case.strain[:3].any() else 0.8), 0
    for energy, run.energy_error in conjugate_gradients(cell, spectrum, run.ritz):  # noqa: B020
        if (steps := steps + 1) > most_steps:
            raise SlowConvergence
        goal = min(most_error, share * (max(energy - run.energy_error, 0) + floor))
        progress(converged_share(run.energy_error / (abs(energy) + floor), share))
        if not region:
            if run.energy_error <= goal:
                return steps
        elif not run.checks or run.energy_error <= min(30 * goal, run.checks[-1][0] / 3):
            run.checks.append((run.energy_error, means := region.of(cell, index)))
            drift = np.linalg.norm(run.drift(), axis=1)
            settled = drift <= tol / 2 * (np.linalg.norm(means, axis=1) + floor)
            if run.energy_error <= goal and (settled.all() or energy < floor):
                return steps
    run.at_rounding = True
    if region:
        run.checks.append((run.energy_error, region.of(cell, index)))
    return steps


def _modes(cases: Sequence[LoadCase], energies: np.ndarray, groups: np.ndarray) -> list[LoadCase]:
    """Sums of cases that hold the same faces, such that the mutual energies vanish."""
    strains = np.array([case.strain for case in cases], float)
    for group in np.unique(groups, axis=0):
        strains[group] = np.linalg.eigh(energies[group][:, group])[1].T @ strains[group]
    return [replace(c, strain=s) for c, s in zip(cases, strains.astype(np.float32), strict=True)]


def _of_region(
    scan: Scan, mirrored: np.ndarray, strains: np.ndarray, means: np.ndarray, floor: float
) -> np.ndarray:
    """The tensor that was asked for. The arguments are those of `_of_whole`."""
    if not scan.of_interior:
        return _of_whole(scan, mirrored, strains, means, floor)
    matrix = _of_interior(mirrored, means)
    values = np.zeros(1) if matrix is None else np.linalg.eigvalsh(matrix)
    if matrix is None or not (values[0] > -1e-9 * values[-1] and values[-1] > 0):
        raise InputError(
            "the middle of the volume is too small or too loosely connected to define a "
            'stiffness; use a larger volume, or `boundary="mixed"` for all of it'
        )
    return matrix


def _of_whole(
    scan: Scan, mirrored: np.ndarray, strains: np.ndarray, means: np.ndarray, floor: float
) -> np.ndarray:
    """From the `means`, shape (cases, 2, 6), under the applied `strains`.

    `mirrored` is the tensor of the energies, which is that of the mirrored sample.
    """
    loaded = np.flatnonzero(strains.any(0))
    block = np.ix_(loaded, loaded)
    if np.linalg.eigvalsh(mirrored[block])[0] <= floor:  # hinges, whose motion is arbitrary
        return mirrored
    # The energies give the stress that does work on a case's faces, to second order in its error.
    stresses = np.where(abs(strains) @ ORTHOTROPIC, strains @ mirrored, means[:, 1])[:, loaded]
    bounds, matrix = [bound[block] for bound in scan.bounds], np.zeros((6, 6))
    matrix[block] = whole_tensor(means[:, 0, loaded], stresses, mirrored[block], bounds)
    return matrix


def _of_interior(mirrored: np.ndarray, means: np.ndarray) -> np.ndarray | None:
    """<stress> <strain>^-1, symmetrised, or None if the means define none."""
    loaded = np.flatnonzero(mirrored.diagonal() > 0)
    strains, stresses = means[:, 0, loaded], means[:, 1, loaded]
    if np.linalg.cond(strains) > CONDITION_LIMIT:
        return None
    block, matrix = np.ix_(loaded, loaded), np.zeros((6, 6))
    matrix[block] = symmetrised(np.linalg.lstsq(strains, stresses)[0], mirrored[block])
    return matrix


def _boundary_error(
    runs: Sequence[_Run],
    scan: Scan,
    mirrored: np.ndarray,
    strains: np.ndarray,
    floor: float,
    matrix: np.ndarray,
) -> float | None:
    """The relative distance from `matrix` to the tensor of the scan's other region."""
    other: np.ndarray | None = mirrored
    means = np.array([run.other_means for run in runs])
    if not scan.of_interior:
        other = _of_interior(mirrored, means)
    elif scan.whole:
        other = _of_whole(scan, mirrored, strains, means, floor)
    # Along an axis on which nothing varies, as across a 2D image, there is no boundary.
    window = zip("xyz", scan.interior.window, strict=True)
    constant = {axis for axis, along in window if len(along) == 1}
    varies = [not constant & set(pair) for pair in VOIGT]
    seen = np.outer(varies, varies)
    if other is None or not matrix[seen].any():
        return None
    return float(relative_error(other * seen, matrix * seen))
