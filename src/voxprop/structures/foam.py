"""A foam of Voronoi cells, with flat walls or with rounded struts."""

from typing import NamedTuple

import numpy as np

from voxprop.morphology.connectivity import pieces
from voxprop.structures.masks import highest
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    points: np.ndarray  # (n, 3), in [0, 1)
    closed: bool  # walls where two cells meet, or else struts where three do
    solid_fraction: float


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """The cells of 4 to 24 uniformly random points, closed in 60% of the draws.

    The solid fraction is 0.08 to 0.6; its lower end rises until the grid resolves the solid.
    """
    return sample("foam", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    count, closed = rng.integers(4, min(24, size // 2), endpoint=True), rng.random() < 0.6
    voxel = count ** (1 / 3) / size  # in diameters of a cell
    least = np.clip(4.5 * voxel if closed else 25 * voxel**2, 0.08, 0.5)
    return Parameters(rng.random((count, 3)), closed, rng.uniform(least, 0.6))


def build(parameters: Parameters, size: int) -> np.ndarray:
    points, closed, solid_fraction = parameters
    nearest = [np.full((size,) * 3, np.inf, np.float32) for _ in range(2 if closed else 3)]
    for point in points:
        apart = (np.arange(size) / size - point[:, None] + 0.5) % 1 - 0.5
        x, y, z = np.ix_(*(apart**2).astype(np.float32))
        squared = x + y + z
        for rank, kept in enumerate(nearest):
            nearest[rank], squared = np.minimum(kept, squared), np.maximum(kept, squared)
    depth = np.sqrt(nearest[0]) - np.sqrt(nearest[-1])
    return pieces(highest(depth, solid_fraction)).percolating()
