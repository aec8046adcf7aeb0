"""Triply periodic minimal surfaces, in their usual trigonometric approximations."""

from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.structures.masks import highest, without_slivers
from voxprop.structures.sampling import sample

AREAS = {"primitive": 2.35, "gyroid": 3.09, "diamond": 3.84, "iwp": 3.55, "neovius": 3.52}
"""The area of each surface in a unit cell."""
FORMS = ("sheet", "network")


class Parameters(NamedTuple):
    surface: str  # one of AREAS
    form: str  # one of FORMS
    cells: np.ndarray  # (3,): unit cells along each axis
    shift: np.ndarray  # (3,), in unit cells
    side: int  # 1 or -1: the sign of the field in a network's solid
    solid_fraction: float


def generate(
    *, size: int, seed: int, index: int, surface: str | None = None, form: str | None = None
) -> np.ndarray:
    """A wall around the surface (`sheet`) or the solid on one side of it (`network`).

    Surface and form are drawn unless given. There are one to three cells along each axis, as many
    on all axes in at least half of the draws, with a random shift. The level is set for a solid
    fraction of 0.15 to 0.7; for a sheet, the lower end rises until its wall is 2.5 voxels thick.
    """

    def candidate(rng: np.random.Generator) -> np.ndarray:
        return build(draw(rng, size, surface, form), size)

    return sample("tpms", candidate, size, seed, index)


def draw(
    rng: np.random.Generator, size: int, surface: str | None = None, form: str | None = None
) -> Parameters:
    for name, value, known in (("surface", surface, tuple(AREAS)), ("form", form, FORMS)):
        if value is not None and value not in known:
            raise InputError(f"there is no {name} {value!r}; choose one of {', '.join(known)}")
    surface = surface or str(rng.choice(list(AREAS)))
    cells = rng.integers(1, min(3, size // 16), 3, endpoint=True)
    if rng.random() < 0.5:
        cells[:] = cells[0]
    shift, form = rng.random(3), form or str(rng.choice(FORMS))
    if form == "sheet":
        side, least = 1, max(0.15, 2.5 * AREAS[surface] * cells.max() / size)
    else:
        side, least = int(rng.choice((-1, 1))), 0.15
    return Parameters(surface, form, cells, shift, side, rng.uniform(least, 0.7))


def build(parameters: Parameters, size: int) -> np.ndarray:
    surface, form, cells, shift, side, solid_fraction = parameters
    angles = 2 * np.pi * (cells[:, None] * np.arange(size) / size + shift[:, None])
    values = field(surface, *np.ix_(*angles))
    values = -np.abs(values) if form == "sheet" else side * values
    return without_slivers(highest(values, solid_fraction))


def field(surface: str, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The function, of period 2 pi, that is zero on the surface."""
    (cx, cy, cz), (sx, sy, sz) = ([f(t) for t in (x, y, z)] for f in (np.cos, np.sin))
    match surface:
        case "primitive":
            return cx + cy + cz
        case "gyroid":
            return sx * cy + sy * cz + sz * cx
        case "diamond":
            return cx * cy * cz - sx * sy * sz
        case "iwp":
            return 2 * (cx * cy + cy * cz + cz * cx) - np.cos(2 * x) - np.cos(2 * y) - np.cos(2 * z)
        case "neovius":
            return 3 * (cx + cy + cz) + 4 * cx * cy * cz
    raise KeyError(surface)
