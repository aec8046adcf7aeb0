import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from voxprop import InputError, generate
from voxprop.structures.plates import GAP, PORES, SIDES, Pore


@pytest.mark.parametrize(
    ("family", "least"), [("plates", 0.5), ("plates_varied", 0.2), ("plates_even", 0.5)]
)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(seed=st.integers(0, 2**40), index=st.integers(0, 10**6))
def test_pores_keep_clear_of_each_other_and_the_boundary(family, least, seed, index):
    pore = generate(family, size=400, seed=seed, index=index) == 0
    assert least - 0.002 < pore.mean() < 0.502
    gap = int(400 * GAP)
    assert pore.sum() == pore[gap:-gap, gap:-gap].sum()
    # Pores that grow by a pixel may join their own tips, and nothing else.
    grown, count = ndimage.label(ndimage.maximum_filter(pore, 3))
    assert PORES[0] <= count <= PORES[1]
    assert all(
        (np.bincount(ndimage.label(pore & (grown == n))[0].ravel())[1:] > 3).sum() <= 1
        for n in range(1, count + 1)
    )


def test_even_pores_are_alike_and_each_lies_near_a_node_of_a_grid():
    for index in range(8):
        plate = generate("plates_even", size=240, seed=0, index=index)
        pores, count = ndimage.label(plate == 0, np.ones((3, 3)))
        rows, numbers = round(count**0.5), range(1, count + 1)
        centres = rows / 240 * np.array(ndimage.center_of_mass(pores, pores, numbers))
        assert len(np.unique(centres.astype(int), axis=0)) == count == rows**2
        assert 0.02 < abs(centres % 1 - 0.5).max() < 0.2
        assert np.bincount(pores.ravel())[1:] == pytest.approx(240**2 / 2 / count, rel=0.03)


def test_the_size_sets_only_how_finely_a_plate_is_drawn():
    coarse, fine = (generate("plates", size=n, seed=2, index=5) for n in (128, 384))
    assert np.array_equal(coarse, fine[1::3, 1::3])
    assert not np.array_equal(coarse, generate("plates", size=128, seed=2, index=6))
    with pytest.raises(InputError, match="128 or more"):
        generate("plates", size=80, seed=0, index=0)


@pytest.mark.parametrize("sides", SIDES)
def test_a_pore_has_its_area_and_reach(sides):
    pore, x = Pore(sides, np.array([[0.5, 0.2], [-0.1, 0.3]])), np.linspace(-1, 1, 801)
    inside = pore.contains(x, x)
    unit = sides * np.tan(np.pi / sides) if sides else np.pi
    assert 4 * inside.mean() == pytest.approx(0.17 * unit, rel=0.01)
    assert pore.reach()[0] == pytest.approx(x[inside.any(axis=1)].max(), abs=0.01)
