"""Areas and the fabric tensor, against closed forms."""

import numpy as np
import pytest
from scipy import ndimage

from voxprop.morphology.fabric import fabric
from voxprop.morphology.surface import surface_areas
from voxprop.runtime.threads import ThreadPool

EDGES = [(1, 1, 1), (1, 1, 2), (0.7, 1, 1.3)]


def area_of(mask, edges=(1, 1, 1), threads=1):
    with ThreadPool(threads) as pool:
        return surface_areas((2 - mask).astype(np.uint8), edges, pool).sum()


def coordinates(extent, edges):
    lines = (np.arange(round(extent / h)) * h for h in edges)
    return np.stack(np.meshgrid(*(x - x.mean() for x in lines), indexing="ij"), axis=-1)


def blobs(shape=(20, 21, 22), width=1.0):
    return ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), width) > 0.05


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("seed", range(6))
def test_a_sphere_has_its_area(seed, edges):
    rng = np.random.default_rng(seed)
    radius = 8 + seed
    ball = np.linalg.norm(coordinates(2 * radius + 8, edges) - rng.random(3), axis=-1) < radius
    assert area_of(ball, edges) == pytest.approx(4 * np.pi * radius**2, rel=0.015)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("normal", [(0, 0, 1), (0.1, 0, 1), (0.1, 0.2, 1), (0.4, 0.3, 1)])
@pytest.mark.parametrize("voxels", [1.5, 5])
def test_a_tilted_slab_has_the_area_of_its_two_sides_and_none_at_the_box(voxels, normal, edges):
    points, length = coordinates(42, edges), np.linalg.norm(normal)
    points = points[5:-5, 5:-5]
    slab = abs(points @ normal / length - 0.1) < voxels * max(edges) / 2
    section = slab.shape[0] * edges[0] * slab.shape[1] * edges[1]
    assert area_of(slab, edges) == pytest.approx(2 * section * length, rel=0.015)


def test_a_disc_has_its_perimeter():
    disc = np.linalg.norm(coordinates(50, (1, 0.5, 50)) - (0.3, 0.1, 0), axis=-1) < 20
    assert area_of(disc, (1, 0.5, 1)) == pytest.approx(40 * np.pi, rel=0.01)


def test_smoothing_keeps_a_finely_curved_surface():
    x, y, z = np.moveaxis(coordinates(41, (1, 1, 1)) * 2 * np.pi * 3 / 41 + 0.3, 3, 0)
    gyroid = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x) > 0
    assert area_of(gyroid) == pytest.approx(3.092 * 3 * 41**2, rel=0.015)


def test_the_area_is_the_same_from_both_sides_in_any_pose_and_on_any_threads():
    mask, edges = blobs(), (0.7, 1, 1.3)
    area = area_of(mask, edges)
    assert area_of(mask, edges, threads=3) == area
    assert area_of(~mask, edges) == pytest.approx(area, rel=1e-6)
    assert area_of(mask[::-1].T, edges[::-1]) == pytest.approx(area, rel=1e-6)


@pytest.mark.parametrize("edges", EDGES)
def test_the_fabric_of_an_ellipsoid_has_its_axes(edges):
    """An ellipsoid's mean intercept length is 4/3 of its radius in that direction."""
    axes = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    radii = np.array([24, 18, 12])
    body = np.linalg.norm(coordinates(54, edges) @ axes / radii, axis=-1) < 1
    found = fabric(body, ~body, edges)
    np.testing.assert_allclose(found.lengths, 4 / 3 * radii, rtol=0.025)
    np.testing.assert_allclose(abs(found.directions @ axes), np.eye(3), atol=0.03)
    np.testing.assert_allclose(found.tensor, axes * radii / 18 @ axes.T, atol=0.03)
    assert found.anisotropy == pytest.approx(0.75, abs=0.02)


def test_rods_are_wholly_anisotropic_along_their_axis():
    rods = np.repeat(blobs((30, 1, 30), 2), 5, axis=1)
    found = fabric(rods, ~rods, (1, 1, 1))
    assert found.anisotropy == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(found.directions[0], [0, 1, 0], atol=1e-6)


def test_an_ellipse_has_its_direction_in_the_plane():
    axes = np.array([[0.8, 0, -0.6], [0, 1, 0], [0.6, 0, 0.8]])
    body = np.linalg.norm(coordinates(90, (1, 90, 0.5)) @ axes / (40, 1, 20), axis=-1) < 1
    found = fabric(body, ~body, (1, 1, 0.5))
    np.testing.assert_allclose(found.lengths, np.pi / 2 * np.array([40, 20]), rtol=0.02)
    np.testing.assert_allclose(found.directions[0], axes[:, 0], atol=0.02)
