"""The step rule against converged bodies, closed forms and bounds; and a partly conducting phase.

test_conduction.py compares it with a plain reference.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxprop import InputError, Volume, conductivity, electrode, tortuosity
from voxprop.cli import main

BODIES = Path(__file__).parents[1] / "samples/bodies"


@pytest.mark.parametrize(
    ("key", "poor", "mean", "worst"),
    [("conductivity", 0, 0.015, 0.16), ("conductivity_contrast_100", 0.01, 0.01, 0.06)],
)
def test_rounded_bodies_have_their_converged_conductivity(key, poor, mean, worst):
    errors = []
    with np.load(BODIES / "bodies.npz") as bodies:
        for name, body in json.loads((BODIES / "converged.json").read_text()).items():
            k = {body["carrier"]: 1, 1 - body["carrier"]: poor}
            for size in (24, 32, 40) * body["rounded"]:
                found = conductivity(bodies[f"{name}_{size}"], k, boundary="periodic", threads=1)
                errors += [*abs(found.matrix.diagonal() / body[key] - 1)]
    assert len(errors) == 72 and np.mean(errors) < mean and max(errors) < worst


@pytest.mark.parametrize("shape", [(24, 24, 24), (16, 24, 48), (48, 47, 1)])
@pytest.mark.parametrize("k", [0, 0.1, 10])
def test_spheres_and_discs_follow_maxwell_on_any_voxel(shape, k):
    """At these fractions a cubic or square array is within 0.1% of Maxwell's formula."""
    centres = np.ix_(*((np.arange(n) + 0.5) / n - 0.5 for n in shape))
    labels, d = 1 + (sum(x**2 for x in centres) < 0.27**2), sum(n > 1 for n in shape)
    polarised = np.mean(labels == 2) * (k - 1) / (k + d - 1)
    exact = 1 + d * polarised / (1 - polarised)
    volume = Volume(labels, tuple(1 / n for n in shape))
    smooth, stepped = (
        conductivity(volume, {1: 1, 2: k}, boundary="periodic", surface=s).matrix.diagonal()[:d]
        for s in ("smooth", "stepped")
    )
    np.testing.assert_allclose(smooth, exact, rtol=0.02 if k > 1 else 0.004)
    assert k > 1 or abs(smooth - exact).max() < abs(stepped - exact).max() / 3


@pytest.mark.parametrize("normal", [(1, 1, 0), (2, 1, 0), (1, 1, 1), (1, 2, 3)])
@pytest.mark.parametrize("poor", [0, 0.1])
def test_tilted_layers_conduct_along_themselves_as_much_as_wiener_allows(normal, poor):
    labels = np.tensordot(normal, np.indices((24, 24, 24)), 1) // 12 % 2
    smooth, stepped = (
        conductivity(labels, {0: poor, 1: 1}, boundary="periodic", surface=s)
        for s in ("smooth", "stepped")
    )
    side_by_side = (1 + poor) / 2
    assert stepped.K_2 < 0.96 * side_by_side < smooth.K_2 <= smooth.K_1 < side_by_side + 1e-12


@settings(derandomize=True, deadline=None, max_examples=20)
@given(seed=st.integers(0, 999), boundary=st.sampled_from(["periodic", "mixed", "uniform"]))
def test_boxes_keep_their_right_angles(seed, boundary):
    labels = np.kron(np.random.default_rng(seed).integers(0, 4, (3, 4, 3)), np.ones((2, 3, 2), int))
    smooth, stepped = (
        conductivity(labels, {1: 1, 2: 3, 3: 50}, boundary=boundary, surface=s, mask="none").matrix
        for s in ("smooth", "stepped")
    )
    np.testing.assert_allclose(smooth, stepped, rtol=1e-12, atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    seed=st.integers(0, 999),
    poor=st.sampled_from([0, 0.01, 0.9]),
    boundary=st.sampled_from(["periodic", "mixed", "uniform"]),
)
def test_noise_stays_within_wieners_bounds(seed, poor, boundary):
    labels = np.random.default_rng(seed).random((7, 6, 5)) < 0.8
    found = conductivity(labels, {0: poor, 1: 1}, boundary=boundary, mask="none")
    k = np.where(labels, 1, poor)
    assert (poor and 1 / np.mean(1 / k)) <= found.K_3 <= found.K_1 <= k.mean() + 1e-12
    assert min(tortuosity(labels, 1, mask="none").factors.values()) >= 1


def test_two_conductors_that_are_nearly_alike_act_as_one(blobs):
    labels = blobs((20, 20, 20), 0.5).astype(np.uint8)
    split = labels * np.random.default_rng(0).integers(1, 3, labels.shape)
    one = conductivity(labels, {1: 1}, boundary="periodic", tol=1e-5).matrix
    two = conductivity(split, {1: 1, 2: 1.00001}, boundary="periodic", tol=1e-5).matrix
    np.testing.assert_allclose(two, one, atol=1e-4 * one.max())


def test_a_turned_or_mirrored_image_has_the_same_tensor(blobs):
    labels, options = blobs((13, 14, 15), 0.5), {"boundary": "periodic", "tol": 1e-6}
    found = conductivity(labels, {0: 0.02, 1: 1}, **options).matrix
    turned = conductivity(labels[::-1].transpose(2, 0, 1), {0: 0.02, 1: 1}, **options).matrix
    turn = np.array([[0, 0, 1], [-1, 0, 0], [0, 1, 0]])
    np.testing.assert_allclose(turned, turn @ found @ turn.T, atol=1e-6)


@pytest.mark.parametrize("surface", ["smooth", "stepped"])
def test_each_result_says_which_surface_it_has(blobs, surface):
    labels = blobs((12, 12, 12), 0.7).astype(np.uint8) * (1 + blobs((12, 12, 12), 0.5, seed=1))
    options = {"surface": surface} if surface == "stepped" else {}
    anode = electrode(labels, ni=1, ysz=2, pore=0, voxel_size="1um", **options)
    pores = tortuosity(labels, 2, **options)
    assert anode.tortuosity["ysz"].factors == pores.factors
    for result in anode, pores, conductivity(labels, {1: 1, 2: 2}, **options):
        assert result.to_dict()["surface"] == surface and f"  {surface}, " in repr(result)


def test_a_binder_in_series_and_in_parallel():
    labels = np.zeros((10, 6, 5), np.uint8)
    labels[4:6], labels[:, :, 4] = 2, 1
    found = tortuosity(labels, 0, partial={2: 0.25}, tol=1e-6, mask="none")
    assert found.fraction == pytest.approx(0.8 * (0.8 + 0.2 * 0.25))
    assert found.D_x == pytest.approx(0.8 / (0.8 + 0.2 / 0.25), rel=1e-6)
    assert found.tau_y == pytest.approx(1) and found.exponents["y"] == pytest.approx(1)
    assert found.fraction ** found.exponents["x"] == pytest.approx(found.D_x)
    assert found.tau_z == found.exponents["z"] == np.inf
    assert tortuosity(labels, 0, mask="none").tau_x == np.inf


def test_a_partial_phase_conducts_as_in_a_conductivity(blobs):
    labels = blobs((14, 15, 16), 0.6).astype(np.uint8) * (1 + blobs((14, 15, 16), 0.5, seed=1))
    found = tortuosity(labels, 0, partial={"2": 0.1}).diffusivity
    expected = conductivity(labels, {0: 1, 1: 0, 2: 0.1}, boundary="mixed").between_plates
    np.testing.assert_allclose([*found.values()], expected, rtol=2e-3)
    whole, union = tortuosity(labels, 0, partial={2: 1}), tortuosity(labels, [0, 2])
    assert whole.quantities == pytest.approx(union.quantities, rel=1e-3)


def test_the_command_takes_a_binder_and_prints_the_exponents(blobs, tmp_path, capsys):
    np.save(file := tmp_path / "cathode.npy", blobs((12, 12, 12), 0.4) * np.uint8(2))
    command = ["tortuosity", str(file), "--label", "0", "--partial"]
    assert main([*command, "2:D=0.1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    fraction = found["fractions"]["0"] + 0.1 * found["fractions"]["2"]
    assert found["partial"] == {"2": 0.1}
    assert found["tortuosity"]["z"] == pytest.approx(
        fraction ** (1 - found["bruggeman_exponent"]["z"])
    )
    assert found["formation_factor"]["z"] == pytest.approx(
        fraction ** -found["cementation_exponent"]["z"]
    )
    assert main([*command, "2:0.1"]) != 0 and "as in 2:D=0.12" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("partial", "message"),
    [({2: 1.5}, "out of range"), ({2: 0}, "out of range"), ({0: 0.5}, "both"), ([2], "no labels")],
)
def test_a_bad_partial_phase_is_refused(partial, message):
    with pytest.raises(InputError, match=message):
        tortuosity(np.arange(27).reshape(3, 3, 3) % 3, 0, partial=partial)
