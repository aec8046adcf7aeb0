import numpy as np
import pytest

import voxprop
from voxprop import InputError
from voxprop.descriptors.tensors import TENSORS, Blocks
from voxprop.physics.elasticity.coordinates import COMPONENTS, from_coordinates, pack, unpack
from voxprop.physics.elasticity.tensors import CUBE, relative_error, rotate
from voxprop.prediction.cascade import load
from voxprop.studies.shipped.model import Shipped
from voxprop.training.model import Samples, Table
from voxprop.training.tensor_estimate import TensorEstimate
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


@pytest.fixture(scope="module")
def staged():
    """Both solves are off by noise whose size one sign gives, the finer by a third as much."""
    cell = voxprop.generate("rtp", size=16, seed=0, index=0)
    real, rng = voxprop.describe(cell, "tensors", blocks="layered"), np.random.default_rng(0)
    blocks = Blocks.of(values := np.tile(real.values, (900, 1)))
    true, doubt = blocks.tensors[:, 0] + 0.1 * rng.normal(size=(900, 21)), rng.random((900, 1)) ** 3
    for solve, sign, size in ("coarse", "in_gaps", 0.3), ("fine", "fine_in_gaps", 0.1):
        blocks.tensors[:, blocks.names.index(solve)] = true + size * doubt * rng.normal(
            size=(900, 21)
        )
        blocks.tensors[:, blocks.names.index(sign)] = doubt * pack(np.eye(6))
    targets = Table(COMPONENTS, pack(from_coordinates(true, unpack(blocks.bound))))
    return Samples({"tensors": Table(real.names, values)}, targets), doubt[TEST, 0]


def test_the_finer_solve_answers_where_the_coarse_one_is_in_doubt(staged, tmp_path):
    limits = {"coarse_error": 0.12, "risk": 0.04, "worst_modulus": 10}
    fitted(Shipped, staged[0], members=2, coverage=0.9, **limits).save(tmp_path)
    model, test, doubt = Shipped.load(tmp_path).cascade, staged[0].rows(TEST), staged[1]
    blocks, true = Blocks.of(test.features["tensors"].values), unpack(test.targets.values)
    both = model.answer(blocks)
    first = model.answer(blocks._replace(tensors=blocks.tensors[:, : blocks.names.index("fine")]))
    assert first.given[doubt < 0.01].all() and not first.given[doubt > 0.3].any()
    assert both.given[doubt < 0.3].all() and not both.given[doubt > 0.9].any()
    assert np.array_equal(both.matrix[first.given], first.matrix[first.given])
    assert (relative_error(both.matrix, true)[both.given] > 0.1).mean() < 0.01
    assert 0.87 < pack(abs(both.matrix - true) <= both.margin)[both.given].mean() < 0.94
    blocks.scalars[:, -1] += 0.5
    assert model.answer(blocks).unfamiliar.all()


def test_the_limits_and_the_intervals_come_from_different_structures(staged):
    swapped = HELD.copy()
    swapped[1::2] = TEST[::2]
    first, second = (fitted(Shipped, staged[0], held, steps=20).cascade for held in (HELD, swapped))
    assert [stage.limit for stage in first.stages] == [stage.limit for stage in second.stages]
    assert not np.array_equal(first.widths, second.widths)


def test_the_baselines_are_the_finer_solve_and_its_best_multiple(staged):
    samples, doubt = staged
    doubled = Samples(samples.features, Table(COMPONENTS, 2 * samples.targets.values))
    plain, scaled = TensorEstimate(), TensorEstimate(scaled=True)
    for model in plain, scaled:
        model.fit(doubled.rows(TRAIN), doubled.rows(HELD))
    sure = samples.rows(TEST[doubt < 1e-3])
    assert plain.predict(sure.features) == pytest.approx(sure.targets.values, abs=1e-4)
    assert scaled.predict(sure.features) == pytest.approx(2 * sure.targets.values, abs=1e-3)


def test_with_too_little_to_calibrate_on_it_never_answers(planted):
    cascade = fitted(Shipped, planted[0], held=HELD[:5], steps=20).cascade
    assert not cascade.answer(Blocks.of(planted[0].features["tensors"].values[:20])).given.any()


def test_a_file_of_another_format_is_refused(tmp_path):
    np.savez(tmp_path / "model.npz", version=5, known=0)
    with pytest.raises(InputError, match="format 1 to 4"):
        load(tmp_path / "model.npz")
