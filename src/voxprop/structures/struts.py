"""Periodic nets of straight bonds, thickened to struts (stiffness paper, section S1.1)."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

CELLS = np.array(list(product((-1, 0, 1), repeat=3)))
"""The unit cell, in row 13, and its 26 neighbours."""


def images(points: np.ndarray) -> np.ndarray:
    """Copies of n points in each of CELLS. Row i of the result is a copy of point i % n."""
    return (CELLS[:, None] + points).reshape(-1, 3)


def bonds(
    sites: np.ndarray, cutoff: float, edges: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of sites within `cutoff` in an orthogonal periodic cell with the given edges.

    Sites are fractional coordinates in [0, 1). Bond k, listed once in each direction, runs from
    `sites[first[k]]` to `sites[second[k]] + cells[k]`. Returns first, second and cells.
    """
    near = KDTree(sites * edges).query_ball_tree(KDTree(images(sites) * edges), cutoff)
    first = np.repeat(np.arange(len(sites)), [len(row) for row in near])
    cell, second = np.divmod(np.concatenate(near), len(sites))
    other = (first != second) | CELLS[cell].any(axis=1)
    return first[other], second[other], CELLS[cell[other]]


def thicken(starts: np.ndarray, ends: np.ndarray, side: float, size: int) -> np.ndarray:
    """The periodic mask of struts along segments, shape (n, 3), in units of the cell's edge.

    Each segment becomes a Bresenham line and is dilated by a cube of the given side. The cube is
    at least two voxels wide, which joins diagonal steps by faces.
    """
    a, b = (np.rint(points * size).astype(np.int64)[:, None] for points in (starts, ends))
    length = np.maximum(np.abs(b - a).max(axis=2, keepdims=True), 1)
    step = np.minimum(np.arange(length.max() + 1)[:, None], length)
    # Rounding in integers gives the same line from either end and in every periodic copy.
    voxels = a + (2 * (b - a) * step + length) // (2 * length)
    skeleton = np.zeros((size,) * 3, bool)
    skeleton[tuple(voxels.reshape(-1, 3).T % size)] = True
    return ndimage.maximum_filter(skeleton, max(2, round(side * size)), mode="wrap")


class Lattice(NamedTuple):
    """The parameters of a perturbed lattice, in cell edges."""

    displacements: np.ndarray  # (sites, 3)
    side: float  # of a strut

    @classmethod
    def draw(cls, rng: np.random.Generator, sites: np.ndarray) -> "Lattice":
        """Sites move by N(0, e²), with e from U(0, 0.1); the side is U(0.06, 0.26) less 1/160.

        That is half a voxel in 80: the paper's struts are rounded down to whole voxels.
        """
        displacements = rng.normal(0, rng.uniform(0, 0.1), sites.shape)
        return cls(displacements, rng.uniform(0.06, 0.26) - 1 / 160)

    def build(self, sites: np.ndarray, bond_length: float, size: int) -> np.ndarray:
        first, second, cells = bonds(sites, 1.01 * bond_length)
        moved = sites + self.displacements
        return thicken(moved[first], moved[second] + cells, self.side, size)
