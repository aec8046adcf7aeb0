"""The topological descriptor without a direction, on the periodic signed distance."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import _common
from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.topology.distance import signed_distance
from voxprop.topology.euler import MAX_THRESHOLDS, euler_profile
from voxprop.topology.images import MAX_SIZE, persistence_image
from voxprop.topology.persistence import persistence
from voxprop.volume.core import Volume

PARTS = ("persistence", "euler")
RANGE = (-1.0, 1.0)
LIFETIMES = (0.0, 2.0)
PERIODIC = (True, True, True)


def filtration(volume: Volume | ArrayLike, *, scale: float = 4) -> np.ndarray:
    """d / (|d| + scale) for the signed distance d in voxels, which is positive in the solid.

    The map keeps the order of the voxels, so it keeps the topology, and it puts every structure in
    one fixed range without clipping or fitting anything.
    """
    if not 0 < scale < np.inf:
        raise InputError(f"`scale` is {scale}; use a positive length in voxels")
    distance = signed_distance(_common.solid_of(volume), PERIODIC)
    return np.copysign(1 - scale / (np.abs(distance) + scale), distance)


def compute(
    volume: Volume | ArrayLike,
    *,
    parts: Iterable[str] = PARTS,
    scale: float = 4,
    image_size: int = 12,
    blur: float = 0.5,
    profile_grid: int = 64,
    construction: str = "voxels",
) -> Features:
    """3 image_size² + profile_grid + 1 features: the images and the Euler curve of `filtration`.

    All axes are periodic, so no shift, mirror or rotation by 90° changes the result.
    """
    parts = _common.checked_parts(parts, PARTS)
    _common.check_count("image_size", image_size, 1, MAX_SIZE)
    _common.check_count("profile_grid", profile_grid, 1, MAX_THRESHOLDS - 1)
    values = filtration(volume, scale=scale)
    blocks = []
    if "persistence" in parts:
        diagrams = persistence(values, PERIODIC, construction=construction)[:3]
        images = [persistence_image(d, RANGE, LIFETIMES, image_size, blur) for d in diagrams]
        blocks.append(_common.block(np.array(images), "persistence", ["h", "birth", "life"]))
    if "euler" in parts:
        curve = euler_profile([values], RANGE, profile_grid + 1, PERIODIC)
        blocks.append(_common.block(curve, "euler", ["distance"]))
    return Features.join(blocks)
