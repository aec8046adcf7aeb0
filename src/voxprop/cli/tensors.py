"""Stiffness tensors and engineering constants as text."""

import math
from collections.abc import Mapping

import numpy as np

from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.tensors import VOIGT

CONVENTION = f"Voigt order {', '.join(VOIGT)}; engineering shear strain; in the unit of E"

_CONSTANT_ROWS = {
    "Young's moduli": ("E_x", "E_y", "E_z"),
    "shear moduli": ("G_yz", "G_xz", "G_xy"),
    "Poisson's ratios": ("nu_xy", "nu_xz", "nu_yz"),
    "": ("nu_yx", "nu_zx", "nu_zy"),
    "Hill averages": ("K_hill", "G_hill", "E_hill", "nu_hill"),
}


def matrix_text(matrix: np.ndarray, title: str = "stiffness", digits: int = 6) -> str:
    """A Voigt matrix with named rows and columns, to `digits` of its largest entry."""
    largest = float(np.abs(matrix).max())
    power = math.floor(math.log10(largest)) if largest else 0
    factor = 0 if -3 <= power <= 5 else 3 * (power // 3)
    decimals = max(0, digits - 1 - (power - factor))
    cells = [[f"{value:z.{decimals}f}" for value in row] for row in matrix / 10.0**factor]
    width = max(len(cell) for row in cells for cell in row) + 2
    lines = [
        name.ljust(2) + "".join(cell.rjust(width) for cell in row)
        for name, row in zip(("", *VOIGT), (VOIGT, *cells), strict=True)
    ]
    return "\n".join([f"{title}, times 1e{factor}" if factor else title, *lines])


def constant_fields(constants: Mapping[str, float | None]) -> dict[str, str]:
    """Engineering constants for `rows`."""
    cells = {
        name: f"{name:<7}" + (" undefined" if value is None else f" {value:z.5g}")
        for name, value in constants.items()
    }
    width = max(map(len, cells.values())) + 3
    return {
        title: "".join(cells[name].ljust(width) for name in names).rstrip()
        for title, names in _CONSTANT_ROWS.items()
    }


def material_text(material: Isotropic) -> str:
    return f"E={material.E:g}, nu={material.nu:g}" if material.E else "void"
