"""The families made from fields and spheres, against their formulas."""

import numpy as np
import pytest
from scipy import ndimage

from voxprop.morphology.connectivity import pieces
from voxprop.structures import generate, rtp, spheres, spline, td, tpms
from voxprop.structures.masks import without_slivers


def test_rtp_field_is_the_sum_of_cosines():
    rng = np.random.default_rng(0)
    waves, phases = rng.integers(-4, 5, (11, 3)), rng.uniform(0, 6, 11)
    x = np.moveaxis(np.indices((9, 9, 9)), 0, -1) / 9
    plain = np.sqrt(2 / 11) * np.cos(2 * np.pi * x @ waves.T + phases).sum(axis=-1)
    np.testing.assert_allclose(rtp.field(waves, phases, 9), plain, atol=1e-12)


def test_rtp_meets_its_porosity():
    solid = generate("rtp", size=32, seed=0, index=0, porosity=(0.35, 0.35))
    assert solid.mean() == pytest.approx(0.65, abs=1 / solid.size)


def interfaces(size, **options):
    solids = np.array([generate("rtp", size=size, seed=0, index=i, **options) for i in range(12)])
    return np.array([(solids != np.roll(solids, 1, axis)).mean() for axis in (1, 2, 3)])


def test_rtp_is_elongated_along_the_scaled_axis():
    x, y, z = interfaces(40)
    assert z < 0.3 * min(x, y)
    x, y, z = interfaces(40, scales=(0.2, 1, 1))
    assert x < 0.3 * min(y, z)


def test_rtp_features_keep_their_size_in_voxels():
    np.testing.assert_allclose(interfaces(40)[:2], interfaces(80)[:2], rtol=0.2)


def test_spline_field_is_the_periodic_cubic_b_spline():
    coefficients = np.random.default_rng(0).random((4, 4, 4))
    plain = ndimage.map_coordinates(
        coefficients, np.indices((13, 13, 13)) * 4 / 13, prefilter=False, mode="grid-wrap"
    )
    np.testing.assert_allclose(spline.field(coefficients, 13), plain, atol=1e-12)


@pytest.mark.parametrize("surface", tpms.AREAS)
def test_a_surface_has_the_area_of_its_minimal_surface(surface):
    values = tpms.field(surface, *np.ix_(*[2 * np.pi * (np.arange(96) + 0.3) / 96] * 3))
    slope = np.linalg.norm(
        [np.roll(values, -1, a) - np.roll(values, 1, a) for a in range(3)], axis=0
    )
    # The co-area formula, with a narrow Gaussian for the delta function.
    delta = np.exp(-((values / 0.12) ** 2) / 2) / (0.12 * np.sqrt(2 * np.pi))
    assert (delta * slope * 48).mean() == pytest.approx(tpms.AREAS[surface], rel=0.04)


@pytest.mark.parametrize("surface", tpms.AREAS)
@pytest.mark.parametrize("form", tpms.FORMS)
def test_every_surface_and_form_fits_the_smallest_size(surface, form):
    assert (
        0.1 < generate("tpms", size=16, seed=0, index=0, surface=surface, form=form).mean() < 0.71
    )


def test_a_sheet_parts_two_labyrinths_and_a_network_leaves_one():
    for form, count in (("sheet", 2), ("network", 1)):
        solid = generate("tpms", size=31, seed=0, index=0, surface="gyroid", form=form)
        assert pieces(solid == 0).count == count


def test_a_sphere_wraps_around_the_cell():
    mask, centre = np.zeros((20, 20, 20), bool), np.array([0.3, 19.2, 7.7])
    apart = (np.moveaxis(np.indices(mask.shape), 0, -1) - centre + 10) % 20 - 10
    plain = np.linalg.norm(apart, axis=-1) <= 4.4
    assert spheres.add_sphere(mask, centre, 4.4) == plain.sum()
    assert np.array_equal(mask, plain)
    assert spheres.add_sphere(mask, centre, 4.4) == 0


def test_slivers_are_removed_as_by_an_opening():
    solid = np.random.default_rng(0).random((8, 9, 10)) < 0.8
    plain = ndimage.binary_opening(np.pad(solid, 2, "wrap"), np.ones((2, 2, 2)))[2:-2, 2:-2, 2:-2]
    assert np.array_equal(without_slivers(solid), plain)


@pytest.mark.parametrize("index", range(5))
def test_attd_follows_the_papers_recipe(index):
    parent = generate("td", size=32, seed=2, index=index)
    halved = parent.reshape(16, 2, 16, 2, 16, 2).max(axis=(1, 3, 5))
    plain = np.tile(halved.repeat(2, axis=2), (2, 2, 1))
    assert np.array_equal(generate("attd", size=32, seed=2, index=index), plain)


def test_td_cycles_through_the_papers_families():
    names = [td.family_of(index) for index in range(2376)]
    papers = {"voronoi": 600, "zeolite": 581, "diamond": 299, "cubic": 300, "spline": 596}
    assert {name: names.count(name) for name in names[:5]} == pytest.approx(papers, rel=0.03)
