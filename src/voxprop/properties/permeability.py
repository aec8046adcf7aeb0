"""The absolute permeability, by Stokes flow through the pores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.boundary import choose_boundary, without_repeats
from voxprop.physics.devices import running_on
from voxprop.physics.flow.fields import Fields
from voxprop.physics.flow.homogenisation import periodic_flow, permeameter_flow
from voxprop.physics.flow.request import BYTES_A_VOXEL, Request
from voxprop.physics.phases import Labels, each_label, phase_mask, phase_name
from voxprop.physics.scan import blocked_note
from voxprop.physics.transport import Options, pool_for
from voxprop.properties.base import measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import FieldSlices, Picture, Table, number_text
from voxprop.properties.options import AXES, Option, label_option
from voxprop.properties.resolution import STOKES
from voxprop.properties.result import Result, absent_notes, boundary_row, solver_rows
from voxprop.properties.transport import in_plane
from voxprop.runtime.progress import Progress
from voxprop.volume import Volume
from voxprop.volume.spacing import METRES

MILLIDARCY = 9.869233e-16  # m²
CONVENTION = "mean velocity over the whole sample = -k / viscosity * pressure gradient"
_ENTRIES = {"k_xx": (0, 0), "k_yy": (1, 1), "k_zz": (2, 2)}
_ENTRIES |= {"k_yz": (1, 2), "k_xz": (0, 2), "k_xy": (0, 1)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Permeability(Result):
    """Its quantities are `k_xx` to `k_xy`, and the principal values `k_1` >= `k_2` >= `k_3`.

    What was not solved is NaN. If the voxel size has a unit, `k_xx_mD` and so on are in millidarcy.

    Attributes
    ----------
    matrix : ndarray, shape (3, 3)
        In `unit`. A scan has only the diagonal, and a 2D image nothing across its plane.
    unit : str
        "m²" if the voxel size has a unit, and else "voxel²" or "(unit of the voxel size)²".
    label : int or tuple of int
        The pores' label, or their labels.
    porosity : float
        Their volume fraction, closed pores included.
    throats : dict of str to float
        By axis, the width in voxels of the widest ball that can pass along it.
    steps : dict of str to int
        By axis, the iterations.
    fields : dict of str to Fields
        By axis, the pressure and the velocity for unit viscosity and a unit pressure gradient.
    boundary : str
        "periodic" or "mixed".
    device : str
        The one that solved.
    """

    matrix: np.ndarray
    unit: str
    label: Labels
    porosity: float
    throats: dict[str, float]
    steps: dict[str, int]
    fields: dict[str, Fields]
    boundary: str
    device: str

    @property
    def millidarcy(self) -> np.ndarray | None:
        """`matrix` in millidarcy, if the voxel size has a unit."""
        return self.matrix / MILLIDARCY if self.volume.unit else None

    def title(self) -> str:
        return "Permeability"

    def roles(self) -> dict[int, str]:
        return {n: "pore" if n in each_label(self.label) else "solid" for n in self.volume.counts()}

    def method(self) -> dict[str, str]:
        rows = boundary_row(self)
        if self.boundary == "mixed":
            rows["boundary"] += ": pressures on two faces, closed sides"
        rows |= solver_rows(self, "Stokes flow on a staggered grid", sum(self.steps.values()))
        return rows | {"convention": CONVENTION}

    def tables(self) -> list[Table]:
        axes = np.flatnonzero(np.isfinite(self.matrix.diagonal())).tolist()
        names, block = ["xyz"[axis] for axis in axes], self.matrix[np.ix_(axes, axes)]
        # A coupling within the solver's error of zero is shown as 0.
        noise = max(self.error, 1e-6) * np.sqrt(np.outer(block.diagonal(), block.diagonal()))
        block = np.where(abs(block) < noise, 0, block)
        scales = {self.unit: 1.0} | ({"mD": 1 / MILLIDARCY} if self.volume.unit else {})
        tables = []
        if self.boundary == "periodic":
            for unit, scale in scales.items():
                rows = [_row(name, row * scale) for name, row in zip(names, block, strict=True)]
                if principal := [k * scale for k in self._principal() if not math.isnan(k)]:
                    rows.append(_row("principal values", principal))
                tables.append(Table([[f"permeability ({unit})", *names], *rows]))
            rows = []
        else:
            rows = [_row(f"permeability ({u})", block.diagonal() * s) for u, s in scales.items()]
        widths = (f"{self.throats[n]:.1f}" if n in self.throats else "blocked" for n in names)
        rows.append(["controlling throat (voxels)", *widths])
        return [*tables, Table([["", *names], *rows])]

    def details(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "porosity": self.porosity,
            "permeability": self.matrix,
            "unit": self.unit,
            "voxel_size_unit": self.volume.unit,
            "millidarcy": self.millidarcy,
            "principal_values": self._principal(),
            "throat_voxels": self.throats,
            "convention": CONVENTION,
            "boundary": self.boundary,
            "boundary_requested": self.origin.options["boundary"],
            "device": self.device,
            "tol": self.origin.options["tol"],
            "steps": self.steps,
        }

    def columns(self) -> dict[str, Any]:
        throats = {f"throat_{axis}_voxels": self.throats.get(axis) for axis in "xyz"}
        return {**self.quantities, "unit": self.unit, **throats, "boundary": self.boundary}

    def targets(self) -> dict[str, float]:
        """In millidarcy if there is a unit. The couplings only if every volume will have them."""
        cells = self.origin.options["boundary"] == "periodic"
        names = [
            n for n in (_ENTRIES if cells else self.headline()) if np.isfinite(self.quantities[n])
        ]
        suffix = "_mD" if self.volume.unit else ""
        return {name + suffix: self.quantities[name + suffix] for name in names}

    def headline(self) -> dict[str, float]:
        diagonal = {name: self.quantities[name] for name in ("k_xx", "k_yy", "k_zz")}
        return {name: k for name, k in diagonal.items() if not math.isnan(k)}

    def compared(self) -> dict[str, list[float]]:
        return {"permeability": [*self.headline().values()]}

    def options_for_parts(self) -> dict[str, Any]:
        return {"boundary": "mixed"}

    def pictures(self) -> list[Picture]:
        caption = (
            "Each flow is for unit viscosity, under a unit fall of the pressure per length along "
            "its axis, so the mean velocity is the permeability in the voxel size's unit."
        )
        return [FieldSlices(self.voxel_fields(), caption)] if self.fields else []

    def voxel_fields(self) -> dict[str, np.ndarray]:
        velocities = {f"velocity_{axis}": each.velocity for axis, each in self.fields.items()}
        return velocities | {f"pressure_{axis}": f.pressure for axis, f in self.fields.items()}

    def _principal(self) -> list[float]:
        return [self.quantities[f"k_{rank}"] for rank in (1, 2, 3)]


def _row(name: str, values: Any) -> list[str]:
    return [name, *map(number_text, values)]


def _of_core(core: Core, box: Permeability, whole: Permeability) -> Permeability:
    matrix = box.matrix.copy()
    matrix[core.axis, core.axis] = whole.matrix[core.axis, core.axis] / core.share
    return replace(
        box,
        **_quantities(matrix, core.volume, 0),
        porosity=whole.porosity / core.filled,
        throats=core.by_axis(box.throats, whole.throats),
        steps=core.by_axis(box.steps, whole.steps),
        fields={
            axis: Fields(core.placed(each.pressure, np.nan), core.placed(each.velocity))
            for axis, each in core.by_axis(box.fields, whole.fields).items()
        },
    )


@measurement(
    label=label_option("the pore phase"),
    axes=AXES,
    boundary=Option(
        "periodic for a cell's whole tensor; mixed for a scan, with pressures on two faces and "
        "closed sides; auto compares the faces",
        choices=("auto", "periodic", "mixed"),
    ),
    bytes_per_voxel=BYTES_A_VOXEL,
    for_fields=lambda _, options: {"fields": options["axes"]},
    along_core=_of_core,
    use="flow",
    pores="label",
    most_bytes_per_voxel=560,
    resolution=STOKES,
)
def permeability(
    volume: Volume,
    label: int | Sequence[int],
    *,
    axes: str = "xyz",
    boundary: str = "auto",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Progress | None = None,
) -> Permeability:
    """Solve for the absolute permeability, by Stokes flow with no slip on the pores' walls.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    label : int or sequence of int
        The pore phase. Several labels are one pore space, their union. All others are solid.
    axes : str
        The axes to solve along. That across a 2D image is left out.
    boundary : {"auto", "periodic", "mixed"}
        `periodic` gives a cell's tensor. `mixed` holds two faces at a pressure and closes the
        others, which gives the diagonal. `auto` compares opposite faces.
    tol : float
        The largest relative distance to the converged result on this grid, in any direction.
    threads, device, fields, progress
        As for `conductivity`.

    Returns
    -------
    Permeability
        In m², or in the voxel size's own unit squared if that has no name.

    References
    ----------
    Harlow and Welch, Phys. Fluids 8 (1965), 2182, doi:10.1063/1.1761178, for the grid.
    """
    label, shape = cast(Labels, label), volume.labels.shape  # as the option's check leaves it
    if not (measured := in_plane(volume, axes)):
        raise InputError(
            f"there is no flow to solve along {axes!r}; give `axes` along which the image is more "
            f"than one voxel thick, from {in_plane(volume, 'xyz')!r}"
        )
    numbers = ["xyz".index(name) for name in measured]
    fields = "".join(name for name in measured if name in fields)
    Request(shape, 0, 0, len(fields), device).check_memory()
    with pool_for(volume, threads) as pool, running_on(device):
        counts = volume.counts(pool)
        if counts.keys() <= set(each_label(label)):
            raise InputError(
                f"{phase_name(label)} fills the volume, and without a solid the permeability is "
                "infinite; give `label` the pores' label alone"
            )
        pore = without_repeats(phase_mask(volume, label, pool))
        boundary, notes = choose_boundary(pore, boundary)
        options = Options(tol, pool, device, fields, progress)
        images, section = options.images, pore.shape
        found = images.pieces(images.put(pore), boundary == "periodic")
        del pore
        solve = periodic_flow if boundary == "periodic" else permeameter_flow
        flow = solve(found, section, volume.voxel_size, numbers, options)
    matrix = flow.matrix * METRES[volume.unit or "m"] ** 2
    subject = phase_name(label).capitalize()
    notes += blocked_note(subject, (matrix.diagonal() != 0).tolist(), "no fluid passes that way")
    return Permeability(
        volume=volume,
        **_quantities(matrix, volume, flow.rank),
        label=label,
        porosity=sum(counts.get(n, 0) for n in each_label(label)) / sum(counts.values()),
        throats={"xyz"[axis]: width for axis, width in flow.throats.items()},
        steps={"xyz"[axis]: count for axis, count in flow.steps.items()},
        fields={
            "xyz"[axis]: each.repeated(shape, axis, volume.voxel_size[axis])
            for axis, each in flow.fields.items()
        },
        boundary=boundary,
        device=device,
        error=flow.error,
        notes=notes + absent_notes(dict.fromkeys(each_label(label)), counts),
    )


def _quantities(matrix: np.ndarray, volume: Volume, rank: int) -> dict[str, Any]:
    """A result's matrix, quantities and units. Only `rank` principal values are not zero."""
    values = {name: float(matrix[entry]) for name, entry in _ENTRIES.items()}
    axes = ["xyz".index(name) for name in in_plane(volume, "xyz")]
    block, principal = matrix[np.ix_(axes, axes)], np.full(3, np.nan)
    if np.isfinite(block).all():
        principal[: len(axes)] = np.linalg.eigvalsh(block)[::-1]
        principal[rank : len(axes)] = 0
    values |= {f"k_{n}": value for n, value in enumerate(principal.tolist(), 1)}
    unit = "voxel²" if volume.voxel_size == (1, 1, 1) else "(unit of the voxel size)²"
    units = dict.fromkeys(values, unit := "m²" if volume.unit else unit)
    if volume.unit:
        darcies = {f"{name}_mD": value / MILLIDARCY for name, value in values.items()}
        values, units = values | darcies, units | dict.fromkeys(darcies, "mD")
    return {"matrix": matrix, "quantities": values, "unit": unit, "units": units}
