"""Generators of periodic porous structures, one family a module.

A structure is a uint8 array of shape (size, size, size), indexed [x, y, z], with 1 for solid. Its
solid is one face-connected network that percolates in three directions. The `PLATES`
are 2D instead, of shape (size, size), and are not periodic. Nor are `electrodes`, which have two
solids.
"""

import inspect
from collections.abc import Callable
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
    plates,
    rtp,
    spheres,
    spline,
    td,
    tpms,
    voronoi,
    zeolite,
)

__all__ = ["FAMILIES", "PLATES", "generate"]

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
PLATES = {"plates": plates.generate, "plates_varied": plates.varied}
_GENERATORS |= PLATES | {"electrodes": electrodes.generate}


def generate(family: str, *, size: int, seed: int, index: int, **options: Any) -> np.ndarray:
    """Structure number `index` of a family. It depends only on the arguments."""
    if family not in _GENERATORS:
        raise InputError(f"there is no family {family!r}; choose one of {', '.join(_GENERATORS)}")
    generator = _GENERATORS[family]
    known = sorted(inspect.signature(generator).parameters.keys() - {"size", "seed", "index"})
    if unknown := sorted(options.keys() - known):
        remedy = f"it takes {', '.join(known)}" if known else "leave it out"
        raise InputError(f"the family {family} has no option {unknown[0]}; {remedy}")
    return generator(size=size, seed=seed, index=index, **options)
