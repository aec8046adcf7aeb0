"""A compression test: the force, the apparent modulus and the failure load of a specimen."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.devices import running_on
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.graded import PowerLaw
from voxprop.physics.elasticity.materials import Isotropic, Phases, assign
from voxprop.physics.phases import phase_mask
from voxprop.properties.base import measurement
from voxprop.properties.display import FieldSlices, Picture, Table
from voxprop.properties.options import Option
from voxprop.properties.platens import is_part, require_contact
from voxprop.properties.resolution import ELASTICITY
from voxprop.properties.result import Result, solver_rows
from voxprop.properties.stiffness import ELASTIC, material_notes, vtk_fields
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume
from voxprop.volume.labels import FEW_LABELS
from voxprop.volume.loading import in_memory
from voxprop.volume.spacing import METRES

PASCALS = {"Pa": 1.0, "kPa": 1e3, "MPa": 1e6, "GPa": 1e9}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Compression(Result):
    """Its quantities are `force` and `failure_load` in N, `modulus`, and `stiffness` in N/mm.

    Attributes
    ----------
    phases : dict
        Each label's material.
    element : str
        The one that was used.
    area, height : float
        The sample's mean cross-section in mm², pores included, and the platens' distance in mm.
    contact_area : dict of str to float
        The area in mm² of the loaded solid on the "bottom" and on the "top" platen.
    is_part : bool
        Whether the specimen is a whole bone or a part, and so no sample of a uniform material.
    loaded_share : float
        The share of the solid that joins the two platens.
    load_share : dict of str to dict of int to float
        At the "bottom" and at the "top" platen, each solid label's share of the force, as in
        `load_share["top"][2]`. It is empty if there is no force.
    failure_load_error : float
        The solver's estimate of the failure load's relative error, and of the absolute error of
        `load_share`. It is within `tol` unless rounding prevents that. `error` is the force's.
    steps : int
        The iterations.
    device : str
        What solved.
    fields, effective_strain : ElasticFields, ndarray of shape (x, y, z)
        Under the test's strain, or None. The stress is in the unit of E.
    """

    phases: dict[int, Any]
    element: str
    area: float
    height: float
    contact_area: dict[str, float]
    is_part: bool
    loaded_share: float
    load_share: dict[str, dict[int, float]]
    failure_load_error: float
    steps: int
    device: str
    fields: ElasticFields | None
    effective_strain: np.ndarray | None

    def title(self) -> str:
        return f"Compression along {self.origin.options['axis']}"

    def roles(self) -> dict[int, str]:
        return {label: str(material) for label, material in self.phases.items()}

    def method(self) -> dict[str, str]:
        asked = self.origin.options
        return {
            "test": f"{100 * asked['strain']:g}% between {asked['platens']} platens, free sides",
            "specimen": f"{self.height:.5g} mm high, {self.area:.5g} mm² in cross-section",
            "contact": " and ".join(
                f"{area:.5g} mm² on the {platen} platen"
                for platen, area in self.contact_area.items()
            ),
            "failure": f"when {100 * asked['critical_volume']:g}% of the loaded solid passes an "
            f"effective strain of {asked['critical_strain']:g} (Pistoia), "
            f"solved to {self.failure_load_error:.1e}\n"
            "Pistoia's constants are bone's; for a solid that yields, use voxprop's strength",
            **solver_rows(self, f"{self.element} elements, multigrid", self.steps),
        }

    def tables(self) -> list[Table]:
        (values,) = super().tables()
        if self.is_part:
            ordered = sorted(values.rows, key=lambda row: row[0] not in self.headline())
            values = Table(ordered, header=False)
        if not 2 <= len(labels := self.load_share.get("top", ())) <= FEW_LABELS:
            return [values]
        rows = [
            [f"label {label}", *(f"{at[label]:z.1%}" for at in self.load_share.values())]
            for label in labels
        ]
        header = ["share of the load", *(f"{platen} platen" for platen in self.load_share)]
        return [values, Table([header, *rows])]

    def details(self) -> dict[str, Any]:
        details = super().details()
        return details | {
            "unit": self.volume.unit,  # of the voxel size, as in every result
            "modulus_unit": details["unit"],
            "phases": {label: material.constants for label, material in self.phases.items()},
            "element": self.element,
            "area": self.area,
            "height": self.height,
            "contact_area": self.contact_area,
            "is_part": self.is_part,
            "units": {**self.units, "area": "mm²", "height": "mm", "contact_area": "mm²"},
            "loaded_share": self.loaded_share,
            "load_share": self.load_share,
            "failure_load_error": self.failure_load_error,
            "steps": self.steps,
            "device": self.device,
        }

    def headline(self) -> dict[str, float]:
        """A material has stresses, by which its sub-volumes are compared. A part has forces."""
        names = ("stiffness", "failure_load") if self.is_part else ("modulus", "failure_stress")
        return {name: self.quantities[name] for name in names}

    def compared(self) -> dict[str, list[float]]:
        return {name: [self.quantities[name]] for name in ("stiffness", "failure_load")}

    def is_material(self) -> bool:
        return not self.is_part

    def pictures(self) -> list[Picture]:
        if self.fields is None or self.effective_strain is None:
            return []
        asked = self.origin.options
        caption = (
            f"The von Mises stress in {asked['unit']}, and the effective strain, at "
            f"{100 * asked['strain']:g}% compression along {asked['axis']}."
        )
        shown = {"von_mises": self.fields.von_mises, "effective_strain": self.effective_strain}
        return [FieldSlices(shown, caption)]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        if self.fields is None or self.effective_strain is None:
            raise InputError("the solid carries no load, so it has no fields; leave out `fields`")
        return vtk_fields(self.fields) | {"effective_strain": self.effective_strain}


def _share(keyword: str, example: float) -> Callable[[float], float]:
    def check(value: float) -> float:
        if not 0 < value < 1:
            raise InputError(
                f"`{keyword}={value:g}` is out of range; give a fraction above 0 and below 1, "
                f"such as {example:g} for {100 * example:g}%"
            )
        return value

    return check


def _check_materials(materials: dict[int, Any], unit: str) -> None:
    for label, material in materials.items():
        if isinstance(material, Isotropic) and material.is_fluid:
            raise InputError(f"the free sides let the fluid of label {label} out; make it void")
        if isinstance(material, PowerLaw) and material.source and unit != "MPa":
            raise InputError('the named laws for bone are in MPa; give `unit="MPa"`')


@measurement(
    phases=ELASTIC.option(),
    unit=Option("the unit of E", choices=tuple(PASCALS)),
    axis=Option("the platens press along this axis", choices=tuple("xyz")),
    strain=Option("the shortening over the height", float, check=_share("strain", 0.01)),
    platens=Option(
        "bonded platens hold the end faces, and sliding ones let them spread",
        choices=("bonded", "sliding"),
    ),
    critical_strain=Option(
        "the effective strain at which the solid fails, in Pistoia's criterion",
        float,
        check=_share("critical_strain", 0.007),
    ),
    critical_volume=Option(
        "the share of the solid that has failed at the failure load",
        float,
        check=_share("critical_volume", 0.02),
    ),
    element=Option(
        "auto is hex8, that of bone solvers, or selective where hex8 would lock; blended is less "
        "stiff on thin features",
        choices=("auto", "hex8", "selective", "blended"),
    ),
    fields=Option(None),
    bytes_per_voxel=10,  # to find the pieces; the solver checks what the solid needs
    most_bytes_per_voxel=450,
    for_fields=lambda *_: {"fields": True},
    takes_mask=True,
    use="mechanics",
    resolution=ELASTICITY._replace(exact_on_layers=False),  # the platens bend them
)
def compress(
    volume: Volume,
    phases: Phases,
    *,
    unit: str,
    axis: str = "z",
    strain: float = 0.01,
    platens: str = "bonded",
    critical_strain: float = 0.007,
    critical_volume: float = 0.02,
    element: str = "auto",
    voxel_size: str | None = None,
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: bool = False,
    progress: Progress | None = None,
) -> Compression:
    """Compress a specimen between two rigid platens, with free sides, by linear finite elements.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to material, or one material
        As for `stiffness`. With a `PowerLaw`, the volume has grey values.
    unit : {"Pa", "kPa", "MPa", "GPa"}
        The unit of E, and so of the modulus and the stresses.
    axis : {"x", "y", "z"}
        The platens lie on the two faces across it.
    strain : float
        The shortening over the height, positive.
    platens : {"bonded", "sliding"}
        Whether the end faces are glued to the platens, or spread without friction.
    critical_strain, critical_volume : float
        Pistoia's criterion: at the failure load, the share `critical_volume` of the solid that
        joins the platens has an effective strain over `critical_strain`.
    element : {"auto", "hex8", "selective", "blended"}
        As for `stiffness`. `auto` is `selective`, which is `hex8` unless some nu is above 0.4.
    voxel_size : str, optional
        Such as "60.7um". It is needed unless the volume has one with a unit.
    tol : float
        The relative distance to the converged force and failure load of this grid.
    threads, device, progress
        As for `stiffness`.
    fields : bool
        Keep the stress and strain in each voxel.

    Returns
    -------
    Compression
        The `force` and the `failure_load` in N, positive; the `stiffness` in N/mm; and in `unit`
        the apparent `modulus` and the `failure_stress`, both over the whole cross-section.

    References
    ----------
    Pistoia et al., Bone 30 (2002), 842, for the failure load.
    """
    from voxprop.physics.elasticity.solids import Settings, excess_bulk  # loads numba
    from voxprop.physics.elasticity.sparse.compression import PlatenTest, between_platens

    volume = in_memory(volume, voxel_size=voxel_size)
    if volume.unit is None:
        raise InputError(
            "a force in newtons needs the voxel size with its unit, and this volume has none; "
            'give it, as in `voxel_size="60um"`'
        )
    along, notes = "xyz".index(axis), tuple[str, ...]()
    if volume.labels.shape[along] == 1 and np.count_nonzero(np.equal(volume.labels.shape, 1)) == 1:
        raise InputError(
            f"this is a 2D image, across {axis}; give an `axis` that lies in its plane"
        )
    counts = volume.counts()
    materials = assign(counts, phases)
    stiff = tuple(label for label, material in materials.items() if not material.is_void)
    _check_materials(materials, unit)
    if element == "auto":
        solids = (materials[label] for label in stiff)
        matrices = [(Isotropic(1, m.nu) if isinstance(m, PowerLaw) else m).matrix for m in solids]
        element = "selective" if stiff and excess_bulk(np.array(matrices)).any() else "hex8"
    part = False
    if stiff:
        require_contact(bearing := phase_mask(volume, stiff), along, volume.region)
        part = is_part(bearing, volume.mask, along)
        del bearing
    test = PlatenTest(along, platens == "bonded", critical_volume, bool(fields))
    settings = Settings(element, tol, threads or 1, part_of(progress), device)
    with running_on(device), settings.pool(volume.labels.size) as pool:
        solved = between_platens(volume, materials, test, settings, pool)

    edges = [edge * METRES[str(volume.unit)] / METRES["mm"] for edge in volume.voxel_size]
    height = volume.labels.shape[along] * edges[along]
    area = sum(counts.values()) * math.prod(edges) / height
    modulus = solved.modulus * volume.labels.size / sum(counts.values())
    newtons = area * METRES["mm"] ** 2 * PASCALS[unit]  # under a unit stress
    failure_stress = 0.0
    if modulus:
        reached = solved.failing_strain
        failure_stress = modulus * critical_strain / reached if reached else math.nan
        if part:
            whose = "the image's" if volume.mask is None else "its mean"
            notes += (
                "This is a part, and no sample of one material: its modulus and failure stress are "
                f"over {whose} cross-section, and sub-volumes would say nothing of it.",
            )
    elif solved.loaded.any():
        notes += (
            "The solid folds where voxels meet only at an edge or a corner, so it carries no load.",
        )
    else:
        notes += (
            f"No piece of the solid joins the two platens along {axis}, so it carries no load.",
        )
    if solved.fields and solved.effective_strain is not None:
        for values in solved.fields.stress, solved.fields.strain, solved.effective_strain:
            values *= strain
    solid = sum(counts[label] for label in stiff)
    return Compression(
        volume=volume,
        quantities={
            "force": modulus * strain * newtons,
            "stiffness": modulus * newtons / height,
            "modulus": modulus,
            "failure_load": failure_stress * newtons,
            "failure_stress": failure_stress,
        },
        units={
            "force": "N",
            "stiffness": "N/mm",
            "modulus": unit,
            "failure_load": "N",
            "failure_stress": unit,
        },
        error=solved.error,
        notes=notes + material_notes(volume, phases, materials, element),
        phases=materials,
        element=element,
        area=area,
        height=height,
        contact_area={
            platen: np.count_nonzero(solved.loaded.take(end, along))
            * math.prod(edges)
            / edges[along]
            for platen, end in (("bottom", 0), ("top", -1))
        },
        is_part=part,
        loaded_share=int(np.count_nonzero(solved.loaded)) / max(solid, 1),
        load_share=solved.load_share,
        failure_load_error=solved.failure_error,
        steps=solved.steps,
        device=device,
        fields=solved.fields,
        effective_strain=solved.effective_strain,
    )
