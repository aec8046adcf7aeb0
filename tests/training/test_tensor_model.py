import numpy as np
import pytest

import voxprop
from voxprop import InputError
from voxprop.descriptors.tensors import SCALARS, TENSORS, Blocks
from voxprop.physics.elasticity.coordinates import COMPONENTS, from_coordinates, pack, unpack
from voxprop.physics.elasticity.tensors import CUBE, relative_error, rotate
from voxprop.prediction.surrogate import Surrogate
from voxprop.studies.shipped.model import Shipped
from voxprop.training.model import Samples, Table
from voxprop.training.tensor_model import TensorModel

SMALL = {"width": 32, "steps": 300, "batch": 64, "learning_rate": 0.01}
TRAIN, HELD, TEST = np.split(np.arange(900), [300, 600])


@pytest.fixture(scope="module")
def planted():
    """Random tensor features, and a stiffness that is a known function of two of them."""
    real = voxprop.describe(voxprop.generate("rtp", size=16, seed=0, index=0), "tensors")
    rng = np.random.default_rng(0)
    values = np.tile(real.values, (900, 1))
    blocks, band = Blocks.of(values), list(TENSORS).index("band0")
    blocks.tensors[:, [0, 1, band]] += 0.1 * rng.normal(size=(900, 3, 21))
    blocks.scalars[:, list(SCALARS).index("fineness")] = 5  # no necks, which have a lower limit
    hidden = 0.03 * rng.normal(size=(900, 21))
    known = blocks.tensors[:, band] - blocks.tensors[:, band].mean(0)
    coordinates = blocks.tensors[:, 0] + known + hidden
    targets = Table(COMPONENTS, pack(from_coordinates(coordinates, unpack(blocks.bound))))
    return Samples({"tensors": Table(real.names, values)}, targets), hidden


def fitted(kind, samples, held=HELD, **settings):
    model = kind(**SMALL | settings)
    model.fit(samples.rows(TRAIN), samples.rows(held))
    return model


def error(model, samples):
    test = samples.rows(TEST)
    return relative_error(unpack(model.predict(test.features)), unpack(test.targets.values)).mean()


@pytest.fixture(scope="module")
def model(planted):
    return fitted(TensorModel, planted[0])


def test_it_learns_from_the_features_that_it_is_given(planted, model):
    blind = fitted(TensorModel, planted[0], parts=["coarse"])
    assert error(model, planted[0]) < 0.7 * error(blind, planted[0])


def test_it_has_the_symmetry_of_the_cube_unless_told_not_to(planted, model):
    table = planted[0].features["tensors"].rows(TEST[:3])
    bound, tensors, scalars = Blocks.of(table.values)

    def asymmetry(network):
        plain, worst = network.predict(Blocks(bound, tensors, scalars)), 0
        for turn in CUBE:
            turned = network.predict(Blocks(bound, pack(rotate(unpack(tensors), turn)), scalars))
            worst = max(worst, relative_error(turned, rotate(plain, turn)).max())
        return worst

    assert asymmetry(model.network) < 1e-6
    assert asymmetry(fitted(TensorModel, planted[0], symmetry=False).network) > 1e-3


def test_the_validation_part_changes_no_weight(planted, model):
    other = fitted(TensorModel, planted[0], held=TEST[:10])
    assert np.array_equal(other.network.weights["w1"], model.network.weights["w1"])


def test_a_further_descriptor_is_used_and_saved(planted, model, tmp_path):
    samples, hidden = planted
    more = Samples(samples.features | {"more": Table(COMPONENTS, hidden)}, samples.targets)
    joint = fitted(TensorModel, more)
    assert error(joint, more) < 0.95 * error(model, samples)
    joint.save(tmp_path)
    assert error(TensorModel.load(tmp_path), more) == error(joint, more)


def test_intervals_cover_nine_in_ten_and_strangers_are_declined(planted, tmp_path):
    fitted(Shipped, planted[0], members=2).save(tmp_path)
    surrogate, test = Shipped.load(tmp_path).surrogate, planted[0].rows(TEST)
    values = test.features["tensors"].values
    answers = surrogate.answer(Blocks.of(values))
    inside = pack(abs(answers.matrix - unpack(test.targets.values)) <= answers.margin)
    assert answers.given.mean() > 0.8
    assert 0.87 < inside[answers.given].mean() < 0.94
    values[:, -1] += 0.5
    assert surrogate.answer(Blocks.of(values)).unfamiliar.all()


def test_with_too_little_to_calibrate_on_it_never_answers(planted):
    surrogate = fitted(Shipped, planted[0], held=HELD[:5], steps=20).surrogate
    assert not surrogate.answer(Blocks.of(planted[0].features["tensors"].values[:20])).given.any()


def test_a_file_of_another_format_is_refused(tmp_path):
    np.savez(tmp_path / "model.npz", version=2, known=0)
    with pytest.raises(InputError, match="format 1"):
        Surrogate.load(tmp_path / "model.npz")
