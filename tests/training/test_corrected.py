"""The coarse solve and its correction."""

import numpy as np
import pytest
from scipy import ndimage

import voxprop
from voxprop.descriptors import Features
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.tensors import CUBE, rotate, turn_volume
from voxprop.prediction import classical, coarse
from voxprop.training.corrected import Corrected
from voxprop.training.model import Samples, Table

DIFFUSION = {"path": "property.tortuosity", "options": {"label": 0}}
BY_AXIS = ("tau_x", "tau_y", "tau_z", "D_x", "D_y", "D_z")


def blobs(seed, edge=12, solid=0.5):
    noise = np.random.default_rng(seed).normal(size=(edge,) * 3)
    field = ndimage.gaussian_filter(noise, 1.3, mode="wrap")
    return (field < np.quantile(field, solid)).astype(np.uint8)


def described(volumes, labeller, targets, materials=None):
    options = {"labeller": labeller, "targets": targets, "materials": materials or {}}
    volumes = map(voxprop.volume.as_volume, volumes)
    found = Features.stack([coarse.compute(v, labels=[0, 1], **options) for v in volumes])
    return {"coarse": Table(found.names, found.values)}


def fitted(features, names, values):
    samples, model = Samples(features, Table(names, values)), Corrected()
    model.fit(samples, samples.rows(np.arange(0)))
    return model


def test_turning_a_volume_turns_its_predicted_stiffness(tmp_path):
    materials = {"0": {"E": 1, "nu": 0.3}, "1": {"E": 20, "nu": 0.2}}
    labeller = {"path": "property.stiffness", "options": {"boundary": "periodic"}}
    phases = {int(label): voxprop.Isotropic(**each) for label, each in materials.items()}
    volumes = [blobs(seed, solid=0.3 + seed / 25) for seed in range(10)]
    true = [pack(voxprop.stiffness(v, phases, boundary="periodic").matrix) for v in volumes]
    features = described(volumes, labeller, COMPONENTS, materials)
    fitted(features, COMPONENTS, np.array(true)).save(tmp_path)

    new = blobs(99)
    turned = described([turn_volume(new, q) for q in CUBE[::5]], labeller, COMPONENTS, materials)
    predicted = unpack(Corrected.load(tmp_path).predict(turned))
    expected = [rotate(predicted[0], q) for q in CUBE[::5]]
    np.testing.assert_allclose(predicted, expected, atol=1e-4 * predicted.max())
    solved = voxprop.stiffness(new, phases, boundary="periodic").matrix
    alone = unpack(coarse.solved(turned, COMPONENTS)[0][0])
    assert np.linalg.norm(predicted[0] - solved) < np.linalg.norm(alone - solved)


def test_it_learns_a_coupling_s_error_and_stays_positive_semidefinite():
    random, names = np.random.default_rng(0), ("K11", "K22", "K12")
    size, tilt = 10 ** random.uniform(-15, -11, 40), random.uniform(-0.5, 0.5, 40)
    size[-1], tilt[-1] = 1e-13, 0.9
    values = np.column_stack([size, size, size * tilt, np.zeros((40, 3)), size * 0])
    columns = (*(kind + n for kind in ("solve:", "source:") for n in names), "0/fraction")
    features, true = {"": Table(columns, values)}, values[:, :3] * [2, 2, 3]
    true[0, 0] = np.nan
    predicted = fitted({"": features[""].rows(np.arange(30))}, names, true[:30]).predict(features)
    np.testing.assert_allclose(predicted[30:-1], true[30:-1], rtol=1e-3)
    assert predicted[-1, 2] == pytest.approx(predicted[-1, 0], rel=1e-6, abs=0)


def test_a_path_that_larger_voxels_lose_is_solved_and_a_blocked_one_is_not():
    narrow = np.ones((16, 16, 16), np.uint8)
    narrow[:, :6], narrow[:, 10:] = 0, 0
    blocked = narrow.copy()
    narrow[7, :, 7] = 0
    features = described([narrow, blocked], DIFFUSION, BY_AXIS)
    solved, shut = coarse.exact({"": features["coarse"].rows([0])}, BY_AXIS)
    assert not shut and solved == pytest.approx(voxprop.tortuosity(narrow, 0).targets())
    exact = coarse.exact({"": features["coarse"].rows([1])}, BY_AXIS)
    assert exact == ({}, {"tau_y": np.inf, "D_y": 0})


def test_a_core_whose_box_is_blocked_is_not():
    mask = np.hypot(*(np.indices((24, 24, 12))[:2] - 11.5)) < 11.9
    labels = np.zeros(mask.shape, np.uint8)
    labels[3:-3, 3:-3, 4:8] = 1
    core, labeller = voxprop.Volume(labels, mask=mask), DIFFUSION | {"options": {"label": 0}}
    solved, shut = coarse.exact(described([core], labeller, ["D_z"]), ["D_z"])
    assert not shut and solved["D_z"] == pytest.approx(voxprop.tortuosity(core, 0).D_z)


def test_the_classical_laws():
    slits = voxprop.Volume(np.indices((8, 8, 33))[2] % 8 < 2, 3)
    pores = np.mean(slits.labels == 0)

    def law(name, targets, materials, **options):
        labeller = {"path": f"property.{name}", "options": options}
        return classical.compute(slits, labeller=labeller, targets=targets, materials=materials)

    surface = 8 / (32 * 3)
    assert law("permeability", ["k_xx"], {}, label=0).values == pytest.approx(pores**3 / surface**2)
    found = law("tortuosity", ["tau_x", "D_x"], {}, label=0).values
    assert found == pytest.approx([pores**-0.5, pores**1.5])
    found = law("compress", ["modulus", "failure_load"], {"1": {"E": 70, "nu": 0.3}}).values
    assert found == pytest.approx(70 * (1 - pores) ** np.array([2, 1.5]))
    assert classical.law_of({"path": "property.stiffness"}, {"1": {"C11": 3}}) is None
