"""A stiffness as a result, solved or predicted: its quantities, tables and pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from voxprop.physics.elasticity.bounds import hashin_shtrikman, mixture, voigt_reuss_tensors
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.tensors import VOIGT, engineering_constants, young_moduli
from voxprop.physics.scan import measured_axes
from voxprop.properties import waves
from voxprop.properties.display import Bounds, Directional, Picture, Table
from voxprop.properties.result import Result

CONVENTION = f"Voigt order {', '.join(VOIGT)}; engineering shear strain; in the unit of E"
_HEADLINE = ("E_x", "E_y", "E_z", "K_hill", "G_hill", "E_hill")
CONSTANT_ROWS = {
    "Young's moduli": ("E_x", "E_y", "E_z"),
    "shear moduli": ("G_yz", "G_xz", "G_xy"),
    "Poisson's ratios": ("nu_xy", "nu_xz", "nu_yz"),
    "": ("nu_yx", "nu_zx", "nu_zy"),
    "Hill averages": ("K_hill", "G_hill", "E_hill", "nu_hill"),
}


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
            for title, names in CONSTANT_ROWS.items()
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
