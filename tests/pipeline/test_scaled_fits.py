"""What fits and searches see under `scale.auto`."""

from types import SimpleNamespace

import numpy as np
import pytest

from voxprop.evaluation.splits import Split
from voxprop.pipeline import fitting
from voxprop.training.model import Samples, Table

NAMES = ["k", "strength"]
SPLIT = Split(np.arange(20), np.arange(20, 24), np.arange(24, 30))
RUN = {"method": "m", "dataset": "d", "model": "model.kernel", "transforms": {}}
RUN |= {"transformed": True, "fits": {"full": {"components": NAMES, "groups": {"full": NAMES}}}}
JOB = SimpleNamespace(
    settings={"seed": 0, "scale": "scale.auto"},
    map=lambda function, tasks, _: (
        {key: np.asarray(value) for key, value in function(task.path, **task.arguments).items()}
        for task in tasks
    ),
)
X, NOISE = np.random.default_rng(0).uniform(size=(2, 30, 2))
VALUES = np.column_stack([10 ** (4 * X[:, 0] - 15), 50 + 10 * X[:, 1]]) * (1 + 0.1 * NOISE)


def data(values):
    names = np.arange(30).astype(str)
    samples = Samples({"x": Table(("a", "b"), X)}, Table(tuple(NAMES), values))
    return fitting.Data(names, names, samples)


def given(values, run=RUN):
    """Each task's targets, of the training and the validation part."""
    tasks = fitting.tasks(JOB, run, data(values), {}, [SPLIT])
    return [[t.arguments[part].targets.values for part in ("train", "validation")] for t in tasks]


def test_a_model_gets_standardised_targets_that_the_test_part_does_not_change():
    changed = VALUES.copy()
    changed[SPLIT.test] = [[0, -1e6], [np.nan, 1]] * 3
    (usual,), (other,) = (list(map(np.vstack, given(values))) for values in (VALUES, changed))
    assert np.array_equal(usual, other)
    assert usual.mean(0) == pytest.approx(0) and usual.std(0) == pytest.approx(1)
    ((physical, _),) = given(VALUES, RUN | {"transformed": False})
    assert np.array_equal(physical, VALUES[:20])


def test_a_target_that_the_validation_part_lacks_borrows_from_the_training_part():
    values = VALUES.copy()
    values[18:24, 1] = np.nan
    assert [[len(part) for part in task] for task in given(values)] == [[20, 4], [15, 3]]


@pytest.mark.parametrize("metric", ["mae", "r2", "relative_error"])
def test_a_search_weighs_its_targets_equally_whatever_their_units(metric):
    def score(values, names=NAMES):
        run = RUN | {"fits": {"full": {"components": names, "groups": {"full": names}}}}
        return fitting.mean_score(JOB, run, data(values), {}, [SPLIT], metric)

    alone = [score(VALUES, [name]) for name in NAMES]
    assert score(VALUES) == pytest.approx(np.mean(alone))
    assert score(VALUES * [1e15, 1e-6]) == pytest.approx(np.mean(alone))
