"""Local thickness against brute force, and against shapes whose thickness is known."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from voxprop.morphology.balls import FLAT_SHARE
from voxprop.morphology.thickness import local_thickness
from voxprop.morphology.walls import squared_radii
from voxprop.runtime.threads import ThreadPool

EDGES = [(1, 1, 1), (1, 1, 2), (0.7, 1, 1.3)]


def thickness(mask, edges=(1, 1, 1), inside=True, threads=1):
    with ThreadPool(threads) as pool:
        squared = squared_radii(mask & inside, ~mask & inside, edges, pool)
        return local_thickness(squared, edges, pool)


def brute_force(mask, edges, inside):
    """The definition, with every ball against every voxel."""
    mask, walls, edges = mask & inside, ~mask & inside, np.array(edges, float)
    voxels, wall_points = np.argwhere(mask), np.argwhere(walls) * edges
    long = np.array(mask.shape) > 1
    h, radii = edges[long].min(), np.zeros(mask.shape)
    radii[mask] = cdist(voxels * edges, wall_points).min(axis=1)
    is_peak = radii > ndimage.maximum_filter(radii, 3, mode="constant") - 1e-6
    grid = np.array([*product(np.arange(-2, 3) / 4, repeat=3)]) * edges * long

    def ends(at, axis):
        line = np.flatnonzero(np.moveaxis(walls, axis, 2)[*np.delete(at, axis)]) - at[axis]
        return -line[line <= 0].max(initial=-(10**6)), line[line >= 0].min(initial=10**6)

    def chord(at, axis):
        aside = np.diag((FLAT_SHARE * radii[*at] / edges + 1e-6).astype(int))
        lines = (at + way * step for way in (-1, 1) for step in np.delete(aside, axis, 0))
        lines = (point.clip(0, np.subtract(mask.shape, 1)) for point in lines)
        flat = all(ends(p, axis) == ends(at, axis) for p in lines if mask[*p] or walls[*p])
        return (sum(ends(at, axis)) - (1 if flat else 0.5)) * edges[axis]

    found = np.zeros(len(voxels))
    for at in voxels:
        reach = radii[*at]
        diameter = 2 * reach - h / 2
        if is_peak[*at]:
            radius = cdist(at * edges + grid, wall_points).min(axis=1).max()
            diameter = min(2 * radius - h / 2, *(chord(at, axis) for axis in range(3)))
            reach = radius + h / 2
        held = np.linalg.norm((voxels - at) * edges, axis=1) < reach - 1e-6
        found[held] = np.maximum(found[held], diameter)
    return found


def coordinates(shape, edges):
    lines = ((np.arange(n) - (n - 1) / 2) * h for n, h in zip(shape, edges, strict=True))
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)


@pytest.mark.parametrize("edges", [*EDGES, (4, 1, 1)])
@pytest.mark.parametrize("shape", [(13, 14, 15), (40, 37, 1), (1, 30, 33), (22, 2, 25)])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_brute_force(shape, edges, seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 0.6 + seed)
    mask = field > np.quantile(field, (0.5, 0.3, 0.15)[seed])
    inside = ndimage.gaussian_filter(rng.normal(size=shape), 1) < (0.15 if seed == 1 else np.inf)
    found = thickness(mask, edges, inside, threads=1 + seed)
    np.testing.assert_allclose(found[mask & inside], brute_force(mask, edges, inside), rtol=1e-6)
    assert not found[~(mask & inside)].any()


@pytest.mark.parametrize("shape", [(17, 18, 16), (50, 40, 1)])
def test_a_wide_void_equals_brute_force(shape):
    void = np.linalg.norm(coordinates(shape, (1, 1, 1)) - (2.2, -1.4, 0), axis=-1) > 2.5
    np.testing.assert_allclose(thickness(void)[void], brute_force(void, (1, 1, 1), True), rtol=1e-6)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("offset", [0, 0.125, 0.25, 0.5])
@pytest.mark.parametrize("radius", [8, 8.5, 11.2])
def test_a_sphere_has_its_diameter_within_a_voxel(radius, offset, edges):
    points = coordinates([2 * int(radius / h) + 5 for h in edges], edges)
    ball = np.linalg.norm(points - np.multiply(edges, offset), axis=-1) < radius
    assert thickness(ball, edges)[ball].mean() == pytest.approx(2 * radius, abs=max(edges))


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("normal", [(1, 1, 0), (1, 1, 1), (1, 2, 3), (0.1, 0.2, 1)])
def test_a_tilted_slab_has_its_thickness_within_a_voxel(normal, edges):
    points = coordinates([round(60 / h) for h in edges], edges)
    slab = abs(points @ normal / np.linalg.norm(normal) - 0.2) < 3
    assert thickness(slab, edges)[slab].mean() == pytest.approx(6, abs=max(edges))


@pytest.mark.parametrize("edges", [*EDGES, (1, 1, 5)])
@pytest.mark.parametrize("layers", [1, 2, 5, 10])
def test_a_plate_along_the_axes_is_exact_up_to_the_faces_of_the_box(layers, edges):
    plate = np.zeros((14, 9, 6), bool)
    plate[2 : 2 + layers] = True
    np.testing.assert_allclose(thickness(plate, edges)[plate], layers * edges[0], rtol=1e-6)
