"""The families that only the shipped model's dataset has."""

import numpy as np
import pytest

from voxprop.morphology.connectivity import is_one_network
from voxprop.structures import cracked, mixed


@pytest.mark.parametrize("family", mixed.TRAINING_FAMILIES)
def test_each_gives_distinct_porous_networks_again_and_again(family):
    def made(index):
        return mixed.generate(seed=1, index=index, families=[family], sizes=[16, 21, 30])

    solids = [made(index) for index in range(8)]
    assert all(is_one_network(solid) and not solid.all() for solid in solids)
    assert len({solid.tobytes() for solid in solids}) == 8
    assert np.array_equal(made(3), solids[3])


def test_a_crack_has_the_volume_of_its_disc_and_wraps_around_the_cell():
    axes = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) / 3
    crack = cracked.Crack(np.zeros(3), axes, np.array([0.4, 0.3]), opening=2.0)
    void = ~cracked.build(cracked.Parameters(0.0, 0.1, [crack]), 50, np.random.default_rng(0))
    assert void[0, 0, 0] and void[-1, -1, -1]
    assert void.sum() == pytest.approx(np.pi * 20 * 15 * 2, rel=0.2)  # voxels lie in layers of 1/3
