"""A compression test between two rigid platens, with free sides."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from voxprop.physics.devices import CPU, require_room
from voxprop.physics.elasticity.backend import Backend, backend_on
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.load_cases import Boundary, LoadCase
from voxprop.physics.elasticity.preconditioners import PIECES_BYTES
from voxprop.physics.elasticity.solids import Settings, Solid, too_soft
from voxprop.physics.elasticity.sparse.cell import Sizes, SparseCell
from voxprop.physics.elasticity.tensors import voigt_average
from voxprop.physics.linalg.cg import MAX_STEPS, Ritz, Spectrum, conjugate_gradients
from voxprop.runtime.progress import converged_share
from voxprop.runtime.threads import ThreadPool
from voxprop.volume import Volume

# Below this share of the softest phase's energy under a uniform strain, the solid is a mechanism.
MECHANISM = 1e-9
FIELD_BYTES = 52  # a voxel: the stress, the strain and the effective strain
PLATENS = ("bottom", "top")  # on the first and on the last layer of voxels
# The failure load's error is taken as MARGIN times its change while the energy error fell by SPAN.
SPAN, MARGIN = 10, 2
SINGLE_PRECISION = 1e-9  # a relative energy error under which steps gain the strains nothing


class PlatenTest(NamedTuple):
    """The arguments of `compress` that say what is measured."""

    axis: int
    bonded: bool
    critical_volume: float
    fields: bool


@dataclass(frozen=True, eq=False)
class Compressed:
    """The response to a unit compressive strain along the axis.

    Attributes
    ----------
    loaded : ndarray of bool, shape (x, y, z)
        The pieces of solid that join the platens.
    modulus, error : float
        The force over the box's cross-section, in the unit of E, and its relative error.
    failing_strain : float
        The effective strain that the critical volume exceeds.
    load_share : dict
        For each of `PLATENS`, each solid label's share of the force on it.
    failure_error : float
        The relative error of `modulus / failing_strain`, and the absolute one of the shares.
    fields, effective_strain : ElasticFields, ndarray of shape (x, y, z)
        At the voxels' centres, if they were asked for.
    """

    loaded: np.ndarray
    steps: int = 0
    modulus: float = 0.0
    error: float = 0.0
    failing_strain: float = 0.0
    load_share: dict[str, dict[int, float]] = field(default_factory=dict)
    failure_error: float = 0.0
    fields: ElasticFields | None = None
    effective_strain: np.ndarray | None = None


def platen_case(axis: int, bonded: bool) -> LoadCase:
    """Sliding platens hold the displacement along the axis, and bonded ones all three."""
    held = np.zeros((3, 3), bool)
    held[axis] = bonded or np.arange(3) == axis
    return LoadCase("xyz"[axis], -np.eye(6, dtype=np.float32)[axis], Boundary.holding(held))


def between_platens(
    volume: Volume,
    materials: Mapping[int, Any],
    test: PlatenTest,
    settings: Settings,
    pool: ThreadPool,
) -> Compressed:
    """`materials` has each label of the sample."""
    if settings.device != CPU:
        require_room(settings.device, volume.labels.shape, 0, PIECES_BYTES * volume.labels.size)
    solid, backend = Solid.of(volume, materials, pool), backend_on(settings.device, pool)
    phase = backend.put(solid.phase)

    def joining(mask: np.ndarray) -> np.ndarray:
        """The pieces that touch both platens. The others only move along."""
        return backend.pieces(mask, False, corners=True).along([test.axis]).percolating()

    loaded = backend.get(kept := joining(backend.pool.image(lambda part: part > 0, phase)))
    if not loaded.any():
        return Compressed(loaded)
    phase *= kept
    needed = backend.multigrid_bytes(Sizes.of(kept, volume.voxel_size), 1) + 4 * phase.size
    with_fields = test.fields * FIELD_BYTES * phase.size
    if settings.device == CPU:  # the fields are made once most of the cell is freed
        with_fields = max(0, with_fields - 3 / 4 * needed)
    require_room(settings.device, phase.shape, with_fields, needed)

    medium, moduli = solid.medium(volume.voxel_size, settings.element)
    if not moduli.bearing[1:].all() and not joining(backend.put(moduli.bearing)[phase]).any():
        raise too_soft()
    solid_labels = sorted(label for label, material in materials.items() if not material.is_void)

    cell = backend.sparse(replace(medium, phase=phase), pool, [platen_case(test.axis, test.bonded)])
    del medium
    specimen = _Specimen(
        cell, solid, loaded, moduli.unit, volume.labels, solid_labels, test, backend
    )
    least = MECHANISM * moduli.softest * cell.count / loaded.size
    spectrum = Spectrum(moduli.softest, voids=True, multigrid=True)
    checks, steps = _solve(cell, specimen, spectrum, least, settings)
    cell.finish()
    settings.progress(1.0)
    if not checks:
        return Compressed(loaded, steps)

    last = checks[-1]
    shares = (dict(zip(solid_labels, row, strict=True)) for row in last.shares.tolist())
    return Compressed(
        loaded,
        steps,
        last.energy * moduli.unit,
        last.error,
        last.failing_strain,
        dict(zip(PLATENS, shares, strict=True)),
        _failure_error(checks),
        *(specimen.fields() if test.fields else ()),
    )


class _Check(NamedTuple):
    """The results after some step. `shares` has a row for each platen.

    `error` is the relative energy error. `strain_error` is the same error of the energy, over what
    the solid would hold if it were all of its softest phase and at the failing strain.
    """

    energy: float
    error: float
    strain_error: float
    failing_strain: float
    shares: np.ndarray


class _Specimen:
    """What is measured on the cell's present solution, at the centres of its elements."""

    def __init__(
        self,
        cell: SparseCell,
        solid: Solid,
        loaded: np.ndarray,
        unit: float,
        labels: np.ndarray,
        solid_labels: Sequence[int],
        test: PlatenTest,
        backend: Backend,
    ) -> None:
        self._backend, put, get = backend, backend.put, backend.get
        self._cell, self._test, self._unit, self._shape = cell, test, unit, labels.shape
        self._young = put(np.r_[0, _young_moduli(solid.materials) / unit].astype(np.float32))
        self._shares = put(solid.grading.share[loaded]) if solid.grading else None
        # For each batch and platen: the elements on it, and each one's place in `solid_labels`.
        self._ends: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        self._labels = len(solid_labels)

        def find_ends(elements: slice) -> float:
            places, ends = cell.places(elements), self._ends.setdefault(elements.start, [])
            for end in 0, labels.shape[test.axis] - 1:
                at = np.flatnonzero(places[test.axis] == end)
                ends.append((at, np.searchsorted(solid_labels, labels[*get(places[:, at])])))
            return float(self._young.take(cell.phases[elements]).min())

        softest = min(cell.in_batches(find_ends))
        if solid.grading:
            softest = _young_moduli(solid.grading.typical).min() / unit
        self._softest = softest * cell.count / labels.size

    def check(self, energy: float, energy_error: float) -> _Check:
        """A voxel presses on a platen with its area times the normal stress at its centre."""
        effective, get = self._backend.xp.empty(self._cell.count, np.float32), self._backend.get

        def measure(elements: slice, strain: np.ndarray, stress: np.ndarray) -> list[np.ndarray]:
            effective[elements] = self._effective(elements, strain, stress)
            normal, ends = stress[self._test.axis], self._ends[elements.start]
            return [np.bincount(label, get(normal[at]), self._labels) for at, label in ends]

        forces = np.sum(self._cell.at_centres(measure), 0)
        failing = self._upper_quantile(effective)
        error = energy_error / (energy - energy_error) if energy > energy_error else math.inf
        strain_error = energy_error / (self._softest * failing**2) if failing else 0.0
        return _Check(energy, error, strain_error, failing, forces / forces.sum(1)[:, None] + 0.0)

    def fields(self) -> tuple[ElasticFields, np.ndarray]:
        tensors = ElasticFields(*(np.zeros((*self._shape, 6), np.float32) for _ in range(2)))
        effective = np.zeros(self._shape, np.float32)

        def place(elements: slice, strain: np.ndarray, stress: np.ndarray) -> None:
            get = self._backend.get
            at = tuple(get(self._cell.places(elements)))
            tensors.stress[at], tensors.strain[at] = get(stress).T * self._unit, get(strain).T
            effective[at] = get(self._effective(elements, strain, stress))

        self._cell.at_centres(place)
        return tensors, effective

    def _effective(self, elements: slice, strain: np.ndarray, stress: np.ndarray) -> np.ndarray:
        """sqrt(2 U / E), where U is the strain energy density."""
        work = np.maximum((stress * strain).sum(0), 0)
        young = self._young.take(self._cell.phases[elements])
        return np.sqrt(work / (young if self._shares is None else young * self._shares[elements]))

    def _upper_quantile(self, values: np.ndarray) -> float:
        """NumPy's quantile, from one partition in place. Its own takes several times as long."""
        share, below = math.modf((1 - self._test.critical_volume) * (len(values) - 1))
        values.partition(rank := int(below))
        above = values[min(rank + 1, len(values) - 1) :].min()
        return float(values[rank] + share * (above - values[rank]))


def _young_moduli(solids: Sequence[Any]) -> np.ndarray:
    """An anisotropic solid has that of its mean over all orientations."""
    bulk, shear = voigt_average(np.array([solid.matrix for solid in solids]))
    return 9 * bulk * shear / (3 * bulk + shear)


def _solve(
    cell: SparseCell,
    specimen: _Specimen,
    spectrum: Spectrum,
    least: float,
    settings: Settings,
) -> tuple[list[_Check], int]:
    """The checks on the way, the last of which is the result, and the steps.

    There are no checks if the energy falls under `least`. The failure load is first order in the
    solution's error, so it is checked whenever the energy error has halved. If rounding stops the
    iteration short of `tol`, it starts again from its solution, for as long as that gains.
    """
    ritz, steps, least_energy, last_error = Ritz(), 0, 0.0, math.inf
    checks: list[_Check] = []
    tol, progress = settings.tol, settings.progress
    while True:
        for running, energy_error in conjugate_gradients(cell, spectrum, ritz):
            steps += 1
            if running <= least:
                break
            progress(converged_share(energy_error / running, tol))
            due = min(SPAN * 3 * tol, checks[-1].error / 2 if checks else math.inf)
            if energy_error <= due * (running - energy_error):
                checks.append(specimen.check(running, energy_error))
                error = checks[-1].error
                at_rounding = error <= SINGLE_PRECISION or last_error < math.inf
                if error <= tol and (at_rounding or _failure_error(checks) <= tol):
                    break
        # The running energy is a difference, and rounding parts it from the solution's own.
        if (energy := float(cell.energies()[0, 0])) <= least:
            return [], steps
        if running <= max(least, energy / 2) and steps < MAX_STEPS:
            continue  # a mechanism, whose energy falls further with each start
        energy_error = min(max(energy_error, abs(energy - running)), abs(energy - least_energy))
        checks.append(specimen.check(energy, energy_error))
        if checks[-1].error <= tol or energy_error >= 0.9 * last_error:
            return checks, steps
        least_energy, last_error = energy - energy_error, energy_error


def _failure_error(checks: Sequence[_Check]) -> float:
    """An estimate: how far the results have moved while the energy error fell by `SPAN`.

    A soft phase's strains can stand still for many steps before they converge, since they hardly
    count in the energy. `strain_error` covers that.
    """
    last, moved = checks[-1], 0.0
    for check in reversed(checks[:-1]):
        loads = check.energy * last.failing_strain, last.energy * check.failing_strain
        moved = max(moved, abs(check.shares - last.shares).max())
        moved = max(moved, abs(loads[0] / loads[1] - 1) if loads[1] else 0)
        if check.error >= SPAN * last.error:
            break
    else:  # the solution's error is the root of the energy's
        moved = max(moved, math.sqrt(last.error))
    return float(max(MARGIN * max(moved, last.strain_error), last.error))
