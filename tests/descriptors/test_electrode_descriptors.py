import numpy as np
import pytest
from scipy.special import ndtr

from voxprop.descriptors import diagrams, morphology
from voxprop.errors import InputError
from voxprop.structures import electrodes
from voxprop.topology.weighted import arctan_images, extent
from voxprop.volume import Volume

LABELS = electrodes.LABELS


def bars(features, name):
    found = features.values[..., features.names.index(name)]
    return found[found[:, 2] > 0]


def named(features):
    return dict(zip(features.names, features.values, strict=True))


def test_two_balls_give_a_bar_from_their_radius_to_half_their_gap():
    x, y, z = np.ogrid[:41, :19, :19]
    labels = np.zeros((41, 19, 19), np.uint8)
    for centre, radius in (9, 7), (30, 4):
        labels[(x - centre) ** 2 + (y - 9) ** 2 + (z - 9) ** 2 < radius**2] = 1
    found = diagrams.compute(Volume(labels, (50, 50, 50), "nm"), labels=LABELS)
    assert found.parts.tolist() == [phase for phase in LABELS for _ in range(3)]
    assert bars(found, "ni/0") == pytest.approx(np.array([[-4 * 0.05, 6 * 0.05, 1]]))
    # To the pores, each ball is a cavity that closes at its centre.
    assert sorted(bars(found, "pore/2")[:, 1]) == pytest.approx([4 * 0.05, 7 * 0.05])
    assert not bars(found, "ysz/0").size


def test_diagrams_ignore_a_turn_and_scale_with_the_voxel():
    labels = electrodes.generate(size=20, seed=0, index=0)
    first = diagrams.compute(Volume(labels, (1, 1, 2), "µm"), labels=LABELS)
    turned = diagrams.compute(Volume(labels.T[::-1], (4, 2, 2), "µm"), labels=LABELS)
    assert first.values[:, 2].max() > 1
    assert turned.values == pytest.approx(first.values * [[2], [2], [1]])


def test_images_are_the_weighted_gaussians_integrated_over_each_pixel():
    rng = np.random.default_rng(0)
    births, counts = rng.normal(size=(70, 6)).round(1), rng.integers(4, size=(70, 6))
    table = np.stack([births, births + rng.uniform(0.1, 2, (70, 6)), counts], axis=2)
    table[counts == 0] = 0
    low, span, longest = limits = extent(table)
    assert (low, low + span) == pytest.approx((births[counts > 0].min(), births[counts > 0].max()))
    expected, grid = np.zeros((70, 8, 8)), np.linspace(0, 1, 9)
    for image, diagram in zip(expected, table, strict=True):
        for birth, death, count in diagram:
            b, p = (birth - low) / span, (death - birth) / longest
            rows, columns = (np.diff(ndtr((grid - centre) / 0.05)) for centre in (b, p))
            image += count * np.arctan(7 * p**2) * np.outer(rows, columns)
    assert arctan_images(table, limits, 8, 7, 2, 0.05) == pytest.approx(expected, abs=1e-5)


def test_the_morphology_of_three_straight_bars():
    labels = np.zeros((12, 16, 20), np.uint8)
    labels[:6, :8], labels[6:, :8] = 1, 2
    found = named(morphology.compute(Volume(labels, (0.5, 0.5, 0.5), "µm"), labels=LABELS))
    section = 6 * 8  # µm²
    assert found["fractions/pore"] == 0.5
    assert found["geometry/ni_ysz/area"] == pytest.approx(4 / section)
    assert found["geometry/ni/chord"] == pytest.approx(4 * 12 / 7)
    assert found["geometry/ni/eroded2"] == pytest.approx(4 * 6 / (6 * 8))
    assert found["geometry/triple_edges/connected"] == pytest.approx(1 / section)
    assert (found["geometry/ysz/pieces"], found["geometry/ysz/loops"]) == (1, 0)
    assert found["coarse/ni/tau"] == 0  # blocked across the bar


def test_the_coarse_solve_is_near_the_tortuosity():
    from voxprop.properties.tortuosity import tortuosity

    recipe = electrodes.Parameters(np.array([0.3, 0.3]), np.array([1.4, 1.4]), 0.1)
    labels = electrodes.build(recipe, 41, np.random.default_rng(0))
    found = named(morphology.compute(Volume(labels, (0.2,) * 3, "µm"), labels=LABELS))
    true = np.mean([*tortuosity(labels, 0, surface="stepped", threads=1).factors.values()])
    # Its cells err towards choking; the model takes out what is systematic.
    assert true < found["coarse/pore/tau"] < 1.6 * true


def test_a_missing_unit_or_phase_is_refused():
    labels = electrodes.generate(size=16, seed=0, index=0)
    with pytest.raises(InputError, match="no unit"):
        diagrams.compute(Volume(labels), labels=LABELS)
    with pytest.raises(InputError, match="three phases"):
        morphology.compute(Volume(labels % 2, (1, 1, 1), "µm"), labels=LABELS)
