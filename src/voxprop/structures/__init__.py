"""Generators of porous structures, one family a module.

A family's `draw(rng, size)` draws its typed parameters, and `build(parameters, size)` makes the
geometry from them. Its `generate` repeats the two until the solid is one percolating network.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.structures import (
    attd,
    boxes,
    creased,
    cubic,
    diamond,
    electrodes,
    fraction,
    lattices,
    plates,
    rtp,
    spheres,
    spline,
    td,
    tpms,
    voronoi,
    zeolite,
)

__all__ = ["FAMILIES", "LATTICES", "PLATES", "generate"]

_GENERATORS: dict[str, Callable[..., np.ndarray]] = {
    module.__name__.rpartition(".")[2]: module.generate
    for module in (
        rtp,
        voronoi,
        zeolite,
        diamond,
        cubic,
        spline,
        tpms,
        spheres,
        boxes,
        creased,
        td,
        attd,
    )
}
FAMILIES = tuple(_GENERATORS)
PLATES = {"plates": plates.generate, "plates_varied": plates.varied, "plates_even": plates.even}
_GENERATORS |= PLATES | {"electrodes": electrodes.generate}
LATTICES = lattices.NAMES
_GENERATORS |= {name: partial(lattices.generate, name) for name in LATTICES}


def generate(family: str, *, size: int, seed: int, index: int, **options: Any) -> np.ndarray:
    """A synthetic microstructure, which depends only on the arguments.

    Parameters
    ----------
    family
        One of `FAMILIES` or `LATTICES`, which are periodic cells; one of `PLATES`; or "electrodes".
    size
        Voxels along each edge: 16 or more, and 128 or more for a plate.
    seed, index
        The series, and the structure's number in it. Both are 0 or more.
    **options
        The family's own, such as `porosity` of "rtp" or `surface` of "tpms". Every 3D family
        takes `solid_fraction`, which it meets to half a layer of voxels, or refuses.

    Returns
    -------
    numpy.ndarray
        uint8 labels of shape (size, size, size), indexed [x, y, z], with 0 for pore and 1 for
        solid. A periodic cell's solid is one face-connected network that percolates along all
        three axes. A plate has shape (size, size). An electrode has 1 for Ni and 2 for YSZ.

    Notes
    -----
    docs/structures.md gives each construction, and the paper that it follows.
    """
    if family not in _GENERATORS:
        raise InputError(f"there is no family {family!r}; choose one of {', '.join(_GENERATORS)}")
    generator = _GENERATORS[family]
    known = sorted(inspect.signature(generator).parameters.keys() - {"size", "seed", "index"})
    if family in LATTICES:
        known = list(lattices.options_of(family))
    elif family in fraction.FAMILIES:
        known.append("solid_fraction")
    if unknown := sorted(options.keys() - known):
        remedy = f"it takes {', '.join(known)}" if known else "leave it out"
        raise InputError(f"the family {family} has no option {unknown[0]}; {remedy}")
    if (wanted := options.pop("solid_fraction", None)) is not None:
        if not 0 < wanted < 1:
            raise InputError(f"`solid_fraction` is {wanted}; give a share between 0 and 1")
        options["solid_fraction"] = wanted
        if family not in LATTICES:
            generator = partial(fraction.generate, family)
    return generator(size=size, seed=seed, index=index, **options)
