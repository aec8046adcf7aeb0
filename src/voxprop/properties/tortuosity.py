"""The tortuosity factor of a phase, as TauFactor defines it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces
from voxprop.physics.conduction.network import Fields, solve_load_case
from voxprop.physics.conduction.plates import plate_ends
from voxprop.physics.conduction.request import BYTES_A_VOXEL, Request
from voxprop.physics.devices import CPU, running_on
from voxprop.physics.phases import Labels, each_label, phase_mask, phase_name
from voxprop.physics.scan import blocked_note
from voxprop.physics.transport import Options, pool_for
from voxprop.properties.base import measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import Picture, Table, number_text
from voxprop.properties.options import AXES, label_option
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
from voxprop.volume import Volume

BOUNDARY = "fixed values on the two outer faces, closed sides"
CONVENTION = "tau = fraction * D / D_eff, with the phase's total fraction"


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
        Its volume fraction.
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
    steps: dict[str, int]
    fields: dict[str, Fields]
    surface: str
    device: str

    def title(self) -> str:
        return f"Tortuosity of {phase_name(self.label)}"

    def roles(self) -> dict[int, str]:
        conducting = each_label(self.label)
        return {n: "conducts" if n in conducting else "insulator" for n in self.volume.counts()}

    def method(self) -> dict[str, str]:
        solver = solver_rows(self, "finite volumes", sum(self.steps.values()))
        surface = SURFACES[self.surface]
        return {"boundary": BOUNDARY, "surface": surface, **solver, "convention": CONVENTION}

    def tables(self) -> list[Table]:
        lines = {
            "tortuosity": self.factors,
            "D_eff / D": self.diffusivity,
            "formation factor": _formation_factors(self.diffusivity),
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
            "percolating_share": self.percolating,
            "convention": CONVENTION,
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

    def pictures(self) -> list[Picture]:
        caption = "Each flux is for D = 1, with the potential falling from 1 to 0 along its axis."
        return flux_pictures(self.fields, caption)

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return fluxes_and_potentials(self.fields)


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


@measurement(
    label=label_option("the phase that conducts"),
    axes=AXES,
    surface=SURFACE,
    bytes_per_voxel=BYTES_A_VOXEL,
    for_fields=lambda _, options: {"fields": options["axes"]},
    along_core=_of_core,
    use="conduction",
    pores="label",
    most_bytes_per_voxel=135,
)
def tortuosity(
    volume: Volume,
    label: int | Sequence[int],
    *,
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
    with pool_for(volume, threads) as pool:
        fields = in_plane(volume, fields)
        options = Options(tol, pool, device, fields, progress, surface == "smooth")
        counts = volume.counts(pool)
        check_memory(volume, _count(counts, label), measured, options)
        joining = joining_faces(pieces(phase_mask(volume, label, pool), False, pool=pool))
        found = of_paths(joining, volume, label, counts, measured, options)
    absent = absent_notes(dict.fromkeys(each_label(label)), counts)
    return replace(found, notes=found.notes + absent)


def _count(counts: Mapping[int, int], label: Labels) -> int:
    return sum(count for each, count in counts.items() if each in each_label(label))


def check_memory(volume: Volume, count: int, axes: str, options: Options, phases: int = 1) -> None:
    """Refuse solves on `count` voxels that would not fit, with the fields of so many `phases`."""
    for name in axes:
        _request(volume, count, name, options).check_memory(phases * len(options.fields))


def _request(volume: Volume, count: int, along: str, options: Options) -> Request:
    shape, edges, device = volume.labels.shape, volume.voxel_size, options.device
    ends = plate_ends("xyz".index(along))
    # With one conductor, single precision serves within these limits and saves half.
    slender = max(shape) * max(edges) / min(edges) > 2048
    compact = device == CPU and options.tol >= 1e-4 and not slender
    return Request(shape, edges, ends, device, count / volume.labels.size, compact, options.smooth)


def _count_joined(axis: int, joining: np.ndarray) -> int:
    return int(np.count_nonzero(joining & 1 << axis))


def of_paths(
    joining: np.ndarray,
    volume: Volume,
    label: Labels,
    counts: Mapping[int, int],
    axes: str,
    options: Options,
) -> Tortuosity:
    """The tortuosity of a phase whose `joining_faces` are known. `counts` are by label."""
    names = [name for name in "xyz" if name in axes]
    shape, count = joining.shape, _count(counts, label)
    diffusivity, percolating = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    steps, kept, error = dict.fromkeys(names, 0), {}, 0.0
    for done, name in enumerate(names):
        axis = "xyz".index(name)
        joined = sum(options.pool.by_slab(partial(_count_joined, axis), joining))
        if not joined:
            continue
        percolating[name] = joined / count
        conducts = [float(faces >> axis & 1) for faces in range(8)]
        with running_on(options.device, options.pool.size):
            network = _request(volume, count, name, options).network(
                joining, conducts, options.pool
            )
            report = options.part(done, len(names)).report
            energy, bound, steps[name] = solve_load_case(network, axis, options.tol, report)
            diffusivity[name], error = energy, max(error, bound / (energy - bound))
            if name in options.fields:
                kept[name] = network.fields()
                for values in kept[name].potential, kept[name].flux:
                    values /= shape[axis] * volume.voxel_size[axis]
            del network
    fraction = count / joining.size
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
        device=options.device,
    )
