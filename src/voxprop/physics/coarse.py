"""Cheap estimates of the stiffness: a few solver steps, on the voxels or on a coarse grid."""

import math
from collections.abc import Sequence

import numpy as np

from voxprop.physics.cell import Cell
from voxprop.physics.materials import Isotropic
from voxprop.runtime.threads import Team

CELLS = 20
_BLEND = 0.25


def after_steps(
    share: np.ndarray,
    solid: Isotropic,
    void: Isotropic,
    voxel_size: Sequence[float],
    blend: float,
    steps: int,
) -> np.ndarray:
    """The energies after `steps` steps a load case, each element being `share` solid.

    A fixed count treats the load cases alike, so the result turns exactly with the structure.
    """
    unit = solid.lame[1]
    lam, mu = ((v + (s - v) * share) / unit for s, v in zip(solid.lame, void.lame, strict=True))
    with Team(1) as team:
        cell = Cell(lam, mu, (solid.lame[0] / unit, 1.0), voxel_size, blend, team)
        for case in range(6):
            cell.select(case)
            energy, previous = cell.refresh(), math.inf
            for _ in range(steps):
                if (residual := cell.precondition()) <= 1e-10 * energy:
                    break
                cell.step(residual / cell.turn(residual / previous))
                previous = residual
        return cell.energies() * unit


def coarse_solve(
    field: np.ndarray, interfaces: Sequence[np.ndarray], solid: Isotropic, void: Isotropic
) -> np.ndarray:
    """The stiffness of a 20³ block average, each block as stiff as its solid fraction squared.

    `field` is 1 in the solid. `interfaces` counts, for each axis, the faces between solid and void
    in front of each slice. Slender structures converge slowly, and get more steps.
    """
    x, y, z = map(_blocks, interfaces)
    density = y @ (x @ field.reshape(len(field), -1)).reshape(CELLS, *field.shape[1:]) @ z.T
    fraction = np.count_nonzero(field) / field.size
    steps = min(20, round(3.5 / fraction**0.75))
    return after_steps(density.clip(0, 1) ** 2, solid, void, field.shape, _BLEND, steps)


def _blocks(interfaces: np.ndarray) -> np.ndarray:
    """The share of each slice in each block, shape (CELLS, slices).

    The blocks' faces are put in phase with the interfaces. So they move with the structure, and a
    periodic shift changes nothing.
    """
    n = len(interfaces)
    weight = interfaces.astype(float) ** 2
    phase = weight @ np.exp(2j * np.pi * CELLS * np.arange(n) / n)
    offset = np.angle(phase) / (2 * np.pi) if abs(phase) > 1e-9 * weight.sum() else 0.0
    edge = n / CELLS
    start = (np.arange(CELLS)[:, None] + offset) * edge
    slices = np.arange(-n, 2 * n).reshape(3, 1, n)
    overlap = np.minimum(start + edge, slices + 1) - np.maximum(start, slices)
    return (overlap.clip(0).sum(0) / edge).astype(np.float32)
