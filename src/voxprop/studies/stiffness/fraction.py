"""The solid fraction, which the stiffness paper's authors add to their topological features."""

from typing import NamedTuple

import numpy as np

from voxprop.volume.core import Volume


class Fraction(NamedTuple):
    """One feature. It has no part or direction, so a method's `select` leaves it in."""

    names: tuple[str]
    values: np.ndarray


def compute(volume: Volume) -> Fraction:
    """The share of the voxels whose label is not 0: one less the porosity."""
    share = np.count_nonzero(volume.labels) / volume.labels.size
    return Fraction(("solid_fraction",), np.array([share]))
