"""The edge-preserving filter and the correction of cupping, on scans whose truth is known."""

import numpy as np
import pytest
from scipy import ndimage

from voxprop import InputError
from voxprop.volume.loading import in_memory


def field(shape, sigma, seed):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return values / values.std()


def area(labels):
    return sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in range(3))


@pytest.mark.parametrize("shape", [(40, 36, 32), (200, 180, 1)])
def test_denoising_measures_the_noise_and_keeps_the_surface(shape):
    truth = field(shape, 2.5, 0) > 0.5
    image = ndimage.gaussian_filter(100.0 * truth, 0.6) + 22 * field(shape, 0.4, 1)
    plain, clean = (in_memory(image, threshold=50, denoise=each) for each in (None, "auto"))
    assert clean.segmentation.denoise == pytest.approx(22, rel=0.2)  # few blocks lack an edge
    assert area(clean.labels) == pytest.approx(area(truth), rel=0.08)
    assert area(plain.labels) > 1.25 * area(truth)
    assert np.mean(clean.labels != truth) < 0.6 * np.mean(plain.labels != truth)


def core(rise, phases, graded):
    x, y, _ = np.indices(shape := (84, 90, 16))
    radius = np.hypot(x - 44, y - 41) / 38
    solid = (field(shape, 3, 2) > graded * radius**2 - 1) & (radius < 1)
    truth = solid * (1 + (phases > 2) * (field(shape, 4, 3) > 0.3))
    grey = 30 + np.array([0, 100, 160])[truth] * (1 + rise * radius**2)
    return truth, ndimage.gaussian_filter(grey, 0.5) + 5 * field(shape, 0, 4)


def test_cupping_that_confuses_two_solids_is_removed():
    truth, image = core(0.5, 3, 0)
    found = in_memory(image, threshold="otsu:3", cupping=True)
    assert found.segmentation.cupping.at_rim == pytest.approx(1.5, abs=0.06)
    assert found.segmentation.cupping.centre == pytest.approx((44, 41), abs=1.5)
    assert np.mean(found.labels != truth) < 0.01
    assert np.mean(in_memory(image, threshold=(80, 160), skins="keep").labels != truth) > 0.05


def test_a_porosity_that_rises_to_the_rim_is_no_cupping():
    found = in_memory(core(0, 2, 1.2)[1], threshold="otsu", cupping=True)
    assert found.segmentation.cupping.at_rim == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(
    "steps",
    [{"denoise": 3}, {"cupping": True}, {"denoise": "much", "threshold": 1}, {"denoise": -1}],
)
def test_a_correction_needs_a_grey_image_and_a_noise(steps):
    with pytest.raises(InputError, match=next(iter(steps))):
        in_memory(field((8, 8, 8), 0, 0), **steps)


def test_greys_that_dip_towards_the_corners_of_a_cube_are_not_extrapolated_to_a_bright_rim():
    x, y, _ = np.indices(shape := (80, 80, 8))
    squares = np.hypot(x - 39.5, y - 39.5) ** 2 / 56**2
    grey = 30 + 100 * (field(shape, 2, 5) > 0) * (1 - 0.15 * np.exp(-((squares - 0.5) ** 2) / 0.02))
    found = in_memory(grey + 3 * field(shape, 0, 6), threshold="otsu", cupping=True)
    assert found.segmentation.cupping.at_rim == pytest.approx(1, abs=0.03)
