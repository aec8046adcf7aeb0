"""A dense or porous solid with flat, elliptical cracks."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from voxprop.morphology.connectivity import pieces
from voxprop.structures.masks import around, highest, smooth_noise
from voxprop.structures.sampling import sample


class Crack(NamedTuple):
    centre: np.ndarray  # (3,), in cell edges
    axes: np.ndarray  # (3, 3): a row each for the two radii, then the normal
    radii: np.ndarray  # (2,), in cell edges
    opening: float  # in voxels


class Parameters(NamedTuple):
    porosity: float  # before it cracks
    width: float  # of the Gaussian smoothing that shapes the pores, in cell edges
    cracks: list[Crack]


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """One to eight cracks, 1 to 2.5 voxels open, with radii of 0.1 to 0.48 of the cell.

    A quarter of the solids are dense, and the rest 5 to 60% porous. Four in ten cracks are normal
    to an axis, and the others oblique. Loose pieces are removed.
    """
    return sample("cracked", lambda rng: build(draw(rng, size), size, rng), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    porosity = 0.0 if rng.random() < 0.25 else rng.uniform(0.05, 0.6)
    width = max(rng.uniform(0.015, 0.08), 1 / size)
    count = rng.choice([1, 1, 1, 2, 2, 3, 5, 8])
    return Parameters(porosity, width, [_crack(rng) for _ in range(count)])


def _crack(rng: np.random.Generator) -> Crack:
    oblique = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    axes = rng.permutation(np.eye(3)) if rng.random() < 0.4 else oblique
    radii = rng.uniform(0.15, 0.48) * np.array([1, rng.choice([1, rng.uniform(0.65, 1)])])
    return Crack(rng.random(3), axes, radii, rng.choice([1, rng.uniform(1, 2.5)]))


def build(parameters: Parameters, size: int, rng: np.random.Generator) -> np.ndarray:
    """`rng` shapes the pores."""
    porosity, width, cracks = parameters
    solid = np.ones((size,) * 3, bool)
    if porosity:
        solid = highest(smooth_noise(rng, size, np.full(3, width)), 1 - porosity)
    for centre, axes, radii, opening in cracks:
        halves = np.array([*(radii * size), opening / 2])
        box, (u, v, w) = around(centre * size, halves @ abs(axes), axes / halves[:, None], size)
        solid[box] &= (u**2 + v**2 > 1) | (abs(w) > 1)
    return pieces(solid).percolating()
