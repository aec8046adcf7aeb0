"""The effective tensor of thermal expansion."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.graded import is_graded
from voxprop.physics.elasticity.materials import Phases, assign
from voxprop.physics.elasticity.tensors import VOIGT, engineering_constants
from voxprop.physics.phases import listed
from voxprop.physics.scan import measured_axes
from voxprop.properties.base import Property, measurement
from voxprop.properties.display import Directional, Picture, Table, number_text
from voxprop.properties.resolution import Margin
from voxprop.properties.result import Result, boundary_row, solver_rows
from voxprop.properties.stiffness import material_notes, stiffness
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume

CONVENTION = "the free strain of one degree, with tensor shear strain; in the unit of alpha"
MARGIN = Margin(1.25, 0.005, True)
_MODULI = ("E_x", "G_xy", "G_xz"), ("G_xy", "E_y", "G_yz"), ("G_xz", "G_yz", "E_z")
_ENTRIES = {f"alpha_{pair}": tuple(map("xyz".index, pair)) for pair in VOIGT}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Expansion(Result):
    """Its quantities are `alpha_xx` to `alpha_xy`, and their trace `alpha_volume`.

    Those across a 2D image are NaN.

    Attributes
    ----------
    matrix : ndarray, shape (3, 3)
        In the unit of `alpha`. A 2D image stands for a prism with free ends. An entry is NaN if
        the solid cannot carry that stress, since nothing then ties its pieces together.
    phases, fractions : dict
        Each label's material and volume fraction; with `interior`, under the window.
    steps : tuple of int
        The iterations of each load case.
    boundary, element, device : str
        What was used.
    """

    matrix: np.ndarray
    boundary: str
    element: str
    phases: dict[int, Any]
    fractions: dict[int, float]
    steps: tuple[int, ...]
    device: str

    def title(self) -> str:
        return "Effective thermal expansion"

    def roles(self) -> dict[int, str]:
        return {label: _role(material) for label, material in self.phases.items()}

    def label_fractions(self) -> dict[int, float]:
        return self.fractions

    def method(self) -> dict[str, str]:
        solver = solver_rows(self, f"{self.element} elements, by reciprocity", sum(self.steps))
        return boundary_row(self) | solver | {"convention": CONVENTION}

    def tables(self) -> list[Table]:
        axes, largest = measured_axes(self.shape), np.nan_to_num(abs(self.matrix)).max()
        power = 3 * math.floor(math.log10(largest) / 3) if largest else 0
        decimals = 4 - math.floor(math.log10(largest) - power) if largest else 0
        rows = [["", *("xyz"[axis] for axis in axes)]]
        for axis, row in zip(axes, self.matrix[np.ix_(axes, axes)] / 10.0**power, strict=True):
            rows += [["xyz"[axis], *("none" if np.isnan(v) else f"{v:z.{decimals}f}" for v in row)]]
        volume = [["by volume", number_text(self.alpha_volume)]] * (len(axes) == 3)
        title = f"expansion, times 1e{power}" if power else "expansion"
        return [Table(rows, title=title), *([Table(volume, header=False)] if volume else [])]

    def details(self) -> dict[str, Any]:
        return {
            "phases": {label: material.constants for label, material in self.phases.items()},
            "expansion": _in_image(self.matrix, self.shape),
            **self.quantities,
            "convention": CONVENTION,
            "boundary": self.boundary,
            "boundary_requested": self.origin.options["boundary"],
            "element": self.element,
            "device": self.device,
            "tol": self.origin.options["tol"],
            "steps": self.steps,
        }

    def columns(self) -> dict[str, Any]:
        return {**self.quantities, "boundary": self.boundary}

    def targets(self) -> dict[str, float]:
        """A study has the same six for every sample, so a 2D image stands for its prism."""
        return {name: self.matrix[at] for name, at in _ENTRIES.items()}

    def headline(self) -> dict[str, float]:
        names = (f"alpha_{2 * 'xyz'[axis]}" for axis in measured_axes(self.shape))
        return {name: self.quantities[name] for name in names}

    def compared(self) -> dict[str, list[float]]:
        return {"expansion": [*self.headline().values()]}

    def options_for_parts(self) -> dict[str, Any]:
        return {"boundary": "mixed"}

    def pictures(self) -> list[Picture]:
        if len(axes := measured_axes(self.shape)) < 2 or np.isnan(self.matrix).any():
            return []
        caption = (
            "The distance from the centre is the size of the coefficient along that direction. "
            "Where it passes through zero, the sign changes."
        )

        def along(n: np.ndarray) -> np.ndarray:
            return abs(np.einsum("...i,ij,...j", n, self.matrix, n))

        return [Directional("Thermal expansion", caption, along, axes)]


def _role(material: Any) -> str:
    if material.is_void:
        return "void"
    values = np.linalg.eigvalsh(material.expansion)
    return f"{material}, alpha " + " to ".join(dict.fromkeys(f"{v:z.4g}" for v in values[::2]))


def _in_image(matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    seen = np.isin(range(3), measured_axes(shape))
    return np.where(np.outer(seen, seen), matrix, np.nan)


def without_alpha(materials: Mapping[int, Any]) -> list[int]:
    """The labels of the solids and fluids whose expansion is not known."""
    known = {n for n, each in materials.items() if getattr(each, "alpha", None) is not None}
    return [n for n, each in materials.items() if not (each.is_void or n in known)]


_ELASTIC = Property.of(stiffness)


@measurement(
    **{keyword: _ELASTIC.options[keyword] for keyword in ("phases", "boundary", "element")},  # type: ignore[arg-type]
    bytes_per_voxel=_ELASTIC.bytes_per_voxel,
    use="mechanics",
    most_bytes_per_voxel=220,
    resolution=MARGIN,
)
def expansion(
    volume: Volume,
    phases: Phases,
    *,
    boundary: str = "auto",
    element: str = "blended",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Expansion:
    """Solve for the effective thermal expansion, by reciprocity from the stiffness's load cases.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to material, or one material
        As for `stiffness`. Each that is not void needs its `alpha`.
    boundary, element, threads, device, progress
        As for `stiffness`.
    tol : float
        The relative distance to the converged tensor on this grid, in the Frobenius norm. That of
        a tensor near zero is relative to a hundredth of the phases' largest coefficient.

    Returns
    -------
    Expansion
        In the unit of `alpha`.
    """
    from voxprop.physics.elasticity.homogenisation import homogenise  # loads numba
    from voxprop.physics.elasticity.solids import Settings
    from voxprop.physics.elasticity.thermal import Reciprocity

    materials = assign(volume.counts(), phases)
    if is_graded(materials.values()):
        raise InputError("a power law has no expansion; give `phases` with E, nu and alpha")
    if lacking := without_alpha(materials):
        raise InputError(
            f"label {listed(lacking)} has no alpha; give it one in `phases`, as in "
            "E=70,nu=0.33,alpha=23e-6"
        )
    settings, thermal = (
        Settings(element, tol, threads or 1, part_of(progress), device),
        Reciprocity(),
    )
    solved = homogenise(volume, materials, boundary, None, settings, thermal)
    # Without a solve there is one solid, or none that carries a load.
    solids = [material.expansion for material in materials.values() if not material.is_void]
    matrix, *other = thermal.tensors or solids[:1] or [np.zeros((3, 3))]
    moduli = engineering_constants(solved.matrix)
    carried = np.array([[bool(moduli[name]) for name in row] for row in _MODULI])
    matrix = np.where(carried, matrix, np.nan)
    seen, boundary_error = _in_image(matrix, volume.labels.shape), solved.boundary_error
    if other and boundary_error is not None:
        distance, size = (np.linalg.norm(np.nan_to_num(each)) for each in (other[0] - seen, seen))
        boundary_error = float(distance / size) if size else 0.0
    quantities = {name: float(seen[at]) for name, at in _ENTRIES.items()}
    quantities["alpha_volume"] = float(seen.trace())
    undefined = ("Where the solid carries no stress, it has no expansion as a whole.",)
    return Expansion(
        volume=volume,
        quantities=quantities,
        units=dict.fromkeys(quantities, "the unit of alpha"),
        error=solved.error,
        boundary_error=boundary_error,
        notes=solved.notes
        + undefined * (not carried.all())
        + material_notes(volume, phases, materials, element),
        matrix=matrix,
        boundary=solved.boundary,
        element=element,
        phases=materials,
        fractions=solved.fractions,
        steps=solved.steps,
        device=device,
    )
