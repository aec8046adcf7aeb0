"""A random family's structure at a given solid fraction.

All parameters are drawn as usual. The one that sets the amount of solid is then found by bisection.
"""

from collections.abc import Callable
from copy import deepcopy
from types import ModuleType
from typing import Any

import numpy as np
from scipy import ndimage

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.structures import (
    boxes,
    creased,
    cubic,
    diamond,
    electrodes,
    frameworks,
    rtp,
    spheres,
    spline,
    td,
    tpms,
    voronoi,
    zeolite,
)
from voxprop.structures.masks import has_fraction, nearest_to
from voxprop.structures.sampling import MIN_SIZE, is_porous_network, require_whole, stream

# Each family's module, that parameter, and its values for the least and the most solid.
_AMOUNTS: dict[str, tuple[ModuleType, str, float, float]] = {
    "rtp": (rtp, "porosity", 1, 0),
    "voronoi": (voronoi, "side", 0, 1),
    "zeolite": (zeolite, "side", 0, 1),
    "diamond": (diamond, "side", 0, 1),
    "cubic": (cubic, "side", 0, 1),
    "spline": (spline, "level", 1, 0),
    "tpms": (tpms, "solid_fraction", 0, 1),
    "spheres": (spheres, "coverage", 0.001, 0.999),
    "boxes": (boxes, "coverage", 0.001, 0.999),
    "creased": (creased, "coverage", 0, 1),
}
FAMILIES = (*_AMOUNTS, "td", "attd", "electrodes")
_DRAWS, _HALVINGS, _NEAR = 12, 8, 5e-4


def generate(
    family: str, *, size: int, seed: int, index: int, solid_fraction: float, **options: Any
) -> np.ndarray:
    """A structure of one of `FAMILIES` with this solid fraction, within 0.5 / size."""
    require_whole("size", size, MIN_SIZE)
    if "porosity" in options:
        raise InputError("`porosity` and `solid_fraction` say the same; leave out one of them")
    rng = stream("td" if family == "attd" else family, seed, index)
    if family == "electrodes":
        return _electrode(rng, size, solid_fraction)
    member, number = family, index
    if family in ("td", "attd"):
        member, number = td.family_of(index), td.number_in_family(index)
    cif = options.pop("cif", None)
    with frameworks.chosen(cif if member == "zeolite" else None, seed, number) as net:
        for _ in range(_DRAWS):
            build = _drawn(member, rng, size, options | ({"net": net} if net else {}))
            solid = _at(build, solid_fraction, elongated=family == "attd")
            if has_fraction(solid, solid_fraction) and is_porous_network(solid):
                return np.ascontiguousarray(solid, np.uint8)
    raise InputError(
        f"none of {_DRAWS} {member} draws of size {size} was one porous network at a "
        f"`solid_fraction` of {solid_fraction:g}; ask for more solid or a larger size"
    )


def _drawn(
    family: str, rng: np.random.Generator, size: int, options: dict[str, Any]
) -> Callable[[float], np.ndarray]:
    """A draw's percolating solid, as a function that rises from 0 to 1."""
    module, name, least, most = _AMOUNTS[family]
    parameters = module.draw(rng, size, **options)
    if getattr(parameters, "form", None) == "pores":
        least, most = most, least
    placing = rng.spawn(1) if module in (spheres, boxes) else []

    def build(amount: float) -> np.ndarray:
        changed = parameters._replace(**{name: least + amount * (most - least)})
        return pieces(module.build(changed, size, *deepcopy(placing))).percolating()

    return build


def _at(build: Callable[[float], np.ndarray], fraction: float, elongated: bool) -> np.ndarray:
    """The solid that is nearest to the fraction, or a full cell if even the thinnest has more.

    Struts thicken by whole layers of voxels, and packings by whole particles. Of the last such
    step only a part is taken: the voxels with most solid around them, which lie in the corners.
    """

    def solid_at(amount: float) -> np.ndarray:
        return td.elongate(build(amount)) if elongated else build(amount)

    low, high = 0.0, 1.0
    thin = solid_at(low)
    thick = np.ones_like(thin)
    if thin.mean() > fraction:
        return thin if thin.mean() - fraction < _NEAR else thick
    for _ in range(_HALVINGS):
        solid = solid_at(middle := (low + high) / 2)
        if abs(solid.mean() - fraction) < _NEAR:
            return solid
        if solid.mean() < fraction:
            low, thin = middle, solid
        else:
            high, thick = middle, solid
    around = ndimage.gaussian_filter(thin, 2.0, output=np.float32, mode="wrap")
    return pieces(
        nearest_to(np.where(thin, 2, np.where(thick, around, -1)), fraction)
    ).percolating()


def _electrode(rng: np.random.Generator, size: int, fraction: float) -> np.ndarray:
    """Ni and YSZ keep their drawn ratio."""
    parameters = electrodes.draw(rng, size)
    least, most = (1 - pores for pores in reversed(electrodes.FRACTIONS))
    if least - 1e-9 <= fraction <= most + 1e-9:
        shares = parameters.fractions * fraction / parameters.fractions.sum()
        labels = electrodes.build(parameters._replace(fractions=shares), size, rng)
        if has_fraction(labels, fraction):
            return labels
    raise InputError(
        f"no electrode has a `solid_fraction` of {fraction:g}; give one from {least:g} to {most:g}"
    )
