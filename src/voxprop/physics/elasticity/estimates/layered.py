"""Coarse solves whose blocks are laminates: stiff along the interfaces in them, and soft across.

An isotropic block takes a thin wall for a weak solid, and a thin crack for a little porosity. A
layered one carries the wall's load and none across the crack. The idea is that of composite voxels
(Kabel, Merkert and Schneider 2015, doi:10.1016/j.cma.2015.06.003), with the distribution of the
normals in place of one normal.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxprop.morphology.cracks import node_gradient
from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.estimates.coarse import block_average, block_faces, block_shares
from voxprop.physics.elasticity.estimates.layered_law import LAYERED
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.solids import ELEMENTS
from voxprop.physics.linalg.cg import Iteration
from voxprop.runtime.threads import ThreadPool

_I, _J = np.array([[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]])
_PAIR = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2]])
_ONE = np.eye(3, dtype=np.float32)[..., None]
_NEGLIGIBLE = 1e-5  # of a block's volume, or of the solid's shear modulus


class Surfaces(NamedTuple):
    """A periodic mask, and what blocks of any size need to know of its interfaces.

    `gaps` has twice the area of narrow gaps in each voxel, and `counts` the faces between solid
    and void in front of each slice of each axis. `gradient` is four times the mask's, at the nodes.
    """

    mask: np.ndarray
    gaps: np.ndarray
    counts: Sequence[np.ndarray]
    gradient: Sequence[np.ndarray]

    @classmethod
    def of(cls, mask: np.ndarray, gaps: np.ndarray, counts: Sequence[np.ndarray]) -> "Surfaces":
        return cls(mask, gaps, counts, node_gradient(mask))


class Grid(NamedTuple):
    """Blocks that begin at `faces`, in voxels, along the axes of a cell of this `shape`.

    `normals`, shape (6, *blocks), is the integral of n⊗n over the interfaces in a block, and `gaps`
    the area of its narrow gaps. Both are in units of the block's cross-section.
    """

    shape: tuple[int, ...]
    faces: list[np.ndarray]
    density: np.ndarray
    normals: np.ndarray
    gaps: np.ndarray

    @classmethod
    def of(cls, surfaces: Surfaces, most: int, least_edge: int = 1) -> "Grid":
        """At `most` so many blocks along an axis, each at least `least_edge` voxels long."""
        mask, gaps, counts, gradient = surfaces
        blocks = np.clip(np.array(mask.shape) // least_edge, 1, most).tolist()
        faces = [
            block_faces(each, n) if n < len(each) else np.arange(n)
            for each, n in zip(counts, blocks, strict=True)
        ]
        of_voxels = list(map(block_shares, faces, mask.shape))
        of_nodes = [(shares + np.roll(shares, 1, 1)) / 2 for shares in of_voxels]
        density = block_average(mask.astype(np.float32), of_voxels).clip(0, 1)
        edge = (mask.size / density.size) ** (1 / 3)
        products = ((gradient[i] * gradient[j]).astype("f4") for i, j in zip(_I, _J, strict=True))
        normals = np.array([block_average(each, of_nodes) for each in products]) * (edge / 16)
        cut = block_average(gaps.astype(np.float32), of_voxels) * (edge / 2)
        return cls(mask.shape, faces, density, normals, cut)

    @property
    def edges(self) -> np.ndarray:
        return np.divide(self.shape, self.density.shape)


def block_moduli(grid: Grid, lam: float, void: tuple[float, float]) -> np.ndarray:
    """The parameters of `LAYERED`, shape (12, *blocks), for a solid with this lambda and mu = 1.

    Along a principal direction that has the share n of a block's normals, T is
    (1 - n) / (1 - n + k n), where k grows with the void, the interfaces and the narrow gaps.
    So a wall is in plane stress, and a strut has the solid's Young's modulus.

    The numbers in k and in the hourglass modes' weight are rounded from a least-squares fit of
    these solves to the stiffness of 59 generated cells, of up to 100³.
    """
    density = grid.density
    moduli = np.zeros((LAYERED.size, *density.shape), np.float32)
    moduli[:7] = np.multiply.outer(np.array([lam, 1, lam, 1, 1, 1, 1], np.float32), density)
    moduli[10:] = np.multiply.outer(np.array(void, np.float32), 1 - density)

    mixed = np.flatnonzero((density > _NEGLIGIBLE) & (density < 1 - _NEGLIGIBLE))
    solid, normals = density.ravel()[mixed], grid.normals.reshape(6, -1)[:, mixed]
    area = normals[:3].sum(0) + 1e-6
    k = 2.2 * area * (1 - solid) ** 2 / solid**0.85
    k += 0.21 * float(grid.edges.prod()) ** (0.7 / 3) * grid.gaps.ravel()[mixed] / solid
    shares = (normals / area)[_PAIR]
    tangents = 1.025 * _ONE - shares  # voxels leave every normal a little uncertain
    divisor = tangents + k * shares
    cofactors = _cofactors(divisor)
    volume = (divisor[0] * cofactors[0]).sum(0)
    t = (tangents[_I] * cofactors[_J]).sum(1) / volume
    determinant = (tangents[0] * _cofactors(tangents)[0]).sum(0) / volume
    hourglass = solid**1.8 * determinant.clip(0) ** 0.2
    relaxed = 2 * lam / (2 + lam * (3 - (t[_PAIR] ** 2).sum((0, 1))))
    flat = moduli.reshape(len(moduli), -1)
    flat[:10, mixed] = [hourglass * relaxed, hourglass, solid * relaxed, solid, *t]
    moduli[:2] += moduli[10:]
    return moduli


def _cofactors(m: np.ndarray) -> np.ndarray:
    """Of symmetric matrices, shape (3, 3, n)."""
    a, b, c, d = (_I + 1) % 3, (_I + 2) % 3, (_J + 1) % 3, (_J + 2) % 3
    return (m[a, c] * m[b, d] - m[a, d] * m[b, c])[_PAIR]


class Solution(NamedTuple):
    """A Voigt stiffness, and indicators of its error.

    Attributes
    ----------
    parts : array of shape (5, 6, 6)
        The mutual energies in blocks with narrow gaps, in part-filled blocks, in nearly empty ones
        and in those with much surface, and in the hourglass modes.
    steps, gain, concentration : arrays of shape (6,)
        For each load case: its steps, the share of its energy that the last of them removed, and
        the mean square of its energy density over the squared mean.
    """

    matrix: np.ndarray
    parts: np.ndarray
    steps: np.ndarray
    gain: np.ndarray
    concentration: np.ndarray


class LayeredCell:
    """A periodic grid of layered blocks under the six unit strains, on one thread."""

    def __init__(self, grid: Grid, solid: Isotropic, void: Isotropic) -> None:
        self.grid, self._unit = grid, solid.lame[1]
        lam, soft = solid.lame[0] / self._unit, np.divide(void.lame, self._unit)
        moduli = block_moduli(grid, lam, tuple(soft))
        medium = Medium.graded(moduli, (lam, 1), grid.edges.tolist(), ELEMENTS["blended"], LAYERED)
        self.cell = Cell(replace(medium, phase=moduli[1] > 0), ThreadPool(1))

    def start_from(self, other: "LayeredCell") -> None:
        """Take the solutions of another grid of the same cell, interpolated trilinearly."""
        given, found = other.cell.solutions, self.cell.solutions
        x, y, z = map(_interpolation, self.grid.faces, other.grid.faces, self.grid.shape)
        along_z = np.zeros((given.shape[-1], found.shape[-1]), np.float32)
        along_z[: z.shape[1], : len(z) + 1] = np.vstack([z, z[0]]).T
        along_z *= other.grid.edges.min() / self.grid.edges.min()  # each grid's unit of length
        cases, nx, *rest = given.shape
        values = (x @ given.reshape(cases, nx, -1)).reshape(cases, len(x), *rest)
        np.matmul(y @ values, along_z, out=found)

    def solve(self, least_gain: float, most_steps: int) -> Solution:
        """Conjugate gradients, until a step removes under `least_gain` of a load case's energy."""
        steps, gain = np.transpose([self._relax(j, least_gain, most_steps) for j in range(6)])
        density, empty = self.grid.density, 1 - self.grid.density
        cut = np.minimum(self.grid.gaps / np.maximum(density, 1e-3), 1)
        rough = np.minimum(self.grid.normals[:3].sum(0) / 3, 1) * np.minimum(8 * empty, 1)
        found = self.cell.energy_parts([cut, empty, empty**4, rough])
        concentration = 1 + np.diag(found.squared) / (np.diag(found.whole) + _NEGLIGIBLE) ** 2
        parts = np.array([*found.weighted, found.hourglass])
        return Solution(found.whole * self._unit, parts * self._unit, steps, gain, concentration)

    def _relax(self, number: int, least_gain: float, most_steps: int) -> tuple[float, float]:
        """One load case's steps and last gain.

        The steps fade out as their gain falls from twice `least_gain` to it. A sharp end would let
        rounding decide their number, and a turned structure could get another result.
        """
        self.cell.select(self.cell.cases[number])
        cg, weight, steps, last = Iteration(self.cell), 1.0, 0.0, 0.0
        while weight > 0 and len(cg.alphas) < most_steps:
            if not cg.step(1e-10 * max(cg.energy, 1e-2)):
                return steps, 0.0
            self.cell.damp_step(weight)
            gain = cg.decrease / (abs(cg.energy) + _NEGLIGIBLE)
            steps, last = steps + weight, last + weight * (min(gain, 1) - last)
            weight = min(weight, gain / least_gain - 1)
        return steps, last


def _interpolation(points: np.ndarray, nodes: np.ndarray, period: int) -> np.ndarray:
    """The periodic hat function of each node at each point, shape (points, nodes)."""
    apart = abs((points[:, None] - nodes + period / 2) % period - period / 2)
    return (1 - apart * len(nodes) / period).clip(0).astype(np.float32) ** (len(nodes) > 1)
