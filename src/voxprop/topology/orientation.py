"""Rotating a periodic cell so that a loading direction lies along z."""

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.runtime.jit import compiled

_AXIS_ORDERS = {0: (1, 2, 0), 1: (0, 2, 1), 2: (0, 1, 2)}
_ROUND = 0.5 + 1e-7  # A point halfway between two voxels goes up, whatever its last bits.


def unit_vector(direction: ArrayLike) -> np.ndarray:
    """`direction` at length one, its first non-zero component positive: d and -d are one axis."""
    try:
        vector = np.asarray(direction, dtype=np.float64)
    except (TypeError, ValueError):
        vector = np.zeros(0)
    if vector.shape != (3,) or not np.isfinite(vector).all() or not vector.any():
        raise InputError(
            f"{direction!r} is not a direction; give three numbers, not all zero, such as 1,1,0"
        )
    vector = vector / np.abs(vector).max() * np.sign(vector[vector != 0][0])
    return vector / np.sqrt(np.sum(vector**2)) + 0.0


def frame(direction: ArrayLike) -> np.ndarray:
    """(3, 3): the columns are the rotated grid's x, y and z axes, the last being `direction`.

    A grid axis gives a permutation; any other direction, the shortest rotation from z to it.
    """
    d = unit_vector(direction)
    if np.count_nonzero(d) == 1:
        return np.eye(3)[:, _AXIS_ORDERS[int(np.argmax(d))]]
    x, y, z = d if d[2] >= 0 else -d
    k = 1 / (1 + z)
    return np.array(
        [[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]],
    )


def turn(solid: np.ndarray, direction: ArrayLike, halo: int = 0) -> np.ndarray:
    """The periodic structure `solid` [x, y, z] with `direction` along z, as uint8.

    Each voxel takes the nearest one of the periodically tiled structure, rotated about the cell's
    centre. The result has the cell's shape (permuted, for a grid axis) plus `halo` voxels on every
    side, so neighbourhoods at its faces see the real structure and not a seam.
    """
    solid = np.ascontiguousarray(solid, dtype=bool).view(np.uint8)
    axes = frame(direction)
    if np.count_nonzero(axes) == 3:
        permuted = solid.transpose(np.argmax(axes, axis=0))
        return np.ascontiguousarray(np.pad(permuted, halo, mode="wrap"))
    centre = (np.array(solid.shape) - 1) / 2
    origin = centre - (axes * (centre + halo)).sum(axis=1) + _ROUND
    out = np.empty([n + 2 * halo for n in solid.shape], dtype=np.uint8)
    reach = 2 * sum(out.shape)
    wrapped = np.array(
        [
            np.arange(-reach, reach) % n * step
            for n, step in zip(solid.shape, _steps(solid.shape), strict=True)
        ],
        dtype=np.uint64,
    )
    _sample(solid.ravel(), wrapped, axes, origin + reach, out)
    return out


def _steps(shape: tuple[int, ...]) -> tuple[int, int, int]:
    return shape[1] * shape[2], shape[2], 1


@compiled()
def _sample(
    flat: np.ndarray, wrapped: np.ndarray, axes: np.ndarray, origin: np.ndarray, out: np.ndarray
) -> None:
    """`wrapped[a, c]` is the flat offset of coordinate c on axis a; `origin` keeps c positive."""
    dx, dy, dz = axes[0, 2], axes[1, 2], axes[2, 2]
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            x = origin[0] + axes[0, 0] * i + axes[0, 1] * j
            y = origin[1] + axes[1, 0] * i + axes[1, 1] * j
            z = origin[2] + axes[2, 0] * i + axes[2, 1] * j
            for k in range(out.shape[2]):
                out[i, j, k] = flat[
                    wrapped[0, np.uint32(x + dx * k)]
                    + wrapped[1, np.uint32(y + dy * k)]
                    + wrapped[2, np.uint32(z + dz * k)]
                ]
