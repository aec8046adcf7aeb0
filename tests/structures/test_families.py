"""What holds for every family."""

import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from voxprop import structures
from voxprop.errors import InputError
from voxprop.structures import FAMILIES, generate
from voxprop.structures.masks import without_slivers
from voxprop.structures.sampling import stream


@pytest.mark.parametrize("family", FAMILIES)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(size=st.integers(16, 34), seed=st.integers(0, 2**40), index=st.integers(0, 10**6))
def test_a_structure_is_one_porous_network(family, size, seed, index):
    solid = generate(family, size=size, seed=seed, index=index)
    assert solid.shape == (size,) * 3
    assert solid.dtype == np.uint8
    assert np.unique(solid).tolist() == [0, 1]
    # In a block of cells, one piece holds all the central cell's solid and reaches its neighbours.
    labels = ndimage.label(np.tile(solid, (5, 5, 5)))[0].reshape(5, size, 5, size, 5, size)
    central = labels[2, :, 2, :, 2][solid == 1]
    assert central.min() == central.max()
    for x, y, z in 2 + np.eye(3, dtype=int):
        assert (labels[x, :, y, :, z] == central[0]).any()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_seam_is_like_any_other_pair_of_slices(family):
    solids = np.array([generate(family, size=32, seed=1, index=i) for i in range(10)])
    for axis in (1, 2, 3):
        change = np.moveaxis(solids != np.roll(solids, 1, axis), axis, 0).mean(axis=(1, 2, 3))
        assert change[0] <= 1.3 * change[1:].max()


@pytest.mark.parametrize("family", ["voronoi", "zeolite", "diamond", "cubic", "tpms", "spheres"])
def test_struts_are_two_voxels_thick(family):
    for index in range(6):
        solid = generate(family, size=16, seed=0, index=index).astype(bool)
        assert np.array_equal(without_slivers(solid), solid)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_structure_depends_on_its_arguments_alone(family):
    first = generate(family, size=24, seed=3, index=4)
    assert not np.array_equal(first, generate(family, size=24, seed=4, index=3))
    assert not np.array_equal(first, generate(family, size=24, seed=3, index=9))
    assert np.array_equal(first, generate(family, size=24, seed=np.int64(3), index=4))


def test_families_have_streams_of_their_own():
    assert len({stream(family, 0, 0).random() for family in FAMILIES}) == len(FAMILIES)
    for index in range(5):
        alone = generate(structures.td.family_of(index), size=32, seed=0, index=index)
        assert not np.array_equal(alone, generate("td", size=32, seed=0, index=index))


@pytest.mark.parametrize(
    ("family", "changes", "message"),
    [
        ("foam", {}, "choose one of rtp"),
        ("rtp", {"size": 15}, "16 or more"),
        ("rtp", {"seed": -1}, "seed"),
        ("td", {"index": 1.5}, "index"),
        ("cubic", {"cif": "."}, "no option cif"),
        ("rtp", {"scales": (1, 1)}, "three factors"),
        ("rtp", {"n_max": 40}, "two voxels"),
        ("rtp", {"porosity": (0.8, 0.2)}, "range"),
        ("rtp", {"porosity": (0.99, 0.99)}, "more solid"),
        ("tpms", {"surface": "plane"}, "gyroid"),
        ("spheres", {"form": "sheet"}, "grains"),
    ],
)
def test_bad_arguments_are_refused(family, changes, message):
    with pytest.raises(InputError, match=message):
        generate(family, **{"size": 16, "seed": 0, "index": 0, **changes})


RELEASED = {
    "tpms": "903188fab6",
    "spheres": "98d67604f6",
    "boxes": "920a25a4db",
    "creased": "f7a32c2e4f",
    "plates": "20216b590a",
    "plates_varied": "2c03a138c9",
    "electrodes": "d4e77a137f",
}


@pytest.mark.parametrize("family", RELEASED)
def test_a_seed_gives_the_bytes_that_it_gave_in_0_2_0(family):
    size = 128 if family in structures.PLATES else 21
    content = b"".join(generate(family, size=size, seed=5, index=i).tobytes() for i in range(5))
    assert hashlib.sha256(content).hexdigest()[:10] == RELEASED[family]


MATCHED = {
    "rtp": "8fa3007974",
    "voronoi": "c40275a3eb",
    "zeolite": "7f669fb5fb",
    "diamond": "ad34598c7a",
    "cubic": "bebe65b71f",
    "spline": "023c9df500",
    "td": "25e59ba470",
    "attd": "7846f96ab6",
}


@pytest.mark.parametrize("family", MATCHED)
def test_a_seed_gives_the_bytes_that_it_gave_in_0_3_0(family):
    content = b"".join(generate(family, size=40, seed=5, index=i).tobytes() for i in range(8))
    assert hashlib.sha256(content).hexdigest()[:10] == MATCHED[family]


@pytest.mark.parametrize(
    ("family", "name", "less", "more"),
    [
        ("rtp", "porosity", 0.6, 0.3),
        ("voronoi", "side", 0.1, 0.2),
        ("zeolite", "side", 0.1, 0.2),
        ("diamond", "side", 0.1, 0.2),
        ("cubic", "side", 0.1, 0.2),
        ("spline", "level", 0.5, 0.4),
        ("tpms", "solid_fraction", 0.4, 0.6),
        ("creased", "coverage", 0.5, 0.7),
    ],
)
def test_geometry_follows_its_parameters_alone(family, name, less, more):
    module = getattr(structures, family)
    drawn = module.draw(np.random.default_rng(0), 24)
    if family == "creased":
        drawn = drawn._replace(form="grains")
    thin, again, thick = (module.build(drawn._replace(**{name: v}), 24) for v in (less, less, more))
    assert np.array_equal(thin, again)
    assert thin.sum() < thick.sum()
