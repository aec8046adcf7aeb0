"""The direction-aware topological descriptor: persistence images and Euler profiles."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import _common
from voxprop.descriptors.features import Direction, Features
from voxprop.topology import filtrations
from voxprop.topology.euler import euler_profile
from voxprop.topology.images import MAX_SIZE, persistence_image
from voxprop.topology.orientation import turn
from voxprop.topology.persistence import persistence
from voxprop.volume import Volume

PARTS = ("persistence", "euler")
RANGE = LIFETIMES = (0.0, filtrations.VOID)
PERIODIC = (False, False, True)


def filtration(
    volume: Volume | ArrayLike,
    direction: Direction = (0, 0, 1),
    *,
    cone_height: float = 6,
    cone_radius: float = 3,
) -> np.ndarray:
    """The cone filtration whose persistence `compute` takes, with `direction` along z."""
    halo = filtrations.halo_for(cone_height, cone_radius, 1)
    turned = turn(_common.solid_of(volume), direction, halo)
    return filtrations.cone(turned, halo, height=cone_height, radius=cone_radius)


def compute(
    volume: Volume | ArrayLike,
    *,
    directions: Iterable[Direction] = _common.SEVEN_DIRECTIONS,
    parts: Iterable[str] = PARTS,
    cone_height: float = 6,
    cone_radius: float = 3,
    ball_radius: float = 3,
    image_size: int = 12,
    blur: float = 0.5,
    profile_grid: int = 8,
    construction: str = "voxels",
) -> Features:
    """3 image_size² + (profile_grid + 1)³ features a direction; lengths are in voxels.

    The structure is turned so that the direction lies along z. "persistence" is the images of the
    cone filtration in dimensions 0 to 2, periodic along z; `blur` is in pixels, and `construction`
    is that of `persistence`. "euler" is the profile of the cone and the two principal-direction
    channels, not periodic.
    """
    parts = _common.checked_parts(parts, PARTS)
    _common.check_count("image_size", image_size, 1, MAX_SIZE)
    _common.check_count("profile_grid", profile_grid, 1, 64)
    halo = filtrations.halo_for(cone_height, cone_radius, ball_radius)
    solid = _common.solid_of(volume)
    blocks = []
    for direction in _common.checked_directions(directions):
        turned = turn(solid, direction, halo)
        cone = filtrations.cone(turned, halo, height=cone_height, radius=cone_radius)
        if "persistence" in parts:
            diagrams = persistence(cone, PERIODIC, construction=construction)[:3]
            images = np.array(
                [persistence_image(d, RANGE, LIFETIMES, image_size, blur) for d in diagrams]
            )
            blocks.append(_common.block(images, "persistence", ["h", "birth", "life"], direction))
        if "euler" in parts:
            axis = filtrations.principal_direction(turned, halo, radius=ball_radius)
            profile = euler_profile([cone, *axis], RANGE, profile_grid + 1)
            blocks.append(_common.block(profile, "euler", ["cone", "z", "y"], direction))
    return Features.join(blocks)
