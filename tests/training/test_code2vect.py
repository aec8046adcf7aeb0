import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

from voxprop.training.code2vect import Code2Vect


def test_it_is_a_scikit_learn_regressor():
    results = check_estimator(Code2Vect(), on_skip=None)
    assert len(results) > 40


@pytest.mark.parametrize("copies", [1, 3])
def test_three_levels_are_fitted_exactly(copies):
    inputs = np.random.default_rng(0).standard_normal((3 * copies, 3))
    targets = np.repeat([70.0, 74.0, 81.0], copies)
    fitted = Code2Vect().fit(inputs, targets)
    squared = cdist(fitted.embedding_, fitted.embedding_, "sqeuclidean")
    np.testing.assert_allclose(squared, abs(targets[:, None] - targets), atol=1e-6)
    np.testing.assert_allclose(fitted.predict(inputs), targets)


def test_four_levels_need_a_third_dimension():
    inputs, targets = np.random.default_rng(0).standard_normal((4, 3)), [1, 2, 3, 4]
    assert Code2Vect().fit(inputs, targets).stress_ > 0.05
    assert Code2Vect(n_components=3).fit(inputs, targets).stress_ < 1e-6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "planted",
    [lambda a, b, c: np.sin(a) + b * c + 0.5 * b**2, lambda a, b, c: np.exp(a / 2) * (2 + b) - c],
)
def test_a_smooth_function_has_under_a_fifth_of_the_means_error(planted, seed):
    inputs = np.random.default_rng(seed).uniform(-1, 1, (600, 3))
    targets = planted(*inputs.T)
    predicted = Code2Vect().fit(inputs[:100], targets[:100]).predict(inputs[100:])
    ratio = abs(predicted - targets[100:]).mean() / abs(targets[:100].mean() - targets[100:]).mean()
    assert ratio < 0.2
