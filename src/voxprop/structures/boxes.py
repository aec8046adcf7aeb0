"""Overlapping boxes, turned at random, as angular grains or as pores."""

import numpy as np
from scipy.spatial.transform import Rotation

from voxprop.morphology.connectivity import pieces
from voxprop.structures.masks import without_slivers
from voxprop.structures.sampling import sample


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Grains fill 40 to 85% of the cell, or pores 10 to 75%. Slivers and loose grains are removed.

    The boxes' mean edge is 0.12 to 0.28 of the cell, and each edge is within 30% of it.
    """
    return sample("boxes", draw, size, seed, index)


def draw(rng: np.random.Generator, size: int) -> np.ndarray:
    grains, half = rng.random() < 0.5, max(1.5, rng.uniform(0.06, 0.14) * size)
    covered = np.zeros((size,) * 3, bool)
    missing = rng.uniform(*((0.4, 0.85) if grains else (0.1, 0.75))) * covered.size
    while missing > 0:
        halves, centre = half * rng.uniform(0.7, 1.3, 3), rng.uniform(0, size, 3)
        turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        reach = abs(turn) @ halves
        near = [np.arange(int(c - r), int(c + r) + 1) for c, r in zip(centre, reach, strict=True)]
        x, y, z = np.ix_(*(n - c for n, c in zip(near, centre, strict=True)))
        inside = np.all([abs(x * a + y * b + z * c) <= 1 for a, b, c in (turn / halves).T], axis=0)
        box = np.ix_(*(n % size for n in near))
        missing -= int(np.count_nonzero(inside & ~covered[box]))
        covered[box] |= inside
    return pieces(without_slivers(covered if grains else ~covered)).percolating()
