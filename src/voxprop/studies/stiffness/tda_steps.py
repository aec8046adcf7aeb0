"""The `tda` descriptor taken apart: at several resolutions at once, and timed step by step."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from voxprop.descriptors import _common, tda
from voxprop.pipeline.labels import Labels
from voxprop.pipeline.samples import measuring_function
from voxprop.topology.euler import euler_profile
from voxprop.topology.persistence import persistence
from voxprop.volume.core import Volume

STEPS = ("solver", "filtration", "euler", "persistence", "descriptor")


def resolutions(volume: Volume, *, part: str, sizes: Sequence[int], **filtration: float) -> Labels:
    """One part's features for each image size or profile grid. A feature's name is its size."""
    solid = _common.solid_of(volume)
    found: dict[int, list[np.ndarray]] = {size: [] for size in sizes}
    for direction in _common.SEVEN_DIRECTIONS:
        channels = tda.channels(solid, direction, **filtration)
        if part == "persistence":
            diagrams = persistence(next(channels), tda.PERIODIC)
            summaries = [tda.images(diagrams, size) for size in sizes]
        else:
            three = list(channels)
            summaries = [euler_profile(three, tda.RANGE, size + 1) for size in sizes]
        for size, summary in zip(sizes, summaries, strict=True):
            found[size].append(summary.ravel())
    values = {str(size): np.concatenate(each, dtype=np.float32) for size, each in found.items()}
    names = tuple(size for size, each in values.items() for _ in each)
    return Labels(names, np.concatenate(list(values.values())))


def seconds(volume: Volume, *, labeller: Mapping[str, Any]) -> Labels:
    """The processor time of each of STEPS. The middle three are means over the seven directions."""
    solve, solid = measuring_function(labeller["path"]), _common.solid_of(volume)
    tda.compute(solid[:8, :8, :8])  # loads the kernels
    solve(volume, **{**labeller["options"], "tol": 0.5})  # plans the transforms
    marks = []
    for direction in _common.SEVEN_DIRECTIONS:
        marks.append([time.process_time()])
        channels = list(tda.channels(solid, direction))
        marks[-1].append(time.process_time())
        euler_profile(channels, tda.RANGE, 9)
        marks[-1].append(time.process_time())
        tda.images(persistence(channels[0], tda.PERIODIC), 12)
        marks[-1].append(time.process_time())
    start = time.process_time()
    tda.compute(volume)
    described = time.process_time()
    solve(volume, **labeller["options"])
    solved = time.process_time()
    return Labels(STEPS, np.array([solved - described, *np.diff(marks).mean(0), described - start]))
