"""CatBoost's screening of features."""

import numpy as np
import pytest

from voxprop.errors import InputError
from voxprop.training.boosting import CatBoost, screened
from voxprop.training.model import Samples, Table


def planted(seed):
    """Columns 0 to 19 repeat the strongest feature; 30 is weak, and acts by its square."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(400, 60))
    matrix[:, :20] = matrix[:, :1] + 0.01 * matrix[:, 40:]
    target = matrix[:, :1] + 0.3 * matrix[:, [30]] ** 2
    return matrix, (target - target.mean()) / target.std()


def test_copies_of_a_strong_feature_do_not_crowd_out_a_weak_one():
    chosen = screened(*planted(0), 7)
    assert len(set(chosen)) == 7
    assert chosen[0] < 20
    assert 30 in chosen


def test_only_the_training_part_chooses_and_a_saved_model_keeps_its_choice(tmp_path):
    def samples(matrix, target):
        return Samples({"x": Table(tuple(map(str, range(60))), matrix)}, Table(("y",), target))

    train, (matrix, target) = samples(*planted(0)), planted(1)
    model, misled = (CatBoost(max_features=6, iterations=60, depth=3) for _ in range(2))
    model.fit(train, validation := samples(matrix, target))
    misled.fit(train, samples(matrix, matrix[:, [25]]))
    assert len(model.columns) == 6
    assert model.columns.tolist() == misled.columns.tolist()
    model.save(tmp_path)
    predicted = CatBoost.load(tmp_path).predict(validation.features)
    np.testing.assert_array_equal(predicted, model.predict(validation.features))
    assert np.mean((predicted - target) ** 2) < 0.3


def test_too_few_features_are_refused():
    with pytest.raises(InputError, match="max_features"):
        CatBoost(max_features=2)
