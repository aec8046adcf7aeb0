import math

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

from voxprop.evaluation.metrics import r2, relative_error, score
from voxprop.evaluation.significance import Family, wilcoxon


def test_r2_weighs_small_and_large_components_alike():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(40, 3)) * [100, 1, 0.01]
    predicted = true + rng.normal(0, 0.01, true.shape)
    scores = score(true, predicted)
    assert scores["r2"] == pytest.approx(r2_score(true, predicted))
    assert scores["r2"] < 0.8
    assert scores["mae"] == pytest.approx(mean_absolute_error(true, predicted))


def test_relative_error_is_by_sample():
    true, predicted = np.array([[3.0, 4], [0, 10]]), np.array([[3.0, 5], [0, 14]])
    assert relative_error(true, predicted) == pytest.approx((1 / 5 + 4 / 10) / 2)


def test_undefined_scores_are_left_out():
    true = np.array([[0.0, 0], [2, 0]])
    assert r2(true, true + 0.5) == 0.75
    assert relative_error(true, true + np.array([1, 0])) == 0.5
    assert math.isnan(r2(true[:, 1:], true[:, 1:]))


def test_wilcoxon_tests_each_side_and_both():
    low, high = np.zeros(10), np.arange(1.0, 11)
    tests = wilcoxon([(low, high), (high, low), (low, low)])
    # Ten differences of one sign: the exact p is 2^-10.
    assert tests["p"].tolist() == pytest.approx([2**-10, 1, 1])
    assert tests["p_reverse"].tolist() == pytest.approx([1, 2**-10, 1])
    assert tests["p_two_sided"].tolist() == pytest.approx([2**-9, 2**-9, 1])
    assert tests["median_difference"].tolist() == [-5.5, 5.5, 0]


def test_a_family_corrects_and_labels_its_p_values():
    family = Family("the tables", 75)
    assert [family.corrected(p) for p in (1e-4, 0.5)] == pytest.approx([0.0075, 1])
    assert [family.cell(p) for p in (1e-4, 0.001, math.nan)] == ["**0.0075**", "0.075", "–"]
    assert family.cell(0.0499 / 75) == "**0.0499**"  # not rounded onto the limit
    assert [family.label(p) for p in (0.002, 0)] == ["corrected p = 0.15", "corrected p < 1e-300"]
    assert not family.significant(math.nan)
    assert "75 tests of the tables" in family.note
