"""Homogenisation: from a volume of elastic phases to its effective stiffness."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import Pieces
from voxprop.morphology.faces import joining_faces
from voxprop.morphology.sections import smallest_cell
from voxprop.physics import scan
from voxprop.physics.boundary import choose_boundary, without_repeats
from voxprop.physics.devices import CPU, require_room, running_on
from voxprop.physics.elasticity import fields as elastic_fields
from voxprop.physics.elasticity import lagrangian
from voxprop.physics.elasticity.backend import Backend, backend_on
from voxprop.physics.elasticity.bounds import mixture, voigt_reuss_tensors
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.graded import is_graded
from voxprop.physics.elasticity.load_cases import LoadCase, cases_spanning
from voxprop.physics.elasticity.materials import has_fibres
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.plane.grid import with_free_prism
from voxprop.physics.elasticity.preconditioners import (
    MULTIGRID,
    PIECES_BYTES,
    Choice,
    choose_preconditioner,
    least_bytes,
)
from voxprop.physics.elasticity.solids import Moduli, Settings, Solid, too_soft
from voxprop.physics.elasticity.solves import AnyCell, Scan, SlowConvergence, Solution, solve
from voxprop.physics.elasticity.tensors import VOIGT, bond, carried_loads, carried_stresses, rotate
from voxprop.physics.elasticity.thermal import Reciprocity
from voxprop.physics.linalg.cg import Spectrum
from voxprop.volume.core import Volume


@dataclass(frozen=True, eq=False)
class Homogenised:
    """The solver's part of a `Stiffness`, which says what each field is."""

    matrix: np.ndarray
    boundary: str
    error: float
    boundary_error: float | None
    fractions: dict[int, float]
    steps: tuple[int, ...]
    percolates: tuple[bool, ...]
    notes: tuple[str, ...]
    preconditioner: str | None
    load: str | None
    fields: ElasticFields | None


@dataclass(frozen=True, eq=False)
class _Sample:
    """A solid, and on the device its `phase` without loose pieces.

    `supported` projects on the mean stresses that it can carry, and it is `coherent` if all its
    pieces span the same axes. `bounds` has Reuss's stiffness and Voigt's.
    """

    solid: Solid
    phase: np.ndarray
    voxel_size: Sequence[float]
    boundary: str
    supported: np.ndarray
    coherent: bool
    bounds: np.ndarray


def homogenise(
    volume: Volume,
    materials: Mapping[int, Any],
    boundary: str,
    load: str | None,
    settings: Settings,
    thermal: Reciprocity | None = None,
) -> Homogenised:
    """`materials` has each label of the volume. `boundary` and `load` are as for `stiffness`.

    `thermal` follows the solve, and gets the expansion.
    """
    cell, boundary, notes = _cell_of(volume, materials, boundary)
    labels, periodic = cell.labels, boundary == "periodic"
    _check_memory(volume.labels.shape if load else labels.shape, load, settings)

    supported, coherent = np.eye(6), True
    with running_on(settings.device), settings.pool(labels.size) as pool:
        solid, backend = Solid.of(cell, materials, pool), backend_on(settings.device, pool)
        phase, solids = backend.put(solid.phase), solid.materials
        if porous := not phase.all():
            found = backend.pieces(phase > 0, periodic, corners=True)
            supported = _supported(found, volume.voxel_size)
            coherent = len({span.tobytes() for span in found.spans.values()}) == 1
            phase *= found.percolating()  # loose pieces carry nothing, and would cost steps
            del found
            notes += _contact_note(backend.pieces(phase > 0, periodic, corners=False), supported)

    load = load and _supported_load(load, supported)
    stress, fields = np.eye(6)[VOIGT.index(load)] if load else None, None

    preconditioner, fractions = None, volume.fractions()
    if not supported.any():
        solution = Solution(np.zeros((6, 6)), 0.0, (0,) * 6)
    elif len(solids) == 1 and not (porous or solid.has_fields):
        solution = Solution(solids[0].matrix, 0.0, (0,) * 6)
        if stress is not None:
            strain = np.linalg.solve(solution.matrix, stress)
            fields = ElasticFields(stress.astype(np.float32), strain.astype(np.float32))
    elif settings.scheme == "fem":
        bounds = voigt_reuss_tensors(*mixture(volume, fractions, materials))
        sample = _Sample(solid, phase, volume.voxel_size, boundary, supported, coherent, bounds)
        with running_on(settings.device), settings.pool(phase.size) as pool:
            backend = backend_on(settings.device, pool)
            solution, fields, preconditioner, separate = _finite_elements(
                sample, stress, volume.labels.size * bool(load), settings, backend, thermal
            )
        notes += (scan.SEPARATE_PIECES,) * separate
    elif solid.has_fields or not solid.is_isotropic:
        raise InputError(
            "the augmented-Lagrangian scheme takes only phases with one E and nu; leave out "
            "`scheme`"
        )
    elif periodic and not porous:
        moduli = Moduli.of(solids)
        (lam, mu), unit = moduli.lame, moduli.unit
        spectral = lagrangian.augmented_lagrangian(
            lam[phase], mu[phase], volume.voxel_size, settings.tol, settings.progress
        )
        solution = Solution(spectral.matrix * unit, spectral.error, spectral.steps)
    else:
        raise InputError(
            "the augmented-Lagrangian scheme needs a periodic cell and no true void; give the "
            "void a small stiffness in `phases`, or leave out `scheme`"
        )
    settings.progress(1.0)
    percolates = _spanned(supported)
    if fields is not None:
        copies = (*np.floor_divide(volume.labels.shape, labels.shape), 1)
        fields = ElasticFields(*(_tiled(f, labels.shape, copies) for f in vars(fields).values()))
    if boundary == "interior":
        fractions = scan.fractions_under(labels, scan.windows(labels.shape, percolates))
    return Homogenised(
        **vars(solution),
        boundary=boundary,
        fractions=fractions,
        percolates=percolates,
        notes=_notes(percolates, supported) + notes,
        preconditioner=preconditioner,
        load=load,
        fields=fields,
    )


def _cell_of(
    volume: Volume, materials: Mapping[int, Any], boundary: str
) -> tuple[Volume, str, tuple[str, ...]]:
    """The least part of the volume that is as stiff, its `boundary`, and notes on that choice."""
    if volume.grey is not None and is_graded(materials.values()):
        return volume, *choose_boundary(volume.grey > volume.grey.mean(), boundary)
    if volume.directions is not None and has_fibres(materials.values()):
        pattern = volume.labels if len(materials) > 1 else abs(volume.directions).argmax(3)
        return volume, *choose_boundary(pattern, boundary)
    labels = without_repeats(volume.labels)
    boundary, notes = choose_boundary(labels, boundary)
    labels = smallest_cell(labels) if boundary == "periodic" else labels
    return Volume(labels, segmented=True), boundary, notes


def _tiled(field: np.ndarray, cell: Sequence[int], copies: Sequence[int]) -> np.ndarray:
    field = np.broadcast_to(field, (*cell, 6))
    return np.tile(field, copies) if max(copies) > 1 else field


def _supported(found: Pieces, voxel_size: Sequence[float] = (1, 1, 1)) -> np.ndarray:
    """The projector on the mean stresses that the pieces can carry."""
    return carried_stresses(span * voxel_size for span in found.spans.values())


def _contact_note(by_faces: Pieces, supported: np.ndarray) -> tuple[str, ...]:
    if np.trace(_supported(by_faces)) > np.trace(supported) - 0.5:
        return ()
    return (
        "Some loads pass only through voxels that meet at an edge or a corner, so their stiffness "
        "depends on the resolution.",
    )


def _spanned(supported: np.ndarray) -> tuple[bool, ...]:
    return tuple(bool(along) for along in supported.diagonal()[:3])


def _supported_load(load: str, supported: np.ndarray) -> str | None:
    possible = carried_loads(supported)
    if load == "auto":
        return next(iter(possible), None)
    if load not in possible:
        remedy = f"choose from {', '.join(possible)}" if possible else "leave out the fields"
        raise InputError(f"the solid cannot carry the load {load}; {remedy}")
    return load


def _check_memory(shape: Sequence[int], load: str | None, settings: Settings) -> None:
    """The elements are checked again, once the solid and its solver are known."""
    voxels, device = math.prod(shape), settings.device
    on_host = least_bytes(voxels, voxels * bool(load))
    if settings.scheme != "fem":
        on_host = lagrangian.BYTES_A_VOXEL * voxels
    require_room(device, shape, on_host, PIECES_BYTES * voxels * (device != CPU))


def grid_order(shape: Sequence[int]) -> list[int]:
    """Vectors run along z and threads share out x, so give z the longest axis and x the next."""
    z, *others = sorted((2, 0, 1), key=lambda axis: -shape[axis])
    return [*others, z]


def _finite_elements(
    sample: _Sample,
    stress: np.ndarray | None,
    field_voxels: int,
    settings: Settings,
    backend: Backend,
    thermal: Reciprocity | None,
) -> tuple[Solution, ElasticFields | None, str, bool]:
    """The solution, the fields under the mean `stress`, the preconditioner that gave them, and
    whether the sample is a scan of separate pieces.
    """
    order = grid_order(shape := (solid := sample.solid).phase.shape)
    turn, periodic = np.eye(3)[order], sample.boundary == "periodic"
    medium, moduli = solid.medium(sample.voxel_size, settings.element, order)
    medium = replace(medium, phase=sample.phase.transpose(order))
    phase, edges, supported = medium.phase, medium.voxel_size, rotate(sample.supported, turn)

    if not (all_bear := moduli.bearing[1:].all()):
        by_bearing = _supported(
            backend.pieces(backend.put(moduli.bearing)[phase], periodic, corners=True)
        )
        if np.trace(by_bearing) < np.trace(supported) - 0.5:
            raise too_soft()
    field_voxels = phase.size if thermal else field_voxels  # which needs all solutions too
    choice = choose_preconditioner(
        phase, moduli, edges, periodic, settings.tol, field_voxels, shape, backend, medium.fields
    )
    spectrum = Spectrum(moduli.softest, voids=bool(solid.grading) or not (all_bear and phase.all()))

    window, regions = [np.ones(size) for size in phase.shape], None
    if not periodic:
        turned = replace(sample, supported=supported, bounds=rotate(sample.bounds, turn))
        regions = _regions(turned, medium, moduli, backend)
        window = list(regions.interior.window) if regions.of_interior else window

    def cell_for(cases: Sequence[LoadCase]) -> AnyCell:
        return backend.cell(medium, cases, choice)

    cases = cases_spanning(supported, periodic)
    if solid.is_isotropic:
        cases = with_free_prism(cases, phase.shape, {each.nu for each in solid.materials})
    task, solved, fields = (cell_for, cases, spectrum, regions, settings), None, None
    if thermal:
        thermal.prepare(solid, medium, order, regions, backend)
    further_error = thermal.error if thermal else None
    with suppress(SlowConvergence):
        solved = solve(*task, choice.most_steps, further_error)
    if solved is None:
        choice = Choice(MULTIGRID)
        solved = solve(*task, math.inf, further_error)
    found, cell = solved
    del solved
    if stress is not None:
        weights = elastic_fields.case_weights(cell, window, bond(turn) @ stress)
        mean = weights @ [case.strain for case in cell.cases]
        moved = backend.get(cell.displacement(weights))
        moved = moved[:, *(slice(n + 1) for n in phase.shape)].copy()
        del cell
        fields = elastic_fields.in_voxels(moved, mean, replace(medium, phase=backend.get(phase)))
        fields = elastic_fields.turned_back(fields, order, moduli.unit)
    steps = tuple(int(count) for count in bond(turn).T @ found.steps)
    found = replace(found, matrix=rotate(found.matrix, turn.T) * moduli.unit, steps=steps)
    separate = sample.boundary == "mixed" and len(cases) > 1 and bool(regions and not regions.whole)
    return found, fields, choice.first, separate


def _regions(sample: _Sample, medium: Medium, moduli: Moduli, backend: Backend) -> Scan:
    """The mean strain is that of the solid that carries every load, since the rest moves freely.

    That is the stiff phases if they form a backbone, and else all phases that can carry a load.
    """
    phase, bounds, pool = medium.phase, sample.bounds / moduli.unit, backend.pool
    spanned, stiff = _spanned(sample.supported), moduli.lame[1] > scan.PORE
    axes = [axis for axis in scan.measured_axes(phase.shape) if spanned[axis]]
    for bearing in [stiff] if (stiff == moduli.bearing).all() else [stiff, moduli.bearing]:
        all_solids = bearing[1:].all()
        solid = phase if all_solids else backend.put(bearing.view(np.uint8))[phase]
        if (all_solids and sample.coherent) or solid.all():
            backbone: np.ndarray | None = solid
        else:
            backbone = scan.backbone(
                joining_faces(backend.pieces(solid > 0, False, corners=True)), axes, pool
            )
        if backbone is not None:
            break
    solid, whole = backend.xp.ascontiguousarray(solid if backbone is None else backbone), None
    solid = solid.view(np.uint8) if solid.dtype == bool else solid
    if backbone is not None:
        whole = backend.average(solid, [np.ones(n) for n in phase.shape], medium.edges, pool)
        bounds[0] *= bool(backbone.all())
    interior = backend.average(solid, scan.windows(phase.shape, spanned), medium.edges, pool)
    return Scan(whole, interior, sample.boundary == "interior", bounds)


def _notes(percolates: Sequence[bool], supported: np.ndarray) -> tuple[str, ...]:
    if not all(percolates):
        return scan.blocked_note("The solid", percolates, "it has no stiffness there")
    if np.trace(supported) < 5.5:
        return (
            "No piece of the solid percolates in three directions, so some strains meet no "
            "stiffness.",
        )
    return ()
