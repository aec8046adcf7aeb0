"""Several families at several sizes, for a model that must serve them all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from voxprop import structures
from voxprop.structures import cracked, ellipsoids, foam, lattices, necked, sheets, td

TRAINING_FAMILIES = {
    module.__name__.rpartition(".")[2]: module.generate
    for module in (cracked, sheets, foam, ellipsoids, necked)
}
"""Families that only this dataset has, beside those of `structures.generate`."""

LATTICES = {"struts": lattices.STRUTS, "surfaces": tuple(lattices.SURFACES)}
"""The named lattices, as two families."""


class Recipe(NamedTuple):
    family: str
    size: int
    elongated: bool
    options: dict[str, Any]


def recipe(*, seed: int, index: int, families: Sequence[str], sizes: Sequence[int]) -> Recipe:
    """Families take turns, and the size is drawn.

    A quarter of the structures of the `td` families are elongated as in `attd`. Half of the `rtp`
    structures have their own wavelength and anisotropy. A quarter of the lattices of 32³ or more
    have two cells along some axes, and four surfaces in ten are networks.
    """
    rng = np.random.default_rng([seed, index])
    family, size = families[index % len(families)], int(rng.choice(sizes))
    options: dict[str, Any] = {}
    if family in LATTICES:
        options["lattice"] = str(rng.choice(LATTICES[family]))
        if size >= 32 and rng.random() < 0.25:
            options["cells"] = rng.permutation([1, 2, int(rng.integers(1, 3))]).tolist()
        if family == "surfaces" and rng.random() < 0.4:
            options["form"] = "network"
    if family == "rtp" and rng.random() < 0.5:
        scales = [1.0, *rng.choice([0.2, 0.5, 1.0, 1.0], 2).tolist()]
        options = {"scales": scales, "n_max": max(3, round(rng.uniform(3, 12) * size / 80))}
    return Recipe(family, size, family in td.MEMBERS and rng.random() < 0.25, options)


def generate(*, seed: int, index: int, families: Sequence[str], sizes: Sequence[int]) -> np.ndarray:
    """The structure that `recipe` describes."""
    family, size, elongated, options = recipe(
        seed=seed, index=index, families=families, sizes=sizes
    )
    if family in TRAINING_FAMILIES:
        return TRAINING_FAMILIES[family](size=size, seed=seed, index=index)
    if family in LATTICES:
        return lattices.generate(size=size, seed=seed, index=index, **options)
    if elongated:
        family, index = "attd", index * len(td.MEMBERS) + td.MEMBERS.index(family)
    return structures.generate(family, size=size, seed=seed, index=index, **options)
