"""The controlling throat: the widest ball that can pass through the pores along an axis.

This is the critical pore diameter of Katz and Thompson, Phys. Rev. B 34 (1986), 8179. It is
counted in voxels, whatever their edges, since that is what the discretisation error depends on.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np

from voxprop.morphology.connectivity import pieces

REACHES = 4, 12  # the radii, in voxels, up to which throats are sought in turn


def throat_widths(pore: np.ndarray, axes: Sequence[int], periodic: bool) -> dict[int, float]:
    """The throat's width in voxels along each of `axes`, along which `pore` must percolate.

    A throat of over 24 voxels is measured on larger voxels, and may come out up to 15% too narrow.

    Parameters
    ----------
    pore : ndarray of bool, shape (x, y, z)
    axes : sequence of int
    periodic : bool
        Otherwise the pores are mirrored in the volume's faces, as the flow is.
    """
    widths: dict[int, float] = {}
    for reach in REACHES:
        squares = _ball_diameters_squared(pore, periodic, reach)
        found = _bottlenecks(squares, axes, periodic)
        widths |= {axis: square**0.5 for axis, square in found.items()}
        if not (axes := [axis for axis in axes if widths[axis] == 2 * reach]):
            return widths
    for axis, size in enumerate(pore.shape):
        pore = np.logical_and.reduceat(pore, np.arange(0, size, 2), axis)
    halved = throat_widths(pore, axes, periodic)
    return widths | {axis: max(2 * width, widths[axis]) for axis, width in halved.items()}


def _bottlenecks(values: np.ndarray, axes: Sequence[int], periodic: bool) -> dict[int, int]:
    """For each axis, the highest level such that the voxels that reach it percolate."""

    @cache
    def blocked(level: int) -> np.ndarray:
        spans = pieces(values >= level, periodic).spans.values()
        return abs(np.vstack([np.zeros(3), *spans])).max(axis=0) < 1e-9

    occurs = np.zeros(int(values.max()) + 1, bool)
    for plane in values:
        occurs[plane] = True
    levels = (np.flatnonzero(occurs[1:]) + 1).tolist()
    return {
        axis: levels[bisect_left(levels, True, 1, key=lambda n: blocked(n)[axis]) - 1]
        for axis in axes
    }


def _ball_diameters_squared(pore: np.ndarray, periodic: bool, reach: int) -> np.ndarray:
    """Of the widest ball in the pores about each voxel's centre or one of its corners.

    Centres measure odd widths exactly, and corners even ones. No radius exceeds `reach`.
    """
    most = (2 * reach) ** 2
    centres = corners = pore * np.array(most, np.min_scalar_type(2 * most))
    varying = [axis for axis, n in enumerate(pore.shape) if n > 1]
    offsets = np.arange(-reach, reach + 1)
    for axis in varying:
        centres = _nearest(centres, axis, periodic, (2 * abs(offsets) - 1).clip(0))
        corners = _nearest(corners, axis, periodic, abs(2 * offsets[:-1] + 1) - 1)
    for axis in varying:
        corners = np.moveaxis(corners, axis, 0)
        corners = np.moveaxis(np.maximum(corners[:-1], corners[1:]), 0, axis)
    return np.maximum(centres, corners * pore)


def _nearest(squares: np.ndarray, axis: int, periodic: bool, gaps: np.ndarray) -> np.ndarray:
    """One axis of a distance transform, from twice the gap to each voxel of a sliding window."""
    widths = [(len(gaps) // 2 * (a == axis),) * 2 for a in range(3)]
    padded = np.pad(squares, widths, "wrap" if periodic else "symmetric")
    count = padded.shape[axis] - len(gaps) + 1
    shifted = (
        padded[(slice(None),) * axis + (slice(at, at + count),)] + gap**2
        for at, gap in enumerate(gaps.tolist())
    )
    nearest = next(shifted)
    for other in shifted:
        np.minimum(nearest, other, out=nearest)
    return nearest
