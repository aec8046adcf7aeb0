"""Persistence images (Adams et al., JMLR 18, 2017), integrated exactly over each pixel."""

import numpy as np
from scipy.special import erf

from voxprop.errors import InputError

MAX_SIZE = 256


def persistence_image(
    diagram: np.ndarray,
    births: tuple[float, float],
    lifetimes: tuple[float, float],
    size: int,
    blur: float = 0.5,
) -> np.ndarray:
    """(size, size) image of an (n, 2) diagram, indexed [birth, lifetime] over the given ranges.

    Each finite bar adds a Gaussian at (birth, death - birth) whose mass is its lifetime and whose
    standard deviation is `blur` pixels. Bars of infinite length are left out.
    """
    if not (1 <= size <= MAX_SIZE and 0 < blur < np.inf):
        raise InputError(
            f"an image of size {size} with blur {blur} is not supported; "
            f"use a size from 1 to {MAX_SIZE} and a blur above 0"
        )
    if not (births[0] < births[1] and lifetimes[0] < lifetimes[1]):
        raise InputError("an image range is empty; give each as (low, high) with low below high")
    finite = np.ascontiguousarray(diagram[np.isfinite(diagram).all(axis=1)], dtype=np.float64)
    # A filtration with few levels repeats its bars many times.
    bars, repeats = np.unique(finite.view(np.complex128), return_counts=True)
    birth, lifetime = bars.real, bars.imag - bars.real
    rows = _pixel_masses(birth, births, size, blur) * (lifetime * repeats)[:, None]
    return np.einsum("ni,nj->ij", rows, _pixel_masses(lifetime, lifetimes, size, blur))


def _pixel_masses(
    centres: np.ndarray, limits: tuple[float, float], size: int, blur: float
) -> np.ndarray:
    """(n, size): the share of each unit Gaussian that falls in each pixel of one axis."""
    distinct, inverse = np.unique(centres, return_inverse=True)
    pixels = (distinct - limits[0]) * (size / (limits[1] - limits[0]))
    below = erf((np.arange(size + 1) - pixels[:, None]) / (blur * np.sqrt(2))) / 2
    return np.diff(below, axis=1)[inverse]
