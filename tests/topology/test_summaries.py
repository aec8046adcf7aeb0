"""Euler profiles and persistence images."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxprop.errors import InputError
from voxprop.topology.euler import euler_profile
from voxprop.topology.images import persistence_image
from voxprop.topology.persistence import persistence

flags = st.tuples(*[st.booleans()] * 3)


def brute_force_profile(channels, thresholds, periodic):
    """Lists every cell of every voxel, in doubled coordinates, and counts those present."""
    shape = channels.shape[1:]
    period = [2 * n + (not wraps) for n, wraps in zip(shape, periodic, strict=True)]
    entry = {}
    for voxel in np.ndindex(shape):
        for offset in itertools.product(range(3), repeat=3):
            cell = tuple((2 * np.array(voxel) + offset) % period)
            entry[cell] = np.minimum(entry.get(cell, np.inf), channels[:, *voxel])
    signs = np.array([(-1) ** sum(c % 2 for c in cell) for cell in entry])
    entries = np.array(list(entry.values()))
    cuts = itertools.product(thresholds, repeat=len(channels))
    counts = [signs[(entries <= cut).all(axis=1)].sum() for cut in cuts]
    return np.reshape(counts, [len(thresholds)] * len(channels))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 3), st.tuples(*[st.integers(1, 4)] * 3), flags, st.integers(0, 2**32))
def test_the_profile_equals_a_brute_force_count(count, shape, periodic, seed):
    # Values lie on, between, below and above the thresholds.
    channels = np.random.default_rng(seed).integers(-4, 9, (count, *shape)) / 2
    expected = brute_force_profile(channels, np.linspace(-1, 3, 5), periodic)
    np.testing.assert_array_equal(euler_profile(list(channels), (-1, 3), 5, periodic), expected)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(flags, st.integers(0, 2**32))
def test_the_euler_curve_is_the_alternating_sum_of_betti_numbers(periodic, seed):
    values = np.random.default_rng(seed).integers(0, 8, (9, 10, 11)).astype(float)
    cuts = np.arange(8)[:, None]
    expected = sum(
        (-1) ** dimension * ((bars[:, 0] <= cuts) & (cuts < bars[:, 1])).sum(axis=1)
        for dimension, bars in enumerate(persistence(values, periodic))
    )
    np.testing.assert_array_equal(euler_profile([values], (0, 7), 8, periodic), expected)


def test_a_value_on_a_threshold_but_for_rounding_is_present():
    assert euler_profile([np.full((1, 1, 1), 0.1 + 0.2)], (0, 1), 11).tolist() == [0] * 3 + [1] * 8


def test_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        euler_profile([np.full((2, 2, 2), np.nan)], (0, 1), 3)


def test_an_image_equals_fine_quadrature_of_its_surface():
    diagram = np.array([[0.1, 0.9], [0.1, 0.9], [-0.4, -0.1], [0.7, 2.4], [0.2, np.inf]])
    fine = (np.arange(800) + 0.5) / 800
    birth, lifetime = np.meshgrid(2 * fine - 1, 3 * fine, indexing="ij")
    sb, sl = 0.7 * 2 / 4, 0.7 * 3 / 4
    surface = sum(
        (d - b) * np.exp(-(((birth - b) / sb) ** 2 + ((lifetime - d + b) / sl) ** 2) / 2)
        for b, d in diagram[:-1]
    ) / (2 * np.pi * sb * sl)
    expected = surface.reshape(4, 200, 4, 200).sum(axis=(1, 3)) * 6 / 800**2
    image = persistence_image(diagram, (-1, 1), (0, 3), 4, blur=0.7)
    np.testing.assert_allclose(image, expected, atol=1e-5)  # The midpoint rule's error.


def test_an_empty_diagram_has_a_blank_image():
    assert persistence_image(np.empty((0, 2)), (0, 1), (0, 1), 2).tolist() == [[0, 0], [0, 0]]
