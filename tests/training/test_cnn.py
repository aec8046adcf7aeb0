import itertools

import numpy as np
import pytest
import torch

import voxprop
from voxprop.errors import InputError
from voxprop.evaluation.metrics import r2
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.studies.stiffness import cnn, voxels
from voxprop.studies.stiffness.densenet import densenet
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
        np.array(8 * [labels]), targets, np.random.default_rng(1), signs=True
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
    with pytest.raises(InputError, match="sign of k under a flip"):
        cnn.flip_signs(["k"], np.ones((1, 3), int))
