import numpy as np
import pytest

from voxprop.evaluation.metrics import r2
from voxprop.training.boosting import CatBoost
from voxprop.training.mean import Mean
from voxprop.training.model import Samples, Table
from voxprop.training.ridge import Ridge


def planted(count, seed, targets=("large", "small")):
    """Targets of very different size, each decided by another descriptor."""
    x = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    features = {
        "a": Table(("one", "x"), np.column_stack([np.ones(count), x[:, 0]])),
        "b": Table(("y",), x[:, 1:]),
    }
    values = np.column_stack([x * [1000, 0.001] + [5000, 0], np.full(count, 7.0)])
    return Samples(features, Table(("large", "small", "constant"), values).columns(targets))


def boosted(**settings):
    return CatBoost(**{"iterations": 100, "depth": 3, "learning_rate": 0.2, **settings})


@pytest.mark.parametrize("targets", [("large", "small", "constant"), ("small",)])
def test_catboost_learns_small_targets_beside_large_ones(targets):
    # So few trees that, unless the targets are standardised, all go to the large one.
    model, test = boosted(iterations=15), planted(100, 2, targets)
    model.fit(planted(200, 0, targets), planted(40, 1, targets))
    predicted = model.predict(test.features)
    assert r2(test.targets.values, predicted) > 0.9
    np.testing.assert_allclose(predicted[:, 2:], 7)


def test_catboost_stops_when_validation_gets_no_better():
    validation = planted(40, 1)
    unrelated = Samples(validation.features, planted(40, 5).targets)
    model = boosted(early_stopping_rounds=5)
    loss = model.fit(planted(200, 0), unrelated)["validation_loss"]
    assert len(loss) < 20
    assert model.trees.tree_count_ == np.argmin(loss) + 1


@pytest.mark.parametrize("targets", [("large", "small", "constant"), ("small",)])
def test_ridge_recovers_linear_targets(targets):
    model, test = Ridge(), planted(20, 2, targets)
    model.fit(planted(50, 0, targets), planted(5, 1, targets))
    np.testing.assert_allclose(model.predict(test.features), test.targets.values, rtol=1e-4)


def test_the_mean_is_of_the_training_part_alone():
    model, train = Mean(), planted(10, 0)
    model.fit(train, planted(10, 1))
    assert model.predict(planted(3, 2).features).tolist() == 3 * [
        train.targets.values.mean(0).tolist()
    ]


@pytest.mark.parametrize("make", [Mean, Ridge, boosted])
def test_equal_fits_save_equal_files_that_load_again(make, tmp_path):
    files = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        model = make()
        model.fit(planted(50, 0), planted(20, 1))
        folder.mkdir()
        model.save(folder)
        files.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert files[0] == files[1]
    loaded, features = type(model).load(tmp_path / "b"), planted(5, 2).features
    assert np.array_equal(loaded.predict(features), model.predict(features))
