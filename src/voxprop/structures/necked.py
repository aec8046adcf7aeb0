"""Strut lattices whose struts narrow to a neck, as etched and printed ones do."""

from typing import NamedTuple

import numpy as np

from voxprop.structures import lattices
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    lattice: lattices.Parameters
    radius: float  # of the neck, over the strut's
    place: float  # from the strut's middle at 0 to its ends at 1
    width: float  # in the same unit


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Every strut narrows to 25 to 80% of its radius: in its middle, or on either side of it."""
    return sample("necked", lambda rng: build(draw(rng), size), size, seed, index)


def draw(rng: np.random.Generator) -> Parameters:
    lattice = lattices.Parameters(str(rng.choice(lattices.STRUTS)), rng.uniform(0.06, 0.35))
    place = rng.choice([0, rng.uniform(0, 0.6)])
    return Parameters(lattice, rng.uniform(0.25, 0.8), place, rng.uniform(0.1, 0.6))


def build(parameters: Parameters, size: int) -> np.ndarray:
    lattice, radius, place, width = parameters
    return lattices.build(
        lattice, size, lambda along: 1 - (1 - radius) * np.exp(-(((along - place) / width) ** 2))
    )
