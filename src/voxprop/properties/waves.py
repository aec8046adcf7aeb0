"""The density of a mixture, and the speeds of elastic waves far longer than its features."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from voxprop.physics.elasticity.tensors import dyad, engineering_constants
from voxprop.properties.display import Table, number_text

_MODES = ("vp", "vs1", "vs2")
_SPEED = "√(the unit of E / the unit of density)"
UNITS = {"density": "the unit of density"} | dict.fromkeys(
    [*(f"{mode}_{axis}" for axis in "xyz" for mode in _MODES), "vp_hill", "vs_hill"], _SPEED
)


def mean_density(fractions: Mapping[int, float], materials: Mapping[int, Any]) -> float | None:
    """None unless every solid has a density. A void weighs nothing unless it is given one."""
    densities = {label: getattr(materials[label], "density", None) for label in fractions}
    if any(each is None and not materials[label].is_void for label, each in densities.items()):
        return None
    return sum(share * (densities[label] or 0) for label, share in fractions.items()) or None


def wave_quantities(
    matrix: np.ndarray, density: float | None, axes: Sequence[int]
) -> dict[str, float | None]:
    """The phase speeds along `axes` by Christoffel's equation, and those of the Hill averages."""
    if not density:
        return {}
    moduli: dict[str, float] = {}
    for axis in axes:
        strains = dyad(np.eye(3)[axis], np.eye(3)) * [1, 1, 1, 2, 2, 2]
        falling = np.linalg.eigvalsh(strains @ matrix @ strains.T)[::-1]
        moduli |= dict(zip((f"{mode}_{'xyz'[axis]}" for mode in _MODES), falling, strict=True))
    bulk, shear = map(engineering_constants(matrix).get, ("K_hill", "G_hill"))
    if len(axes) == 3 and bulk and shear:
        moduli |= {"vp_hill": bulk + 4 / 3 * shear, "vs_hill": shear}
    speeds = {name: math.sqrt(max(modulus, 0) / density) for name, modulus in moduli.items()}
    return {**dict.fromkeys(UNITS), "density": density, **speeds}


def wave_tables(quantities: Mapping[str, Any]) -> list[Table]:
    if "density" not in quantities:
        return []
    rows = [["", "P", "fast S", "slow S"]]
    names = {f"along {axis}": [f"{mode}_{axis}" for mode in _MODES] for axis in "xyz"}
    for title, each in (names | {"Hill averages": ["vp_hill", "vs_hill", "vs_hill"]}).items():
        if quantities[each[0]] is not None:
            rows.append([title, *(number_text(quantities[name]) for name in each)])
    title = "wave speeds, as √(E / density): km/s for GPa and g/cm³, m/s for Pa and kg/m³"
    density = [["density", number_text(quantities["density"])]]
    return [Table(density, header=False), Table(rows, title=title)]
