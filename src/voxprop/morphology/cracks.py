"""The flat, narrow voids of a periodic solid."""

import itertools

import numpy as np

from voxprop.morphology.connectivity import pieces

WINDOW = 7  # voxels, over which a void's flatness is judged
FLAT = 0.7  # of the squared norm of <n⊗n>, which is 1 for a plane and 0.5 for a tube


def crack_density(solid: np.ndarray) -> float:
    """The sum of the cracks' cubed radii, over the solid's volume.

    A density of this kind lowers the modulus across dilute cracks by about five times its value.

    A crack is a connected piece of the void in which no cube of 3³ voxels fits, and whose walls
    are flat. So a network of narrow pores is none. The voxels' steps lower the density of an
    oblique crack.
    """
    thin = ~_grown(~_grown(solid, (1, -1)), (1, -1)) & ~solid
    gradient, at = node_gradient(thin), np.flatnonzero(_grown(thin, (1,)))
    pairs = itertools.combinations_with_replacement(range(3), 2)
    xx, xy, xz, yy, yz, zz = (_window_sums(gradient[i] * gradient[j], at) for i, j in pairs)
    at = at[xx**2 + yy**2 + zz**2 + 2 * (xy**2 + xz**2 + yz**2) > FLAT * (xx + yy + zz) ** 2]
    flat = np.zeros(solid.shape, bool)
    flat.flat[at] = True
    one_wall = np.linalg.norm([each.flat[at] / 4 for each in gradient], axis=0) / 2
    areas = np.bincount(pieces(flat).labels.flat[at], one_wall)
    return float(((areas / np.pi) ** 1.5).sum() / np.count_nonzero(solid))


def _window_sums(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Periodic sums around the flat indices `at`."""
    sums = np.pad(values.astype(np.int16), WINDOW // 2, "wrap")
    for length in values.shape:
        sums = sum(sums[start : start + length] for start in range(WINDOW)).transpose(1, 2, 0)  # type: ignore[union-attr]
    return sums.ravel()[at].astype(float)


def node_gradient(mask: np.ndarray) -> list[np.ndarray]:
    """Four times a periodic mask's gradient along each axis, at the voxels' first corners."""
    gradient = []
    for axis in range(3):
        values = mask.view(np.int8)
        for other in range(3):
            behind = np.roll(values, 1, other)
            values = values - behind if other == axis else values + behind
        gradient.append(values)
    return gradient


def _grown(mask: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    for axis in range(3):
        mask = np.logical_or.reduce([mask, *(np.roll(mask, step, axis) for step in steps)])
    return mask
