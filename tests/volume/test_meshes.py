"""Closed surfaces to voxels, and back."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from voxprop import InputError, Volume, load
from voxprop.volume.voxelisation import voxelised
from voxprop.volume.writing import save


def box(low, high):
    return trimesh.creation.box(bounds=[low, high])


@pytest.mark.parametrize(
    ("name", "kind"), [("a.stl", "stl"), ("a.STL", "stl_ascii"), ("a.obj", "obj")]
)
def test_a_sphere_has_its_volume(tmp_path, name, kind):
    trimesh.creation.icosphere(4, radius=5).apply_translation([7, -3, 1]).export(
        tmp_path / name, kind
    )
    volume = load(tmp_path / name, size=64)
    assert volume.labels.shape == (64, 64, 64)
    found = volume.labels.sum() * np.prod(volume.voxel_size)
    assert found == pytest.approx(4 / 3 * np.pi * 5**3, rel=0.005)  # the facets cut off 0.2%


def test_a_gyroid_comes_back_from_a_watertight_stl(tmp_path):
    x, y, z = np.meshgrid(
        *(2 * np.pi * (np.arange(n) + 0.5) / 24 for n in (48, 36, 24)), indexing="ij"
    )
    gyroid = abs(np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)) < 0.5
    save(Volume(gyroid, (20, 30, 50), "um"), path := tmp_path / "a.stl")
    mesh = trimesh.load_mesh(path)
    assert mesh.is_watertight and mesh.is_winding_consistent
    assert mesh.volume == pytest.approx(gyroid.sum() * 0.02 * 0.03 * 0.05, rel=0.03)
    assert np.array_equal(load(path, voxel_size="20,30,50um").labels, gyroid)
    part = load(path, voxel_size=(0.02, 0.03, 0.05), crop="5:,:9,3:7")
    assert np.array_equal(part.labels, gyroid[5:, :9, 3:7])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=5), fill=st.nothing()).filter(np.any)
)
def test_any_voxels_make_a_closed_surface_around_themselves(tmp_path_factory, solid):
    save(solid, path := tmp_path_factory.getbasetemp() / "any.stl")
    mesh = trimesh.load_mesh(path)
    assert mesh.is_volume
    assert np.array_equal(voxelised(mesh.triangles, np.zeros(3), np.ones(3), solid.shape), solid)


def test_the_voxels_are_those_behind_all_planes_of_a_convex_body():
    hull = trimesh.convex.convex_hull(np.random.default_rng(0).uniform(0, 20, (30, 3)))
    edges, shape = np.array([1, 0.7, 1.3]), (20, 29, 16)
    centres = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * edges
    heights = centres @ hull.face_normals.T - (hull.face_normals * hull.triangles[:, 0]).sum(1)
    assert np.array_equal(voxelised(hull.triangles, np.zeros(3), edges, shape), heights.max(-1) < 0)


def test_bodies_overlap_cavities_stay_and_the_order_of_corners_does_not_matter(tmp_path):
    cavity = box((1, 1, 1), (2, 2, 2))
    cavity.invert()
    expected = np.zeros((7, 6, 5))
    expected[:4, :4, :4] = expected[3:, 2:, 1:] = 1
    expected[1, 1, 1] = 0
    (box((0, 0, 0), (4, 4, 4)) + box((3, 2, 1), (7, 6, 5)) + cavity).export(tmp_path / "a.stl")
    assert np.array_equal(load(tmp_path / "a.stl", size=7).labels, expected)
    sphere = trimesh.creation.icosphere(2)
    grid = -np.ones(3), np.full(3, 0.1), (20, 20, 20)
    shuffled = np.random.default_rng(0).permuted(sphere.faces, axis=1)
    assert np.array_equal(
        voxelised(sphere.vertices[shuffled], *grid), voxelised(sphere.triangles, *grid)
    )


def test_an_obj_file_may_have_quadrilaterals_groups_and_materials(tmp_path):
    corners = "".join(f"v {3 * x} {2 * y} {z}\r\n" for x, y, z in np.ndindex(2, 2, 2))
    faces = "usemtl a\nf 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\n"
    faces += "g b\nusemtl b\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8\nf 2 8 4\n"
    (tmp_path / "a.obj").write_bytes(
        f"# Würfel\nmtllib absent.mtl\n{corners}{faces}".encode("cp1252")
    )
    volume = load(tmp_path / "a.obj", voxel_size="500um")
    assert volume.labels.shape == (6, 4, 2) and volume.labels.all()
    assert (volume.voxel_size, volume.unit) == ((500, 500, 500), "µm")


def test_what_makes_no_voxels_or_no_surface_names_the_cause(tmp_path):
    path, whole = tmp_path / "a.stl", box((0, 0, 0), (3, 2, 1))
    whole.export(path)
    for options, message in {
        (): "mesh of 3 x 2 x 1; give .*`size`.*`voxel_size`",
        (("voxel_size", "1nm"),): "GB of memory",
    }.items():
        with pytest.raises(InputError, match=message):
            load(path, **dict(options))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="truncated"):
        load(path, size=9)
    trimesh.Trimesh(whole.vertices, whole.faces[abs(whole.face_normals[:, 2]) < 1]).export(path)
    with pytest.raises(InputError, match="not closed"):
        load(path, size=9)
    with pytest.raises(InputError, match="has 1, 2; choose the solid ones"):
        save(np.array([[1, 2], [2, 1]]), path)
