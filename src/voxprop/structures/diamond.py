"""Struts on a perturbed diamond lattice (stiffness paper, section S1.1.3)."""

import numpy as np

from voxprop.structures.sampling import sample
from voxprop.structures.struts import Lattice

_FACE_CENTRED = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
SITES = np.concatenate([_FACE_CENTRED, _FACE_CENTRED + 0.25])
BOND_LENGTH = 3**0.5 / 4


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """One cubic cell of eight sites with four struts each."""
    return sample("diamond", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Lattice:
    return Lattice.draw(rng, SITES)


def build(parameters: Lattice, size: int) -> np.ndarray:
    return parameters.build(SITES, BOND_LENGTH, size)
