import itertools

import numpy as np
import pytest
import torch

import voxprop
from voxprop.descriptors import voxels
from voxprop.errors import InputError
from voxprop.evaluation.metrics import r2
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.training import checkpoints, cnn
from voxprop.training.densenet import densenet
from voxprop.training.model import Samples, Table
from voxprop.volume import Volume

SMALL = {"blocks": [1], "growth": 4, "bottleneck": 1, "stem": 8, "kernel": 3, "batch": 8}
SMALL |= {"learning_rate": 0.02, "epochs": 10, "anneal": True}


def stripes(count, seed):
    """Plates across [110] or [1-10], and a target that tells which, as the coupling C16 does."""
    rng = np.random.default_rng(seed)
    x, y, _ = np.indices((8, 8, 8))
    signs = rng.choice([-1, 1], count)
    packed = [voxels.compute(Volume((x + s * y + rng.integers(4)) % 4 < 2)) for s in signs]
    table = Table(packed[0].names, np.array([each.values for each in packed]))
    return Samples({"voxels": table}, Table(("C16",), signs[:, None] * 1.0))


def test_augmented_targets_are_the_solvers_for_the_augmented_volumes():
    phases = {0: voxprop.Isotropic(0.1, 0.3), 1: voxprop.Isotropic(1, 0.3)}

    def solved(labels):
        return pack(voxprop.stiffness(labels, phases, boundary="periodic", tol=1e-5).matrix)

    labels = np.random.default_rng(0).integers(2, size=(5, 6, 7), dtype=np.uint8)
    targets = Table(COMPONENTS, np.tile(solved(labels), (8, 1)))
    moved, after = cnn.augmented(
        np.array(8 * [labels]), targets, np.random.default_rng(1), cnn.Settings()
    )
    assert len({each.tobytes() for each in moved}) == 8
    assert len(np.unique(after, axis=0)) == 4  # flipping all three axes changes nothing
    np.testing.assert_allclose([solved(each) for each in moved], after, atol=2e-5)


def test_it_learns_a_coupling_only_if_flips_change_its_sign():
    test, scores = stripes(40, 2), {}
    for signs in True, False:
        model = cnn.CNN(**SMALL, signs=signs)
        model.fit(stripes(64, 0), stripes(16, 1))
        scores[signs] = r2(test.targets.values, model.predict(test.features))
    assert scores[True] > 0.9
    assert scores[False] < 0.5


def test_it_stops_at_its_best_weights_and_loads_again(tmp_path):
    validation = stripes(16, 1)
    wrong = Samples(validation.features, Table(("C16",), -validation.targets.values))
    model = cnn.CNN(**SMALL, patience=2)
    loss = model.fit(stripes(64, 0), wrong)["validation_loss"]
    assert len(loss) == np.argmin(loss) + 3 < SMALL["epochs"]
    model.save(tmp_path)
    error = cnn.CNN.load(tmp_path).predict(wrong.features) - wrong.targets.values
    assert np.mean((error / model.scale) ** 2) == pytest.approx(min(loss), rel=1e-4)


def test_the_authors_augmentation_flips_rarely_shifts_x_and_y_and_keeps_the_targets():
    settings = cnn.Settings(flip=0.3, signs=False, shift=(0.15, 0.15, 0))
    volumes = np.zeros((2000, 20, 20, 20), np.uint8)
    volumes[:, 4, 4, 4] = 1  # a flip takes it to 15
    targets = Table(("C16",), np.ones((2000, 1)))
    moved, after = cnn.augmented(volumes, targets, np.random.default_rng(0), settings)
    places = np.argwhere(moved)[:, 1:]
    flipped = places >= 10
    assert flipped.mean(0) == pytest.approx(0.3, abs=0.04)  # four standard errors
    shifts = places - np.where(flipped, 15, 4)
    assert (shifts.min(0).tolist(), shifts.max(0).tolist()) == ([-3, -3, 0], [2, 2, 0])
    assert (after == 1).all()


def test_unstandardised_targets_are_learnt_in_their_own_unit():
    train = stripes(32, 0)
    train = Samples(train.features, Table(("C11",), 3 + train.targets.values))
    model = cnn.CNN(**SMALL | {"epochs": 1}, standardise=False, loss="sum", bfloat16=True)
    (loss,) = model.fit(train, train)["validation_loss"]
    assert loss == pytest.approx(
        np.mean((model.predict(train.features) - train.targets.values) ** 2)
    )
    assert loss > 4  # an untrained network is far from the mean of 3


@pytest.mark.parametrize("edge", [8, 12])
def test_bfloat16_gives_the_gradients_of_float32(edge, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    volumes, gradients = np.random.default_rng(0).integers(2, size=(8, edge, edge, edge)), []
    for mixed in False, True:
        model = cnn.CNN(**SMALL, bfloat16=mixed)
        model.mean = np.zeros(1)
        model._build()
        model.forward(volumes).square().sum().backward()
        gradients.append(model.network[4].new[-1].weight.grad)  # of a 3³ kernel on 2³ or 3³ voxels
    assert 0 < (gradients[1] - gradients[0]).norm() < 0.2 * gradients[0].norm()


def test_a_processor_without_bfloat16_stays_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": False})
    train, found = stripes(8, 0), []
    for mixed in False, True:
        model = cnn.CNN(**SMALL, bfloat16=mixed)
        model.mean, model.scale = np.zeros(1), np.ones(1)
        model._build()
        found.append(model.predict(train.features))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("anneal", [False, True])
def test_a_killed_fit_continues_as_if_unbroken(anneal, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXPROP_CACHE", str(tmp_path))
    data, settings = (stripes(32, 0), stripes(8, 1)), SMALL | {"epochs": 4, "anneal": anneal}
    whole, written, write = cnn.CNN(**settings), [], checkpoints.write
    curves = whole.fit(*data)

    def write_and_fail(file, state):
        write(file, state)
        written.append(len(state.curves["train_loss"]))
        if len(written) == 2:
            raise MemoryError

    monkeypatch.setattr(checkpoints, "write", write_and_fail)
    with pytest.raises(MemoryError):
        cnn.CNN(**settings, checkpoint=True).fit(*data)
    for _ in range(2):  # the second finds every epoch done
        continued = cnn.CNN(**settings, checkpoint=True)
        assert continued.fit(*data) == curves
        assert np.array_equal(continued.predict(data[1].features), whole.predict(data[1].features))
    assert written == [1, 2, 3, 4]


def test_more_epochs_continue_a_fit_and_other_changes_do_not(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXPROP_CACHE", str(tmp_path))
    begun, start = [], cnn._Module.on_train_epoch_start
    monkeypatch.setattr(cnn._Module, "on_train_epoch_start", lambda m: begun.append(start(m)))

    def trained(data=0, **changes):
        begun.clear()
        model = cnn.CNN(**SMALL | {"anneal": False, "checkpoint": True} | changes)
        assert len(model.fit(stripes(16, data), stripes(8, 1))["train_loss"]) == changes["epochs"]
        return len(begun)

    assert [trained(epochs=n) for n in (2, 3, 1, 4)] == [2, 1, 1, 1]
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    assert [trained(epochs=4), trained(epochs=4, seed=1), trained(2, epochs=4)] == [4, 4, 4]


def test_the_default_is_densenet_121():
    settings = vars(cnn.Settings())
    with torch.device("meta"):
        names = "blocks", "growth", "bottleneck", "stem", "kernel"
        network = densenet(21, **{name: settings[name] for name in names})
    weighted = [m for m in network.modules() if isinstance(m, torch.nn.Conv3d | torch.nn.Linear)]
    assert len(weighted) == 121
    assert (weighted[-1].in_features, weighted[-1].out_features) == (1024, 21)


@pytest.mark.parametrize("block", [1, 2, 4])
def test_volumes_unpack_to_block_counts(block):
    solid = np.random.default_rng(0).random((8, 16, 24)) < 0.4
    (found,) = voxels.unpacked(voxels.compute(Volume(solid)).values[None], block)
    shape = itertools.chain.from_iterable((n // block, block) for n in solid.shape)
    assert np.array_equal(found, solid.reshape(*shape).sum((1, 3, 5)))


def test_what_it_cannot_take_is_refused():
    with pytest.raises(InputError, match="multiples of 8"):
        voxels.compute(Volume(np.ones((8, 8, 9), bool)))
    given = stripes(8, 0)
    with_table = Samples(given.features | {"table": given.targets}, given.targets)
    with pytest.raises(InputError, match="no features"):
        cnn.CNN(**SMALL).fit(with_table, with_table)


def test_it_learns_a_tensor_of_any_size_with_blanks_from_several_labels(tmp_path):
    """Plates across [110] or [1-10], whose label sets the size of k, in volumes of any shape."""

    def plates(count, seed):
        rng, (x, y, _) = np.random.default_rng(seed), np.indices((8, 8, 5))
        signs, labels = rng.choice([-1, 1], count), rng.choice([1, 2], count)
        packed = [
            voxels.compute(Volume(n * ((x + s * y) % 4 < 2)), labels=[1, 2], shape=[8, 8, 8])
            for s, n in zip(signs, labels, strict=True)
        ]
        size = 1e-15 * 100.0**labels
        values = np.column_stack([size, size, 0.5 * signs * size])
        table = Table(packed[0].names, np.array([each.values for each in packed]))
        return Samples({"voxels": table}, Table(("k_xx_mD", "k_yy_mD", "k_xy_mD"), values))

    train, test, model = plates(64, 0), plates(16, 2), cnn.CNN(**SMALL, relative=True)
    train.targets.values[:5, 0] = np.nan
    model.fit(train, plates(16, 1))
    model.save(tmp_path)
    ratios = cnn.CNN.load(tmp_path).predict(test.features) / test.targets.values
    assert 0.3 < ratios.min() < ratios.max() < 3  # the sizes differ by a factor of 100
