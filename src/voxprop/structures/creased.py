"""A union of smooth random shapes, which meet in creases, as the solid or as its pores."""

import numpy as np
from scipy import fft, ndimage

from voxprop.morphology.connectivity import pieces
from voxprop.structures.masks import highest, without_slivers
from voxprop.structures.sampling import sample


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """The top 25 to 80% of the largest of 3 to 10 Gaussian fields, or the rest of the cell.

    The fields are smoothed over 0.06 to 0.12 of the cell. Slivers and loose pieces are removed.
    """
    return sample("creased", draw, size, seed, index)


def draw(rng: np.random.Generator, size: int) -> np.ndarray:
    width = rng.uniform(0.06, 0.12) * size
    top = np.full((size,) * 3, -np.inf)
    for _ in range(rng.integers(3, 10, endpoint=True)):
        noise = fft.rfftn(rng.standard_normal(top.shape))
        field = fft.irfftn(ndimage.fourier_gaussian(noise, width, size), top.shape)
        top = np.maximum(top, (field - field.mean()) / field.std())
    union = highest(top, rng.uniform(0.25, 0.8))
    return pieces(without_slivers(union if rng.random() < 0.5 else ~union)).percolating()
