"""The two-point correlation: the probability that two voxels a lag apart are both solid."""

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
    points: int = 41,
) -> Features:
    """S2(r) = <X(x) X(x + r step)> on the periodic cell, at `points` lags a lattice direction.

    r runs from 0 to N/2 steps, where N is the cell's shortest edge that the step moves along.
    """
    _common.check_count("points", points, 2, _common.MAX_POINTS)
    solid = _common.solid_of(volume)
    blocks = []
    for direction in _common.checked_directions(directions):
        step = _common.lattice_step(direction)
        lags = np.arange(np.array(solid.shape)[step != 0].min() // 2 + 1)
        pairs = [np.count_nonzero(solid & np.roll(solid, lag * step, (0, 1, 2))) for lag in lags]
        profile = np.interp(np.linspace(0, lags[-1], points), lags, pairs) / solid.size
        blocks.append(_common.block(profile, "tpc", ["lag"], direction))
    return Features.join(blocks)
