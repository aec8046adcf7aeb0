from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PowerTransformer

from voxprop.errors import InputError
from voxprop.evaluation.metrics import r2
from voxprop.studies.electrode import ninden
from voxprop.studies.electrode.branches import Blocks
from voxprop.studies.electrode.ninden import Ninden
from voxprop.studies.electrode.scaling import Scale
from voxprop.training.model import Samples, Table
from voxprop.training.multiple import Multiple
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


def test_t_mult_sets_the_restarts_and_so_changes_the_network():
    predicted = {}
    for t_mult, restarts in {1: [0, 2, 4, 6], 2: [0, 2, 6]}.items():
        model = Ninden(**SMALL, cycle=2, t_mult=t_mult, epochs=8)
        rates = model.fit(planted(40, 0), planted(20, 1))["learning_rate"]
        assert np.flatnonzero(np.isclose(rates, SMALL["learning_rate"])).tolist() == restarts
        predicted[t_mult] = model.predict(planted(8, 2).features)
    assert not np.allclose(predicted[1], predicted[2], rtol=1e-3)


def test_training_outlasts_the_rise_after_a_restart_and_stops_when_a_cycle_levels_off(monkeypatch):
    # Cycles of 3, 6 and 12 epochs. The second is worse than the first for five of its epochs.
    losses = iter([9, 8, 7] + [9, 9, 9, 9, 8, 6] + [9, 9, 5] + [6] * 20)
    monkeypatch.setattr(ninden._Module, "validation_loss", lambda _: float(next(losses)))
    model = Ninden(**SMALL | {"batches": 1}, cycle=3, t_mult=2, patience=4, epochs=30)
    assert len(model.fit(planted(8, 0), planted(4, 1))["validation_loss"]) == 21


def test_dark_pixels_get_no_weight_and_the_others_keep_theirs():
    model = Ninden(**SMALL | {"sigma": 0.02}, epochs=3, bfloat16=True)
    curves = model.fit(planted(40, 0), held_out := planted(20, 1))
    assert torch.get_float32_matmul_precision() == "highest"
    weighed = model.network.image[0].weight.any(dim=1).numpy()
    assert np.array_equal(weighed, model.centre > 0)  # the pixels of birth 0: a sixth
    scaled = model.network.eval()(model.images(held_out.features)).detach().numpy()
    loss = np.mean((scaled - model.scale.apply(held_out.targets.values[:, 0])) ** 2)
    assert loss == pytest.approx(min(curves["validation_loss"]), rel=0.02)  # bfloat16 has 8 bits


def test_a_network_that_version_0_2_0_saved_predicts_the_same():
    folder = Path(__file__).parent / "ninden-0.2.0"
    predicted = Ninden.load(folder).predict(planted(8, 2).features)
    assert predicted == pytest.approx(np.load(folder / "predicted.npy"), rel=1e-5)


def test_a_multiple_fits_one_constant_or_nothing(tmp_path):
    features = {"x": Table(("other", "guess"), np.c_[np.ones(5), [0.0, 1, 2, 3, 4]])}
    samples = Samples(features, Table(("y",), np.c_[[7.0, 3, 6, 9, 400]]))
    for fitted, factor in {True: 3, False: 1}.items():
        model = Multiple(estimates={"y": "guess"}, fitted=fitted)
        model.fit(samples, samples)
        model.save(tmp_path)
        assert Multiple.load(tmp_path).predict(features)[:, 0] == pytest.approx(factor * np.r_[:5])
    with pytest.raises(InputError, match="no feature estimates y"):
        Multiple(estimates={"y": "lacking"}).fit(samples, samples)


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
