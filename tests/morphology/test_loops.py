"""The Euler number and the connectivity."""

import numpy as np
import pytest
from skimage import measure

from voxprop.morphology.loops import connectivity_density, euler_number, euler_share


@pytest.mark.parametrize("shape", [(9, 10, 11), (30, 20, 1), (2, 12, 13)])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_the_euler_number_is_that_of_scikit_image(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    image = mask.squeeze()
    assert euler_number(mask) == measure.euler_number(image, connectivity=image.ndim)


def lattice(cells):
    """Rods along the axes, cut midway between their nodes. Each cell adds two loops."""
    x, y, z = (np.indices((6 * cells,) * 3) % 6 // 2 == 1).astype(int)
    return x + y + z >= 2


@pytest.mark.parametrize("cells", [1, 2, 4])
def test_the_box_does_not_bias_a_lattice(cells):
    assert euler_share(lattice(cells)) == (-2 * cells**3, (6 * cells) ** 3)


def test_nor_does_the_outline_of_a_core():
    x, y, _ = np.indices((48, 48, 6)) - 23.5
    core, rods = np.hypot(x, y) < 23, lattice(8)[..., :6]
    shares = [euler_share(np.roll(rods, at, (0, 1)) & core, core) for at in np.ndindex(6, 6)]
    share, volume = np.mean(shares, axis=0)
    assert share / volume == pytest.approx(-2 / 6**3)


def test_specks_and_cavities_are_no_loops():
    clean = np.kron(lattice(2), np.ones((2, 2, 2), bool))
    noisy = clean.copy()
    noisy[0, 0, 0] = noisy[12, 12, 12] = True
    noisy[5, 5, 5] = False
    assert euler_number(noisy) == euler_number(clean) + 3
    assert connectivity_density(noisy) == connectivity_density(clean) == 17 / clean.size


def test_the_holes_of_a_2d_image_are_its_loops():
    plate = np.zeros((9, 9, 1), bool)
    plate[1:-1, 1:-1] = True
    plate[2, 2] = plate[4, 5] = False
    assert connectivity_density(plate) == 2 / 81
