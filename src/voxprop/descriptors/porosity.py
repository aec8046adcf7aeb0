"""The porosity profile: the solid fraction of each slab across a direction."""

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
    """`points` features a lattice direction. Despite the paper's name, they are solid fractions."""
    _common.check_count("points", points, 2, _common.MAX_POINTS)
    solid = _common.solid_of(volume)
    positions = np.indices(solid.shape, sparse=True)
    blocks = []
    for direction in _common.checked_directions(directions):
        step = _common.lattice_step(direction)
        profile = _common.slab_profile(positions, solid, solid.shape, step, points)
        blocks.append(_common.block(profile, "porosity", ["slab"], direction))
    return Features.join(blocks)
