"""The fabric profile: the alignment of the interface's normal with a direction, slab by slab."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import _common
from voxprop.descriptors.features import Direction, Features
from voxprop.volume.core import Volume


def compute(
    volume: Volume | ArrayLike,
    *,
    directions: Iterable[Direction] = _common.SEVEN_DIRECTIONS,
    points: int = 80,
) -> Features:
    """The slab mean of (n · d)² over the interface, at `points` positions a lattice direction.

    n is the normalised central difference of the periodic indicator, and the interface is where
    that difference is not zero. A slab without interface has 0.
    """
    _common.check_count("points", points, 2, _common.MAX_POINTS)
    solid = _common.solid_of(volume).astype(np.int8)
    gradient = np.array([np.roll(solid, -1, axis) - np.roll(solid, 1, axis) for axis in range(3)])
    interface = np.nonzero(gradient.any(axis=0))
    normals = np.array([component[interface] for component in gradient])
    squared_length = (normals**2).sum(axis=0)
    blocks = []
    for direction in _common.checked_directions(directions):
        step = _common.lattice_step(direction)
        alignment = (step @ normals) ** 2 / (squared_length * (step @ step))
        profile = _common.slab_profile(interface, alignment, solid.shape, step, points)
        blocks.append(_common.block(profile, "fabric", ["slab"], direction))
    return Features.join(blocks)
