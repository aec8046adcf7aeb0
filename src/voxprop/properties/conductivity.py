"""The effective conductivity tensor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxprop.physics.conduction.bounds import wiener_bounds
from voxprop.physics.conduction.conductors import (
    Conductor,
    as_text,
    conductor,
    conductors,
    has_tensors,
    wiener_tensors,
)
from voxprop.physics.conduction.homogenisation import homogenise
from voxprop.physics.conduction.network import Fields
from voxprop.physics.conduction.request import TENSOR_BYTES_A_VOXEL
from voxprop.physics.phases import assign_materials
from voxprop.physics.scan import measured_axes
from voxprop.physics.transport import Options, pool_for
from voxprop.properties.base import measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import Bounds, Picture, Table, number_text
from voxprop.properties.options import Materials, boundary_option
from voxprop.properties.phases import as_phases
from voxprop.properties.resolution import ELASTICITY, conduction_margin
from voxprop.properties.result import Result, absent_notes, boundary_row, solver_rows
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

CONVENTION = "flux = -K gradient, in the order x, y, z; in the unit of k"
_ENTRIES = ((0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1))
CONDUCTING = Materials(conductor, 0.0, {"k": 80}, ("k_axial", "k_transverse", "axis"))


def assign_conductivities(labels: Iterable[int], phases: Mapping[int, Any]) -> dict[int, Any]:
    return assign_materials(labels, conductors(phases), 0.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Conductivity(Result):
    """Its quantities are `K_xx` to `K_xy`, and the principal values `K_1` >= `K_2` >= `K_3`.

    What lies across the plane of a 2D image is not measured, and is NaN: for a plane of x and y,
    the quantities that involve z, and `K_3`.

    Attributes
    ----------
    matrix : ndarray, shape (3, 3)
        In the unit of `k`. A 2D image stands for the prism that has it as its section.
    plate_fluxes : ndarray of shape (3, 3), or None
        For a scan: row i is the mean flux under a unit gradient between two plates across axis i.
    phases, fractions : dict
        Each label's conductivity and volume fraction; with `interior`, under the window.
    steps, percolates : tuple
        For x, y and z: the iterations, and whether a conducting path runs along it, or None
        across a 2D image.
    fields : dict of str to Fields
        The potential and flux under a unit gradient along each axis that was asked for.
    boundary, surface, device : str
        What was used.
    """

    matrix: np.ndarray
    plate_fluxes: np.ndarray | None
    boundary: str
    surface: str
    phases: dict[int, Conductor]
    fractions: dict[int, float]
    steps: tuple[int, ...]
    percolates: tuple[bool | None, ...]
    fields: dict[str, Fields]
    device: str

    @property
    def between_plates(self) -> tuple[float, ...] | None:
        """For a scan: what this sample conducts between two plates across x, y and z.

        The closed sides hinder a tilted flux, so it can be less than the diagonal of `matrix`.
        """
        return None if self.plate_fluxes is None else tuple(self.plate_fluxes.diagonal().tolist())

    def title(self) -> str:
        return "Effective conductivity"

    def roles(self) -> dict[int, str]:
        return {label: as_text(k) for label, k in self.phases.items()}

    def label_fractions(self) -> dict[int, float]:
        return self.fractions

    def method(self) -> dict[str, str]:
        scheme = "blended elements, for tensors" if has_tensors(self.phases) else "finite volumes"
        solver = solver_rows(self, scheme, sum(self.steps))
        surface = {"surface": SURFACES[self.surface]}
        return boundary_row(self) | surface | solver | {"convention": CONVENTION}

    def tables(self) -> list[Table]:
        # Couplings far below their row's and column's diagonal are rounding, and are shown as 0.
        noise = 1e-6 * np.sqrt(abs(np.outer(self.matrix.diagonal(), self.matrix.diagonal())))
        shown, axes = self.matrix * (abs(self.matrix) > noise), measured_axes(self.shape)
        header = ["conductivity", *("xyz"[axis] for axis in axes)]
        rows = [["xyz"[axis], *map(number_text, shown[axis, axes])] for axis in axes]
        principal = map(number_text, (self.K_1, self.K_2, self.K_3)[: len(axes)])
        return [Table([header, *rows]), Table([["principal values", *principal]], header=False)]

    def details(self) -> dict[str, Any]:
        return {
            "phases": {label: {"k": k} for label, k in self.phases.items()},
            "conductivity": _measured(self.matrix, measured_axes(self.shape)),
            "principal_values": (self.K_1, self.K_2, self.K_3),
            "convention": CONVENTION,
            "source": "solver",
            "boundary": self.boundary,
            "boundary_requested": self.origin.options["boundary"],
            "surface": self.surface,
            "device": self.device,
            "tol": self.origin.options["tol"],
            "steps": self.steps,
            "percolates": dict(zip("xyz", self.percolates, strict=True)),
        }

    def columns(self) -> dict[str, Any]:
        return {**self.quantities, "boundary": self.boundary}

    def targets(self) -> dict[str, float]:
        """A study has the same six for every sample, so a 2D image stands for its prism."""
        return {f"K{i + 1}{j + 1}": self.matrix[i, j] for i, j in sorted(_ENTRIES)}

    def headline(self) -> dict[str, float]:
        names = (f"K_{2 * 'xyz'[axis]}" for axis in measured_axes(self.shape))
        return {name: self.quantities[name] for name in names}

    def compared(self) -> dict[str, list[float]]:
        return {"conductivity": [*self.headline().values()]}

    def options_for_parts(self) -> dict[str, Any]:
        return {"boundary": "uniform" if self.boundary == "uniform" else "mixed"}

    def pictures(self) -> list[Picture]:
        caption = "Each flux is under a unit fall of the potential per length along its axis."
        low, high = wiener_tensors(self.volume, self.fractions, self.phases).diagonal(0, 1, 2)
        limits = {f"K_{2 * 'xyz'[a]}": (low[a], high[a]) for a in measured_axes(self.shape)}
        return [*flux_pictures(self.fields, caption), Bounds({"Wiener": limits})]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return fluxes_and_potentials(self.fields)


def _measured(matrix: np.ndarray, axes: Sequence[int], other: ArrayLike = np.nan) -> np.ndarray:
    """The entries in the rows and columns of `axes`, and `other` elsewhere."""
    seen = np.isin(range(3), axes)
    return np.where(np.outer(seen, seen), matrix, other)


def _quantities(matrix: np.ndarray, axes: Sequence[int]) -> dict[str, float]:
    matrix, principal = _measured(matrix, axes), np.full(3, np.nan)
    principal[: len(axes)] = np.linalg.eigvalsh(matrix[np.ix_(axes, axes)]).clip(0)[::-1]
    quantities = {f"K_{'xyz'[i]}{'xyz'[j]}": float(matrix[i, j]) for i, j in _ENTRIES}
    return quantities | {f"K_{rank}": value for rank, value in enumerate(principal.tolist(), 1)}


def _of_core(core: Core, box: Conductivity, whole: Conductivity) -> Conductivity:
    """The box's tensor, scaled along the axis until it fits the whole core's mean flux.

    That flux has a unit gradient along the axis. If the tensor's row and column there are scaled
    by s, and R is its inverse, that is s² = R_aa flux_a + s (R_ab flux_b + R_ac flux_c).
    """
    assert box.plate_fluxes is not None and whole.plate_fluxes is not None
    axis, fluxes = core.axis, box.plate_fluxes.copy()
    fluxes[axis] = whole.plate_fluxes[axis] / core.share
    terms = np.linalg.pinv(box.matrix, hermitian=True)[axis] * fluxes[axis]
    across = terms.sum() - terms[axis]
    scale = (across + np.sqrt(across**2 + 4 * abs(terms[axis]))) / 2
    of_box = box.matrix[axis, axis]
    of_whole = scale**2 * of_box if of_box else fluxes[axis, axis]
    matrix = core.tensor(box.matrix, of_box, of_whole * core.share)
    return replace(
        box,
        **core.shared(box, whole),
        matrix=matrix,
        plate_fluxes=fluxes,
        quantities=_quantities(matrix, measured_axes(box.shape)),
        fields=on_core(core, box.fields, whole.fields),
    )


@measurement(
    phases=replace(CONDUCTING.option(), check=lambda phases: conductors(as_phases(phases))),
    boundary=boundary_option(
        "uniform", more="; uniform sets uniform-gradient Dirichlet conditions"
    ),
    surface=SURFACE,
    bytes_per_voxel=TENSOR_BYTES_A_VOXEL,
    for_fields=lambda *_: {"fields": "xyz"},
    along_core=_of_core,
    use="conduction",
    most_bytes_per_voxel=195,
    resolution=lambda o: ELASTICITY if has_tensors(o["phases"]) else conduction_margin(o),
)
def conductivity(
    volume: Volume,
    phases: Mapping[int, Any],
    *,
    boundary: str = "auto",
    surface: str = "smooth",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Progress | None = None,
) -> Conductivity:
    """Solve for the effective conductivity, by homogenisation with cell-centred finite volumes.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to float or array of shape (3, 3)
        Each label's conductivity `k`, in any unit. Label 0 insulates unless named. With a tensor
        among them the volume is solved on finite elements, and its `surface` is stepped.
        `directions` and `orientations`, which are keywords of `load`, turn the tensors.
    boundary : {"auto", "periodic", "mixed", "interior", "uniform"}
        As for `stiffness`. `mixed` puts the sample between two plates, with closed sides, along
        each axis in turn. `uniform` sets uniform-gradient Dirichlet conditions on every face.
    surface : {"smooth", "stepped"}
        `smooth` takes a staircase of voxels for the tilted or curved interface that was imaged,
        and keeps flat faces and right angles. `stepped` solves the voxels as they are.
    tol, threads, device, progress
        As for `stiffness`.
    fields : str
        The axes whose potential and flux are kept, as in "xz".

    Returns
    -------
    Conductivity
        In the unit of `k`.
    """
    axes = measured_axes(volume.labels.shape)
    with pool_for(volume, threads) as pool:
        counts = volume.counts(pool)
        materials = assign_conductivities(counts, phases)
        fields = in_plane(volume, fields)
        options = Options(tol, pool, device, fields, progress, surface == "smooth")
        if has_tensors(materials):
            from voxprop.physics.conduction import trilinear  # loads the elastic solver

            solved = trilinear.homogenise(volume, materials, boundary, options)
            matrix, surface = solved.matrix, "stepped"
        else:
            solved = homogenise(volume, counts, materials, boundary, options)
            side_by_side = wiener_bounds(solved.fractions, materials)[1] * np.eye(3)
            matrix = _measured(solved.matrix, axes, side_by_side)
    quantities = _quantities(matrix, axes)
    unused = volume.directions is not None and not has_tensors(materials)
    notes = ("No phase has a tensor, so the directions have no effect.",) * unused
    measured: dict[str, Any] = {
        "matrix": matrix,
        "percolates": tuple(solved.percolates[a] if a in axes else None for a in range(3)),
        "notes": solved.notes + notes + absent_notes(phases, materials),
    }
    return Conductivity(
        **vars(solved) | measured,
        volume=volume,
        quantities=quantities,
        units=dict.fromkeys(quantities, "the unit of k"),
        phases=materials,
        surface=surface,
        device=device,
    )
