"""Homogenisation: from a volume of isotropic phases to its effective conductivity."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import reaching_faces
from voxprop.physics import scan
from voxprop.physics.boundary import choose_boundary, refuse_layers, without_repeats
from voxprop.physics.conduction.bounds import wiener_bounds
from voxprop.physics.conduction.network import Fields, pool_for, solve_load_case
from voxprop.physics.conduction.request import Request
from voxprop.physics.conduction.window import Window
from voxprop.physics.devices import running_on
from voxprop.physics.phases import phase_numbers
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume.core import Volume

CONTRAST_LIMIT = 1e9


@dataclass(frozen=True, eq=False)
class Homogenised:
    """The solver's part of a `Conductivity`, which says what each field is."""

    matrix: np.ndarray
    boundary: str
    error: float
    steps: tuple[int, ...]
    percolates: tuple[bool, ...]
    notes: tuple[str, ...]
    fields: dict[str, Fields]


def homogenise(
    volume: Volume,
    materials: Mapping[int, float],
    boundary: str,
    tol: float,
    threads: int,
    device: str,
    fields: str,
    progress: Progress | None,
) -> Homogenised:
    """`materials` has each label of the volume. The other arguments are those of `conductivity`."""
    labels = volume.labels if boundary == "uniform" or fields else without_repeats(volume.labels)
    chosen = boundary == "auto"
    boundary, notes = choose_boundary(labels, boundary)
    boundary = "interior" if boundary == "mixed" else boundary
    # Along an axis on which nothing varies, the phases conduct side by side.
    flat = np.equal((labels if boundary == "uniform" else without_repeats(labels)).shape, 1)
    ends = [
        "closed" if level else _ends(boundary, n)
        for n, level in zip(labels.shape, flat, strict=True)
    ]
    Request(labels.shape, volume.voxel_size, ends, device).check_memory(len(fields))
    phase, table = _phases(labels, materials)
    parallel = wiener_bounds(volume.fractions(), materials)[1]
    kept = {
        name: _parallel_fields(np.array(table, np.float32)[phase], axis, volume.voxel_size[axis])
        for axis, name in enumerate("xyz")
        if name in fields and flat[axis] and parallel
    }
    phase, carried, cracked = _connected(phase, boundary, flat, volume.voxel_size)

    spanned = carried.diagonal() > 1e-12
    loaded = ~flat & (spanned | (boundary == "uniform" and phase.any()))
    cases = np.flatnonzero(loaded).tolist()
    if boundary != "periodic":  # there a piece may cross a seam without winding around the cell
        ends = [end if on else "closed" for end, on in zip(ends, loaded, strict=True)]
    window = Window(phase.shape, volume.voxel_size, ends) if boundary == "interior" else None
    matrix, errors, steps = np.zeros((3, 3)), np.zeros(3), [0, 0, 0]
    if cases:
        with pool_for(phase.size, threads) as pool, running_on(device, threads):
            request = Request(phase.shape, volume.voxel_size, ends, device)
            network = request.network(phase, table, pool)
            for done, axis in enumerate(cases):
                show = part_of(progress, done, len(cases))
                solve = window.solve_load_case if window else solve_load_case
                # The tensor's error is positive semi-definite, so its trace bounds its norm.
                _, errors[axis], steps[axis] = solve(network, axis, tol / math.sqrt(3), show)
                if "xyz"[axis] in fields:
                    kept["xyz"[axis]] = network.fields()
            matrix = window.matrix() if window else network.energies()

    if boundary != "uniform":
        matrix = carried @ matrix @ carried if cracked is None else _across(matrix, cracked)
    matrix = (matrix + matrix.T) / 2 + np.diag(flat * parallel)
    percolates = tuple(np.where(flat, parallel > 0, spanned).tolist())
    notes = _notes(percolates, boundary, carried, flat, cracked is not None) + notes
    if window and cases:
        if chosen:
            refuse_layers(phase, table, matrix.diagonal())
        notes += scan.cautions(phase > 0, [end != "closed" for end in ends])
    error = float(errors.sum() / np.linalg.norm(matrix)) if cases else 0.0
    kept = dict(sorted(kept.items()))
    return Homogenised(matrix, boundary, error, tuple(steps), percolates, notes, kept)


def _phases(labels: np.ndarray, materials: Mapping[int, float]) -> tuple[np.ndarray, list[float]]:
    """Each voxel's phase, and each phase's conductivity. Phase 0 is the insulator."""
    table, numbers = np.unique([0.0, *materials.values()], return_inverse=True)
    if len(table) > 1 and table[-1] > CONTRAST_LIMIT * table[1] * (1 + 1e-9):
        raise InputError(
            f"k={table[-1]:g} is over {CONTRAST_LIMIT:.0e} times k={table[1]:g}; "
            "make the poorer conductor an insulator, with k=0, or bring the two closer"
        )
    by_label = dict(zip(materials, numbers[1:].tolist(), strict=True))
    return phase_numbers(labels, by_label), table.tolist()


def _connected(
    phase: np.ndarray, boundary: str, flat: np.ndarray, edges: Sequence[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The phases without the pieces that carry nothing; the projector on the directions in which
    they percolate, `flat` axes aside; and the normal of an oblique crack, if a scan has one.
    """
    if phase.all():
        return phase, np.diag(1.0 - flat), None
    found = pieces(phase > 0, boundary == "periodic")
    spans = {piece: span * ~flat * edges / max(edges) for piece, span in found.spans.items()}
    spans = {piece: span for piece, span in spans.items() if abs(span).max() > 1e-12}
    basis = orth(np.vstack([np.zeros(3), *spans.values()]).T, 1e-9)
    carried, normal = basis @ basis.T, None
    carried[abs(carried) < 1e-12] = 0
    if boundary == "uniform":
        return phase * reaching_faces(found, np.flatnonzero(~flat).tolist()), carried, None
    if boundary == "interior":
        plane = scan.oblique_crack(found, (flat | (carried.diagonal() > 0.5)).tolist())
        normal = None if plane is None else np.cross(*(plane * edges))
    keep = np.zeros(found.count + 1, bool)
    keep[list(spans)] = True
    return phase * keep[found.labels], carried, normal


def _ends(boundary: str, count: int) -> str:
    """Fixed faces would clamp a thin scan, so it is wrapped along such an axis."""
    thin = boundary == "interior" and count < scan.THINNEST
    return "periodic" if boundary == "periodic" or thin else "fixed"


def _across(matrix: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The tensor in series with an insulating plane."""
    flux = matrix @ normal
    return matrix - np.outer(flux, flux) / (normal @ flux) if normal @ flux > 0 else matrix


def _parallel_fields(k: np.ndarray, axis: int, edge: float) -> Fields:
    count, flux = k.shape[axis], np.zeros((3, *k.shape), np.float32)
    flux[axis] = k
    falling = np.expand_dims((count - 0.5 - np.arange(count)) * edge, [*{0, 1, 2} - {axis}])
    return Fields(np.where(k > 0, falling.astype(np.float32), np.nan), flux)


def _notes(
    percolates: Sequence[bool], boundary: str, carried: np.ndarray, flat: np.ndarray, cracked: bool
) -> tuple[str, ...]:
    if not all(percolates):
        held = "all flux there passes through the faces that the Dirichlet conditions hold"
        effect = held if boundary == "uniform" else "the conductivity there is zero"
        return scan.blocked_note("The conducting phase", percolates, effect)
    if cracked or np.trace(carried) + flat.sum() < 2.5:
        return ("An oblique gap cuts every conducting path, so nothing flows across it.",)
    return ()
