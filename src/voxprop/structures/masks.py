"""Operations on periodic fields and masks."""

import numpy as np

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
