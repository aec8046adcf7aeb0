"""Overlapping ellipsoids, from platelets to needles, as rounded grains or as pores."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from voxprop.structures.masks import COVERAGE, around, as_solid
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    form: str  # "grains" or "pores"
    radii: np.ndarray  # (3,): the mean semi-axes, in cell edges
    aligned: bool  # whether all share one orientation
    coverage: float  # the volume fraction of the ellipsoids


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Grains, in 65% of the draws, or pores. Slivers and loose grains are removed.

    The mean radius is 0.06 to 0.15 of the cell, and each semi-axis is within a factor of two of
    it. In a quarter of the draws the ellipsoids are aligned.
    """
    return sample("ellipsoids", lambda rng: build(draw(rng, size), size, rng), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    form = "grains" if rng.random() < 0.65 else "pores"
    radii = rng.uniform(0.06, 0.15) * 2 ** rng.uniform(-1, 1, 3)
    return Parameters(form, radii, rng.random() < 0.25, rng.uniform(*COVERAGE[form]))


def build(parameters: Parameters, size: int, rng: np.random.Generator) -> np.ndarray:
    """`rng` places the ellipsoids."""
    form, mean, aligned, coverage = parameters
    covered = np.zeros((size,) * 3, bool)
    missing = coverage * covered.size
    rotations = Rotation.from_quat(rng.normal(size=(1 if aligned else 256, 4))).as_matrix()
    while missing > 0:
        radii = np.maximum(mean * size * rng.uniform(0.75, 1.25), 1.8)[:, None]
        axes = rotations[rng.integers(len(rotations))]
        reach = np.linalg.norm(axes * radii, axis=0)
        box, (u, v, w) = around(rng.uniform(0, size, 3), reach, axes / radii, size)
        inside = u**2 + v**2 + w**2 <= 1
        missing -= int(np.count_nonzero(inside & ~covered[box]))
        covered[box] |= inside
    return as_solid(covered, form)
