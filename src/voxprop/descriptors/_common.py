"""What the descriptors share: their input, their directions and the naming of their features."""

import itertools
from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors.features import Direction, Features
from voxprop.errors import InputError
from voxprop.topology.orientation import unit_vector
from voxprop.volume.core import Volume, as_volume

SEVEN_DIRECTIONS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 1))
MAX_POINTS = 10_000
MAX_STEP = 16


def solid_of(volume: Volume | ArrayLike) -> np.ndarray:
    """bool [x, y, z]: every non-zero label."""
    volume = as_volume(volume)
    if not np.allclose(volume.voxel_size, volume.voxel_size[0], rtol=1e-3, atol=0):
        raise InputError(
            "the descriptors need cubic voxels and these have unequal edges; "
            "resample the image, or give a voxel size of 1 to describe the grid as it is"
        )
    return np.ascontiguousarray(volume.labels != 0)


def checked_directions(directions: Iterable[Direction]) -> list[np.ndarray]:
    """The directions as (3,) float arrays: at least one, and no two along the same line."""
    directions = list(directions)
    lines = {tuple(unit_vector(direction).round(5)) for direction in directions}
    if not directions or len(lines) < len(directions):
        raise InputError("the directions are missing or repeated; give each line once")
    return [np.asarray(direction, dtype=np.float64) + 0.0 for direction in directions]


def lattice_step(direction: np.ndarray) -> np.ndarray:
    """The shortest whole-voxel step along a direction that is given in whole numbers."""
    if (direction != direction.round()).any() or np.abs(direction).max() > MAX_STEP:
        raise InputError(
            f"{_label(direction)} is not a lattice direction; "
            f"give whole numbers of at most {MAX_STEP}, such as 2,1,0"
        )
    step = direction.astype(np.int64)
    return step // np.gcd.reduce(step)


def checked_parts(parts: Iterable[str], known: Sequence[str]) -> set[str]:
    chosen = {parts} if isinstance(parts, str) else set(parts)
    if not chosen or not chosen <= set(known):
        raise InputError(
            f"cannot compute the parts {sorted(chosen)}; choose from {', '.join(known)}"
        )
    return chosen


def check_count(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= value <= high:
        raise InputError(f"{name} is {value!r}; use a whole number from {low} to {high}")


def slab_profile(
    positions: Sequence[np.ndarray],
    values: np.ndarray,
    shape: tuple[int, ...],
    step: np.ndarray,
    points: int,
) -> np.ndarray:
    """The mean of `values` in each slab of constant step · position, resampled to `points`.

    `positions` are the x, y and z indices of the values, and broadcast to them. A slab of the box
    that holds none of the values has mean 0.
    """
    ends = step * (np.array(shape) - 1)
    slab = np.asarray(sum(s * p for s, p in zip(step, positions, strict=True))).ravel()
    slab -= np.minimum(ends, 0).sum()
    slabs = np.abs(ends).sum() + 1
    means = np.bincount(slab, values.ravel(), slabs) / np.maximum(np.bincount(slab, None, slabs), 1)
    # A step such as (3, 2, 0) skips some slabs near the corners of the box.
    voxels = np.ones(1)
    for s, n in zip(np.abs(step), shape, strict=True):
        voxels = np.convolve(voxels, np.bincount(s * np.arange(n)))
    real = np.flatnonzero(voxels)
    return np.interp(np.linspace(0, slabs - 1, points), real, means[real])


def block(
    values: np.ndarray, part: str, axes: Sequence[str], direction: np.ndarray | None = None
) -> Features:
    """An array as features, named by direction, part and index: "1,1,0/euler/cone3_z0_y8"."""
    prefix = part if direction is None else f"{_label(direction)}/{part}"
    labels = [[f"{axis}{i}" for i in range(n)] for axis, n in zip(axes, values.shape, strict=True)]
    return Features(
        tuple(f"{prefix}/{'_'.join(index)}" for index in itertools.product(*labels)),
        values.astype(np.float64).ravel(),
        np.full(values.size, part),
        np.tile(np.zeros(3) if direction is None else direction, (values.size, 1)),
    )


def _label(direction: np.ndarray) -> str:
    return ",".join(f"{component:.8g}" for component in direction)
