"""The effective conductivity of a volume of isotropic phases."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import reaching_faces
from voxprop.physics import scan
from voxprop.physics.boundary import choose_boundary, refuse_layers, without_repeats
from voxprop.physics.conduction.network import Fields, part_of, settle, team_for
from voxprop.physics.conduction.request import Request, check_options
from voxprop.physics.conduction.window import Window
from voxprop.physics.devices import choose_device, running_on
from voxprop.runtime.threads import thread_count
from voxprop.volume.core import Volume, as_volume

BOUNDARIES = ("auto", "periodic", "interior", "uniform")
CONVENTION = "flux = -K gradient, in the order x, y, z; in the unit of k"
CONTRAST_LIMIT = 1e9


@dataclass(frozen=True, eq=False)
class Conductivity:
    """The conductivity tensor, shape (3, 3), in the unit of `k`.

    `error` estimates the relative Frobenius distance to the fully converged tensor of this grid.
    `steps` counts each load case's iterations. `fields` are for a unit gradient along each axis.
    """

    matrix: np.ndarray
    boundary: str
    error: float
    steps: tuple[int, ...]
    shape: tuple[int, ...]
    fractions: dict[int, float]
    percolates: tuple[bool, ...]
    notes: tuple[str, ...]
    fields: dict[str, Fields]
    device: str


def conductor(k: float) -> float:
    """`k`, if it is a conductivity."""
    if not (isinstance(k, Real) and (k == 0 or 1e-30 <= k <= 1e30)):
        raise InputError(f"k={k} is no conductivity; give 0, or a number from 1e-30 to 1e30")
    return float(k)


def assign_conductivities(labels: Iterable[int], phases: Mapping[int, float]) -> dict[int, float]:
    """The conductivity of each label. Label 0, if not named, insulates; any other must be named."""
    named = {0: 0.0} | {label: conductor(k) for label, k in phases.items()}
    try:
        return {label: named[label] for label in labels}
    except KeyError as label:
        raise InputError(
            f"no conductivity is given for label {label}; name every label but 0, as in "
            f"--phase {label}:k=80, or segment a grey image with --threshold"
        ) from None


def wiener_bounds(
    fractions: Mapping[int, float], materials: Mapping[int, float]
) -> tuple[float, float]:
    """The conductivity of the phases in series, and side by side."""
    pairs = [(share, materials[label]) for label, share in fractions.items()]
    resistance = sum(share / k if k else math.inf for share, k in pairs)
    return 1 / resistance, sum(share * k for share, k in pairs)


def conductivity(
    volume: Volume | ArrayLike,
    phases: Mapping[int, float],
    *,
    boundary: str = "auto",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Callable[[float], object] | None = None,
) -> Conductivity:
    """Solve for the effective conductivity, to a relative Frobenius error of `tol`.

    `phases` gives each label's conductivity; label 0 insulates unless named. `boundary` is
    `periodic` for a unit cell, `interior` for a scan, `auto` to decide from how well opposite faces
    match, or `uniform` for a linear potential on the whole boundary. `fields` names the axes whose
    potential and flux are kept. `progress` is called with the share of the work done. `device` is
    `cpu`, `cuda`, `cuda:N`, or `torch-cpu` for the GPU's code on the host.
    """
    if boundary not in BOUNDARIES:
        raise InputError(
            f"there is no boundary {boundary!r}; choose one of {', '.join(BOUNDARIES)}"
        )
    threads, device = thread_count(threads), choose_device(device)
    volume = as_volume(volume)
    fractions = volume.fractions()
    materials = assign_conductivities(fractions, phases)
    labels = volume.labels if boundary == "uniform" or fields else without_repeats(volume.labels)
    check_options(labels.shape, tol, fields)
    chosen = boundary == "auto"
    boundary, notes = choose_boundary(labels, boundary)
    # Along an axis on which nothing varies, the phases conduct side by side.
    flat = np.equal((labels if boundary == "uniform" else without_repeats(labels)).shape, 1)
    ends = [
        "closed" if level else _ends(boundary, n)
        for n, level in zip(labels.shape, flat, strict=True)
    ]
    Request(labels.shape, volume.voxel_size, ends, device).check_memory(len(fields))
    phase, table = _phases(labels, materials)
    parallel = wiener_bounds(fractions, materials)[1]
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
        with team_for(phase.size, threads) as team, running_on(device, threads):
            request = Request(phase.shape, volume.voxel_size, ends, device)
            network = request.network(phase, table, team)
            for done, axis in enumerate(cases):
                show = part_of(progress, done, len(cases))
                solve = window.settle if window else settle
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
        notes += window.cautions(phase > 0)
    return Conductivity(
        matrix=matrix,
        boundary=boundary,
        error=float(errors.sum() / np.linalg.norm(matrix)) if cases else 0.0,
        steps=tuple(steps),
        shape=volume.labels.shape,
        fractions=fractions,
        percolates=percolates,
        notes=notes,
        fields=dict(sorted(kept.items())),
        device=device,
    )


def _phases(labels: np.ndarray, materials: Mapping[int, float]) -> tuple[np.ndarray, list[float]]:
    """Each voxel's phase, and each phase's conductivity. Phase 0 is the insulator."""
    table, numbers = np.unique([0.0, *materials.values()], return_inverse=True)
    if len(table) > 1 and table[-1] > CONTRAST_LIMIT * table[1] * (1 + 1e-9):
        raise InputError(
            f"k={table[-1]:g} is over {CONTRAST_LIMIT:.0e} times k={table[1]:g}; "
            "make the poorer conductor an insulator, with k=0, or bring the two closer"
        )
    numbers = numbers[1:].astype(np.min_scalar_type(len(table)))
    return numbers[np.searchsorted(list(materials), labels)], table.tolist()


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
    blocked = " or ".join(a for a, along in zip("xyz", percolates, strict=True) if not along)
    if blocked and boundary == "uniform":
        return (f"No path runs along {blocked}; what flows there passes through the held faces.",)
    if blocked:
        return (f"No conducting path runs along {blocked}, so the conductivity there is zero.",)
    if cracked or np.trace(carried) + flat.sum() < 2.5:
        return ("An oblique gap cuts every conducting path, so nothing flows across it.",)
    return ()
