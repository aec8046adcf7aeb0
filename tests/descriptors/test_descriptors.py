import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import voxprop
from voxprop.descriptors import DESCRIPTORS, Features, describe, tda
from voxprop.errors import InputError
from voxprop.topology.images import persistence_image
from voxprop.topology.reference import gudhi_persistence
from voxprop.volume import Volume

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
COUNTS = {"porosity": 560, "tpc": 287, "fabric": 560, "tda": 8127, "tda_undirected": 497}
COUNTS |= {"tensors": 239}


def blobs(shape=(16, 18, 21), seed=0):
    return gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 1.5, mode="wrap") > 0


def laminate():
    solid = np.zeros((16, 16, 16), np.uint8)
    solid[2:6] = 1
    return solid


def along(volume, name, direction, **options):
    return describe(volume, name, directions=[direction], **options).values


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_features_are_finite_unique_and_the_same_for_any_structure(name):
    volumes = [blobs(), blobs((33, 16, 17)), blobs((20, 16)), laminate() * 0, laminate() * 0 + 1]
    if name == "tensors":  # relative to bounds that a single phase does not have
        with pytest.raises(InputError, match="give a porous structure"):
            describe(volumes[-1], name)
        volumes[-2:] = laminate(), 1 - laminate()
    table = Features.stack([describe(volume, name) for volume in volumes])
    assert len(set(table.names)) == COUNTS[name]
    assert table.values.shape == (5, COUNTS[name])
    assert np.isfinite(table.values).all()


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_solid_is_every_non_zero_label_in_any_memory_order(name):
    labels = np.asfortranarray(blobs() * np.where(blobs(seed=1), 256, 3))
    np.testing.assert_array_equal(describe(labels, name).values, describe(blobs(), name).values)


def test_the_porosity_profile_of_a_laminate():
    np.testing.assert_allclose(along(laminate(), "porosity", X, points=16), laminate()[:, 0, 0])
    np.testing.assert_allclose(along(laminate(), "porosity", (0, 1, 1)), 0.25)


@pytest.mark.parametrize("direction", [(1, 1, 1), (1, -1, 0), (3, 2, 0)])
def test_slab_profiles_equal_plain_means(direction):
    solid = blobs()
    slab = np.tensordot(direction, np.indices(solid.shape), 1)
    gradient = np.array(np.gradient(np.pad(solid * 1.0, 1, "wrap")))[:, 1:-1, 1:-1, 1:-1]
    length = np.linalg.norm(gradient, axis=0)
    facing = np.tensordot(direction, gradient, 1) / np.linalg.norm(direction)
    slabs = np.unique(slab)
    interfaces = [(slab == s) & (length > 0) for s in slabs]
    means = {
        "porosity": [solid[slab == s].mean() for s in slabs],
        "fabric": [np.mean((facing[i] / length[i]) ** 2) if i.any() else 0 for i in interfaces],
    }
    for name, mean in means.items():
        expected = np.interp(np.linspace(slabs[0], slabs[-1], 80), slabs, mean)
        np.testing.assert_allclose(along(solid, name, direction), expected, atol=1e-14)


def test_the_fabric_of_a_laminate_faces_its_normal():
    assert np.flatnonzero(along(laminate(), "fabric", X, points=16) == 1).tolist() == [1, 2, 5, 6]
    assert not along(laminate(), "fabric", Y).any()


def test_the_two_point_correlation_of_a_laminate_is_a_triangle():
    triangle = np.maximum(4 - np.arange(9), 0) / 16
    np.testing.assert_allclose(along(laminate(), "tpc", X, points=9), triangle)
    np.testing.assert_allclose(along(laminate(), "tpc", (2, 2, 2), points=9), triangle)
    np.testing.assert_allclose(along(laminate(), "tpc", Z), 0.25)


def test_the_two_point_correlation_tells_the_two_diagonals_apart():
    x, y, _ = np.indices((16, 16, 16))
    stripes = (x - y) % 4 == 0
    np.testing.assert_allclose(along(stripes, "tpc", (1, 1, 0)), 0.25)
    assert along(stripes, "tpc", (1, -1, 0), points=9)[1] == 0


def test_tda_images_are_those_of_gudhis_diagrams_periodic_along_the_load():
    cone = tda.filtration(blobs(), X, cone_height=4, cone_radius=2)
    diagrams = gudhi_persistence(cone, (False, False, True))[:3]
    expected = [persistence_image(bars, (0, 1.25), (0, 1.25), 6) for bars in diagrams]
    options = {"parts": ["persistence"], "cone_height": 4, "cone_radius": 2, "image_size": 6}
    np.testing.assert_allclose(along(blobs(), "tda", X, **options), np.ravel(expected))


def test_tda_sees_a_rod_by_its_direction():
    rod = np.zeros((16, 16, 16), bool)
    rod[8, 8] = True
    features = describe(rod, "tda", directions=[Z, X], parts=["euler"])
    value = dict(zip(features.names, features.values, strict=True))
    # Along the load the cone holds 13 of 157 voxels, across it one; 1 - |v| is 0 or 1.
    assert value["0,0,1/euler/cone6_z0_y7"] == 1
    assert value["0,0,1/euler/cone5_z0_y7"] == value["0,0,1/euler/cone6_z0_y6"] == 0
    assert value["1,0,0/euler/cone7_z7_y0"] == 1
    assert value["1,0,0/euler/cone6_z7_y0"] == value["1,0,0/euler/cone7_z6_y0"] == 0


def test_tda_turns_with_the_structure():
    turned = blobs().transpose(1, 2, 0)
    np.testing.assert_array_equal(along(blobs(), "tda", X), along(turned, "tda", Z))
    assert (along(blobs(), "tda", X) != along(blobs(), "tda", Z)).any()


def test_the_undirected_descriptor_ignores_shifts_mirrors_and_turns():
    moved = np.roll(blobs(), (3, 5, 7), (0, 1, 2))[::-1].transpose(2, 0, 1)
    values = describe(blobs(), "tda_undirected").values
    np.testing.assert_array_equal(describe(moved, "tda_undirected").values, values)
    assert (describe(~blobs(), "tda_undirected").values != values).any()


def test_the_undirected_euler_curve_counts_pores_below_zero():
    solid = np.ones((16, 16, 16), bool)
    solid[0, 0, 0] = solid[8, 8, 8] = False
    curve = describe(solid, "tda_undirected", parts=["euler"], profile_grid=2).values
    assert curve.tolist() == [0, 2, 0]


@pytest.mark.parametrize(
    "option",
    [
        {"cone_height": 3},
        {"cone_radius": 5},
        {"ball_radius": 2},
        {"blur": 1},
        {"construction": "vertices"},
    ],
)
def test_each_option_of_tda_has_an_effect(option):
    assert (along(blobs(), "tda", Z, **option) != along(blobs(), "tda", Z)).any()


@pytest.mark.parametrize(
    "choice", [{"parts": ["euler"]}, {"parts": ["persistence"]}, {"directions": [X, (1, 1, 0)]}]
)
def test_selecting_from_a_stored_table_equals_computing_less(choice, tmp_path):
    volumes = [blobs(), blobs(seed=1)]
    np.savez(
        tmp_path / "f.npz", **Features.stack([describe(v, "tda") for v in volumes]).to_arrays()
    )
    with np.load(tmp_path / "f.npz", allow_pickle=False) as arrays:
        selected = Features.from_arrays(arrays).select(**choice)
    expected = Features.stack([describe(v, "tda", **choice) for v in volumes])
    for key, array in expected.to_arrays().items():
        np.testing.assert_array_equal(selected.to_arrays()[key], array)


def test_what_is_absent_or_of_another_format_is_refused():
    features = describe(blobs(), "porosity")
    with pytest.raises(InputError, match="no part 'euler'"):
        features.select(parts=["euler"])
    with pytest.raises(InputError, match="no direction"):
        features.select(directions=[(2, 1, 0)])
    with pytest.raises(InputError, match="format 1"):
        Features.from_arrays({**features.to_arrays(), "version": np.array(2)})
    with pytest.raises(InputError, match="same features"):
        Features.stack([features, describe(blobs(), "fabric")])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("pda", {}, "no descriptor"),
        ("tpc", {"cone_height": 2}, "no option cone_height"),
        ("tpc", {"directions": [(0.5, 1, 0)]}, "lattice direction"),
        ("fabric", {"points": 1}, "points"),
        ("tda", {"directions": [(0, 0, 0)]}, "not a direction"),
        ("tda", {"directions": (1, 0, 0)}, "not a direction"),
        ("tda", {"directions": [X, (-2, 0, 0)]}, "repeated"),
        ("tda", {"directions": []}, "missing"),
        ("tda", {"parts": ["images"]}, "parts"),
        ("tda", {"cone_height": 0}, "cone"),
        ("tda", {"cone_radius": np.nan}, "cone"),
        ("tda", {"ball_radius": 9}, "ball"),
        ("tda", {"image_size": 2.5}, "image_size"),
        ("tda", {"blur": 0}, "blur"),
        ("tda_undirected", {"scale": 0}, "scale"),
    ],
)
def test_bad_options_are_refused(name, options, cause):
    with pytest.raises(InputError, match=cause):
        describe(blobs(), name, **options)


def test_unequal_voxel_edges_are_refused():
    with pytest.raises(InputError, match="cubic voxels"):
        describe(Volume(blobs(), (1, 1, 2)), "tda")


def test_a_file_is_described_like_its_array(tmp_path):
    solid = np.random.default_rng(0).random((6, 7, 8)) < 0.5
    np.save(file := tmp_path / "cell.npy", solid)
    for path in file, str(file):
        np.testing.assert_array_equal(describe(path, "tpc").values, describe(solid, "tpc").values)


def test_a_mask_keeps_the_air_out_of_the_features():
    solid = np.random.default_rng(0).random((12, 12, 12)) < 0.6
    padded = voxprop.Volume(np.pad(solid, 3), mask=np.pad(np.ones_like(solid), 3))
    found, expected = (voxprop.describe(each, "porosity").values for each in (padded, solid))
    np.testing.assert_array_equal(found, expected)
