"""Triply periodic minimal surfaces, in their usual trigonometric approximations."""

import numpy as np

from voxprop.errors import InputError
from voxprop.structures.masks import highest, without_slivers
from voxprop.structures.sampling import sample

AREAS = {"primitive": 2.35, "gyroid": 3.09, "diamond": 3.84, "iwp": 3.55, "neovius": 3.52}
"""The area of each surface in a unit cell."""
FORMS = ("sheet", "network")


def generate(
    *, size: int, seed: int, index: int, surface: str | None = None, form: str | None = None
) -> np.ndarray:
    """A wall around the surface (`sheet`) or the solid on one side of it (`network`).

    Surface and form are drawn unless given. There are one to three cells along each axis, as many
    on all axes in at least half of the draws, with a random shift. The level is set for a solid
    fraction of 0.15 to 0.7; for a sheet, the lower end rises until its wall is 2.5 voxels thick.
    """
    for name, value, known in (("surface", surface, tuple(AREAS)), ("form", form, FORMS)):
        if value is not None and value not in known:
            raise InputError(f"there is no {name} {value!r}; choose one of {', '.join(known)}")

    def draw(rng: np.random.Generator, size: int) -> np.ndarray:
        name = surface or str(rng.choice(list(AREAS)))
        cells = rng.integers(1, min(3, size // 16), 3, endpoint=True)
        if rng.random() < 0.5:
            cells[:] = cells[0]
        angles = 2 * np.pi * (cells[:, None] * np.arange(size) / size + rng.random((3, 1)))
        values = field(name, *np.ix_(*angles))
        if (form or rng.choice(FORMS)) == "sheet":
            values, least = -np.abs(values), max(0.15, 2.5 * AREAS[name] * cells.max() / size)
        else:
            values, least = rng.choice((-1, 1)) * values, 0.15
        return without_slivers(highest(values, rng.uniform(least, 0.7)))

    return sample("tpms", draw, size, seed, index)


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
