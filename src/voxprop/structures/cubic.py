"""Struts on a perturbed simple cubic lattice (stiffness paper, section S1.1.4)."""

from itertools import product

import numpy as np

from voxprop.structures.sampling import sample
from voxprop.structures.struts import perturbed_lattice

SITES = np.array(list(product((0.0, 0.5), repeat=3)))
BOND_LENGTH = 0.5


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """2×2×2 sites with six struts each."""
    return sample("cubic", draw, size, seed, index)


def draw(rng: np.random.Generator, size: int) -> np.ndarray:
    return perturbed_lattice(rng, size, SITES, BOND_LENGTH)
