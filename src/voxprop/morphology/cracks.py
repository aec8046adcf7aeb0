"""The flat, narrow voids of a periodic solid."""

import numpy as np

from voxprop.morphology.connectivity import pieces


def crack_density(solid: np.ndarray) -> float:
    """The sum of the cracks' cubed radii, over the solid's volume.

    A density of this kind lowers the modulus across dilute cracks by about five times its value.

    A crack is a connected piece of the void in which no cube of 3³ voxels fits. Its area is that
    which faces one way, less that which faces the next, so wedges and thin tubes count little.
    The voxels' steps halve the density of an oblique crack.
    """
    thin = ~_grown(~_grown(solid, (1, -1)), (1, -1)) & ~solid
    nodes = _grown(thin, (1,))
    found, at = pieces(nodes), np.flatnonzero(nodes)
    piece, normals = found.labels.ravel()[at], [g.ravel()[at] / 4 for g in node_gradient(thin)]
    faces = [[np.bincount(piece, a * b / 2, found.count + 1) for a in normals] for b in normals]
    _, second, first = np.linalg.eigvalsh(np.transpose(faces)).T
    return float((((first - second) / np.pi) ** 1.5).sum() / np.count_nonzero(solid))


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
