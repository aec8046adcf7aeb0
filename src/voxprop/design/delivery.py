"""A cell as it is delivered: the surface of its STL file, solved at twice the resolution.

The surface cuts the voxels' corners, and finer elements bend more easily. It is several percent
softer than the voxels that the search works on.
"""

import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from voxprop.design.goal import Goal
from voxprop.physics.elasticity.coordinates import pack, unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.properties.resolution import Margin
from voxprop.properties.stiffness import Stiffness, stiffness
from voxprop.volume import Volume, load
from voxprop.volume.region import Region
from voxprop.volume.writing import save

REFINEMENT = 2
BYTES_PER_VOXEL = 220 * REFINEMENT**3
MARGIN = Margin(0.5, 0.01)
"""How far a still finer grid may move a value, from its change between voxels and surface."""
KEPT = 0.75
"""The share of that margin which a cell must keep from a limit. The search aims at all of it."""


@dataclass(frozen=True, eq=False)
class Delivered:
    """A cell solved as `voxels` and as a `surface`, which encloses `solid_fraction` of it."""

    voxels: Stiffness
    surface: Stiffness
    solid_fraction: float

    @property
    def state(self) -> np.ndarray:
        """The surface's, as `Goal` takes it."""
        return np.append(pack(self.surface.matrix), self.solid_fraction)

    @property
    def distance(self) -> float:
        """Of the voxels' tensor from the surface's, relative and in the Frobenius norm."""
        return float(relative_error(self.voxels.matrix, self.surface.matrix))

    def foretold(self, state: np.ndarray) -> np.ndarray:
        """The state of a similar cell's surface, from that of its voxels."""
        matrix = self._softening @ unpack(state[:21]) @ self._softening.T
        return np.append(pack(matrix), state[21] + self.solid_fraction - self._of_voxels[21])

    def tightened(self, goal: Goal, share: float = 1.0) -> Goal:
        """With each limit on the stiffness moved inwards by this share of `MARGIN`.

        A range keeps at least its middle third.
        """
        limits, changes = [], abs(goal.values(self.state) - goal.values(self._of_voxels))
        for limit, change in zip(goal.constraints, np.nan_to_num(changes), strict=False):
            rooms = (abs(c.limit - limit.limit) / 3 for c in goal.constraints if c.opposes(limit))
            margin = min([MARGIN.slope * change + MARGIN.floor * abs(limit.limit), *rooms])
            margin *= 0 if limit.quantity.is_solid_fraction else share
            moved = limit.limit + (margin if limit.is_lower_limit else -margin)
            limits.append(replace(limit, limit=moved))
        return replace(goal, constraints=tuple(limits))

    def rank(self, goal: Goal) -> tuple[float, float, float]:
        """Less is better: the constraints come first, then their margins, then the cost."""
        return goal.rank(self.state)[0], *self.tightened(goal, KEPT).rank(self.state)

    @cached_property
    def _of_voxels(self) -> np.ndarray:
        return state_of(self.voxels)

    @cached_property
    def _softening(self) -> np.ndarray:
        """A, such that A C Aᵀ takes the voxels' C to the surface's. It keeps any C positive."""
        return _power(self.surface.matrix, 0.5) @ _power(self.voxels.matrix, -0.5)


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(1e-9 * values[-1]) ** exponent @ vectors.T


def state_of(solved: Stiffness) -> np.ndarray:
    """As `Goal` takes it."""
    return np.append(pack(solved.matrix), np.mean(solved.volume.labels != 0))


def solve(goal: Goal, solid: np.ndarray, threads: int | None) -> Stiffness:
    """The stiffness of a periodic mask, with true voids."""
    labels = solid.astype(np.min_scalar_type(goal.label)) * goal.label
    cell = Volume(labels, region=Region(labels.shape, part="cell", settled=True))
    return stiffness(cell, {goal.label: goal.solid}, boundary="periodic", threads=threads)


def deliver(goal: Goal, solid: np.ndarray, threads: int | None) -> Delivered:
    """Write the STL file of a periodic network, and solve it as whoever reads it would."""
    from trimesh import load_mesh

    voxels = solve(goal, solid, threads)
    with tempfile.TemporaryDirectory() as folder:
        save(voxels.volume, file := Path(folder) / "cell.stl")
        finer = load(file, size=REFINEMENT * len(solid)).labels
        fraction = float(load_mesh(file, process=False).volume) / solid.size
    return Delivered(voxels, solve(goal, finer, threads), fraction)
