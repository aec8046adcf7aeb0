"""The effective stiffness tensor."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.bounds import hashin_shtrikman, voigt_reuss
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.materials import VOID, Isotropic, assign
from voxprop.physics.elasticity.tensors import VOIGT, engineering_constants, young_moduli
from voxprop.properties.base import Options, measurement
from voxprop.properties.display import Bounds, Directional, FieldSlices, Picture, Table
from voxprop.properties.options import Materials, Option, boundary_option
from voxprop.properties.result import Result, absent_notes, boundary_row, solver_rows
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume

CONVENTION = f"Voigt order {', '.join(VOIGT)}; engineering shear strain; in the unit of E"
ELASTIC = Materials(Isotropic, VOID, {"E": 70, "nu": 0.33})
_HEADLINE = ("E_x", "E_y", "E_z", "K_hill", "G_hill", "E_hill")
_CONSTANT_ROWS = {
    "Young's moduli": ("E_x", "E_y", "E_z"),
    "shear moduli": ("G_yz", "G_xz", "G_xy"),
    "Poisson's ratios": ("nu_xy", "nu_xz", "nu_yz"),
    "": ("nu_yx", "nu_zx", "nu_zy"),
    "Hill averages": ("K_hill", "G_hill", "E_hill", "nu_hill"),
}
_VTK_ORDER = [0, 1, 2, 5, 3, 4]


def tensor_quantities(matrix: np.ndarray) -> dict[str, Any]:
    """The `quantities` and `units` of a result that is a Voigt stiffness."""
    components = dict(zip(COMPONENTS, pack(matrix).tolist(), strict=True))
    quantities = engineering_constants(matrix) | components
    units = {name: "the unit of E" for name in quantities if not name.startswith("nu")}
    return {"quantities": quantities, "units": units}


def matrix_table(matrix: np.ndarray, title: str = "stiffness", digits: int = 6) -> Table:
    """A Voigt matrix with named rows and columns, to `digits` of its largest entry."""
    largest = float(np.abs(matrix).max())
    power = math.floor(math.log10(largest)) if largest else 0
    factor = 0 if -3 <= power <= 5 else 3 * (power // 3)
    decimals = max(0, digits - 1 - (power - factor))
    rows = [
        [name, *(f"{value:z.{decimals}f}" for value in row)]
        for name, row in zip(VOIGT, matrix / 10.0**factor, strict=True)
    ]
    return Table([["", *VOIGT], *rows], title=f"{title}, times 1e{factor}" if factor else title)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ElasticTensor(Result):
    """A stiffness, solved or predicted. Its quantities are `E_x`, `nu_xy`, `C11` and their like.

    Attributes
    ----------
    matrix : ndarray, shape (6, 6)
        In Voigt order xx, yy, zz, yz, xz, xy, with engineering shear strain, in the unit of `E`.
    boundary : str
        The boundary conditions that were used.
    phases, fractions : dict
        Each label's material and volume fraction.
    """

    matrix: np.ndarray
    boundary: str
    phases: dict[int, Isotropic]
    fractions: dict[int, float]

    def title(self) -> str:
        return "Effective stiffness"

    def roles(self) -> dict[int, str]:
        return {label: str(material) for label, material in self.phases.items()}

    def tables(self) -> list[Table]:
        def cell(name: str) -> str:
            value = self.quantities[name]
            return f"{name:<7} " + ("undefined" if value is None else f"{value:z.5g}")

        rows = [[title, *map(cell, names)] for title, names in _CONSTANT_ROWS.items()]
        return [matrix_table(self.matrix), Table(rows, header=False)]

    def details(self) -> dict[str, Any]:
        constants = {k: value for k, value in self.quantities.items() if k not in COMPONENTS}
        return {
            "phases": {label: asdict(material) for label, material in self.phases.items()},
            "stiffness": self.matrix,
            "convention": CONVENTION,
            "engineering_constants": constants,
            "boundary": self.boundary,
        }

    def columns(self) -> dict[str, Any]:
        return {**self.quantities, "boundary": self.boundary}

    def targets(self) -> dict[str, float]:
        return {name: self.quantities[name] for name in COMPONENTS}

    def headline(self) -> dict[str, float]:
        return {name: self.quantities[name] or 0.0 for name in _HEADLINE}

    def options_for_parts(self) -> dict[str, Any]:
        return {"boundary": "interior"}

    def pictures(self) -> list[Picture]:
        caption = (
            "The distance from the centre is the modulus along that direction, so an isotropic "
            "material gives a sphere. It is zero where the solid cannot carry a pull."
        )
        wide, narrow = (f(self.fractions, self.phases) for f in (voigt_reuss, hashin_shtrikman))
        ranges = {
            "Reuss and Voigt": {name: wide[name[0]] for name in _HEADLINE},
            "Hashin–Shtrikman, if isotropic": {name: narrow[name[0]] for name in _HEADLINE[3:]},
        }
        young = Directional("Young's modulus", caption, partial(young_moduli, self.matrix))
        return [young, Bounds(ranges)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stiffness(ElasticTensor):
    """The solver's `ElasticTensor`.

    Attributes
    ----------
    steps : tuple of int
        The iterations of each load case.
    percolates : tuple of bool
        Whether the solid carries a load along x, y and z.
    load, fields : str, ElasticFields
        The stress and strain under a unit mean stress in the component `load`, or None.
    element, device : str
        What was used.
    """

    element: str
    steps: tuple[int, ...]
    percolates: tuple[bool, ...]
    load: str | None
    fields: ElasticFields | None
    device: str

    def method(self) -> dict[str, str]:
        scheme = self.origin.options["scheme"]
        scheme = f"{self.element} elements" if scheme == "fem" else scheme
        rows = boundary_row(self) | solver_rows(self, scheme, sum(self.steps))
        load = {"fields": f"under a unit mean stress {self.load}"} if self.load else {}
        return rows | {"convention": CONVENTION} | load

    def details(self) -> dict[str, Any]:
        asked = self.origin.options
        return super().details() | {
            "boundary_requested": asked["boundary"],
            "scheme": asked["scheme"],
            "element": self.element if asked["scheme"] == "fem" else None,
            "device": self.device,
            "tol": asked["tol"],
            "steps": self.steps,
            "percolates": dict(zip("xyz", self.percolates, strict=True)),
            "load": self.load,
        }

    def options_for_parts(self) -> dict[str, Any]:
        tol = max(self.origin.options["tol"], 3e-3)
        return super().options_for_parts() | {"scheme": "fem", "tol": tol, "load": None}

    def pictures(self) -> list[Picture]:
        young, bounds = super().pictures()
        if not self.fields:
            return [young, bounds]
        caption = f"The von Mises stress under a unit mean stress {self.load}."
        return [young, FieldSlices({"von_mises": self.fields.von_mises}, caption), bounds]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        if self.fields is None:
            raise InputError(
                "only finite elements give fields, and only if the solid carries a load along an "
                "axis; leave out `fields`"
            )
        strain, stress = self.fields.strain[..., _VTK_ORDER], self.fields.stress[..., _VTK_ORDER]
        strain[..., 3:] /= 2
        return {"von_mises": self.fields.von_mises, "stress": stress, "strain": strain}


def _check(options: Options) -> None:
    if options["scheme"] != "fem" and options["load"]:
        raise InputError("only the finite elements give fields; leave out `scheme`")
    if options["scheme"] != "fem" and options["device"] != "cpu":
        raise InputError(
            f"the {options['scheme']} scheme runs only on the cpu; leave out `scheme` or `device`"
        )


@measurement(
    phases=ELASTIC.option(),
    boundary=boundary_option(),
    element=Option(
        "hex8 is fully integrated, and stiffer on thin features", choices=("blended", "hex8")
    ),
    scheme=Option(
        "finite elements, or a spectral scheme as a cross-check",
        choices=("fem", "augmented-lagrangian"),
    ),
    load=Option(
        "the fields are under a unit mean stress in this component; auto takes the first that "
        "the solid can carry",
        choices=("auto", *VOIGT),
    ),
    # The least that the solver takes on the host. It makes the exact check itself.
    bytes_per_voxel=lambda options: 24 if options["device"].startswith("cuda") else 140,
    check=_check,
    for_fields=lambda _, o: {"load": o["load"] or "auto"} if o["scheme"] == "fem" else {},
    most_bytes_per_voxel=lambda options: 220 if options["scheme"] == "fem" else 420,
)
def stiffness(
    volume: Volume,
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
    """Solve for the effective stiffness, by homogenisation with one finite element a voxel.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to Isotropic
        Each label's material. Label 0 is void unless named.
    boundary : {"auto", "periodic", "interior"}
        `periodic` for a unit cell and `interior` for a scan. `auto` compares opposite faces.
    element : {"blended", "hex8"}
        Half-weighted hourglass modes, or full integration.
    scheme : {"fem", "augmented-lagrangian"}
        The second is the spectral scheme of Michel, Moulinec and Suquet, as a cross-check.
    tol : float
        The relative distance to the converged tensor of this grid, in the Frobenius norm.
    threads : int, optional
        The default is all cores.
    device : {"cpu", "cuda", "cuda:N", "torch-cpu"}
        `torch-cpu` runs the GPU's code on the host.
    progress : callable, optional
        Is called with the share of the work that is done.
    load : {"auto", "xx", "yy", "zz", "yz", "xz", "xy"}, optional
        Keep the fields under a unit mean stress in this component.

    Returns
    -------
    Stiffness
        In the unit of `E`.

    References
    ----------
    Ladecký et al., arXiv:2203.02962, for finite elements with an FFT preconditioner.
    """
    from voxprop.physics.elasticity.homogenisation import homogenise  # loads FFTW and numba

    fractions = volume.fractions()
    materials = assign(fractions, phases)
    settings = boundary, element, scheme, tol, threads or 1, device, part_of(progress), load
    solved = homogenise(volume, materials, *settings)
    return Stiffness(
        **vars(replace(solved, notes=solved.notes + absent_notes(phases, materials))),
        **tensor_quantities(solved.matrix),
        volume=volume,
        phases=materials,
        fractions=fractions,
        element=element if scheme == "fem" else "spectral",
        device=device,
    )
