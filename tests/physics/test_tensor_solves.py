"""Whole solves on tensors, against the CPU's, other solvers and closed forms."""

import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from voxprop import (
    ConvergenceError,
    Isotropic,
    Volume,
    conductivity,
    electrode,
    stiffness,
    tortuosity,
)
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.physics.linalg import cg
from voxprop.physics.pytorch import multigrid

FOLDER = Path(__file__).parents[1] / "cases"
CASES = json.loads((FOLDER / "stiffness.json").read_text())
SOLID = {1: Isotropic(70, 0.33)}


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def pair(solve, device, *arguments, **options):
    plain, ours = (solve(*arguments, device=d, threads=1, **options) for d in ("cpu", device))
    assert (plain.device, ours.device) == ("cpu", device)
    return plain, ours


def assert_like_steps(found, expected):
    """Rounding, or the multigrid's other order, may move a stop by a little."""
    np.testing.assert_allclose(found, expected, rtol=0.15, atol=1)


@pytest.mark.parametrize(
    ("shape", "boundary", "element"),
    [
        ((12, 9, 10), "periodic", "blended"),
        ((11, 13, 8), "interior", "hex8"),
        ((20, 1, 17), "periodic", "hex8"),
        ((19, 22, 1), "mixed", "blended"),
    ],
)
def test_stiffness_and_its_fields_are_the_cpus(device, blobs, shape, boundary, element):
    volume = Volume(blobs(shape, 0.8), (1, 1.5, 2))
    plain, ours = pair(
        stiffness, device, volume, SOLID, boundary=boundary, element=element, load="xx"
    )
    assert_like_steps(ours.steps, plain.steps)
    same = ours.steps == plain.steps
    assert same or device != "torch-cpu"
    assert relative_error(ours.matrix, plain.matrix) < (1e-6 if same else 1e-3)
    assert distance(ours.fields.stress, plain.fields.stress) < (1e-4 if same else 3e-2)


@pytest.mark.parametrize(
    ("name", "tol"), [("soft_void", 1e-3), ("three_phase_stretched", 1e-5), ("true_void", 1e-2)]
)
def test_periodic_cases_match_fans_within_the_stated_error(device, name, tol):
    case = CASES[name]
    volume = Volume(np.load(FOLDER / f"{name}.npy"), tuple(case.get("voxel_size", (1, 1, 1))))
    phases = {int(label): Isotropic(**m) for label, m in case["phases"].items() if m != "void"}
    found = stiffness(volume, phases, element="hex8", tol=tol, device=device, threads=1)
    assert relative_error(found.matrix, case["stiffness"]) <= found.error <= tol


@pytest.mark.parametrize("axis", range(3))
def test_layers_follow_their_closed_forms(device, axis):
    layers = np.array([1, 1, 2, 2, 2, 1, 1])
    volume = Volume(np.moveaxis(np.broadcast_to(layers, (4, 5, 7)), 2, axis), (1, 2, 3))
    phases, options = {1: Isotropic(2, 0.4), 2: Isotropic(50, 0.1)}, {"device": device, "tol": 1e-6}
    lam, mu = np.array([phases[label].lame for label in layers]).T
    found = stiffness(volume, phases, threads=1, **options).matrix.diagonal()
    shears = np.where(np.arange(3) == axis, mu.mean(), 1 / np.mean(1 / mu))
    expected = [1 / np.mean(1 / (lam + 2 * mu)), *shears]
    np.testing.assert_allclose([found[axis], *found[3:]], expected, rtol=1e-5)
    found = conductivity(volume, {1: 2, 2: 50}, threads=1, **options).matrix
    expected = np.where(np.arange(3) == axis, 7 / (4 / 2 + 3 / 50), (4 * 2 + 3 * 50) / 7)
    np.testing.assert_allclose(found, np.diag(expected), rtol=1e-6)


def test_a_square_inclusion_follows_obnosov(device):
    labels = np.ones((256, 256), np.uint8)
    labels[64:192, 64:192] = 2
    found = conductivity(labels, {1: 1, 2: 100}, device=device, threads=1).matrix
    assert found[0, 0] == pytest.approx(np.sqrt(301 / 103), rel=2e-3)


@pytest.mark.parametrize(("softness", "nu"), [(1e-5, 0.45), (1e-2, 0.499)])
def test_stiff_grains_in_a_far_softer_matrix_meet_the_tolerance(device, softness, nu):
    labels = np.zeros((6, 6, 6), int)
    labels[:3, :2, :4] = labels[4, 3:5, 1:3] = 1
    phases = {0: Isotropic(softness, nu), 1: Isotropic(1, 0.2)}
    plain, ours = pair(stiffness, device, labels, phases, boundary="periodic", tol=1e-4)
    assert relative_error(ours.matrix, plain.matrix) < 1e-4


@pytest.mark.parametrize(
    ("shape", "boundary", "poor"),
    [
        ((31, 26, 33), "periodic", 0),
        ((31, 26, 33), "interior", 1e-9),
        ((24, 30, 25), "uniform", 0.1),
        ((101, 90, 1), "periodic", 1e-3),
        ((60, 5, 51), "mixed", 0),
    ],
)
def test_conductivity_and_its_fields_are_the_cpus(device, blobs, shape, boundary, poor):
    volume, phases = Volume(blobs(shape), (1, 1.5, 2)), {0: poor, 1: 1}
    options = {"boundary": boundary, "tol": 1e-5, "fields": "x"}
    plain, ours = pair(conductivity, device, volume, phases, **options)
    assert_like_steps(ours.steps, plain.steps)
    matrices = np.nan_to_num([ours.matrix, plain.matrix])
    assert relative_error(*matrices) <= max(ours.error, plain.error) <= 1e-5
    assert distance(ours.fields["x"].flux, plain.fields["x"].flux) < 1e-5**0.5


def test_an_electrode_is_the_cpus(device, blobs):
    labels = blobs((28, 25, 30), 0.67) * (1 + blobs((28, 25, 30), 0.5, seed=1))
    plain, ours = pair(electrode, device, labels, ni=1, ysz=2, pore=0, voxel_size="36nm")
    assert np.isfinite(list(ours.quantities.values())).all()
    assert ours.quantities == pytest.approx(plain.quantities, rel=1e-3)
    for name, solved in ours.tortuosity.items():
        assert solved.device == device
        assert_like_steps([*solved.steps.values()], [*plain.tortuosity[name].steps.values()])


def test_separate_channels_leave_a_level_without_links(device):
    labels = np.zeros((2, 70, 70), np.uint8)
    labels[:, ::2, ::2] = 1
    assert labels.sum() / 2 > multigrid.DENSE
    found = tortuosity(labels, 1, device=device, threads=1).factors
    assert found == {"x": pytest.approx(1), "y": np.inf, "z": np.inf}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    shape=st.tuples(*[st.integers(1, 9)] * 3),
    edges=st.tuples(*[st.sampled_from([1.0, 1.5, 7.0])] * 3),
    poor=st.sampled_from([0.0, 1e-6, 0.3]),
    boundary=st.sampled_from(["periodic", "uniform"]),
    dense=st.sampled_from([0, 5]),
)
def test_any_small_network_conducts_as_on_the_cpu(device, shape, edges, poor, boundary, dense):
    volume = Volume(np.random.default_rng(shape).choice([0, 1, 2, 2], shape), edges)
    phases = {0: poor, 1: 1.0, 2: 40.0}
    with patch.object(multigrid, "DENSE", dense):
        plain, ours = pair(conductivity, device, volume, phases, boundary=boundary, tol=1e-6)
    ours, plain = np.nan_to_num([ours.matrix, plain.matrix])
    assert np.linalg.norm(ours - plain) <= 1e-6 * np.linalg.norm(plain) + 1e-12


def test_a_device_repeats_its_bits_whatever_pytorchs_settings(device, blobs):
    def solve():
        options = {"boundary": "periodic", "tol": 0.03, "device": device, "threads": 1}
        elastic = stiffness(blobs((8, 9, 10)), SOLID, **options)
        return [
            *elastic.matrix.flat,
            *conductivity(blobs((24,) * 3), {1: 1}, **options).matrix.flat,
        ]

    first = solve()
    try:
        torch.set_default_dtype(torch.float64)
        torch.set_float32_matmul_precision("medium")
        with torch.device("meta"), torch.autocast("cuda" if "cuda" in device else "cpu"):
            assert solve() == first
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")


def test_it_raises_rather_than_stop_short(device, blobs, monkeypatch):
    monkeypatch.setattr(cg, "MAX_STEPS", 2)
    with pytest.raises(ConvergenceError):
        stiffness(blobs((8, 8, 8)), SOLID, device=device)
    with pytest.raises(ConvergenceError):
        tortuosity(blobs((12, 12, 12)), 1, device=device)
