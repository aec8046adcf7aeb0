"""Morphological drainage: the widest ball that can reach each pore voxel from an inlet."""

from collections.abc import Sequence

import numpy as np

from voxprop.morphology.balls import ridge_balls
from voxprop.morphology.thickness import largest_holding, slice_order
from voxprop.morphology.walls import relative_edges
from voxprop.runtime.jit import kernel
from voxprop.runtime.threads import ThreadPool
from voxprop.topology.distance import squared_distance

Face = tuple[int, int]
"""An axis, and 0 for its first slice or -1 for its last."""
BYTES_A_VOXEL = 32
_FRONT = -1  # in `passing`: not yet reached, but beside a voxel that is


def entry_diameters(
    pore: np.ndarray, edges: Sequence[float], inlets: Sequence[Face], pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """For each voxel, the throat that a non-wetting fluid must pass to fill it.

    Each pore voxel is the centre of a ball that reaches the nearest solid voxel's centre, and holds
    the voxels nearer than that. The box's faces are no walls. A centre moves from an inlet through
    voxels that share a face, and its throat is the smallest ball on the best such path. A voxel's
    entry diameter is the widest throat of the balls that hold it.

    Parameters
    ----------
    pore : ndarray of bool, shape (x, y, z)
        It must leave some solid.
    edges : sequence of three floats
        The voxel's edges.

    Returns
    -------
    entry, throat : ndarray of float32, shape (x, y, z)
        Diameters in the unit of `edges`. They are 0 in the solid and in pores that are not reached.

    References
    ----------
    Hilpert and Miller, Advances in Water Resources 24 (2001), 243.
    """
    order = slice_order(pore.shape)
    steps = np.array(relative_edges(edges))[list(order)]
    squared = squared_distance(~pore.transpose(order), spacing=steps.tolist(), pool=pool)
    passing = np.zeros(squared.shape, np.float32)
    for axis, side in inlets:
        np.moveaxis(passing, order.index(axis), 0)[side] = _FRONT
    voxels = np.flatnonzero(squared > 0)
    _flood(squared, voxels[np.argsort(-squared.ravel()[voxels].astype(np.float32))], passing)
    del voxels

    def diameters(slab: np.ndarray) -> np.ndarray:
        return np.sqrt(slab.clip(0, out=slab), out=slab) * np.float32(2 * max(edges))

    throat = pool.image(diameters, passing, dtype=np.float32)
    del passing
    # A ball that lies within its neighbour's has no wider a throat.
    balls = ridge_balls(squared, steps, throat, pool)
    entry = largest_holding(balls.select(balls.diameters > 0), squared, steps, pool)
    # A ball can jut through a corner into a pore that shares no face with its own.
    entry *= throat > 0
    return entry.transpose(order), throat.transpose(order)


@kernel
def _flood(squared: np.ndarray, falling: np.ndarray, passing: np.ndarray) -> None:
    """Write the squared radius of each centre's throat. `falling` has the pores, widest first.

    When a voxel on the front has its turn, it opens the way to all wider ones that are behind it.
    """
    nx, ny, nz = squared.shape
    radii, found, stack = squared.ravel(), passing.ravel(), np.empty(len(falling), np.int64)
    for opening in falling:
        if found[opening] != _FRONT:
            continue
        level = found[opening] = np.float32(radii[opening])
        stack[0], top = opening, 1
        while top:
            top -= 1
            at = stack[top]
            x, y, z = at // (ny * nz), at // nz % ny, at % nz
            for step, inside in (
                (-ny * nz, x > 0),
                (ny * nz, x < nx - 1),
                (-nz, y > 0),
                (nz, y < ny - 1),
                (-1, z > 0),
                (1, z < nz - 1),
            ):
                if inside and found[at + step] <= 0:
                    if np.float32(radii[at + step]) >= level:
                        found[at + step], stack[top] = level, at + step
                        top += 1
                    else:
                        found[at + step] = _FRONT
