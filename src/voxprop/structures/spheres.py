"""Periodic packings of overlapping spheres, as solid grains or as pores."""

from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.structures.masks import COVERAGE, as_solid
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    form: str  # "grains" or "pores"
    radius: float  # the mean, in cell edges
    spread: float  # the largest relative deviation from it
    coverage: float  # the volume fraction of the spheres


def generate(*, size: int, seed: int, index: int, form: str | None = None) -> np.ndarray:
    """Spheres at uniformly random places, as `grains` or `pores`; the form is drawn unless given.

    The mean radius is 0.07 to 0.16 of the cell, and radii spread by up to 40% around it, but are
    at least two voxels. Slivers and loose grains are removed.
    """
    return sample("spheres", lambda rng: build(draw(rng, size, form), size, rng), size, seed, index)


def draw(rng: np.random.Generator, size: int, form: str | None = None) -> Parameters:
    if form is not None and form not in COVERAGE:
        raise InputError(f"there is no form {form!r}; choose one of {', '.join(COVERAGE)}")
    form = form or str(rng.choice(list(COVERAGE)))
    radius, spread = rng.uniform(0.07, 0.16), rng.uniform(0, 0.4)
    return Parameters(form, radius, spread, rng.uniform(*COVERAGE[form]))


def build(parameters: Parameters, size: int, rng: np.random.Generator) -> np.ndarray:
    """`rng` places the spheres."""
    form, mean, spread, coverage = parameters
    covered = np.zeros((size,) * 3, bool)
    missing = coverage * covered.size
    while missing > 0:
        radius = max(2.0, mean * size * rng.uniform(1 - spread, 1 + spread))
        missing -= add_sphere(covered, rng.uniform(0, size, 3), radius)
    return as_solid(covered, form)


def add_sphere(mask: np.ndarray, centre: np.ndarray, radius: float) -> int:
    """Set a sphere, narrower than the cell, in a periodic cube. Returns how many voxels are new."""
    near = np.ceil(centre - radius).astype(int)[:, None] + np.arange(int(2 * radius) + 1)
    dx, dy, dz = (near - centre[:, None]) ** 2
    x, y, z = near % len(mask)
    box = x[:, None, None], y[:, None], z
    before = mask[box]
    mask[box] = after = before | (dx[:, None, None] + dy[:, None] + dz <= radius**2)
    return int(np.count_nonzero(after) - np.count_nonzero(before))
