"""Conduction through anisotropic phases, on the trilinear elements of the elastic solver.

Two-point fluxes cannot carry a tensor that is tilted against the grid. Here the potential is the
displacement along x, and the other two components stay zero. The strains xx, xy and xz are then
its gradient and those stresses its flux, and their mixed conditions are two plates with closed
sides. So the cells, the stopping rules and a scan's means are those of the stiffness.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces, reaching_faces
from voxprop.physics import scan
from voxprop.physics.boundary import choose_boundary, without_repeats
from voxprop.physics.conduction.conductors import Conductor, about_axis, as_tensor, wiener_tensors
from voxprop.physics.conduction.homogenisation import Homogenised, percolation_notes
from voxprop.physics.conduction.network import Fields
from voxprop.physics.devices import require_room, running_on
from voxprop.physics.elasticity.backend import Backend, backend_on
from voxprop.physics.elasticity.cell import bytes_needed
from voxprop.physics.elasticity.contacts import joined_pieces
from voxprop.physics.elasticity.element import Modes
from voxprop.physics.elasticity.fields import in_voxels
from voxprop.physics.elasticity.homogenisation import grid_order
from voxprop.physics.elasticity.laws import Law, Values
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, Boundary, cases_spanning
from voxprop.physics.elasticity.medium import Constitution, Medium
from voxprop.physics.elasticity.preconditioners import FIELD_BYTES, PIECES_BYTES
from voxprop.physics.elasticity.solids import CONTRAST_LIMIT, ELEMENTS, Settings
from voxprop.physics.elasticity.solves import AnyCell, Scan, Solution, solve
from voxprop.physics.linalg.cg import Spectrum
from voxprop.physics.phases import phase_numbers, unit_directions
from voxprop.physics.transport import Options
from voxprop.runtime.jit import inlined
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.core import Volume


@inlined
def fourier(strain: Values, k: Values) -> Values:
    """Fourier's law. Its parameters are the conductivity's xx, yy, zz, yz, xz and xy."""
    x, y, z = strain[0], strain[5], strain[4]
    along_x, zero = k[0] * x + k[5] * y + k[4] * z, x * np.float32(0)
    return along_x, zero, zero, zero, k[4] * x + k[3] * y + k[2] * z, k[5] * x + k[1] * y + k[3] * z


@inlined
def _along_x(law: Law, k: Values, modes: Modes, geometry: Values, forces: Modes) -> Modes:
    """Without forces, the other two components stay zero."""
    zero = forces[0][0] * np.float32(0)
    none = zero, zero, zero, zero, zero, zero, zero
    return forces[0], none, none


FOURIER = Law(fourier, 6, coupling=_along_x)
_GRADIENT = [0, 5, 4]  # the Voigt components that stand for x, y and z
_EMBED = np.eye(6)[_GRADIENT]
_I, _J = np.array([[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]])
# The potential is held on every face.
_UNIFORM = Boundary(((True, False, False), (True, False, True), (True, True, False)))
_CONTACTS = (
    "Some flux passes only through voxels that meet at an edge or a corner, so it depends on the "
    "resolution."
)


class _Conductors(Medium):
    @property
    def homogeneous(self) -> np.ndarray:
        """With lambda = -mu, the preconditioner inverts each component's Laplacian."""
        return np.array([-1, 1, self.blend, 0], np.float32)


@dataclass(frozen=True, eq=False)
class _Sample:
    """The conductors, on a grid that has the volume's axes in this `order`.

    Conductivities are over the greatest principal value, `unit`, and the least is then `floor`.
    `projector` is on the directions in which they percolate. `backbone` is a scan's.
    """

    medium: Medium
    order: list[int]
    unit: float
    floor: float
    projector: np.ndarray
    backbone: np.ndarray | None

    @property
    def back(self) -> np.ndarray:
        """From the grid's Voigt components to the volume's x, y and z: shape (3, 6)."""
        return _EMBED[np.argsort(self.order)]


def homogenise(
    volume: Volume,
    materials: Mapping[int, Conductor],
    boundary: str,
    options: Options,
    element: str = "blended",
) -> Homogenised:
    """The arguments and the result are those of `conduction.homogenisation.homogenise`."""
    labels, directions, fractions = volume.labels, volume.directions, volume.fractions()
    if directions is None and boundary != "uniform":
        labels = without_repeats(labels)
    pattern = labels if directions is None or len(materials) > 1 else abs(directions).argmax(3)
    boundary, notes = choose_boundary(pattern, boundary)
    order, is_scan = grid_order(labels.shape), boundary in ("mixed", "interior")
    _check_memory(volume, np.take(labels.shape, order).tolist(), boundary, options)
    least, unit = _extremes(materials)
    medium = _medium(volume, labels, materials, order, unit, element)
    projector, backbone, by_contacts = _conducting(medium, boundary, options.pool)
    sample = _Sample(medium, order, unit, least / unit, projector, backbone)

    found, fluxes, fields = Solution(np.zeros((6, 6)), 0.0, (0,) * 6), np.zeros((6, 6)), {}
    if medium.phase.any():
        settings = Settings(element, options.tol, options.pool.size, options.report, options.device)
        with running_on(options.device):
            backend, regions = backend_on(options.device, options.pool), None
            if is_scan:
                bounds = wiener_tensors(volume, fractions, materials)
                regions = _regions(sample, boundary == "interior", bounds, backend)
            found, cell = _solve(sample, boundary, regions, settings, backend)
            fluxes = _plate_fluxes(cell, medium.phase.shape) if is_scan else fluxes
            for name in options.fields:
                if (under := _fields(cell, sample, "xyz".index(name), volume, backend)) is not None:
                    fields[name] = under
        if boundary == "mixed" and backbone is None and len(cell.cases) > 1:
            notes += (scan.SEPARATE_PIECES,)
    options.report(1.0)

    back, percolates = sample.back, tuple((projector.diagonal() > 0)[np.argsort(order)].tolist())
    if boundary == "interior":
        fractions = scan.fractions_under(labels, scan.windows(labels.shape, percolates))
    return Homogenised(
        matrix=back @ found.matrix @ back.T * unit,
        plate_fluxes=back @ fluxes @ back.T * unit if is_scan else None,
        boundary=boundary,
        fractions=fractions,
        error=found.error,
        boundary_error=None if boundary == "uniform" else found.boundary_error,
        steps=tuple(int(count) for count in back @ found.steps),
        percolates=percolates,
        notes=percolation_notes(percolates, boundary, projector, np.zeros(3)) + notes + by_contacts,
        fields=fields,
    )


def _extremes(materials: Mapping[int, Conductor]) -> tuple[float, float]:
    """The least and the greatest principal value of any conductor."""
    values = np.array([np.linalg.eigvalsh(as_tensor(k)) for k in materials.values() if k])
    if values.min() < CONTRAST_LIMIT * values.max() * (1 - 1e-9):
        raise InputError(
            f"k={values.max():g} is over {1 / CONTRAST_LIMIT:.0e} times k={values.min():g}, which "
            "is the limit with a tensor; make the poorer conductor an insulator, with k=0, or "
            "bring the two closer"
        )
    return float(values.min()), float(values.max())


def _check_memory(volume: Volume, shape: Sequence[int], boundary: str, options: Options) -> None:
    """A field of tensors is made from unit directions, and the cell has a copy of it."""
    voxels, directed = math.prod(shape), volume.directions is not None
    in_cell = bytes_needed(shape, boundary == "periodic", 3) + 24 * directed * voxels
    on_host = (PIECES_BYTES + 36 * directed + FIELD_BYTES * bool(options.fields)) * voxels
    on_host += 16 * len(options.fields) * volume.labels.size
    require_room(options.device, volume.labels.shape, on_host, in_cell)


def _medium(
    volume: Volume,
    labels: np.ndarray,
    materials: Mapping[int, Conductor],
    order: Sequence[int],
    unit: float,
    element: str,
) -> Medium:
    """With its axes put in `order`, and its conductivities divided by `unit`."""
    rows, columns = np.take(order, _I), np.take(order, _J)
    numbers = {k: n for n, k in enumerate(dict.fromkeys([0.0, *materials.values()]))}
    phase = phase_numbers(labels, {label: numbers[k] for label, k in materials.items()})
    table, fields = np.array([as_tensor(k)[rows, columns] for k in numbers]) / unit, None
    if volume.directions is not None:
        along, across = (np.array([*map(about_axis, numbers)]).T / unit).astype(np.float32)
        n = unit_directions(volume.directions, (along != across)[phase])
        fields = np.empty((6, *np.take(labels.shape, order)), np.float32)
        for field, i, j in zip(fields, rows, columns, strict=True):
            directed = (along - across)[phase] * n[..., i] * n[..., j]
            field[:] = (directed + across[phase] * (i == j)).transpose(order)
    constitution = Constitution(FOURIER, table, np.outer([-1.0, 1], table.any(1)))
    edges = [volume.voxel_size[axis] for axis in order]
    return _Conductors(phase.transpose(order), constitution, edges, ELEMENTS[element], fields)


def _conducting(
    medium: Medium, boundary: str, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray | None, tuple[str, ...]]:
    """Drop the pieces that carry nothing from the `medium`.

    Returns the projector on the directions in which the rest percolates, a scan's
    `scan.backbone`, and a note if some of those directions depend on voxels that share no face.
    """
    phase, periodic = medium.phase, boundary == "periodic"
    if phase.all():
        return np.eye(3), phase, ()
    found, axes = joined_pieces(phase > 0, periodic, pool), scan.measured_axes(phase.shape)
    basis = found.along(range(3), medium.voxel_size).directions()
    projector = basis @ basis.T
    projector = np.where(abs(projector - projector.round()) < 1e-12, projector.round(), projector)
    kept, backbone = found.percolating(), None
    if boundary == "uniform":
        kept |= reaching_faces(found, axes)
    elif not periodic:
        backbone = scan.backbone(joining_faces(found), [a for a in axes if projector[a, a]], pool)
    del found
    phase *= kept
    if medium.fields is not None:
        medium.fields[:] *= kept
    by_faces = pieces(kept, periodic, pool=pool).directions()
    return projector, backbone, (_CONTACTS,) * (by_faces.shape[1] < basis.shape[1])


def _regions(sample: _Sample, of_interior: bool, bounds: np.ndarray, backend: Backend) -> Scan:
    """An insulator has no potential, so the mean gradient is that of the backbone."""
    medium, backbone, back = sample.medium, sample.backbone, sample.back
    conducts = np.ascontiguousarray((medium.phase if backbone is None else backbone) > 0)
    solid, shape = backend.put(conducts.view(np.uint8)), conducts.shape
    spanned = (sample.projector.diagonal() > 0).tolist()
    windows = [np.ones(n) for n in shape], scan.windows(shape, spanned)
    whole, interior = (backend.average(solid, w, medium.edges, backend.pool) for w in windows)
    bounds = back.T @ bounds @ back / sample.unit
    return Scan(None if backbone is None else whole, interior, of_interior, bounds)


def _solve(
    sample: _Sample, boundary: str, regions: Scan | None, settings: Settings, backend: Backend
) -> tuple[Solution, AnyCell]:
    cases = cases_spanning(_EMBED.T @ sample.projector @ _EMBED, not regions)
    if boundary == "uniform":
        cases = [replace(UNIT_STRAINS[k], boundary=_UNIFORM) for k in _GRADIENT]
    spectrum = Spectrum(sample.floor, voids=not sample.medium.phase.all())
    return solve(partial(backend.cell, sample.medium), cases, spectrum, regions, settings)


def _plate_fluxes(cell: AnyCell, shape: Sequence[int]) -> np.ndarray:
    """The mean flux of each of a scan's cases, in the row of its gradient: shape (6, 6)."""
    fluxes = np.zeros((6, 6))
    for case in cell.cases:
        cell.select(case)
        fluxes += np.outer(case.strain, cell.mean_stress([np.ones(n) for n in shape]))
    return fluxes


def _fields(
    cell: AnyCell, sample: _Sample, axis: int, volume: Volume, backend: Backend
) -> Fields | None:
    """Under a unit fall of the potential along the `volume`'s `axis`, if anything flows then."""
    medium, back, shape = sample.medium, np.argsort(sample.order), volume.labels.shape
    strains = np.array([case.strain for case in cell.cases], float)
    if not abs(weights := np.linalg.lstsq(strains.T, sample.back[axis])[0]).max() > 1e-6:
        return None
    moved = backend.get(cell.displacement(weights))[:, *(slice(n + 1) for n in medium.phase.shape)]
    flux = in_voxels(moved, mean := weights @ strains, medium).stress[..., sample.back.argmax(1)]
    flux = np.broadcast_to(flux.transpose(3, *back), (3, *shape)) * np.float32(sample.unit)
    rise = moved[0] * np.float32(min(volume.voxel_size))
    for along, count in enumerate(medium.phase.shape):  # from the nodes to the voxels' centres
        rise = ((rise + np.roll(rise, -1, along)) / 2).take(range(count), along)
    slopes = sample.back @ mean * volume.voxel_size
    linear = np.ix_(*((np.arange(n) + 0.5) * slope for n, slope in zip(shape, slopes, strict=True)))
    potential = shape[axis] * volume.voxel_size[axis] - sum(linear) - rise.transpose(back)
    return Fields(np.where(medium.phase.transpose(back), potential, np.nan).astype("f4"), flux)
