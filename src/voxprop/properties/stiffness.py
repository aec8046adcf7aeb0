"""The effective stiffness tensor."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.bounds import hashin_shtrikman, mixture, voigt_reuss_tensors
from voxprop.physics.elasticity.constants import CONSTANTS, elastic
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.fields import ElasticFields
from voxprop.physics.elasticity.materials import VOID, Isotropic, Phases, assign, has_fibres
from voxprop.physics.elasticity.tensors import VOIGT, engineering_constants, young_moduli
from voxprop.physics.scan import measured_axes
from voxprop.properties import waves
from voxprop.properties.base import Options, measurement
from voxprop.properties.cores import Core
from voxprop.properties.display import Bounds, Directional, FieldSlices, Picture, Table
from voxprop.properties.options import Materials, Option, boundary_option
from voxprop.properties.resolution import ELASTICITY
from voxprop.properties.result import Result, absent_notes, boundary_row, solver_rows
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume

CONVENTION = f"Voigt order {', '.join(VOIGT)}; engineering shear strain; in the unit of E"
ELASTIC = Materials(elastic, VOID, {"E": 70, "nu": 0.33}, CONSTANTS)
_HEADLINE = ("E_x", "E_y", "E_z", "K_hill", "G_hill", "E_hill")
_CONSTANT_ROWS = {
    "Young's moduli": ("E_x", "E_y", "E_z"),
    "shear moduli": ("G_yz", "G_xz", "G_xy"),
    "Poisson's ratios": ("nu_xy", "nu_xz", "nu_yz"),
    "": ("nu_yx", "nu_zx", "nu_zy"),
    "Hill averages": ("K_hill", "G_hill", "E_hill", "nu_hill"),
}
_VTK_ORDER = [0, 1, 2, 5, 3, 4]


def _in_image(name: str, shape: Sequence[int]) -> bool:
    """Whether the image extends along each axis that a name such as `nu_xy` involves."""
    named = name.rpartition("_")[2].replace("hill", "xyz")
    return all("xyz".index(axis) in measured_axes(shape) for axis in named)


def tensor_quantities(
    matrix: np.ndarray, *, shape: Sequence[int] = (), density: float | None = None
) -> dict[str, Any]:
    """The `quantities` and `units` of a result that is the Voigt stiffness of a volume of `shape`.

    What involves an axis across a 2D image is None. With a `density` it has wave speeds too.
    """
    constants = engineering_constants(matrix)
    quantities = {k: value if _in_image(k, shape) else None for k, value in constants.items()}
    seen = [_in_image(pair, shape) for pair in VOIGT]
    components = zip(COMPONENTS, pack(matrix).tolist(), pack(np.outer(seen, seen)), strict=True)
    quantities |= {name: value if measured else None for name, value, measured in components}
    units = {name: "the unit of E" for name in quantities if not name.startswith("nu")}
    speeds = waves.wave_quantities(matrix, density, measured_axes(shape))
    return {"quantities": quantities | speeds, "units": units | {k: waves.UNITS[k] for k in speeds}}


def vtk_fields(fields: ElasticFields) -> dict[str, np.ndarray]:
    """The von Mises stress, and the tensors as ParaView takes them, with tensor shear strains."""
    strain, stress = fields.strain[..., _VTK_ORDER], fields.stress[..., _VTK_ORDER]
    strain[..., 3:] /= 2
    return {"von_mises": fields.von_mises, "stress": stress, "strain": strain}


def matrix_table(matrix: np.ndarray, title: str = "stiffness", digits: int = 6) -> Table:
    """A Voigt matrix with named rows and columns, to `digits` of its largest entry.

    Rows and columns of NaN are left out.
    """
    kept = np.flatnonzero(~np.isnan(matrix.diagonal()))
    matrix, names = matrix[np.ix_(kept, kept)], [VOIGT[row] for row in kept]
    largest = float(np.abs(matrix).max())
    power = math.floor(math.log10(largest)) if largest else 0
    factor = 0 if -3 <= power <= 5 else 3 * (power // 3)
    decimals = max(0, digits - 1 - (power - factor))
    rows = [
        [name, *(f"{value:z.{decimals}f}" for value in row)]
        for name, row in zip(names, matrix / 10.0**factor, strict=True)
    ]
    return Table([["", *names], *rows], title=f"{title}, times 1e{factor}" if factor else title)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ElasticTensor(Result):
    """A stiffness, solved or predicted. Its quantities are `E_x`, `nu_xy`, `C11` and their like.

    Attributes
    ----------
    matrix : ndarray, shape (6, 6)
        In Voigt order xx, yy, zz, yz, xz, xy, with engineering shear strain, in the unit of `E`.
        A 2D image stands for the prism that has it as its section. Only the components in its
        plane are measured, so the quantities that involve the third axis are None.
    boundary : str
        The boundary conditions that were used.
    phases, fractions : dict
        Each label's material and volume fraction; with `interior`, under the window.
    """

    matrix: np.ndarray
    boundary: str
    phases: dict[int, Any]
    fractions: dict[int, float]

    @property
    def _extent(self) -> tuple[int, ...]:
        """The `shape`; or none, if that of a 2D image was asked to stand for its prism."""
        return self.shape if np.isnan(self.measured_matrix()).any() else ()

    def title(self) -> str:
        return "Effective stiffness"

    def roles(self) -> dict[int, str]:
        return {label: str(material) for label, material in self.phases.items()}

    def label_fractions(self) -> dict[int, float]:
        return self.fractions

    def measured_matrix(self) -> np.ndarray:
        """`matrix`, with NaN for what involves the axis across a 2D image."""
        return unpack(np.array([self.quantities[name] for name in COMPONENTS], float))

    def tables(self) -> list[Table]:
        def cell(name: str) -> str:
            value = self.quantities[name]
            return f"{name:<7} " + ("undefined" if value is None else f"{value:z.5g}")

        rows = [
            [title, *cells]
            for title, names in _CONSTANT_ROWS.items()
            if (cells := [cell(name) for name in names if _in_image(name, self._extent)])
        ]
        title = "stiffness" if _in_image("xyz", self._extent) else "stiffness, in plane strain"
        tables = [matrix_table(self.measured_matrix(), title), Table(rows, header=False)]
        return tables + waves.wave_tables(self.quantities)

    def details(self) -> dict[str, Any]:
        speeds = {k: value for k, value in self.quantities.items() if k in waves.UNITS}
        constants = {k: v for k, v in self.quantities.items() if k not in (*COMPONENTS, *speeds)}
        return {
            "phases": {label: material.constants for label, material in self.phases.items()},
            "stiffness": self.measured_matrix(),
            "convention": CONVENTION,
            "engineering_constants": constants,
            **({"density": speeds.pop("density"), "wave_speeds": speeds} if speeds else {}),
            "boundary": self.boundary,
        }

    def columns(self) -> dict[str, Any]:
        return {**self.quantities, "boundary": self.boundary}

    def targets(self) -> dict[str, float]:
        return dict(zip(COMPONENTS, pack(self.matrix).tolist(), strict=True))

    def headline(self) -> dict[str, float]:
        return {
            name: self.quantities[name] or 0.0
            for name in _HEADLINE
            if _in_image(name, self._extent)
        }

    def options_for_parts(self) -> dict[str, Any]:
        return {"boundary": "mixed"}

    def pictures(self) -> list[Picture]:
        caption = (
            "The distance from the centre is the modulus along that direction, so an isotropic "
            "material looks round. It is zero where the solid cannot carry a pull."
        )
        shares, uniform = mixture(self.volume, self.fractions, self.phases)
        low, high = map(engineering_constants, voigt_reuss_tensors(shares, uniform))
        ranges = {"Reuss and Voigt": {n: (low[n] or 0.0, high[n] or 0.0) for n in self.headline()}}
        if _in_image("xyz", self._extent) and all(
            isinstance(m, Isotropic) for m in uniform.values()
        ):
            narrow = hashin_shtrikman(shares, uniform)
            ranges["Hashin–Shtrikman, if isotropic"] = {n: narrow[n[0]] for n in _HEADLINE[3:]}
        if len(axes := measured_axes(self._extent)) < 2:
            return [Bounds(ranges)]
        young = Directional("Young's modulus", caption, partial(young_moduli, self.matrix), axes)
        return [young, Bounds(ranges)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stiffness(ElasticTensor):
    """The solver's `ElasticTensor`.

    Attributes
    ----------
    steps : tuple of int
        The iterations of each load case.
    percolates : tuple of bool
        Whether the solid carries a load along x, y and z, or None across a 2D image.
    load, fields : str, ElasticFields
        The stress and strain under a unit mean stress in the component `load`, or None.
    element, device : str
        What was used.
    preconditioner : {"fft", "multigrid"} or None
        The one that the finite elements chose, if they ran.
    """

    element: str
    preconditioner: str | None
    steps: tuple[int, ...]
    percolates: tuple[bool | None, ...]
    load: str | None
    fields: ElasticFields | None
    device: str

    def export(self, file: str | os.PathLike[str]) -> None:
        """Write a material card for Abaqus and CalculiX, whose name ends in .inp."""
        from voxprop.properties.card import export

        export(self, Path(file))

    def method(self) -> dict[str, str]:
        scheme = self.origin.options["scheme"]
        scheme = f"{self.element} elements" if scheme == "fem" else scheme
        if self.preconditioner:
            scheme += {"fft": ", FFT", "multigrid": ", multigrid"}[self.preconditioner]
        rows = boundary_row(self) | solver_rows(self, scheme, sum(self.steps))
        load = {"fields": f"under a unit mean stress {self.load}"} if self.load else {}
        return rows | {"convention": CONVENTION} | load

    def details(self) -> dict[str, Any]:
        asked = self.origin.options
        return super().details() | {
            "boundary_requested": asked["boundary"],
            "scheme": asked["scheme"],
            "element": self.element if asked["scheme"] == "fem" else None,
            "preconditioner": self.preconditioner,
            "device": self.device,
            "tol": asked["tol"],
            "steps": self.steps,
            "percolates": dict(zip("xyz", self.percolates, strict=True)),
            "load": self.load,
        }

    def compared(self) -> dict[str, list[float | None]]:
        names = _CONSTANT_ROWS["Young's moduli"] + _CONSTANT_ROWS["shear moduli"]
        return {"moduli": [self.quantities[name] for name in names]}

    def options_for_parts(self) -> dict[str, Any]:
        return super().options_for_parts() | {"scheme": "fem", "load": None}

    def pictures(self) -> list[Picture]:
        *young, bounds = super().pictures()
        if not self.fields:
            return [*young, bounds]
        caption = f"The von Mises stress under a unit mean stress {self.load}."
        return [*young, FieldSlices({"von_mises": self.fields.von_mises}, caption), bounds]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        if self.fields is None:
            raise InputError(
                "only finite elements give fields, and only if the solid carries a load along an "
                "axis; leave out `fields`"
            )
        return vtk_fields(self.fields)


def material_notes(
    volume: Volume, phases: Any, materials: dict[int, Any], element: str
) -> tuple[str, ...]:
    """On what was given and has no effect, and on an element that locks."""
    notes = absent_notes(phases, materials)
    if volume.directions is not None and not has_fibres(materials.values()):
        notes += ("No phase is transversely isotropic, so the directions have no effect.",)
    if element == "hex8" and any(getattr(each, "nu", 0) > 0.47 for each in materials.values()):
        notes += ("Near nu = 0.5 hex8 locks, and is far too stiff; leave out `element`.",)
    return notes


def _check(options: Options) -> None:
    if options["scheme"] != "fem" and options["load"]:
        raise InputError("only the finite elements give fields; leave out `scheme`")
    if options["scheme"] != "fem" and options["device"] != "cpu":
        raise InputError(
            f"the {options['scheme']} scheme runs only on the cpu; leave out `scheme` or `device`"
        )


def _most_bytes(options: Options) -> float:
    if options["scheme"] != "fem":
        return 420
    return 220 if options["load"] else 90 if options["device"] == "cpu" else 100


def _of_core(core: Core, box: Stiffness, whole: Stiffness) -> Stiffness:
    """Young's modulus along the axis is the whole core's, between sliding platens."""
    moduli = (result.quantities[f"E_{core.name}"] or 0.0 for result in (box, whole))
    matrix, loaded = core.tensor(box.matrix, *moduli), whole if whole.load else box
    fields, scale = loaded.fields, core.share if whole.load else 1.0
    if fields:
        fields = ElasticFields(*(core.placed(f) * scale for f in (fields.stress, fields.strain)))
    density = waves.mean_density(core.volume.fractions(), whole.phases)
    return replace(
        box,
        **core.shared(box, whole),
        **tensor_quantities(matrix, shape=box._extent, density=density),
        matrix=matrix,
        preconditioner=box.preconditioner or whole.preconditioner,
        load=loaded.load,
        fields=fields,
    )


@measurement(
    phases=ELASTIC.option(),
    boundary=boundary_option(),
    element=Option(
        "hex8 is fully integrated, so it is stiffer on thin features, and locks near nu = 0.5; "
        "selective is hex8 without the locking",
        choices=("blended", "hex8", "selective"),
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
    prism=Option("a 2D image is the section of a prism: give its moduli along that too", bool),
    # The least that the solver takes on the host. It makes the exact check itself.
    bytes_per_voxel=10,
    check=_check,
    along_core=_of_core,
    use="mechanics",
    for_fields=lambda _, o: {"load": o["load"] or "auto"} if o["scheme"] == "fem" else {},
    most_bytes_per_voxel=_most_bytes,
    resolution=ELASTICITY,
)
def stiffness(
    volume: Volume,
    phases: Phases,
    *,
    boundary: str = "auto",
    element: str = "blended",
    scheme: str = "fem",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    load: str | None = None,
    prism: bool = False,
) -> Stiffness:
    """Solve for the effective stiffness, by homogenisation with one finite element a voxel.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to material, or one material
        Each label's `Isotropic`, `Cubic`, `TransverselyIsotropic`, `Anisotropic` or `PowerLaw`.
        Label 0 is void unless named. A single material, or that of the key "all", is that of all
        other labels. `directions` and `orientations`, which are keywords of `load`, turn them.
    boundary : {"auto", "periodic", "mixed", "interior"}
        `periodic` for a unit cell, `mixed` for a scan under mixed uniform conditions, and
        `interior` for the middle of that scan. `auto` compares opposite faces.
    element : {"blended", "hex8", "selective"}
        Half-weighted hourglass modes; full integration, which locks near nu = 0.5; or full
        integration of all but the part of the bulk modulus that would lock.
    scheme : {"fem", "augmented-lagrangian"}
        The second is the spectral scheme of Michel, Moulinec and Suquet, as a cross-check.
    tol : float
        The relative distance to the converged result on this grid: of each modulus, and of the
        tensor in the Frobenius norm.
    threads : int, optional
        The default is all cores.
    device : {"cpu", "cuda", "cuda:N"}
        Where to solve.
    progress : callable, optional
        Is called with the share of the work that is done.
    load : {"auto", "xx", "yy", "zz", "yz", "xz", "xy"}, optional
        Keep the fields under a unit mean stress in this component.
    prism : bool
        A 2D image is the section of a prism, such as a bundle of fibres, so the quantities across
        it are given too.

    Returns
    -------
    Stiffness
        In the unit of `E`.

    References
    ----------
    Ladecký et al., arXiv:2203.02962, for finite elements with an FFT preconditioner.
    Pahr and Zysset (2008), doi:10.1007/s10237-007-0109-7, for mixed uniform conditions.
    """
    from voxprop.physics.elasticity.homogenisation import homogenise  # loads FFTW and numba
    from voxprop.physics.elasticity.solids import Settings

    materials = assign(volume.counts(), phases)
    settings = Settings(element, tol, threads or 1, part_of(progress), device, scheme)
    solved = homogenise(volume, materials, boundary, load, settings)
    axes = measured_axes(shape := () if prism else volume.labels.shape)
    density = waves.mean_density(solved.fractions, materials)
    shown: dict[str, Any] = {
        "percolates": tuple(solved.percolates[a] if a in axes else None for a in range(3)),
        "notes": solved.notes + material_notes(volume, phases, materials, element),
    }
    return Stiffness(
        **vars(solved) | shown,
        **tensor_quantities(solved.matrix, shape=shape, density=density),
        volume=volume,
        phases=materials,
        element=element if scheme == "fem" else "spectral",
        device=device,
    )
