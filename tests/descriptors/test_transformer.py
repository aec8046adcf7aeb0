import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from voxprop.descriptors import DESCRIPTORS, describe
from voxprop.descriptors.transformer import Describer
from voxprop.errors import InputError


def structures(count):
    rng = np.random.default_rng(0)
    return [rng.random((16, 16, 16 + i)) < rng.uniform(0.2, 0.8) for i in range(count)]


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_rows_and_names_are_those_of_describe_on_two_threads(name):
    volumes = structures(3)
    describer = Describer(name, n_jobs=2)
    expected = [describe(volume, name) for volume in volumes]
    np.testing.assert_array_equal(describer.fit_transform(volumes), [f.values for f in expected])
    assert tuple(describer.get_feature_names_out()) == expected[0].names


def test_a_search_can_tune_the_options():
    volumes = structures(12)
    along_x = [np.mean(volume & np.roll(volume, 1, 0)) for volume in volumes]
    choices = [{"directions": [direction], "points": 9} for direction in [(0, 1, 0), (1, 0, 0)]]
    model = make_pipeline(Describer("tpc"), LinearRegression())
    search = GridSearchCV(model, {"describer__options": choices}, cv=6).fit(volumes, along_x)
    assert search.best_params_ == {"describer__options": choices[1]}


def test_one_structure_is_not_taken_for_a_stack_of_images():
    with pytest.raises(InputError, match="one structure"):
        Describer("tpc").transform(structures(1)[0])
