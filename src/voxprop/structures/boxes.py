"""Overlapping boxes, randomly rotated, as angular grains or as pores."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from voxprop.structures.masks import COVERAGE, as_solid
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    form: str  # "grains" or "pores"
    half_edge: float  # the mean, in cell edges
    coverage: float  # the volume fraction of the boxes


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Grains fill 40 to 85% of the cell, or pores 10 to 75%. Slivers and loose grains are removed.

    The boxes' mean edge is 0.12 to 0.28 of the cell, and each edge is within 30% of it.
    """
    return sample("boxes", lambda rng: build(draw(rng, size), size, rng), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    form = "grains" if rng.random() < 0.5 else "pores"
    return Parameters(form, rng.uniform(0.06, 0.14), rng.uniform(*COVERAGE[form]))


def build(parameters: Parameters, size: int, rng: np.random.Generator) -> np.ndarray:
    """`rng` places the boxes."""
    half = max(1.5, parameters.half_edge * size)
    covered = np.zeros((size,) * 3, bool)
    missing = parameters.coverage * covered.size
    while missing > 0:
        halves, centre = half * rng.uniform(0.7, 1.3, 3), rng.uniform(0, size, 3)
        rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        reach = abs(rotation) @ halves
        near = [np.arange(int(c - r), int(c + r) + 1) for c, r in zip(centre, reach, strict=True)]
        x, y, z = np.ix_(*(n - c for n, c in zip(near, centre, strict=True)))
        normals = (rotation / halves).T
        inside = np.all([abs(x * a + y * b + z * c) <= 1 for a, b, c in normals], axis=0)
        box = np.ix_(*(n % size for n in near))
        missing -= int(np.count_nonzero(inside & ~covered[box]))
        covered[box] |= inside
    return as_solid(covered, parameters.form)
