"""Operations on periodic fields and masks."""

import numpy as np
from scipy import fft, ndimage

from voxprop.morphology.connectivity import pieces

COVERAGE = {"grains": (0.4, 0.85), "pores": (0.1, 0.75)}
"""The range of the volume fraction that a packing's particles cover, by what they stand for."""


def as_solid(shapes: np.ndarray, form: str) -> np.ndarray:
    """The percolating solid, without slivers, of a mask of "grains" or of "pores"."""
    return pieces(without_slivers(shapes if form == "grains" else ~shapes)).percolating()


def highest(field: np.ndarray, fraction: float) -> np.ndarray:
    """The mask of the given fraction of voxels with the highest values.

    Values are compared in single precision, so that those which symmetry makes equal stay on one
    side of the threshold whatever their rounding errors.
    """
    field = field.astype(np.float32)
    rank = min(max(round((1 - fraction) * field.size), 0), field.size - 1)
    return field >= np.partition(field, rank, axis=None)[rank]


def nearest_to(field: np.ndarray, fraction: float) -> np.ndarray:
    """As `highest`, but the voxels that tie for the last place go if that is nearer."""
    more, field = highest(field, fraction), field.astype(np.float32)
    fewer = field > field[more].min()
    return fewer if fraction - fewer.mean() < more.mean() - fraction else more


def has_fraction(solid: np.ndarray, fraction: float, cells: int = 1) -> bool:
    """Whether a cube has this solid fraction, to half a layer of voxels in each of its `cells`."""
    return bool(abs(np.count_nonzero(solid) / solid.size - fraction) <= 0.5 * cells / len(solid))


def without_slivers(solid: np.ndarray) -> np.ndarray:
    """The voxels that lie in a solid block of 2×2×2: a periodic morphological opening."""
    for axis in range(3):
        solid = solid & np.roll(solid, -1, axis)
    for axis in range(3):
        solid = solid | np.roll(solid, 1, axis)
    return solid


def smooth_noise(rng: np.random.Generator, size: int, widths: np.ndarray) -> np.ndarray:
    """A periodic Gaussian field of unit variance, smoothed over three widths in cell edges."""
    noise = fft.rfftn(rng.standard_normal((size,) * 3, np.float32))
    field = fft.irfftn(ndimage.fourier_gaussian(noise, widths * size, size), (size,) * 3)
    return (field - field.mean()) / field.std()


def around(
    centre: np.ndarray, reach: np.ndarray, axes: np.ndarray, size: int
) -> tuple[tuple[np.ndarray, ...], list[np.ndarray]]:
    """The index of the voxels within `reach` of a point, and their offsets along three `axes`.

    The box wraps around the periodic cell, and is cut to less than its edge.
    """
    reach = np.minimum(reach, size / 2 - 1)
    near = [
        np.arange(np.ceil(c - r), c + r).astype(int) for c, r in zip(centre, reach, strict=True)
    ]
    x, y, z = np.ix_(*(n - c for n, c in zip(near, centre, strict=True)))
    return np.ix_(*(n % size for n in near)), [x * a + y * b + z * c for a, b, c in axes]
