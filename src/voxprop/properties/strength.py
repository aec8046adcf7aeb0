"""Strength: the stress–strain curve of a volume whose solids yield."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.boundary import choose_boundary, lattice_cell, without_repeats
from voxprop.physics.elasticity.materials import Isotropic, assign
from voxprop.physics.phases import phase_mask
from voxprop.properties import sample
from voxprop.properties.base import Options, measurement
from voxprop.properties.display import Curve, FieldSlices, Picture, Table, number_text
from voxprop.properties.options import Option
from voxprop.properties.platens import is_part, require_contact
from voxprop.properties.resolution import ELASTICITY
from voxprop.properties.result import Result, absent_notes
from voxprop.properties.stiffness import ELASTIC
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume

AXES = ("x", "y", "z", "yz", "xz", "xy")  # in Voigt order
STRAINS, MOST_STEPS = (1e-6, 0.05), 1000
LIMITS = "small strain and von Mises plasticity: nothing buckles, cracks or comes into contact"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Strength(Result):
    """Its quantities are `modulus`, `yield_strength` and `final_stress`, in the unit of E.

    Attributes
    ----------
    strain, stress : ndarray of shape (steps,)
        The curve, without its origin. Both are positive.
    plastic_strain : ndarray of shape (x, y, z)
        Each voxel's equivalent plastic strain at the last step.
    phases : dict of int to Isotropic
        Each label's material.
    boundary : {"periodic", "platens"}
        Whether it was loaded as a cell or as a specimen.
    is_part : bool
        As for `Compression`.
    element, device : str
        What was used.
    iterations : int
        Those of conjugate gradients, in all steps.
    """

    strain: np.ndarray
    stress: np.ndarray
    plastic_strain: np.ndarray
    phases: dict[int, Isotropic]
    boundary: str
    is_part: bool
    element: str
    device: str
    iterations: int

    def title(self) -> str:
        axis = self.origin.options["axis"]
        return f"Strength along {axis}" if len(axis) == 1 else f"Strength in {axis} shear"

    def roles(self) -> dict[int, str]:
        return {
            label: str(solid)
            + (f", yields at {solid.yield_stress:g}" if solid.yield_stress else "")
            + (f", hardening {solid.hardening:g}" if solid.hardening else "")
            for label, solid in self.phases.items()
        }

    def method(self) -> dict[str, str]:
        asked = self.origin.options
        if self.boundary == "platens":
            test = f"along {asked['axis']} between {asked['platens']} platens, free sides"
        else:
            test = (
                f"of strain {asked['axis'] * (3 - len(asked['axis']))}, with no other mean stress"
            )
        return {
            "boundary": self.boundary + " (chosen from the image)" * (not asked["boundary"]),
            "test": f"{100 * asked['strain']:g}% {test}",
            "limits": LIMITS,
            "solver": f"{self.element} elements, {self.iterations} iterations",
            **({} if self.device == "cpu" else {"device": self.device}),
        }

    def tables(self) -> list[Table]:
        points = zip(self.strain, self.stress, strict=True)
        rows = [(f"{strain:.5g}", number_text(stress)) for strain, stress in points]
        return [*super().tables(), Table([("strain", "stress"), *rows])]

    def details(self) -> dict[str, Any]:
        own = "strain", "stress", "boundary", "is_part", "element", "device", "iterations"
        phases = {label: material.constants for label, material in self.phases.items()}
        found = {name: getattr(self, name) for name in own}
        return super().details() | found | {"phases": phases, "limits": LIMITS}

    def headline(self) -> dict[str, float]:
        return {name: self.quantities[name] for name in ("modulus", "yield_strength")}

    def is_material(self) -> bool:
        """A part of a cell is no cell, and platens cannot shear it."""
        return not self.is_part and len(self.origin.options["axis"]) == 1

    def options_for_parts(self) -> dict[str, Any]:
        sliding = {"platens": "sliding"} if self.boundary == "periodic" else {}
        return {"boundary": "platens", "element": self.element, **sliding}

    def curves(self) -> list[Curve]:
        strain, stress = np.r_[0, self.strain], np.r_[0, self.stress]
        columns = {"strain": strain, "stress": stress}
        caption = f"Stresses are in the unit of E. The model has {LIMITS}."
        return [Curve("curve", "Stress and strain", caption, columns, {}, [tuple(columns)])]

    def pictures(self) -> list[Picture]:
        caption = (
            f"Where the solid yields: the equivalent plastic strain at {100 * self.strain[-1]:g}%. "
            "Voids, and solid that is still elastic, are grey."
        )
        return [*self.curves(), FieldSlices(self.voxel_fields(), caption)]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return {"plastic_strain": self.plastic_strain}


def _check(options: Options) -> None:
    strain, steps, phases = options["strain"], options["steps"], options["phases"]
    if not STRAINS[0] <= strain <= STRAINS[1]:
        raise InputError(
            f"`strain={strain:g}` is out of range for a model of small strains; give a fraction "
            f"from {STRAINS[0]:g} to {STRAINS[1]:g}, such as 0.01 for 1%"
        )
    if not isinstance(steps, Integral) or not 1 <= int(steps) <= MOST_STEPS:
        raise InputError(f"`steps={steps}` is out of range; give a whole number, 1 to {MOST_STEPS}")
    for label, material in phases.items():
        if not (isotropic := isinstance(material, Isotropic)) or material.is_fluid:
            kind = "a fluid" if isotropic else f"of the kind {type(material).__name__}"
            raise InputError(
                f"strength takes only isotropic solids and voids, and label {label} is {kind}; "
                "give each solid E and nu, and a yield_stress if it yields"
            )
    if not any(solid.yield_stress and not solid.is_void for solid in phases.values()):
        raise InputError("no solid in `phases` yields; give one a yield_stress, in the unit of E")


@measurement(
    phases=ELASTIC.option(),
    axis=Option("load along this axis, or shear a cell in this plane", choices=AXES),
    strain=Option("the strain at the end of the curve, at most 0.05", float),
    steps=Option("the points of the curve, evenly spaced", int),
    boundary=Option(
        "periodic for a cell, platens for a specimen (default: compare opposite faces)",
        choices=("periodic", "platens"),
    ),
    platens=Option(
        "bonded platens hold a specimen's end faces, and sliding ones let them spread",
        choices=("bonded", "sliding"),
    ),
    element=Option(
        "blended is less stiff and less strong on thin features (default: blended in a cell, as "
        "for stiffness, and selective in a specimen, as for compress)",
        choices=("blended", "selective", "hex8"),
    ),
    check=_check,
    bytes_per_voxel=10,  # to find the pieces; the solver checks what the solid needs
    most_bytes_per_voxel=550,
    for_fields=lambda *_: {},
    takes_mask=True,
    use="mechanics",
    resolution=ELASTICITY._replace(exact_on_layers=False),
)
def strength(
    volume: Volume,
    phases: Mapping[int, Isotropic],
    *,
    axis: str = "z",
    strain: float = 0.012,
    steps: int = 12,
    boundary: str | None = None,
    platens: str = "bonded",
    element: str | None = None,
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Strength:
    """Solve for the stress–strain curve, under von Mises plasticity with linear hardening.

    Strains are small, and nothing buckles or breaks. So tension and compression are alike.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to Isotropic, or one Isotropic
        Each label's material. One without a `yield_stress` stays elastic. Label 0 is void unless
        named.
    axis : {"x", "y", "z", "yz", "xz", "xy"}
        The direction of the load or, for a cell, the plane of a shear.
    strain : float
        That at the end of the curve, at most 0.05. A shear strain is the engineering one.
    steps : int
        The points of the curve.
    boundary : {"periodic", "platens"}, optional
        A periodic cell has no mean stress but that of the load. A specimen is pressed between
        platens, as by `compress`. Without it, a volume is a cell if its opposite faces match and
        no air surrounds it.
    platens : {"bonded", "sliding"}
        Whether a specimen's end faces are glued to the platens, or spread without friction.
    element : {"blended", "selective", "hex8"}, optional
        The default is that of `stiffness` for a cell, and that of `compress` for a specimen.
    tol : float
        The relative distance to the converged stress of each step, on this grid.
    threads, device, progress
        As for `stiffness`.

    Returns
    -------
    Strength
        In the unit of E, over the sample's whole cross-section. The `yield_strength` is at an
        offset of 0.2%, and NaN if the curve ends before that.
    """
    from voxprop.physics.elasticity.solids import Settings  # loads numba
    from voxprop.physics.plasticity.curve import Load, stress_strain

    notes = tuple[str, ...]()
    if boundary is None:
        volume, boundary, notes = _cell_or_specimen(volume)
    counts, component = volume.counts(), AXES.index(axis)
    materials = assign(counts, phases)
    solid = phase_mask(
        volume, tuple(n for n, material in materials.items() if not material.is_void)
    )
    if pressed := boundary == "platens":
        _check_specimen(volume, axis)
        require_contact(solid, component, volume.region)
    part = pressed and bool(solid.any()) and is_part(solid, volume.mask, component)
    element = element or ("selective" if pressed else "blended")
    strains = np.linspace(0, strain, steps + 1)[1:]
    load = Load(component, strains, platens if pressed else None)
    settings = Settings(element, tol, threads or 1, part_of(progress), device)
    found = stress_strain(volume, materials, load, settings)

    if not found.modulus:
        notes += (
            f"The solid does not span the sample, or folds freely: it carries no {axis} load.",
        )
    else:
        notes += _yield_note(found.yield_strength, strain, materials)
        notes += _buckling_note(volume, solid, materials, component if pressed else None)
    over_sample = volume.labels.size / sum(counts.values())
    stress = found.stress * over_sample
    return Strength(
        volume=volume,
        quantities={
            "modulus": found.modulus * over_sample,
            "yield_strength": found.yield_strength * over_sample,
            "final_stress": float(stress[-1]),
        },
        error=found.error,
        notes=notes + absent_notes(phases, materials),
        strain=strains,
        stress=stress,
        plastic_strain=found.plastic_strain,
        phases=materials,
        boundary=boundary,
        is_part=part,
        element=element,
        device=device,
        iterations=found.iterations,
    )


def _cell_or_specimen(volume: Volume) -> tuple[Volume, str, tuple[str, ...]]:
    """What to load, how, and notes. A specimen in air is no cell, even if its faces match."""
    if volume.mask is not None or (volume.region and volume.region.image != volume.labels.shape):
        return volume, "platens", ()
    if cell := lattice_cell(volume.labels):
        return sample.part(volume, tuple(slice(0, n) for n in cell), part="cell"), "periodic", ()
    chosen, notes = choose_boundary(without_repeats(volume.labels), "auto")
    notes = tuple(note.replace('"mixed"', '"platens"') for note in notes)
    return volume, "periodic" if chosen == "periodic" else "platens", notes


def _check_specimen(volume: Volume, axis: str) -> None:
    if len(axis) > 1:
        raise InputError(
            "platens cannot shear a specimen; give an `axis` of x, y or z, or "
            '`boundary="periodic"` if the volume is a unit cell'
        )
    if [name for name, size in zip("xyz", volume.labels.shape, strict=True) if size == 1] == [axis]:
        raise InputError(
            f"this is a 2D image, across {axis}; give an `axis` that lies in its plane"
        )


def _yield_note(found: float, strain: float, materials: Mapping[int, Isotropic]) -> tuple[str, ...]:
    if not math.isnan(found):
        return ()
    if not any(material.yield_stress for material in materials.values()):
        return ("No label of this volume yields, so it has no yield strength.",)
    remedy = f"; give a larger `strain`, up to {STRAINS[1]:g}" * (strain < STRAINS[1])
    return (f"The curve ends before its offset is 0.2%, so it has no yield strength{remedy}.",)


def _buckling_note(
    volume: Volume, solid: np.ndarray, materials: Mapping[int, Isotropic], pressed: int | None
) -> tuple[str, ...]:
    """`pressed` is the axis of the platens, if there are any."""
    from voxprop.physics.plasticity import buckling

    yields = [m.yield_stress / m.E for m in materials.values() if m.yield_stress and m.E]
    critical = {"struts": buckling.struts_strain(solid, volume.mask, volume.voxel_size)}
    if pressed is not None:
        critical["whole specimen"] = buckling.column_strain(solid, volume.voxel_size, pressed)
    return tuple(
        f"By Euler's estimate the {what} would buckle at a strain of {100 * strain:.2g}%, before "
        f"the solid yields at {100 * min(yields):.2g}%. Under compression the strength is then "
        "lower than this curve's."
        for what, strain in critical.items()
        if strain < min(yields, default=0)
    )
