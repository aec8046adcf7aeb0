"""A union of smooth random shapes, which meet in creases, as the solid or as its pores."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from voxprop.structures.masks import as_solid, highest
from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    form: str  # "grains" or "pores"
    width: float  # of the Gaussian smoothing, in cell edges
    fields: int
    coverage: float  # the volume fraction of the shapes
    noise: np.random.Generator  # stands for the fields' white noise, and is never advanced


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """The top 25 to 80% of the largest of 3 to 10 Gaussian fields, or the rest of the cell.

    The fields are smoothed over 0.06 to 0.12 of the cell. Slivers and loose pieces are removed.
    """
    return sample("creased", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    width, fields = rng.uniform(0.06, 0.12), int(rng.integers(3, 10, endpoint=True))
    noise = deepcopy(rng)
    for _ in range(fields):  # what follows in the stream comes after the noise
        rng.standard_normal(size**3)
    coverage = rng.uniform(0.25, 0.8)
    return Parameters("grains" if rng.random() < 0.5 else "pores", width, fields, coverage, noise)


def build(parameters: Parameters, size: int) -> np.ndarray:
    top, rng = np.full((size,) * 3, -np.inf), deepcopy(parameters.noise)
    width = parameters.width * size
    for _ in range(parameters.fields):
        noise = fft.rfftn(rng.standard_normal(top.shape))
        field = fft.irfftn(ndimage.fourier_gaussian(noise, width, size), top.shape)
        top = np.maximum(top, (field - field.mean()) / field.std())
    return as_solid(highest(top, parameters.coverage), parameters.form)
