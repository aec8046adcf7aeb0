"""The effective stiffness of a volume of isotropic phases."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.physics import scan
from voxprop.physics.boundary import choose_boundary, refuse_layers, without_repeats
from voxprop.physics.devices import CPU, choose_device, require_room, running_on
from voxprop.physics.elasticity import fields as elastic_fields
from voxprop.physics.elasticity import lagrangian
from voxprop.physics.elasticity.cell import Cell, bytes_needed
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.load_cases import AnyCell, Progress, Solution, by_energy, by_window
from voxprop.physics.elasticity.materials import Isotropic, assign
from voxprop.physics.elasticity.tensors import VOIGT, bond, carried_stresses, relax, rotate
from voxprop.physics.linalg.cg import Spectrum
from voxprop.runtime.threads import Team, thread_count
from voxprop.volume.core import Volume, as_volume

# The weight of the hourglass modes. docs/stiffness.md has the refinement study behind `blended`.
ELEMENTS = {"blended": 0.5, "hex8": 1.0}
BOUNDARIES = ("auto", "periodic", "interior")
SCHEMES = ("fem", "augmented-lagrangian")
TOLERANCES = (1e-6, 0.5)
# Single precision cannot follow a load through a phase this much softer than the stiffest.
CONTRAST_LIMIT = 1e-6


@dataclass(frozen=True, eq=False)
class Stiffness:
    """A Voigt stiffness (xx, yy, zz, yz, xz, xy; engineering shear), in the unit of `E`.

    `error` estimates the relative Frobenius distance to the fully converged tensor of this grid.
    `steps` counts each load case's iterations. `notes` are for whoever reads the result.
    `fields` are those under a unit mean stress in the component `load`, if they were asked for.
    """

    matrix: np.ndarray
    boundary: str
    element: str
    error: float
    steps: tuple[int, ...]
    shape: tuple[int, ...]
    fractions: dict[int, float]
    percolates: tuple[bool, ...]
    notes: tuple[str, ...]
    load: str | None = None
    fields: ElasticFields | None = None
    device: str = CPU


def stiffness(
    volume: Volume | ArrayLike,
    phases: Mapping[int, Isotropic],
    *,
    boundary: str = "auto",
    element: str = "blended",
    scheme: str = "fem",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    load: str | None = None,
) -> Stiffness:
    """Solve for the effective stiffness, to a relative Frobenius error of `tol`.

    `phases` gives each label's material; label 0 is void unless named. `boundary` is `periodic`
    for a unit cell, `interior` for a scan, or `auto` to decide from how well opposite faces match.
    `progress` is called with the share of the work done. `load` asks for the fields under a unit
    mean stress: one of `xx` to `xy`, or `auto` for the first that the solid can carry, if any.
    `device` is `cpu`, `cuda`, `cuda:N`, or `torch-cpu` for the GPU's code on the host.
    """
    check_choice("boundary", boundary, BOUNDARIES)
    check_choice("element", element, ELEMENTS)
    check_choice("scheme", scheme, SCHEMES)
    if load is not None:
        check_choice("load", load, ("auto", *VOIGT))
        if scheme != "fem":
            raise InputError("only the finite elements give fields; leave out --scheme")
    if not TOLERANCES[0] <= tol <= TOLERANCES[1]:
        raise InputError(
            f"tol={tol:g} is out of range; give one from {TOLERANCES[0]:g} to {TOLERANCES[1]:g}"
        )
    threads, device = thread_count(threads), device_for(scheme, device)
    volume = as_volume(volume)
    fractions = volume.fractions()
    materials = assign(fractions, phases)
    labels = without_repeats(volume.labels)
    chosen = boundary == "auto"
    boundary, notes = choose_boundary(labels, boundary)
    periodic = boundary == "periodic"
    _check_memory(volume.labels.shape if load else labels.shape, periodic, scheme, load, device)

    # Phase 0 is void, and the distinct solids follow.
    solids = list(dict.fromkeys(material for material in materials.values() if material.E))
    numbers = [solids.index(m) + 1 if m.E else 0 for _, m in sorted(materials.items())]
    phase = np.array(numbers, np.min_scalar_type(len(solids)))[
        np.searchsorted(sorted(materials), labels)
    ]
    carried, cracked = np.eye(6), None
    if not all(numbers):
        carried, cracked = _percolation(phase > 0, periodic, volume.voxel_size)

    load = load and _carried_load(load, carried if cracked is None else cracked)
    stress, fields = np.eye(6)[VOIGT.index(load)] if load else None, None

    report = progress or (lambda _: None)
    if not carried.any():
        solution = Solution(np.zeros((6, 6)), 0.0, (0,) * 6)
    elif set(numbers) == {1}:
        solution = Solution(solids[0].matrix, 0.0, (0,) * 6)
        if stress is not None:
            strain = np.linalg.solve(solution.matrix, stress)
            fields = ElasticFields(stress.astype(np.float32), strain.astype(np.float32))
    elif scheme == "fem":
        options = periodic, ELEMENTS[element], tol, threads, device, report, stress
        with running_on(device, threads):
            solution, fields = _finite_elements(phase, solids, volume.voxel_size, carried, *options)
        if not periodic:
            notes += tuple(scan.cautions(phase > 0, _spanned(carried)))
    elif all(numbers) and periodic:
        (lam, mu), unit = _lame_table(solids)
        found = lagrangian.augmented_lagrangian(
            lam[phase], mu[phase], volume.voxel_size, tol, report
        )
        solution = Solution(found.matrix * unit, found.error, found.steps)
    else:
        raise InputError(
            "the augmented-Lagrangian scheme needs --boundary periodic and no true void; give the "
            "void a small stiffness, as in --phase 0:E=0.7,nu=0.33, or leave out --scheme"
        )
    report(1.0)
    if cracked is not None:
        solution = replace(solution, matrix=relax(solution.matrix, cracked))
    if chosen and not periodic:
        moduli = [0.0, *(solid.matrix[0, 0] for solid in solids)]
        refuse_layers(phase, moduli, solution.matrix.diagonal())
    percolates = _spanned(carried if cracked is None else cracked)
    if fields is not None:
        whole = (*volume.labels.shape, 6)
        fields = ElasticFields(*(np.broadcast_to(f, whole) for f in (fields.stress, fields.strain)))
    return Stiffness(
        matrix=solution.matrix,
        boundary=boundary,
        element=element if scheme == "fem" else "spectral",
        error=solution.error,
        steps=solution.steps,
        shape=volume.labels.shape,
        fractions=fractions,
        percolates=percolates,
        notes=_notes(percolates, carried, cracked is not None) + notes,
        load=load,
        fields=fields,
        device=device,
    )


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"there is no {name} {value!r}; choose one of {', '.join(choices)}")


def device_for(scheme: str, device: str) -> str:
    """The full name of a device, if it can be used and the scheme runs there."""
    if scheme != "fem" and device != CPU:
        raise InputError(
            f"the {scheme} scheme runs only on the cpu; leave out --scheme or --device"
        )
    return choose_device(device)


def cell_on(
    device: str,
    lam: np.ndarray,
    mu: np.ndarray,
    reference: tuple[float, float],
    edges: Sequence[float],
    blend: float,
    team: Team,
) -> AnyCell:
    if device == CPU:
        return Cell(lam, mu, reference, edges, blend, team)
    from voxprop.physics.pytorch.cell import TensorCell

    return TensorCell(lam, mu, reference, edges, blend, device)


def _percolation(
    solid: np.ndarray, periodic: bool, voxel_size: Sequence[float]
) -> tuple[np.ndarray, np.ndarray | None]:
    """Projectors on the stresses to solve for, and on those that an oblique crack then leaves."""
    found = pieces(solid, periodic)
    carried = carried_stresses(span * voxel_size for span in found.spans.values())
    if periodic or (plane := scan.oblique_crack(found, _spanned(carried))) is None:
        return carried, None
    return np.eye(6), carried_stresses([plane * voxel_size])


def _spanned(carried: np.ndarray) -> tuple[bool, ...]:
    return tuple(bool(along) for along in carried.diagonal()[:3])


def _carried_load(load: str, carried: np.ndarray) -> str | None:
    possible = [
        name for name, share in zip(VOIGT, carried.diagonal(), strict=True) if share > 0.999
    ]
    if load == "auto":
        return next(iter(possible), None)
    if load not in possible:
        remedy = f"choose from {', '.join(possible)}" if possible else "leave out the fields"
        raise InputError(f"the solid cannot carry the load {load}; {remedy}")
    return load


def _check_memory(
    shape: Sequence[int], periodic: bool, scheme: str, load: str | None, device: str
) -> None:
    voxels = math.prod(shape)
    cell = np.take(shape if periodic else scan.closed_shape(shape), _turned(shape)).tolist()
    on_host, in_tensors = bytes_needed(cell) + 24.0 * voxels, 0
    on_host += bool(load) * elastic_fields.BYTES_A_VOXEL * voxels
    if scheme != "fem":
        on_host = lagrangian.BYTES_A_VOXEL * voxels
    elif device != CPU:
        from voxprop.physics.pytorch.cell import bytes_needed as tensor_bytes

        # The fields are made on the host, and take about as much as a cell there.
        # Without them the peak is in finding the pieces, whose seams matter on a thin volume.
        on_host = on_host if load else math.prod(cell) * (24 + 80 / min(cell))
        in_tensors = tensor_bytes(cell)
    require_room(device, shape, on_host, in_tensors)


def _turned(shape: Sequence[int]) -> list[int]:
    """Vectors run along z and threads share out x, so give z the longest axis and x the next."""
    z, *others = sorted((2, 0, 1), key=lambda axis: -shape[axis])
    return [*others, z]


def _lame_table(solids: Sequence[Isotropic]) -> tuple[np.ndarray, float]:
    """Lambda and mu of each phase, shape (2, phases), and their unit: the largest shear modulus."""
    table = np.array([(0.0, 0.0), *(solid.lame for solid in solids)]).T
    unit = float(table[1].max())
    return (table / unit).astype(np.float32), unit


def _finite_elements(
    phase: np.ndarray,
    solids: Sequence[Isotropic],
    voxel_size: Sequence[float],
    carried: np.ndarray,
    periodic: bool,
    blend: float,
    tol: float,
    threads: int,
    device: str,
    progress: Progress,
    stress: np.ndarray | None,
) -> tuple[Solution, ElasticFields | None]:
    order = _turned(phase.shape)
    turn = np.eye(3)[order]
    phase, carried = phase.transpose(order), bond(turn) @ carried @ bond(turn).T
    window = scan.windows(phase.shape, _spanned(carried))
    inside, fields = tuple(map(slice, phase.shape)), None

    (lam, mu), unit = _lame_table(solids)
    bulk = lam + 2 / 3 * mu
    softness = np.minimum(bulk / bulk.max(), mu)
    firm = softness >= CONTRAST_LIMIT
    if not firm[1:].all():
        firm_spans = pieces(firm[phase], periodic).spans.values()
        if np.trace(carried_stresses(firm_spans)) < np.trace(carried) - 0.5:
            raise InputError(
                f"the load must pass through a phase over {1 / CONTRAST_LIMIT:,.0f} times softer "
                "than the stiffest; make that phase void, or stiffer"
            )
    spectrum = Spectrum(float(softness[firm].min()), voids=not firm[phase].all())

    if not periodic:
        phase = scan.closed(phase, _spanned(carried), bond=int(mu.argmax()))
    if not phase.all():
        # Loose islands carry nothing, and would cost steps to relax.
        phase = phase * pieces(phase > 0, corners=True).percolating()

    with Team(min(threads, 1 + phase.size // 50_000)) as team:
        reference = float(bulk.max()) - 2 / 3, 1.0
        edges = [voxel_size[axis] for axis in order]
        cell = cell_on(device, lam[phase], mu[phase], reference, edges, blend, team)
        if periodic:
            found = by_energy(cell, spectrum, carried, tol, progress)
        else:
            found = by_window(cell, spectrum, carried, window, tol, progress)
        if stress is not None:
            weights = [np.ones(size) for size in phase.shape] if periodic else window
            mean = elastic_fields.mean_strain(cell, weights, carried, bond(turn) @ stress)
            moved = cell.displacement(mean)
            del cell
            fields = elastic_fields.in_voxels(moved, mean, edges, lam[phase], mu[phase])
            fields = ElasticFields(fields.stress[inside], fields.strain[inside])
            fields = elastic_fields.turned_back(fields, order, unit)
    steps = tuple(int(count) for count in bond(turn).T @ found.steps)
    return Solution(rotate(found.matrix, turn.T) * unit, found.error, steps), fields


def _notes(percolates: Sequence[bool], carried: np.ndarray, cracked: bool) -> tuple[str, ...]:
    blocked = [axis for axis, along in zip("xyz", percolates, strict=True) if not along]
    if blocked:
        axes = " or ".join(blocked)
        return (f"The solid does not percolate along {axes}, so it has no stiffness there.",)
    if cracked:
        return ("An oblique crack cuts through the solid, so it has no stiffness across it.",)
    if np.trace(carried) < 5.5:
        return (
            "No piece of the solid percolates in three directions, so some strains meet no "
            "stiffness.",
        )
    return ()
