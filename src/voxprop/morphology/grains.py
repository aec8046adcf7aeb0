"""Grains of a phase, by a watershed of its distance map."""

from collections.abc import Sequence

import numpy as np

from voxprop.morphology.walls import squared_radii
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.threads import ThreadPool

# A neck parts two grains if its radius is below the smaller one's by more than both of these:
NECK_VOXELS = 1.0  # the longest voxel edge, which is the ripple of a digital distance map
NECK_SHARE = 0.1  # of that grain's radius
_LEVELS = 2**16 - 1


def grain_volumes(mask: np.ndarray, edges: Sequence[float] = (1.0, 1.0, 1.0)) -> np.ndarray:
    """The volume of each grain of a 3D mask. One that an outer face cuts counts as it is."""
    voxel = float(np.prod(edges))
    if mask.all() or not mask.any():
        return np.array([mask.size * voxel] if mask.any() else [])
    with ThreadPool(1) as pool:
        return grain_voxels(squared_radii(mask, ~mask, edges, pool)) * voxel


def grain_voxels(squared: np.ndarray) -> np.ndarray:
    """The number of voxels in each grain, from the `squared_radii` of a phase that has a wall."""
    mask = squared > 0
    radii = np.sqrt(squared[mask])
    # Whole levels sort by counting.
    level = radii.max() / _LEVELS
    mask = mask.squeeze()
    heights = np.zeros(np.add(mask.shape, 2), np.uint16)
    heights[(slice(1, -1),) * mask.ndim][mask] = np.rint(radii / level).clip(1)
    del radii
    inside = np.flatnonzero(heights)
    order = inside[np.argsort(~heights.ravel()[inside], kind="stable")]
    steps = np.array([way * s // heights.itemsize for s in heights.strides for way in (-1, 1)])
    return _flood(heights.ravel(), order, steps, NECK_VOXELS / level)


def mean_diameter(mask: np.ndarray, edges: Sequence[float] = (1.0, 1.0, 1.0)) -> float:
    """The mean, by number, of the grains' equivalent diameters; NaN if the mask is empty."""
    volumes = grain_volumes(mask, edges)
    return float(equivalent_diameters(volumes).mean()) if len(volumes) else np.nan


def equivalent_diameters(sizes: np.ndarray, dimensions: int = 3) -> np.ndarray:
    """Of the spheres with these volumes or, in two dimensions, the circles with these areas."""
    return np.cbrt(6 / np.pi * sizes) if dimensions == 3 else np.sqrt(4 / np.pi * sizes)


@inlined
def _root(merged: np.ndarray, basin: int) -> int:
    while merged[basin] != basin:
        merged[basin] = merged[merged[basin]]
        basin = merged[basin]
    return basin


@kernel
def _flood(heights: np.ndarray, order: np.ndarray, steps: np.ndarray, ripple: float) -> np.ndarray:
    """The voxels in each basin. From the top down, a voxel joins its highest neighbour's.

    Basins are numbered from the highest peak down. Where two meet, a shallow one is merged.
    """
    basin_of = np.zeros(len(heights), np.int32)
    merged, peaks = np.zeros(len(order) + 1, np.int32), np.zeros(len(order) + 1, np.uint16)
    sizes, count = np.zeros(len(order) + 1, np.int64), 0
    for voxel in order:
        own, highest = 0, 0
        for step in steps:
            if basin_of[voxel + step] and heights[voxel + step] > highest:
                own, highest = basin_of[voxel + step], heights[voxel + step]
        if not own:
            count += 1
            own = merged[count] = count
            peaks[count] = heights[voxel]
        own = _root(merged, own)
        for step in steps:
            other = basin_of[voxel + step]
            if other and other != own:
                other = _root(merged, other)
                high, low = min(own, other), max(own, other)
                if high != low and peaks[low] - heights[voxel] <= max(
                    ripple, NECK_SHARE * peaks[low]
                ):
                    own = merged[low] = high
                    sizes[high], sizes[low] = sizes[high] + sizes[low], 0
        basin_of[voxel] = own
        sizes[own] += 1
    return sizes[: count + 1][sizes[: count + 1] > 0]
