import numpy as np
import pytest
from scipy import ndimage

from voxprop.morphology.grains import mean_diameter
from voxprop.structures import electrodes
from voxprop.structures.electrodes import Parameters, build, draw


def test_an_electrode_depends_only_on_its_seed_and_index():
    first, again, other = (electrodes.generate(size=20, seed=3, index=i) for i in (1, 1, 2))
    assert first.shape == (20, 20, 20) and first.dtype == np.uint8
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    volume = electrodes.volume(size=20, seed=3, index=1)
    assert (20 * volume.voxel_size[0], volume.unit) == (pytest.approx(7.14), "µm")


def test_recipes_fill_their_ranges_independently():
    rng = np.random.default_rng(0)
    recipes = [draw(rng, 20) for _ in range(500)]
    fractions = np.array([[*r.fractions, 1 - r.fractions.sum()] for r in recipes])
    diameters = np.array([r.diameters for r in recipes])
    for values, (low, high) in (fractions, (0.2, 0.45)), (diameters, (0.6, 1.4)):
        assert low <= values.min() and values.max() <= high
        assert np.ptp(values, axis=0) == pytest.approx(high - low, rel=0.05)
    others = np.c_[fractions[:, 0], diameters, [r.spread for r in recipes]]
    assert np.corrcoef(others.T) == pytest.approx(np.eye(4), abs=0.15)


@pytest.mark.parametrize("fractions", [(0.2, 0.4), (0.45, 0.35)])
def test_sintering_meets_the_fractions(fractions):
    recipe = Parameters(np.array(fractions), np.array([0.8, 1.3]), 0.3)
    labels = build(recipe, 40, np.random.default_rng(1))
    assert [np.mean(labels == n) for n in (1, 2)] == pytest.approx(fractions, abs=0.003)


def test_each_solid_keeps_its_particle_size():
    recipe = Parameters(np.array([0.2, 0.4]), np.array([0.8, 1.3]), 0.1)
    labels = build(recipe, 56, np.random.default_rng(1))
    # Sintering adds a quarter of the volume and joins some particles; the faces cut others.
    found = [mean_diameter(labels == n, [7.14 / 56] * 3) for n in (1, 2)]
    assert found == pytest.approx(recipe.diameters, rel=0.3) and found[1] > 1.15 * found[0]


def test_sintering_fills_crevices_and_so_lowers_the_surface(monkeypatch):
    def surface():
        recipe = Parameters(np.array([0.3, 0.3]), np.ones(2), 0.2)
        return np.diff(build(recipe, 48, np.random.default_rng(0)) > 0).mean()

    after = surface()
    monkeypatch.setattr(electrodes, "GREEN", 1.0)  # the same fractions by packing alone
    assert after < 0.85 * surface()


@pytest.mark.parametrize("reach", [1, 3])
def test_a_cells_neighbourhood_is_two_box_sums(reach):
    mask = np.random.default_rng(0).random((9, 8, 10)) < 0.8
    expected = mask.astype(int)
    for _ in range(2):
        expected = ndimage.correlate(expected, np.ones((2 * reach + 1,) * 3, int), mode="constant")
    assert np.array_equal(electrodes._around(mask, reach), expected)
