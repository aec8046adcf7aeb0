"""The stress–strain curve of a periodic cell, or of a specimen between platens."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from voxprop.errors import StepLimitError
from voxprop.morphology.sections import smallest_cell
from voxprop.physics.devices import CPU, require_room, running_on
from voxprop.physics.elasticity.backend import Backend, backend_on
from voxprop.physics.elasticity.contacts import joined_pieces
from voxprop.physics.elasticity.grid import field_shape
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, LoadCase
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.preconditioners import MULTIGRID, Choice, choose_preconditioner
from voxprop.physics.elasticity.solids import Moduli, Settings, Solid, too_soft
from voxprop.physics.elasticity.solves import SlowConvergence
from voxprop.physics.elasticity.sparse.cell import Sizes
from voxprop.physics.elasticity.sparse.compression import MECHANISM, platen_case
from voxprop.physics.elasticity.tensors import (
    SWELLING,
    VOIGT,
    bond,
    carried_loads,
    carried_stresses,
)
from voxprop.physics.linalg.cg import Spectrum
from voxprop.physics.plasticity import cells, law
from voxprop.physics.plasticity.newton import Linearised, Loading
from voxprop.runtime.threads import ThreadPool
from voxprop.volume import Volume

OFFSET = 0.002  # the plastic strain that defines the yield strength
MOST_CUTS = 5  # halvings of a step
BOX_BYTES = 10  # a voxel, beside the cell: the phases, masks, and the plastic strain


class Load(NamedTuple):
    """The Voigt component that is loaded, its `strains`, and the `platens`: None for a cell."""

    component: int
    strains: np.ndarray
    platens: str | None


@dataclass(frozen=True, eq=False)
class Response:
    """Stresses are over the box's cross-section. `iterations` are those of conjugate gradients."""

    stress: np.ndarray
    plastic_strain: np.ndarray
    modulus: float = 0.0
    yield_strength: float = 0.0
    error: float = 0.0
    iterations: int = 0


def stress_strain(
    volume: Volume, materials: Mapping[int, Isotropic], load: Load, settings: Settings
) -> Response:
    """`materials` has each label of the sample."""
    with settings.pool(volume.labels.size) as pool:
        solid, order = Solid.of(volume, materials, pool), [0, 1, 2]
    if not load.platens:  # a tiling is as strong as its tile, whose longest axis gets the vectors
        solid = replace(solid, phase=smallest_cell(solid.phase))
        order = np.argsort(solid.phase.shape, stable=True)[[1, 0, 2]].tolist()
    response = Response(np.zeros(len(load.strains)), np.zeros(solid.phase.shape, np.float32))
    with running_on(settings.device), settings.pool(solid.phase.size) as pool:
        loaded, free = _loaded(solid.phase > 0, volume.voxel_size, load, pool)
        if loaded.any():
            solid.phase[~loaded] = 0
            medium, moduli = solid.medium(volume.voxel_size, settings.element, order)
            if not moduli.bearing[1:].all():
                bearing = _loaded(moduli.bearing[solid.phase], volume.voxel_size, load, pool)[0]
                if not bearing.any():
                    raise too_soft()
            turn = bond(np.eye(3)[order])
            load = load._replace(component=int(turn[:, load.component].argmax()))
            medium, free = law.yielding(medium, solid.materials), turn @ free @ turn.T
            if solved := _response(medium, moduli, load, free, settings, pool):
                field = solved.plastic_strain.transpose(np.argsort(order))
                response = replace(solved, plastic_strain=field)
    settings.progress(1.0)
    copies = np.floor_divide(volume.labels.shape, solid.phase.shape)
    return replace(response, plastic_strain=np.tile(response.plastic_strain, copies))


def _loaded(
    solid: np.ndarray, edges: Sequence[float], load: Load, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """The pieces that carry the load, if any, and the projector on the free mean strains."""
    found, k = joined_pieces(solid, not load.platens, pool), load.component
    if load.platens:
        return found.along([k]).percolating(), np.zeros((6, 6))
    supported = carried_stresses(span * edges for span in found.spans.values())
    carries = VOIGT[k] in carried_loads(supported)
    return found.percolating() & carries, supported - np.diag(np.eye(6)[k])


def _response(
    medium: Medium,
    moduli: Moduli,
    load: Load,
    free: np.ndarray,
    settings: Settings,
    pool: ThreadPool,
) -> Response | None:
    """Of a solid without loose pieces; None if it is a mechanism."""
    phase, solid, tol = medium.phase, medium.phase > 0, settings.tol
    backend = backend_on(settings.device, pool)
    if load.platens:
        case, choice = platen_case(load.component, load.platens == "bonded"), Choice(MULTIGRID)
    else:
        case = UNIT_STRAINS[load.component]
        grid = medium.voxel_size, True, tol, 0, phase.shape
        choice = choose_preconditioner(phase, moduli, *grid, backend, medium.fields)
    shares = np.bincount(phase[solid], minlength=len(moduli.bearing)) / phase.size
    lam, mu = moduli.lame @ shares  # Voigt's bound preconditions the mean strains
    voigt = lam * SWELLING + mu * np.diag([2, 2, 2, 1, 1, 1])
    compliance = np.linalg.pinv(free @ voigt @ free, rtol=1e-10)
    voids, least = not moduli.bearing[phase].all(), MECHANISM * moduli.softest * shares.sum()

    def follow(choice: Choice) -> Response | None:
        sparse, own = choice.first == MULTIGRID, replace(case, strain=case.strain.copy())
        cell = _cell(medium, own, sparse, backend)
        loading = Loading(Linearised(cell, own.strain, compliance))
        spectrum = Spectrum(moduli.softest, voids or sparse, sparse)
        modulus, error = loading.modulus(spectrum, least, tol, choice.most_steps)
        if not modulus:
            return None
        strains, stresses, errors = _points(loading, modulus, load.strains, settings)
        field = np.zeros(phase.shape, np.float32)
        field[solid] = cell.plastic_strain(solid)
        return Response(
            np.interp(load.strains, strains, stresses) * moduli.unit,
            field,
            modulus * moduli.unit,
            offset_yield(strains, stresses, modulus) * moduli.unit,
            float(max(error, *errors)),
            loading.iterations,
        )

    with suppress(SlowConvergence):
        return follow(choice)
    return follow(Choice(MULTIGRID))


def _cell(medium: Medium, case: LoadCase, sparse: bool, backend: Backend) -> cells.PlasticCell:
    shape, state = medium.phase.shape, 4 * (law.STATE + 6 * (backend.device != CPU))
    if sparse:
        sizes = Sizes.of(medium.phase > 0, medium.voxel_size)
        needed = backend.multigrid_bytes(sizes, 2) + state * sizes.elements
    else:
        padded = math.prod(field_shape(shape, True)) / 3
        needed = backend.fft_bytes(shape, True, 0, lean=True) + state * padded  # as two solutions
    box = BOX_BYTES * math.prod(shape)
    require_room(backend.device, shape, box, needed + box * (backend.device != CPU))
    kinds: Any = cells
    if backend.device != CPU:
        from voxprop.physics.gpu import plasticity as kinds
    return (kinds.ListCell if sparse else kinds.GridCell)(medium, backend.pool, [case, case])


def _points(
    loading: Loading, modulus: float, targets: np.ndarray, settings: Settings
) -> np.ndarray:
    """The strains, stresses and errors from the origin on, at the `targets` and between them.

    Until the yield strength is passed, no step is over half the `OFFSET`, so that it does not
    depend on the targets.
    """
    points, yielded = [(0.0, 0.0, 0.0)], False
    for target in targets.tolist():
        while left := target - points[-1][0]:
            size = left if yielded else left / math.ceil(1.999999 * left / OFFSET)
            loading.begin(size)
            cuts = 0
            while not (found := loading.balance(settings.tol)):
                if (cuts := cuts + 1) > MOST_CUTS:
                    raise StepLimitError(
                        f"Newton's method did not converge beyond a strain of {points[-1][0]:.3g}, "
                        f"although the step was halved {MOST_CUTS} times; loosen `tol`, or give "
                        "the solid some hardening"
                    )
                loading.cut()
                size /= 2
            points.append((strain := target - (left - size), *found))
            yielded |= found[0] <= modulus * (strain - OFFSET)
            settings.progress(strain / targets[-1])
    return np.transpose(points)


def offset_yield(strains: np.ndarray, stresses: np.ndarray, modulus: float) -> float:
    """Where the curve first meets the elastic line through the `OFFSET`, or NaN."""
    crossings = PchipInterpolator(strains, strains - stresses / modulus).solve(OFFSET, False, False)
    return float(modulus * (crossings[0] - OFFSET)) if len(crossings) else math.nan
