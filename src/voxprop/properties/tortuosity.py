"""The tortuosity factor of a phase, as TauFactor defines it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, cast

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.faces import joining_faces
from voxprop.physics.conduction.homogenisation import CONTRAST_LIMIT, joined, phases_of
from voxprop.physics.conduction.network import Fields, solve_load_case
from voxprop.physics.conduction.plates import plate_ends
from voxprop.physics.conduction.request import BYTES_A_VOXEL, Request
from voxprop.physics.devices import running_on
from voxprop.physics.phases import Labels, each_label, phase_mask, phase_name
from voxprop.physics.scan import blocked_note
from voxprop.physics.transport import Options, pool_for
from voxprop.properties.base import measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import Picture, Table, number_text
from voxprop.properties.options import AXES, Option, label_option
from voxprop.properties.resolution import conduction_margin
from voxprop.properties.result import Result, absent_notes, solver_rows
from voxprop.properties.transport import (
    SURFACE,
    SURFACES,
    flux_pictures,
    fluxes_and_potentials,
    in_plane,
    on_core,
)
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import ThreadPool
from voxprop.volume import Volume

BOUNDARY = "fixed values on the two outer faces, closed sides"
CONVENTION = "tau = fraction * D / D_eff, with the phase's total fraction"
EXPONENT = "Bruggeman's b and Archie's m are one number: D_eff / D = fraction^b, F = fraction^-m"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tortuosity(Result):
    """Its quantities are `tau_x`, `D_x` for D_eff / D and its inverse `F_x`, for each axis solved.

    Attributes
    ----------
    factors, diffusivity, percolating, steps : dict
        By axis: tau, which is infinite where the phase is blocked; D_eff / D; the share of the
        phase that joins the two faces; and the iterations.
    label : int or tuple of int
        The phase's label, or its labels if it has several.
    fraction : float
        Its volume fraction, with each `partial` label's times its relative diffusivity.
    partial : dict of int to float
        The labels that conduct less than the phase, and their diffusivity over its own.
    fields : dict of str to Fields
        By axis: the potential, which falls from 1 to 0, and the flux for D = 1.
    surface, device : str
        What was used.
    """

    factors: dict[str, float]
    diffusivity: dict[str, float]
    percolating: dict[str, float]
    label: Labels
    fraction: float
    partial: dict[int, float]
    steps: dict[str, int]
    fields: dict[str, Fields]
    surface: str
    device: str

    @property
    def exponents(self) -> dict[str, float]:
        """By axis: Bruggeman's b in D_eff / D = fraction^b, which is Archie's cementation exponent.

        It is infinite where the phase is blocked, and NaN if it fills the volume.
        """
        return {a: bruggeman_exponent(d, self.fraction) for a, d in self.diffusivity.items()}

    def title(self) -> str:
        return f"Tortuosity of {phase_name(self.label)}"

    def roles(self) -> dict[int, str]:
        roles = dict.fromkeys(each_label(self.label), "conducts")
        roles |= {n: f"D={d:g}" for n, d in self.partial.items()}
        return {n: roles.get(n, "insulator") for n in self.volume.counts()}

    def _convention(self) -> str:
        weighted = f", {self.fraction:.6f} with the partial ones weighted by their D"
        return CONVENTION + weighted * bool(self.partial)

    def method(self) -> dict[str, str]:
        solver = solver_rows(self, "finite volumes", sum(self.steps.values()))
        surface = SURFACES[self.surface]
        conventions = {"convention": self._convention(), "exponent": EXPONENT}
        return {"boundary": BOUNDARY, "surface": surface, **solver, **conventions}

    def tables(self) -> list[Table]:
        lines = {
            "tortuosity": self.factors,
            "D_eff / D": self.diffusivity,
            "formation factor": _formation_factors(self.diffusivity),
            "Bruggeman exponent": self.exponents,
            "cementation exponent": self.exponents,
            "percolating share": self.percolating,
        }
        rows = [[name, *map(number_text, values.values())] for name, values in lines.items()]
        return [Table([["", *self.factors], *rows])]

    def details(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "tortuosity": self.factors,
            "relative_diffusivity": self.diffusivity,
            "formation_factor": _formation_factors(self.diffusivity),
            "bruggeman_exponent": self.exponents,
            "cementation_exponent": self.exponents,
            "percolating_share": self.percolating,
            "partial": self.partial,
            "convention": self._convention(),
            "boundary": BOUNDARY,
            "surface": self.surface,
            "device": self.device,
            "tol": self.origin.options["tol"],
            "steps": self.steps,
        }

    def targets(self) -> dict[str, float]:
        """A study has the same ones for every sample, so a 2D image stands for its prism."""
        axes = self.origin.options["axes"]
        factors = {f"tau_{axis}": self.factors.get(axis, 1.0) for axis in axes}
        return factors | {f"D_{axis}": self.diffusivity.get(axis, self.fraction) for axis in axes}

    def headline(self) -> dict[str, float]:
        return {f"tau_{axis}": factor for axis, factor in self.factors.items()}

    def compared(self) -> dict[str, list[float]]:
        return {"tortuosity": [*self.diffusivity.values()]}

    def pictures(self) -> list[Picture]:
        caption = "Each flux is for D = 1, with the potential falling from 1 to 0 along its axis."
        return flux_pictures(self.fields, caption)

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return fluxes_and_potentials(self.fields)


def bruggeman_exponent(diffusivity: float, fraction: float) -> float:
    if not diffusivity:
        return math.inf
    return math.log(diffusivity) / math.log(fraction) if fraction < 1 else math.nan


def _of_core(core: Core, box: Tortuosity, whole: Tortuosity) -> Tortuosity:
    scaled = {name: tau * core.share / core.filled for name, tau in whole.factors.items()}
    factors = core.by_axis(box.factors, scaled)
    own = {name: value / core.share for name, value in whole.diffusivity.items()}
    diffusivity = core.by_axis(box.diffusivity, own)
    return replace(
        box,
        quantities=_quantities(factors, diffusivity),
        factors=factors,
        diffusivity=diffusivity,
        percolating=core.by_axis(box.percolating, whole.percolating),
        fraction=whole.fraction / core.filled,
        steps=core.by_axis(box.steps, whole.steps),
        fields=on_core(core, box.fields, whole.fields),
    )


def _quantities(factors: dict[str, float], diffusivity: dict[str, float]) -> dict[str, float]:
    named = {f"tau_{name}": factor for name, factor in factors.items()}
    named |= {f"D_{name}": value for name, value in diffusivity.items()}
    return named | {f"F_{name}": value for name, value in _formation_factors(diffusivity).items()}


def _formation_factors(diffusivity: dict[str, float]) -> dict[str, float]:
    return {name: 1 / value if value else math.inf for name, value in diffusivity.items()}


def _parse_partial(texts: list[str]) -> dict[int, float]:
    try:
        pairs = (text.lower().split(":d=") for text in texts)
        partial = {int(label): float(value) for label, value in pairs}
    except ValueError:
        partial = {}
    if len(partial) < len(texts):
        raise InputError(f"cannot read {' '.join(texts)}; name each label once, as in 2:D=0.12")
    return partial


def _check_partial(partial: Mapping[Any, float] | None) -> dict[int, float] | None:
    """A study's settings have the labels as text."""
    if not partial:
        return None
    if not isinstance(partial, Mapping) or not all(f"{n}".lstrip("-").isdigit() for n in partial):
        raise InputError(f"{partial!r} names no labels; give `partial` as in {{2: 0.12}}")
    for value in partial.values():
        if not (isinstance(value, Real) and 1 / CONTRAST_LIMIT <= value <= 1):
            raise InputError(
                f"D={value} is out of range; give a partial phase's diffusivity over that of "
                f"`label`, from {1 / CONTRAST_LIMIT:g} to 1"
            )
    return {int(label): float(value) for label, value in partial.items()}


def _check_labels_differ(options: Mapping[str, Any]) -> None:
    if both := {*each_label(options["label"])} & {*(options["partial"] or ())}:
        raise InputError(f"label {min(both)} is in both `label` and `partial`; leave it out of one")


@measurement(
    label=label_option("the phase that conducts"),
    partial=Option(
        "a label that conducts less, such as carbon binder, with its diffusivity over the "
        "phase's, as in 2:D=0.12; may be repeated",
        check=_check_partial,
        metavar="LABEL:D=..",
        gather=_parse_partial,
    ),
    check=_check_labels_differ,
    axes=AXES,
    surface=SURFACE,
    bytes_per_voxel=BYTES_A_VOXEL,
    for_fields=lambda _, options: {"fields": options["axes"]},
    along_core=_of_core,
    use="conduction",
    pores="label",
    most_bytes_per_voxel=135,
    resolution=conduction_margin,
)
def tortuosity(
    volume: Volume,
    label: int | Sequence[int],
    *,
    partial: Mapping[int, float] | None = None,
    axes: str = "xyz",
    surface: str = "smooth",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Progress | None = None,
) -> Tortuosity:
    """Solve for a phase's tortuosity factor, between two plates and with closed sides.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    label : int or sequence of int
        The phase that conducts. Several labels conduct as one phase, their union.
    partial : dict of int to float, optional
        Labels that conduct less, such as carbon binder, each with its diffusivity over the phase's.
        Each counts in the fraction by that share.
    axes : str
        The axes to solve along. That across a 2D image is left out.
    tol : float
        The largest relative distance to the converged factors of this grid.
    surface, threads, device, fields, progress
        As for `conductivity`.

    Returns
    -------
    Tortuosity
        tau = fraction * D / D_eff, which has no unit.

    References
    ----------
    Cooper et al., SoftwareX 5 (2016), 203, doi:10.1016/j.softx.2016.09.002.
    """
    if not (measured := in_plane(volume, axes)):
        raise InputError(
            f"there is nothing to measure along {axes!r}; give `axes` along which the image is "
            f"more than one voxel thick, from {in_plane(volume, 'xyz')!r}"
        )
    label = cast(Labels, label)  # as the option's check leaves it
    partial = dict(partial or {})
    with pool_for(volume, threads) as pool, running_on(device):
        fields = in_plane(volume, fields)
        options = Options(tol, pool, device, fields, progress, surface == "smooth")
        counts = volume.counts(pool)
        conducting, images = (*each_label(label), *partial), options.images
        check_memory(volume, _count(counts, conducting), measured, options, graded=bool(partial))
        mask = phase_mask(volume, label, pool)
        if partial:
            mask = phase_mask(volume, conducting, pool)
        joining = joining_faces(images.pieces(images.put(mask), False))
        del mask
        found = of_paths(joining, volume, label, counts, measured, options, partial)
    absent = absent_notes(dict.fromkeys(conducting), counts)
    return replace(found, notes=found.notes + absent)


def _count(counts: Mapping[int, int], label: Labels) -> int:
    return sum(count for each, count in counts.items() if each in each_label(label))


def check_memory(
    volume: Volume, count: int, axes: str, options: Options, phases: int = 1, graded: bool = False
) -> None:
    """Refuse solves on `count` voxels that would not fit, with the fields of so many `phases`."""
    for name in axes:
        _request(volume, count, name, options, graded).check_memory(phases * len(options.fields))


def _request(volume: Volume, count: int, along: str, options: Options, graded: bool) -> Request:
    shape, edges, device = volume.labels.shape, volume.voxel_size, options.device
    ends = plate_ends("xyz".index(along))
    # With one conductor, single precision serves within these limits and saves half.
    slender = max(shape) * max(edges) / min(edges) > 2048
    compact = options.tol >= 1e-4 and not (slender or graded)
    return Request(shape, edges, ends, device, count / volume.labels.size, compact, options.smooth)


def _count_joined(joining: np.ndarray, axis: int, pool: ThreadPool) -> int:
    return int(sum(pool.by_slab(lambda faces: np.count_nonzero(faces & 1 << axis), joining)))


def of_paths(
    joining: np.ndarray,
    volume: Volume,
    label: Labels,
    counts: Mapping[int, int],
    axes: str,
    options: Options,
    partial: Mapping[int, float] | None = None,
) -> Tortuosity:
    """The tortuosity of conductors whose `joining_faces` are known. `counts` are by label.

    `joining` is among the `images` of the options, within `running_on`.
    """
    names, partial = [name for name in "xyz" if name in axes], dict(partial or {})
    relative = dict.fromkeys(each_label(label), 1.0) | partial
    shape, count, images = joining.shape, _count(counts, tuple(relative)), options.images
    if partial:
        materials = {n: relative.get(n, 0.0) for n in counts}
        phase, table = phases_of(volume.labels, materials, options.pool)
        phase = images.put(phase)
    diffusivity, percolating = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    steps, kept, error = dict.fromkeys(names, 0), {}, 0.0
    for done, name in enumerate(names):
        axis = "xyz".index(name)
        percolating[name] = _count_joined(joining, axis, images.pool) / count
        if not percolating[name]:
            continue
        request = _request(volume, count, name, options, bool(partial))
        if partial:
            network = request.network(
                joined(phase, joining, axis, images.pool), table, options.pool
            )
        else:  # the faces that a piece joins serve as its phase
            network = request.network(joining, [n >> axis & 1 for n in range(8)], options.pool)
        report = options.part(done, len(names)).report
        energy, bound, steps[name] = solve_load_case(network, axis, options.tol, report)
        diffusivity[name], error = energy, max(error, bound / (energy - bound))
        if name in options.fields:
            kept[name] = network.fields()
            for values in kept[name].potential, kept[name].flux:
                values /= shape[axis] * volume.voxel_size[axis]
        del network
    fraction = sum(d * counts.get(n, 0) for n, d in relative.items()) / joining.size
    if options.smooth:  # which can overshoot Wiener's bound
        diffusivity = {name: min(value, fraction) for name, value in diffusivity.items()}
    factors = {name: fraction / d if d else math.inf for name, d in diffusivity.items()}
    percolates = [diffusivity.get(name) != 0 for name in "xyz"]
    subject = phase_name(label).capitalize()
    return Tortuosity(
        volume=volume,
        quantities=_quantities(factors, diffusivity),
        factors=factors,
        diffusivity=diffusivity,
        percolating=percolating,
        label=label,
        fraction=fraction,
        error=error,
        steps=steps,
        notes=blocked_note(subject, percolates, "its tortuosity there is infinite"),
        fields=kept,
        surface="smooth" if options.smooth else "stepped",
        partial=partial,
        device=options.device,
    )
