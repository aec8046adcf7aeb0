"""A curved wall around a level set of a Gaussian field."""

from typing import NamedTuple

import numpy as np

from voxprop.morphology.connectivity import pieces
from voxprop.structures.masks import highest, smooth_noise
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    widths: np.ndarray  # (3,): of the Gaussian smoothing, in cell edges
    level: float  # in standard deviations
    solid_fraction: float


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """The 12 to 65% of the cell where the field is nearest to a level from U(-0.5, 0.5).

    The field is smoothed over 0.05 to 0.16 of the cell, and in half of the draws by axis up to
    40% more or less. The least fraction rises until the wall is about two voxels thick.
    """
    return sample("sheets", lambda rng: build(draw(rng, size), size, rng), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    width = max(rng.uniform(0.05, 0.16), 2 / size)
    widths = width * (1 + rng.integers(2) * rng.uniform(-0.4, 0.4, 3))
    least = max(0.12, 0.9 / (width * size))
    return Parameters(widths, rng.uniform(-0.5, 0.5), rng.uniform(least, 0.65))


def build(parameters: Parameters, size: int, rng: np.random.Generator) -> np.ndarray:
    """`rng` makes the field."""
    widths, level, solid_fraction = parameters
    depth = -abs(smooth_noise(rng, size, widths) - level)
    return pieces(highest(depth, solid_fraction)).percolating()
