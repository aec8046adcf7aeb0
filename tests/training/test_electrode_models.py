import numpy as np
import pytest
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PowerTransformer

from voxprop.errors import InputError
from voxprop.evaluation.metrics import r2
from voxprop.studies.electrode.branches import Blocks
from voxprop.studies.electrode.ninden import Ninden
from voxprop.studies.electrode.scaling import Scale
from voxprop.training.model import Samples, Table
from voxprop.training.ratio import Ratio, summaries

NAMES = tuple(f"{phase}/{k}" for phase in ("ni", "ysz", "pore") for k in range(3))
SMALL = {"pixels": 6, "sigma": 0.15, "image_width": 3, "phase_width": 4, "main_width": 4}
SMALL |= {"encoding": 3, "batches": 4, "learning_rate": 0.01, "image_dropout": 0.0}
SMALL |= {"phase_dropout": 0.0, "main_dropout": 0.1}


def planted(count, seed):
    """One bar in each diagram. The target grows with what their lifetimes share."""
    rng = np.random.default_rng(seed)
    births, size = np.zeros((count, 9)), rng.uniform(0.2, 1, (count, 1))
    lifetimes = size + rng.uniform(-0.1, 0.1, (count, 9))
    values = np.stack([births, births + lifetimes, np.ones((count, 9))], axis=1)[:, None]
    return Samples({"diagrams": Table(NAMES, values)}, Table(("y",), np.exp(2 * size)))


@pytest.mark.parametrize("power", [-2, 0.3, 1])
def test_the_scale_is_the_papers_three_steps_and_can_be_undone(power):
    values = np.random.default_rng(0).uniform(0.2, 3, (200, 1)) ** power
    theirs = make_pipeline(PowerTransformer(), MinMaxScaler()).fit(values)
    scale = Scale.fit(values)
    assert scale.apply(1.1 * values) == pytest.approx(theirs.transform(1.1 * values), abs=1e-5)
    assert scale.invert(scale.apply(values)) == pytest.approx(values)
    assert scale.invert(np.array([-9.0, 9.0])) == pytest.approx([values.min(), values.max()])


def test_batched_blocks_are_separate_plain_blocks():
    blocks, values = Blocks(3, 5, 4, "selu", 0.0), torch.randn(3, 5, 7)
    for weight, given, found in zip(blocks.weight, values, blocks(values), strict=True):
        plain = torch.selu(torch.nn.BatchNorm1d(4)(given.T @ weight.T))
        assert torch.allclose(found.T, plain, atol=1e-4)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    blocks, values = Blocks(1, 3, 10, "gelu", 0.3), torch.randn(1, 3, 4000)
    dropped, blocks.dropout = blocks(values).detach(), 0.0
    assert float((dropped == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(float(blocks(values).detach().mean()), rel=0.03)


def test_ninden_learns_a_planted_lifetime_and_is_the_same_when_loaded(tmp_path):
    model, train, test = Ninden(**SMALL, epochs=20), planted(120, 0), planted(40, 2)
    curves = model.fit(train, planted(30, 1))
    predicted = model.predict(test.features)
    assert r2(test.targets.values, predicted) > 0.9
    assert model.limits[4, 2] == train.features["diagrams"].values[:, 0, 1, 4].max()
    assert min(curves["validation_loss"]) < curves["validation_loss"][0] / 4
    model.save(tmp_path)
    # Alone too: no range or brightness comes from the samples that are predicted.
    alone = Ninden.load(tmp_path).predict(test.rows(np.array([3])).features)
    assert alone == pytest.approx(predicted[3:4], rel=1e-4)


def test_a_seed_decides_ninden():
    def predicted(seed):
        model = Ninden(**SMALL, epochs=2, seed=seed)
        model.fit(planted(20, 0), planted(8, 1))
        return model.predict(planted(8, 2).features)

    assert np.array_equal(predicted(1), predicted(1))
    assert not np.array_equal(predicted(1), predicted(2))


def test_a_ratio_follows_its_estimate_far_beyond_the_training_range(tmp_path):
    def samples(seed, top):
        estimate, other = np.random.default_rng(seed).uniform(1, [top, 3], (150, 2)).T
        target = estimate * other**0.5 * np.where(other > 2, 1.3, 1)
        features = {"x": Table(("estimate", "other"), np.c_[estimate, other])}
        return Samples(features, Table(("y",), target[:, None]))

    model = Ratio(estimates={"y": "estimate"}, iterations=150, depth=2, learning_rate=0.2)
    model.fit(samples(0, 2), samples(1, 2))
    model.save(tmp_path)
    far = samples(2, 50)
    errors = Ratio.load(tmp_path).predict(far.features) / far.targets.values - 1
    assert np.median(abs(errors)) < 0.04
    with pytest.raises(InputError, match="no feature guess"):
        Ratio(estimates={"y": "guess"}).fit(far, far)


def test_summaries_count_the_longer_bars():
    bars = np.array([[-0.5, 0.0, 2], [-0.2, -0.13, 3], [0, 0, 0]])
    found = summaries(Table(("ni/0",), bars[None, :, :, None]))
    columns = ["ni/0/bars>0.05", "ni/0/bars>0.1", "ni/0/birth>0.05"]
    assert found.columns(columns).values[0] == pytest.approx([5, 2, 0.32])
