"""Persistence images of many diagrams at once, with Kusano's weight (ICML 2016)."""

import numpy as np
from scipy.special import ndtr

_CHUNK = 64  # diagrams


def extent(bars: np.ndarray) -> np.ndarray:
    """The lowest birth, the span of births and the longest lifetime; see `arctan_images`."""
    birth, death = (bars[..., column][bars[..., 2] > 0] for column in (0, 1))
    if not birth.size:
        return np.array([0.0, 1.0, 1.0])
    longest = (death - birth).max()
    return np.array([birth.min(), np.ptp(birth) or longest, longest], float)


def arctan_images(
    bars: np.ndarray, limits: np.ndarray, size: int, c: float, power: float, sigma: float
) -> np.ndarray:
    """Shape (diagrams, size, size), indexed [birth, lifetime], over the `extent` in `limits`.

    `bars` has shape (diagrams, bars, 3): birth, death and count. With that extent as the unit
    square, a bar of lifetime p is a Gaussian of deviation `sigma` and mass arctan(c p^power),
    integrated over each pixel.
    """
    images = np.empty((len(bars), size, size), np.float32)
    for start in range(0, len(bars), _CHUNK):
        chunk = bars[start : start + _CHUNK]
        birth, death, count = np.moveaxis(chunk[:, chunk[..., 2].any(axis=0)], 2, 0)
        lifetime = (death - birth) / limits[2]
        rows = _masses((birth - limits[0]) / limits[1], size, sigma)
        rows *= (count * np.arctan(c * lifetime**power)).astype(np.float32)[..., None]
        images[start : start + _CHUNK] = rows.swapaxes(1, 2) @ _masses(lifetime, size, sigma)
    return images


def _masses(centres: np.ndarray, size: int, sigma: float) -> np.ndarray:
    """The share of each Gaussian in each pixel of one axis. Distances on a grid repeat."""
    distinct, inverse = np.unique(centres, return_inverse=True)
    shares = np.diff(ndtr((np.linspace(0, 1, size + 1) - distinct[:, None]) / sigma), axis=1)
    shares[shares < 1e-9] = 0  # their products would be subnormal, which is slow
    return shares.astype(np.float32)[inverse.reshape(centres.shape)]
