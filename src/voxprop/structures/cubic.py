"""Struts on a perturbed simple cubic lattice (stiffness paper, section S1.1.4)."""

from itertools import product

import numpy as np

from voxprop.structures.sampling import sample
from voxprop.structures.struts import Lattice

SITES = np.array(list(product((0.0, 0.5), repeat=3)))
BOND_LENGTH = 0.5


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """2×2×2 sites with six struts each."""
    return sample("cubic", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Lattice:
    return Lattice.draw(rng, SITES)


def build(parameters: Lattice, size: int) -> np.ndarray:
    return parameters.build(SITES, BOND_LENGTH, size)
