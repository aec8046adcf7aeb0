import numpy as np
import pytest

from voxprop import InputError, conductivity, generate
from voxprop.descriptors import alpha, plate

METAL = {"1": {"k": 200.0}}


def features(solid, **options):
    found = plate.compute(solid, materials=METAL, **options)
    return dict(zip(found.names, found.values, strict=True))


def holes(*ellipses, size=256):
    x, y = (np.indices((size, size)) + 0.5) / size
    return ~np.any([np.hypot((x - p) / a, (y - q) / b) < 1 for p, q, a, b in ellipses], axis=0)


def test_the_estimates_of_a_small_ellipse_follow_its_depolarising_factor():
    solid = holes((0.5, 0.5, 0.12, 0.04))
    found, porosity = features(solid, cells=256), 1 - solid.mean()
    assert 1 - found["estimate/willis"] / 200 == pytest.approx(porosity * (1 + 3), rel=0.1)
    assert 1 - found["estimate/maxwell"] / 200 == pytest.approx(porosity * 2, rel=0.02)
    exact = conductivity(solid, {1: 200}, boundary="uniform", surface="stepped", tol=1e-5).matrix[
        1, 1
    ]
    assert found["estimate/coarse"] == pytest.approx(exact, rel=1e-3)
    assert found["geometry/pores"] == 1
    assert found["geometry/extent_x"] == pytest.approx(0.24, abs=0.01)


def test_a_transposition_changes_only_what_has_a_direction():
    solid = generate("plates_varied", size=128, seed=1, index=2)
    ours, turned = features(solid), features(solid.T)
    for name in (name for name in ours if name.startswith("spectrum")):
        assert turned[name] == pytest.approx(ours[name] * (-1 if "two" in name else 1), abs=1e-5)
    assert turned["geometry/extent_x"] == ours["geometry/extent_y"]


def test_each_pore_is_a_loop_that_dies_at_its_inner_radius():
    solid = holes((0.25, 0.25, 0.1, 0.1), (0.7, 0.3, 0.2, 0.06), (0.5, 0.72, 0.2, 0.2))
    birth, death = alpha.compute(solid).values.T
    np.testing.assert_allclose(death, [0.06, 0.1, 0.2], atol=0.005)
    assert (birth < 1 / 64).all()
    assert alpha.compute(np.ones((100, 100), bool), cells=30).values.shape == (0, 2)


@pytest.mark.parametrize("shape", [(64, 80), (64, 64, 2)])
def test_a_plate_is_square_and_flat(shape):
    with pytest.raises(InputError, match="square"):
        features(np.ones(shape, bool))
