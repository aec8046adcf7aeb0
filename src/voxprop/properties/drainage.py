"""Primary drainage: the capillary pressure curve, and what each fluid then carries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.distribution import Distribution
from voxprop.morphology.invasion import BYTES_A_VOXEL, entry_diameters
from voxprop.physics.phases import Labels, each_label, phase_mask, phase_name
from voxprop.physics.scan import measured_axes
from voxprop.physics.transport import pool_for
from voxprop.properties import saturations
from voxprop.properties.base import measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import Curve, Distributions, FieldSlices, Fluids, Picture, Table
from voxprop.properties.options import Option, label_option
from voxprop.properties.result import Result, absent_notes
from voxprop.properties.sample import box_in_place_of, with_even_ends
from voxprop.runtime.memory import require_memory
from voxprop.runtime.progress import Progress
from voxprop.volume import Volume
from voxprop.volume.spacing import METRES

FLUIDS = {"air": (0.072, 0.0), "mercury": (0.485, 140.0)}
"""The surface tension in N/m and the contact angle: of air into water, and mercury into vacuum."""
_INLETS = {"first": "the first slice across {}", "last": "the last slice across {}"}
_INLETS["all"] = "every face"
_AT_INLET = (
    "The wetting fluid percolates only before breakthrough, while the pores at the inlet are "
    "drained more than the rest. What it carries, and Archie's n, depend on the sample's length."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Drainage(Result):
    """Its quantities are the breakthrough, the throats' percentiles and, on request, `archie_n`.

    Attributes
    ----------
    diameter, pressure, saturation : ndarray
        The curve, with a point for each throat that admits more fluid, the widest first. The
        saturation is the wetting fluid's share of all pores, after that throat is passed.
    entry : ndarray, shape (x, y, z)
        The diameter at which each voxel is filled, or 0 if it never is.
    relative : dict of str to ndarray
        On request, at some of the curve's points: `saturation`, `k_wetting`, `k_nonwetting` and
        `resistivity_index`.
    label : int or tuple of int
        The pores' label, or their labels.
    surface_tension, contact_angle : float
        In N/m and in degrees.
    """

    diameter: np.ndarray
    pressure: np.ndarray
    saturation: np.ndarray
    entry: np.ndarray
    relative: dict[str, np.ndarray]
    label: Labels
    surface_tension: float
    contact_angle: float

    def roles(self) -> dict[int, str]:
        return {n: "pore" if n in each_label(self.label) else "solid" for n in self.volume.counts()}

    def method(self) -> dict[str, str]:
        asked = self.origin.options
        fluids = f"surface tension {self.surface_tension:g} N/m, contact angle"
        return {
            "inlet": _INLETS[asked["inlet"]].format(asked["axis"]),
            "fluids": f"{fluids} {self.contact_angle:g} degrees",
            "convention": "saturation is of the wetting fluid; sizes are diameters",
        }

    def tables(self) -> list[Table]:
        shown = saturations.evenly_spaced(self.saturation, 10)
        curve = {name: values[shown] for name, values in self._columns().items()}
        curves = [_table(each, self._units()) for each in (curve, self.relative) if each]
        return [*super().tables(), *(table for table in curves if len(table.rows) > 1)]

    def details(self) -> dict[str, Any]:
        fluids = {"surface_tension": self.surface_tension, "contact_angle": self.contact_angle}
        record = super().details() | fluids | self._columns()
        return record | {"relative": self.relative, "units": {**self.units, **self._units()}}

    def headline(self) -> dict[str, float]:
        names = "breakthrough_pressure", "breakthrough_diameter", "throat_d50"
        return {name: self.quantities[name] for name in names}

    def options_for_parts(self) -> dict[str, Any]:
        return {"relative_permeability": False, "resistivity": False}

    def curves(self) -> list[Curve]:
        caption = "The pressure at which the wetting fluid's saturation falls to each value."
        capillary = "capillary", "Capillary pressure", caption, self._columns(), self._units()
        found = [Curve(*capillary, [("saturation", "pressure")], ["pressure"])]
        return found + ([saturations.curve(self.relative)] if self.relative else [])

    def pictures(self) -> list[Picture]:
        if not len(self.diameter):
            return []
        stages = saturations.evenly_spaced(self.saturation, 5)[:3]
        titles = (f"saturation {self.saturation[at]:.2f}" for at in stages)
        axis, unit = "xyz".index(self.origin.options["axis"]), self._units()["diameter"]
        sizes = {"throat diameter": {"pores": _throats(self.diameter, self.saturation)}}
        behind = "The pores' volume by the throat behind which it lies, as a porosimeter gives it."
        return [
            *self.curves(),
            Fluids(
                dict(zip(titles, self.diameter[stages], strict=True)), self.entry, self.label, axis
            ),
            Distributions(sizes, unit, min(self.volume.voxel_size), behind),
            FieldSlices(self.voxel_fields(), f"The throat that fills each voxel, in {unit}."),
        ]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return {"entry_diameter": self.entry}

    def _columns(self) -> dict[str, np.ndarray]:
        return {"diameter": self.diameter, "pressure": self.pressure, "saturation": self.saturation}

    def _units(self) -> dict[str, str]:
        return {name: self.units[f"breakthrough_{name}"] for name in ("diameter", "pressure")}


def _table(columns: dict[str, np.ndarray], units: dict[str, str]) -> Table:
    names = ["saturation", *(name for name in columns if name != "saturation")]
    header = [f"{name} ({units[name]})" if name in units else name for name in names]
    points = zip(*(columns[name] for name in names), strict=True)
    return Table([header, *([f"{value:.4g}" for value in point] for point in points)])


def _throats(diameter: np.ndarray, saturation: np.ndarray) -> Distribution:
    return Distribution.of(diameter[::-1], -np.diff(saturation, prepend=1)[::-1])


def _check_tension(value: float | None) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 < value < 5):
        raise InputError(f"`surface_tension` is {value!r}; give it in N/m, as 0.072 for water")
    return value


def _check_angle(value: float | None) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 <= value <= 180 and value != 90):
        raise InputError(f"`contact_angle` is {value!r}; give 0 to 180 degrees, other than 90")
    return value


def _check_points(value: int) -> int:
    if not (isinstance(value, Integral) and 3 <= value <= 100):
        raise InputError(f"`points` is {value!r}; give a whole number from 3 to 100")
    return value


@measurement(
    label=label_option("the pore phase"),
    axis=Option("the fluid enters and flows along this axis", choices=tuple("xyz")),
    inlet=Option(
        "it enters by the first or the last slice, or by all faces as in a porosimeter",
        choices=tuple(_INLETS),
    ),
    fluid=Option("what enters: air that displaces water, or mercury", choices=tuple(FLUIDS)),
    surface_tension=Option("in N/m, in place of the fluid's", float, check=_check_tension),
    contact_angle=Option("in degrees, in place of the fluid's", float, check=_check_angle),
    relative_permeability=Option("solve for the flow of each fluid", bool),
    resistivity=Option("solve for the resistivity index, and fit Archie's n", bool),
    points=Option("the saturations at which those two are solved", int, check=_check_points),
    bytes_per_voxel=BYTES_A_VOXEL,
    most_bytes_per_voxel=lambda options: 560 if options["relative_permeability"] else 200,
    for_fields=lambda *_: {},
    takes_mask=True,
    use="flow",
    pores="label",
)
def drainage(
    volume: Volume,
    label: int | Sequence[int],
    *,
    axis: str = "z",
    inlet: str = "first",
    fluid: str = "air",
    surface_tension: float | None = None,
    contact_angle: float | None = None,
    relative_permeability: bool = False,
    resistivity: bool = False,
    points: int = 10,
    tol: float = 1e-2,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Drainage:
    """Push a non-wetting fluid into the pores, at a pressure that rises slowly.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    label : int or sequence of int
        The pore phase. Several labels are one pore space, their union.
    axis : {"x", "y", "z"}
        The fluid enters and flows along it.
    inlet : {"first", "last", "all"}
        The slice across `axis` by which it enters, or every face.
    fluid : {"air", "mercury"}
        Air displaces water, with 0.072 N/m and 0 degrees. Mercury has 0.485 N/m and 140 degrees.
    surface_tension, contact_angle : float, optional
        In N/m and in degrees, in place of those.
    relative_permeability, resistivity : bool
        Solve for the flow of each fluid, and for the conduction of the wetting one.
    points : int
        The saturations at which they are solved, both ends included.
    tol : float
        The largest relative error that those solves leave in a ratio.
    threads, progress
        As for `conductivity`.

    Returns
    -------
    Drainage
        Pressures are 4 surface_tension |cos contact_angle| / diameter, in Pa if the voxel size has
        a unit. A 2D image stands for slits, which take half of that.

    References
    ----------
    Hilpert and Miller, Advances in Water Resources 24 (2001), 243.
    """
    label, along = cast(Labels, label), "xyz".index(axis)
    if along not in (axes := measured_axes(volume.labels.shape)):
        raise InputError(
            f'the image is one voxel thick along {axis}; give `axis="{"xyz"[axes[0]]}"`'
        )
    tension, angle = FLUIDS[fluid]
    tension = tension if surface_tension is None else surface_tension
    angle = angle if contact_angle is None else contact_angle
    phase_mask(volume, label)  # so that a refusal lists only the sample's own labels
    volume, core, notes = _jacketed(volume, axis, inlet)
    solved = core.whole if core else volume
    require_memory(solved.labels.shape, BYTES_A_VOXEL, "measure a part of it with `crop`")
    inlets = [(along, -(inlet == "last"))]
    inlets = [(a, side) for a in axes for side in (0, -1)] if inlet == "all" else inlets
    with pool_for(solved, threads) as pool:
        pore = phase_mask(solved, label, pool)
        if (count := pool.count(pore)) == pore.size:
            raise InputError(
                f"{phase_name(label)} fills the volume, so that it has no throats; give `label` "
                "the pores' label alone"
            )
        entry, throat = entry_diameters(pore, solved.voxel_size, inlets, pool)
    through = 0.0 if inlet == "all" else float(throat.take(-(inlet == "first"), along).max())
    del throat
    sizes, voxels = np.unique(entry[entry > 0], return_counts=True)
    diameter, saturation = sizes[::-1].astype(float), 1 - voxels[::-1].cumsum() / count
    curvatures = 2 if len(axes) == 3 else 1
    laplace = 2 * curvatures * tension * abs(math.cos(math.radians(angle)))
    laplace /= METRES[volume.unit or "m"]

    throats = (_throats(diameter, saturation) if len(sizes) else Distribution()).statistics()
    quantities = {
        "breakthrough_diameter": through or math.nan,
        "breakthrough_pressure": laplace / (through or math.nan),
        "breakthrough_saturation": saturation[diameter >= through][-1] if through else math.nan,
        **{f"throat_{name}": throats[name] for name in ("d10", "d50", "d90")},
        "unreached_share": 1 - voxels.sum() / count,
    }
    if not through and inlet != "all":
        notes += (f"{phase_name(label).capitalize()} does not percolate along {axis}.",)
    relative: dict[str, np.ndarray] = {}
    error = 0.0
    if relative_permeability or resistivity:
        wanted = relative_permeability, resistivity
        stages = saturations.Stages.of(solved, pore, entry, diameter, saturation, points)
        relative, error = stages.solved(axis, *wanted, tol, threads, progress)
        if saturations.last_percolating(relative) > quantities["breakthrough_saturation"]:
            notes += (_AT_INLET,)
    if resistivity:
        quantities["archie_n"] = saturations.archie_exponent(relative)
    return Drainage(
        volume=volume,
        quantities={name: float(value) for name, value in quantities.items()},
        units=_units(volume),
        diameter=diameter,
        pressure=laplace / diameter,
        saturation=saturation,
        entry=core.placed(entry) if core else entry,
        relative=relative,
        label=label,
        surface_tension=tension,
        contact_angle=angle,
        error=error,
        notes=notes + absent_notes(dict.fromkeys(each_label(label)), volume.counts()),
    )


def _jacketed(volume: Volume, axis: str, inlet: str) -> tuple[Volume, Core | None, tuple[str, ...]]:
    """What the result describes: a box, or a core whose jacket is a wall. Then any note."""
    if (volume := with_even_ends(volume)).mask is None:
        return volume, None, ()
    if inlet != "all" and (core := Core.of(volume, {"axes": axis})):
        return volume, core, ()
    note = "The result and the fractions are of the largest box inside the sample."
    return box_in_place_of(volume), None, (note,)


def _units(volume: Volume) -> dict[str, str]:
    voxels = "voxels" if volume.voxel_size == (1, 1, 1) else "the unit of the voxel size"
    length = volume.unit or voxels
    pressure = "Pa" if volume.unit else f"N/m over {voxels}"
    lengths = "breakthrough_diameter", "throat_d10", "throat_d50", "throat_d90"
    return dict.fromkeys(lengths, length) | {"breakthrough_pressure": pressure}
