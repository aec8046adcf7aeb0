"""The conductance between two neighbouring voxels. The CPU and a GPU thread compile the same code.

A link is two half voxels in series. That is exact for a face of the grid, but where a tilted or
curved interface has become a staircase, it cuts too much of the flow along the interface. The step
rule gives that back: what a link across a step lacks of its voxels' arithmetic mean goes to the
parallel links beside it in the better conductor. No link is made or cut.
"""

from typing import Any

import numpy as np

from voxprop.runtime.jit import compiled

_single: Any = np.float32  # a Python number would make a card's arithmetic double

RIM = 2  # voxels beyond the image that the rule reads
# 1 is exact on a staircase of 45 degrees. On longer treads the flow also has to bend.
RESTORED = _single(1.2)
PARTS = 20  # with one conductor, every link is a whole number of twentieths
_ZERO, _HALF, _ONE = _single(0), _single(0.5), _single(1)


# Counting references to the arrays, for each link, would take longer than the rule.
@compiled(error_model="numpy", forceinline=True, _nrt=False)
def conductance(
    phase: np.ndarray,
    k: np.ndarray,
    at: int,
    strides: tuple[int, int, int],
    near: float,
    far: float,
    smooth: bool,
) -> float:
    """Per area, from the conductor `at` to the next voxel along `strides[0]`.

    `phase` is flat, has a `RIM`, and indexes `k`. The link runs through half of the width `near`
    of the first voxel, and half of the width `far` of the second.
    """
    along, first, second = strides

    def of(voxel: int) -> float:
        return k[phase[np.uint64(voxel)]]

    own, other = of(at), of(at + along)
    if other == _ZERO:
        return _ZERO if far else (own + own) / near
    series = (own + own) * other / (near * other + far * own)
    if not smooth:
        return series

    added = _ZERO
    for side in (first, -first, second, -second):
        good, poor = at + side, at + side + along
        if phase[np.uint64(good)] == phase[np.uint64(poor)]:
            continue
        if of(good) < of(poor):
            good, poor = poor, good
        high, low = of(good), of(poor)
        # A link takes its share by how far both of its voxels rise above the poorer conductor.
        rise = min(own, other, high) - low
        if rise <= _ZERO:
            continue
        # A corner whose two faces both go on for another voxel is a true right angle, not a step.
        beyond = poor + poor - good
        riser = min(max(of(good + side) - of(poor + side), _ZERO) / rise, _ONE)
        tread = min(max(of(beyond - side) - of(beyond), _ZERO) / rise, _ONE)
        rises = _ZERO
        for way in (first, -first, second, -second):
            rises += max(min(of(good + way), of(poor + way), high) - low, _ZERO)
        lacking = _HALF * (high - low) * (high - low) / (high + low)  # arithmetic - harmonic mean
        added += lacking * (_ONE - riser * tread) * rise / max(rises, high - low)
    if added == _ZERO:
        return series
    return series * (_ONE + RESTORED * added * _HALF * (own + other) / (own * other))
