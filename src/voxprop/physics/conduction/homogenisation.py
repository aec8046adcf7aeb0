"""Homogenisation: from a volume of isotropic phases to its effective conductivity."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.faces import joining_faces, reaching_faces
from voxprop.physics.boundary import choose_boundary, without_repeats
from voxprop.physics.conduction import plates
from voxprop.physics.conduction.bounds import at_most, wiener_bounds
from voxprop.physics.conduction.network import Fields, Network, solve_load_case
from voxprop.physics.conduction.request import Request
from voxprop.physics.conduction.window import Windows
from voxprop.physics.devices import running_on
from voxprop.physics.images import Images
from voxprop.physics.phases import phase_numbers
from voxprop.physics.scan import (
    PORE,
    SEPARATE_PIECES,
    backbone,
    blocked_note,
    fractions_under,
    hann_weights,
    measured_axes,
)
from voxprop.physics.transport import Options
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.core import Volume

CONTRAST_LIMIT = 1e9
NEGLIGIBLE = 1e-11  # of the poorest conductor; two voxels in the largest volume give more
ATTEMPTS = 6  # at ever tighter tolerances

_Tensor = Callable[[Mapping[int, plates.Case]], np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Homogenised:
    """The solver's part of a `Conductivity`, which says what each field is.

    Along an axis of one voxel, it is that of the prism which has the image as its section.
    """

    matrix: np.ndarray
    plate_fluxes: np.ndarray | None
    boundary: str
    fractions: dict[int, float]
    error: float
    boundary_error: float | None
    steps: tuple[int, ...]
    percolates: tuple[bool, ...]
    notes: tuple[str, ...]
    fields: dict[str, Fields]


@dataclass(frozen=True, eq=False)
class _Problem:
    """`phase` indexes `table`. Nothing varies along the `flat` axes, which need no solve."""

    phase: np.ndarray
    table: list[float]
    request: Request
    flat: np.ndarray
    options: Options


@dataclass(frozen=True, eq=False)
class _Solution:
    """The tensor without the flat axes; `other` is the scan's second one, if it has that."""

    matrix: np.ndarray
    error: float
    steps: np.ndarray
    fields: dict[str, Fields]
    other: np.ndarray | None = None
    plate_fluxes: np.ndarray | None = None


def homogenise(
    volume: Volume,
    counts: Mapping[int, int],
    materials: Mapping[int, float],
    boundary: str,
    options: Options,
) -> Homogenised:
    """`counts` and `materials` have each label of the volume. `boundary` is `conductivity`'s."""
    pool, device, fields = options.pool, options.device, options.fields
    edges, section = volume.voxel_size, without_repeats(volume.labels)
    labels = volume.labels if boundary == "uniform" or fields else section
    boundary, notes = choose_boundary(labels, boundary)
    # Along an axis on which nothing varies, the phases conduct side by side.
    flat = np.equal((labels if boundary == "uniform" else section).shape, 1)
    is_scan = boundary in ("mixed", "interior")
    loads = [plates.plate_ends(axis) for axis in range(3) if not flat[axis]]
    filled = sum(count for label, count in counts.items() if materials[label]) / volume.labels.size
    ends, smooth = _ends(boundary, flat), options.smooth
    request = Request(labels.shape, edges, ends, device, filled, smooth=smooth)
    for each in loads if is_scan else [ends]:
        replace(request, ends=each).check_memory(len(fields))
    phase, table = phases_of(labels, materials, pool)
    fractions = whole = {label: count / volume.labels.size for label, count in counts.items()}
    window = [*map(hann_weights, section.shape)]
    inner = fractions_under(section, window, pool) if is_scan else whole
    bounds = wiener_bounds(whole, materials)
    parallel, other_parallel = bounds[1], wiener_bounds(inner, materials)[1]
    kept = {
        name: _parallel_fields(np.array(table, np.float32)[phase], axis, edges[axis])
        for axis, name in enumerate("xyz")
        if name in fields and flat[axis] and parallel
    }
    if boundary == "interior":
        fractions, parallel, other_parallel = inner, other_parallel, parallel

    with running_on(device):
        images = options.images
        phase = images.put(phase)
        if is_scan:
            joining, projector = _joining(phase, flat, images)
            of_whole = _whole_tensor(phase, table, joining, projector, bounds, images)
            if boundary == "mixed" and of_whole is plates.energy_tensor and projector.any():
                notes += (SEPARATE_PIECES,)
            solve = partial(_solve_scan, joining, projector, boundary == "interior", of_whole)
        else:
            phase, projector = _connected(phase, boundary, flat, edges, images)
            solve = partial(_solve_box, boundary, projector)
        found = _within(options.tol, partial(solve, _Problem(phase, table, request, flat, options)))

    if smooth:
        other = None if found.other is None else at_most(found.other, other_parallel)
        found = replace(found, matrix=at_most(found.matrix, parallel), other=other)
    matrix = found.matrix + np.diag(flat * parallel)
    boundary_error = 0.0 if boundary == "periodic" else None
    if found.other is not None:
        difference = matrix - found.other - np.diag(flat * other_parallel)
        seen = np.ix_(*[measured_axes(volume.labels.shape)] * 2)
        size = np.linalg.norm(matrix[seen])
        boundary_error = float(np.linalg.norm(difference[seen]) / size) if size else 0.0
    percolates = tuple(np.where(flat, parallel > 0, projector.diagonal() > 1e-12).tolist())
    plate_fluxes = (
        None if found.plate_fluxes is None else found.plate_fluxes + np.diag(flat * bounds[1])
    )
    return Homogenised(
        matrix=matrix,
        plate_fluxes=plate_fluxes,
        boundary=boundary,
        fractions=fractions,
        error=found.error,
        boundary_error=boundary_error,
        steps=tuple(found.steps.tolist()),
        percolates=percolates,
        notes=percolation_notes(percolates, boundary, projector, flat) + notes,
        fields=dict(sorted((kept | found.fields).items())),
    )


def _within(tol: float, solve: Callable[[float], _Solution]) -> _Solution:
    """Solve again, more tightly, while a small principal value magnifies the error past `tol`."""
    found = solve(inner_tol := tol / math.sqrt(3))
    for _ in range(ATTEMPTS):
        if found.error <= tol:
            break
        inner_tol *= 0.3 * tol / found.error
        earlier, found = found, solve(inner_tol)
        is_last = (
            np.array_equal(found.matrix, earlier.matrix) and inner_tol < 1e-12
        )  # lost in rounding
        found = replace(found, steps=found.steps + earlier.steps)
        if is_last:
            break
    return found


def _magnification(matrix: np.ndarray, rank: int) -> float:
    """How much larger the relative error of a principal value can be than that of the entries.

    That is 1 over the least eigenvalue, among the `rank` largest, with the diagonal scaled to 1.
    """
    loaded = matrix.diagonal() > 0
    scales = np.sqrt(matrix.diagonal()[loaded])
    values = np.linalg.eigvalsh(matrix[np.ix_(loaded, loaded)] / np.outer(scales, scales))
    return 1 / min(values[values > 1e-12][-rank:], default=1.0)


def _solve_box(
    boundary: str, projector: np.ndarray, problem: _Problem, inner_tol: float
) -> _Solution:
    """Periodic or uniform-gradient conditions: one network, and its cases' mutual energies."""
    phase, options, uniform = problem.phase, problem.options, boundary == "uniform"
    loaded = ~problem.flat & (bool(phase.any()) if uniform else projector.diagonal() > 1e-12)
    cases = np.flatnonzero(loaded).tolist()
    energies, errors, steps = np.ones(3), np.zeros(3), np.zeros(3, int)
    kept: dict[str, Fields] = {}
    if not cases:
        return _Solution(np.zeros((3, 3)), 0.0, steps, kept)
    # In a cell, a piece may cross a seam without winding around it, so no seam is closed.
    network = problem.request.network(phase, problem.table, options.pool)
    for done, axis in enumerate(cases):
        report = options.part(done, len(cases)).report
        energies[axis], errors[axis], steps[axis] = solve_load_case(
            network, axis, inner_tol, report
        )
        kept |= _kept(network, axis, options)
    matrix = network.energies()
    if not uniform:
        matrix = projector @ matrix @ projector
    # Held faces may touch a piece at one potential only, and then its energy is rounding.
    conducts = matrix.diagonal() > NEGLIGIBLE * problem.table[1]
    errors *= conducts
    if not (matrix := (matrix + matrix.T) / 2 * np.outer(conducts, conducts) + 0.0).any():
        return _Solution(matrix, 0.0, steps, kept)
    # The tensor's error is positive semi-definite, with the energy errors on its diagonal. Their
    # sum bounds its norm, and the three can add up along a principal direction that is tilted.
    magnified = _magnification(matrix, len(cases) if uniform else round(np.trace(projector)))
    worst = np.divide(errors, energies, out=np.zeros(3), where=energies > 0).max()
    error = max(errors.sum() / np.linalg.norm(matrix), worst * (3 * magnified - 2))
    return _Solution(matrix, float(error), steps, kept)


def _solve_scan(
    joining: np.ndarray,
    projector: np.ndarray,
    interior: bool,
    of_whole: _Tensor,
    problem: _Problem,
    inner_tol: float,
) -> _Solution:
    """Mixed uniform conditions: a network for each axis, of the pieces that join its plates."""
    shape, axes = problem.phase.shape, np.flatnonzero(projector.diagonal()).tolist()
    windows, steps = Windows(shape, problem.request.edges), np.zeros(3, int)
    kept: dict[str, Fields] = {}
    cases: dict[int, plates.Case] = {}
    moved: dict[int, plates.Case] = {}
    if not axes:
        return _Solution(np.zeros((3, 3)), 0.0, steps, kept, np.zeros((3, 3)), np.zeros((3, 3)))
    options = problem.options
    for done, axis in enumerate(axes):
        request = replace(problem.request, ends=plates.plate_ends(axis))
        phase = problem.phase
        if joining.shape == shape:
            phase = joined(phase, joining, axis, options.images.pool)
        network = request.network(phase, problem.table, options.pool)
        del phase
        cases[axis], moved[axis], steps[axis] = plates.solve_between_plates(
            network, axis, windows, interior, inner_tol / 2, options.part(done, len(axes)).report
        )
        kept |= _kept(network, axis, options)
        del network
    tensors: list[_Tensor] = [of_whole, plates.interior_tensor]
    tensor, other = tensors[::-1] if interior else tensors
    if (matrix := tensor(cases)) is None:
        raise InputError(
            "the middle of the volume is too small or too loosely connected to define a "
            'conductivity; use a larger volume, or `boundary="mixed"`'
        )
    error = sum(_distance(matrix, tensor(cases | {axis: moved[axis]})) for axis in axes)
    return _Solution(matrix, error, steps, kept, other(cases), plates.mean_fluxes(cases))


def joined(phase: np.ndarray, joining: np.ndarray, axis: int, pool: ThreadPool) -> np.ndarray:
    """The phases of the pieces that join the faces across `axis`, and the insulator elsewhere."""
    return pool.image(lambda p, j: p * (j >> axis & 1), phase, joining, dtype=phase.dtype)


def _whole_tensor(
    phase: np.ndarray,
    table: Sequence[float],
    joining: np.ndarray,
    projector: np.ndarray,
    bounds: tuple[float, float],
    images: Images,
) -> _Tensor:
    """How a scan's tensor follows from its cases. The `bounds` are Wiener's."""
    axes, pool = np.flatnonzero(projector.diagonal()).tolist(), images.pool
    if backbone(joining, axes, pool) is None:
        return plates.energy_tensor
    if poor := sum(0 < k <= PORE * table[-1] for k in table):  # the table is sorted
        found = images.pieces(pool.image(lambda p: p > poor, phase), False)
        has_pores = backbone(joining_faces(found), axes, pool) is not None
        bounds = (0.0, bounds[1]) if has_pores else bounds
    return partial(plates.whole_tensor, bounds=bounds)


def _distance(matrix: np.ndarray, other: np.ndarray | None) -> float:
    """The largest relative difference of the conductivity in any direction in which it is not 0."""
    if other is None:
        return 1.0
    values, vectors = np.linalg.eigh(matrix)
    conducts = values > 1e-13 * values[-1]
    scaled = vectors[:, conducts] / np.sqrt(values[conducts])
    return float(np.linalg.norm(scaled.T @ (other - matrix) @ scaled, 2)) if conducts.any() else 0.0


def _kept(network: Network, axis: int, options: Options) -> dict[str, Fields]:
    name = "xyz"[axis]
    return {name: network.fields()} if name in options.fields else {}


def phases_of(
    labels: np.ndarray, materials: Mapping[int, float], pool: ThreadPool
) -> tuple[np.ndarray, list[float]]:
    """Each voxel's phase, and each phase's conductivity. Phase 0 is the insulator."""
    table, numbers = np.unique([0.0, *materials.values()], return_inverse=True)
    if len(table) > 1 and table[-1] > CONTRAST_LIMIT * table[1] * (1 + 1e-9):
        raise InputError(
            f"k={table[-1]:g} is over {CONTRAST_LIMIT:.0e} times k={table[1]:g}; "
            "make the poorer conductor an insulator, with k=0, or bring the two closer"
        )
    by_label = dict(zip(materials, numbers[1:].tolist(), strict=True))
    kind = np.min_scalar_type(len(table) - 1)
    return pool.image(partial(phase_numbers, numbers=by_label), labels, dtype=kind), table.tolist()


def _joining(phase: np.ndarray, flat: np.ndarray, images: Images) -> tuple[np.ndarray, np.ndarray]:
    """`joining_faces` of the conductors; and the projector on the axes that they join.

    Without insulators, one entry stands for all voxels.
    """
    if images.pool.count(phase) == phase.size:
        return images.put(np.array([7], np.uint8)), np.diag(1.0 - flat)
    found = images.pieces(images.pool.image(lambda p: p > 0, phase), False)
    return joining_faces(found), np.diag(1.0 * found.directions().any(axis=1) * ~flat)


def _connected(
    phase: np.ndarray, boundary: str, flat: np.ndarray, edges: Sequence[float], images: Images
) -> tuple[np.ndarray, np.ndarray]:
    """The phases without the pieces that carry nothing; and the projector on the directions in
    which they percolate, `flat` axes aside.
    """
    pool = images.pool
    if pool.count(phase) == phase.size:
        return phase, np.diag(1.0 - flat)
    axes = np.flatnonzero(~flat).tolist()
    found = images.pieces(pool.image(lambda p: p > 0, phase), boundary == "periodic")
    basis = (found := found.along(axes, edges)).directions()
    projector = basis @ basis.T
    projector[abs(projector) < 1e-12] = 0
    keep = reaching_faces(found, axes) if boundary == "uniform" else found.percolating()
    return pool.image(np.multiply, phase, keep, dtype=phase.dtype), projector


def _ends(boundary: str, flat: np.ndarray) -> list[str]:
    kind = "periodic" if boundary == "periodic" else "fixed"
    return ["closed" if level else kind for level in flat]


def _parallel_fields(k: np.ndarray, axis: int, edge: float) -> Fields:
    count, flux = k.shape[axis], np.zeros((3, *k.shape), np.float32)
    flux[axis] = k
    falling = np.expand_dims((count - 0.5 - np.arange(count)) * edge, [*{0, 1, 2} - {axis}])
    return Fields(np.where(k > 0, falling.astype(np.float32), np.nan), flux)


def percolation_notes(
    percolates: Sequence[bool], boundary: str, projector: np.ndarray, flat: np.ndarray
) -> tuple[str, ...]:
    if not all(percolates):
        held = "all flux there passes through the faces that the Dirichlet conditions hold"
        effect = held if boundary == "uniform" else "the conductivity there is zero"
        return blocked_note("The conducting phase", percolates, effect)
    if np.trace(projector) + flat.sum() < 2.5:
        return ("An oblique gap cuts every conducting path, so nothing flows across it.",)
    return ()
