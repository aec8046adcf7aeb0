"""What one fit accepts from a model, and what it reports."""

import numpy as np
import pytest

from voxprop.errors import InputError
from voxprop.pipeline import fits
from voxprop.training.mean import Mean
from voxprop.training.model import Samples, Table


def fold(monkeypatch, shape, targets):
    monkeypatch.setattr(Mean, "predict", lambda *_: np.arange(np.prod(shape)).reshape(shape))
    features = {"x": Table(("x",), np.ones((2, 1)))}
    samples = Samples(features, Table(tuple("ab"[:targets]), np.ones((2, targets))))
    return fits.fold("model.mean", {}, samples, samples, features, 2)


@pytest.mark.parametrize("shape", [(2,), (2, 1), (1, 2), (3, 2)])
def test_a_wrong_shape_is_refused_and_not_broadcast(monkeypatch, shape):
    with pytest.raises(InputError, match=r"predicted shape .* return \(2, 2\)"):
        fold(monkeypatch, shape, targets=2)


def test_one_target_may_come_as_a_vector(monkeypatch):
    found = fold(monkeypatch, (2,), targets=1)
    assert found["predicted"].tolist() == [[0], [1]]
    assert found.keys() == {"predicted", "curves", "seconds", "predict_seconds"}
