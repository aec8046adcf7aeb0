"""The direction-aware topological descriptor: persistence images and Euler profiles."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import _common
from voxprop.descriptors.features import Direction, Features
from voxprop.topology import filtrations
from voxprop.topology.euler import euler_profile
from voxprop.topology.images import MAX_SIZE, persistence_image
from voxprop.topology.orientation import turn
from voxprop.topology.persistence import persistence
from voxprop.volume.core import Volume

PARTS = ("persistence", "euler")
RANGE = LIFETIMES = (0.0, filtrations.VOID)
PERIODIC = (False, False, True)


def channels(
    solid: np.ndarray,
    direction: Direction | np.ndarray,
    cone_height: float = 6,
    cone_radius: float = 3,
    ball_radius: float = 3,
) -> Iterator[np.ndarray]:
    """The cone filtration, then the two principal-direction channels, with `direction` along z."""
    halo = filtrations.halo_for(cone_height, cone_radius, ball_radius)
    rotated = turn(solid, direction, halo)
    yield filtrations.cone(rotated, halo, height=cone_height, radius=cone_radius)
    yield from filtrations.principal_direction(rotated, halo, radius=ball_radius)


def filtration(
    volume: Volume | ArrayLike,
    direction: Direction = (0, 0, 1),
    *,
    cone_height: float = 6,
    cone_radius: float = 3,
) -> np.ndarray:
    """The cone filtration whose persistence `compute` takes, with `direction` along z."""
    return next(channels(_common.solid_of(volume), direction, cone_height, cone_radius, 1))


def images(diagrams: Sequence[np.ndarray], size: int, blur: float = 0.5) -> np.ndarray:
    """Shape (3, size, size): dimensions 0 to 2."""
    return np.array([persistence_image(d, RANGE, LIFETIMES, size, blur) for d in diagrams[:3]])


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

    The structure is rotated so that the direction lies along z. "persistence" is the images of the
    cone filtration in dimensions 0 to 2, periodic along z; `blur` is in pixels, and `construction`
    is that of `persistence`. "euler" is the profile of the cone and the two principal-direction
    channels, not periodic.
    """
    parts = _common.checked_parts(parts, PARTS)
    _common.check_count("image_size", image_size, 1, MAX_SIZE)
    _common.check_count("profile_grid", profile_grid, 1, 64)
    solid = _common.solid_of(volume)
    blocks = []
    for direction in _common.checked_directions(directions):
        each = channels(solid, direction, cone_height, cone_radius, ball_radius)
        cone = next(each)
        if "persistence" in parts:
            found = images(persistence(cone, PERIODIC, construction=construction), image_size, blur)
            blocks.append(_common.block(found, "persistence", ["h", "birth", "life"], direction))
        if "euler" in parts:
            profile = euler_profile([cone, *each], RANGE, profile_grid + 1)
            blocks.append(_common.block(profile, "euler", ["cone", "z", "y"], direction))
    return Features.join(blocks)
