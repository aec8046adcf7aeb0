import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from voxprop.errors import InputError
from voxprop.topology.distance import signed_distance
from voxprop.topology.filtrations import VOID, cone, cone_offsets, halo_for, principal_direction
from voxprop.topology.orientation import frame, turn

quick = settings(derandomize=True, deadline=None, max_examples=25)


@st.composite
def solids(draw):
    shape = draw(st.tuples(*[st.integers(1, 8)] * 3))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return rng.random(shape) < draw(st.sampled_from([0.1, 0.5, 0.97]))


def neighbourhood(solid, voxel, offsets):
    return solid[tuple(((voxel + offsets) % solid.shape).T)]


def test_the_papers_cone_has_157_voxels():
    assert len(cone_offsets(6, 3)) == 157


@quick
@given(solids(), st.sampled_from([(6, 3), (2, 6), (4, 4), (2.5, 1.5), (1, 0)]))
def test_the_cone_filtration_equals_a_plain_count(solid, size):
    height, radius = size
    cube = np.array(list(itertools.product(range(-6, 7), repeat=3)))
    rise = np.abs(cube[:, 2])
    offsets = cube[(rise <= height) & (np.hypot(*cube.T[:2]) <= rise * radius / height + 1e-9)]
    expected = np.full(solid.shape, VOID)
    for voxel in np.argwhere(solid):
        expected[*voxel] = 1 - neighbourhood(solid, voxel, offsets).mean()
    halo = halo_for(height, radius, 1)
    values = cone(turn(solid, (0, 0, 1), halo), halo, height=height, radius=radius)
    np.testing.assert_allclose(values, expected, atol=1e-15)


@quick
@given(solids(), st.sampled_from([1, 1.5, 2, 3, 4, 8]))
def test_the_principal_direction_equals_a_plain_eigendecomposition(solid, radius):
    cube = np.array(list(itertools.product(range(-8, 9), repeat=3)))
    offsets = cube[(cube**2).sum(axis=1) <= radius**2]
    expected = np.full((2, *solid.shape), VOID)
    for voxel in np.argwhere(solid):
        points = offsets[neighbourhood(solid, voxel, offsets)]
        spread, axes = np.linalg.eigh(np.cov(points.T, bias=True))
        top = axes[:, spread > spread[-1] - 1e-10]
        expected[:, *voxel] = 1 - np.sqrt((top[[2, 1]] ** 2).mean(axis=1))
    values = principal_direction(turn(solid, (0, 0, 1), 8), 8, radius=radius)
    np.testing.assert_allclose(values, expected, atol=1e-6)  # The result is float32.


@pytest.mark.parametrize(
    ("where", "squares"),
    [
        (np.s_[4, 4, :], (1, 0)),
        (np.s_[4, :, 4], (0, 1)),
        (np.s_[:, 4, :], (1 / 2, 0)),
        (np.s_[4, :, :], (1 / 2, 1 / 2)),
        (np.s_[:, :, :], (1 / 3, 1 / 3)),
        (np.s_[4, 4, 4], (1 / 3, 1 / 3)),
    ],
)
def test_rods_plates_and_balls_have_defined_directions(where, squares):
    solid = np.zeros((9, 9, 9), bool)
    solid[where] = True
    values = principal_direction(turn(solid, (0, 0, 1), 3), 3)
    np.testing.assert_allclose(values[:, 4, 4, 4], 1 - np.sqrt(squares), atol=1e-7)


def test_too_thin_a_halo_is_refused():
    with pytest.raises(InputError, match="halo of 6"):
        cone(np.ones((20, 20, 20)), 5)


@quick
@given(solids(), st.sampled_from([(1, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 1), (0.3, -2, 0.7)]))
def test_turning_equals_a_plain_rotation_of_the_repeated_cell(solid, direction):
    rotation = Rotation.align_vectors([direction], [(0, 0, 1)])[0].as_matrix()
    centre = (np.array(solid.shape) - 1) / 2
    points = np.moveaxis(np.indices(np.add(solid.shape, 4)), 0, -1) - 2 - centre
    nearest = np.floor(points @ rotation.T + centre + 0.5 + 1e-7).astype(int) % solid.shape
    np.testing.assert_array_equal(turn(solid, direction, 2), solid[*np.moveaxis(nearest, -1, 0)])


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -3, 0), (0, 0, 1), (1, 1, 1), (1e-9, 0, -1)])
def test_a_frame_is_orthonormal_and_ends_along_the_direction(direction):
    axes = frame(direction)
    np.testing.assert_allclose(axes.T @ axes, np.eye(3), atol=1e-14)
    np.testing.assert_allclose(np.cross(axes[:, 2], direction), 0, atol=1e-14)
    np.testing.assert_array_equal(axes, frame(-2 * np.array(direction)))


def test_a_grid_axis_is_an_exact_permutation():
    solid = np.random.default_rng(0).random((3, 4, 5)) < 0.5
    np.testing.assert_array_equal(turn(solid, (1, 0, 0)), solid.transpose(1, 2, 0))
    np.testing.assert_array_equal(turn(solid, (0, 1, 0)), solid.transpose(0, 2, 1))


@settings(quick, max_examples=60)
@given(solids(), st.tuples(*[st.booleans()] * 3), st.sampled_from([(1, 1, 1), (0.5, 1.5, 2.5)]))
def test_the_signed_distance_equals_scipys_on_the_repeated_cell(solid, periodic, spacing):
    distance = signed_distance(solid, periodic, spacing)
    if solid.all() or not solid.any():
        assert (distance == (np.inf if solid.all() else -np.inf)).all()
        return
    tiled = np.tile(solid, [3 if wraps else 1 for wraps in periodic])
    expected = ndimage.distance_transform_edt(tiled, spacing)
    expected -= ndimage.distance_transform_edt(~tiled, spacing)
    middle = [slice(n * w, n * w + n) for n, w in zip(solid.shape, periodic, strict=True)]
    np.testing.assert_allclose(distance, expected[*middle], rtol=1e-14)
