"""Stiffness under mixed uniform conditions, and samples on which other treatments go wrong."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import voxprop
from voxprop import Isotropic, Volume
from voxprop.physics import scan
from voxprop.physics.elasticity.tensors import VOIGT, relative_error
from voxprop.physics.linalg import standing_waves

SAMPLES = Path(__file__).parents[1] / "samples"
METAL = {1: Isotropic(70, 0.33)}
TWO = {0: Isotropic(7, 0.3), 1: Isotropic(70, 0.3)}
MODULI = ["E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy", "K_hill", "G_hill", "E_hill"]


def sample(name):
    return np.load(SAMPLES / f"{name}.npy")


def moduli(result):
    return [result.quantities[name] for name in MODULI]


def mirrored(labels):
    return np.pad(labels, [(0, n) for n in labels.shape], "symmetric")


@pytest.fixture(params=["products", "fft"])
def transforms(request, monkeypatch):
    if request.param == "fft":
        monkeypatch.setattr(standing_waves, "LONGEST_PRODUCT", 4)
    standing_waves.axis_of.cache_clear()
    yield
    standing_waves.axis_of.cache_clear()


@pytest.mark.usefixtures("transforms")
@pytest.mark.parametrize("shape", [(9, 12, 7), (13, 1, 16), (2, 33, 3), (5, 4, 31)])
@pytest.mark.parametrize("phases", [METAL, TWO])
def test_the_energies_are_those_of_the_mirrored_cell(blobs, shape, phases, monkeypatch):
    monkeypatch.setattr(scan, "MOST_ASYMMETRY", -1)  # so that no means define a tensor
    labels, edges = blobs(shape, 0.8), (1, 1.3, 0.8)
    found = voxprop.stiffness(Volume(labels, edges), phases, boundary="mixed", tol=1e-4)
    cell = voxprop.stiffness(Volume(mirrored(labels), edges), phases, boundary="periodic", tol=1e-5)
    assert relative_error(found.matrix, cell.matrix) < 1e-4
    assert np.linalg.eigvalsh(found.matrix)[0] > -1e-12
    assert cell.boundary_error == 0


@pytest.mark.parametrize("load", ["xx", "yz"])
def test_the_fields_are_those_of_the_mirrored_cell(blobs, load):
    labels = mirrored(blobs((5, 6, 4), 0.85))  # symmetric, so that no other case is mixed in
    found = voxprop.stiffness(labels, METAL, boundary="mixed", tol=1e-6, load=load)
    cell = voxprop.stiffness(labels, METAL, boundary="periodic", tol=1e-6, load=load)
    assert found.fields.stress[..., VOIGT.index(load)].mean() == pytest.approx(1, rel=1e-4)
    assert found.fields.stress == pytest.approx(cell.fields.stress, abs=0.02)


def test_a_tilted_laminate_keeps_its_couplings():
    x, y, _ = np.indices((48, 48, 1))
    labels = (x + y) % 8 < 4
    cell, whole, interior = (
        voxprop.stiffness(labels, TWO, boundary=b) for b in ("periodic", "mixed", "interior")
    )
    assert cell.C16 < -0.25 * cell.C11
    assert pytest.approx(cell.C16, rel=0.12) == whole.C16  # the faces disturb a layer or two
    assert relative_error(interior.matrix, cell.matrix) < 0.01
    in_plane = np.ix_([0, 1, 5], [0, 1, 5])
    distance = relative_error(interior.matrix[in_plane], whole.matrix[in_plane])
    assert whole.boundary_error == pytest.approx(distance, rel=0.02)


def test_the_interior_has_the_fractions_of_its_window():
    labels = np.ones((16, 9, 10), int)
    labels[4:12] = 0
    labels[0, 0, 0] = 0
    assert voxprop.stiffness(labels, TWO, boundary="mixed").fractions == Volume(labels).fractions()
    found = voxprop.stiffness(labels, TWO, boundary="interior")
    share = 1 / 2 + 1 / np.pi  # of Hann's window, on the middle half
    assert found.to_dict()["fractions"]["0"] == pytest.approx(share, abs=0.005)
    assert f"{found.fractions[0]:.6f}" in repr(found)
    series = 1 / (share / TWO[0].matrix[0, 0] + (1 - share) / TWO[1].matrix[0, 0])
    assert pytest.approx(series, rel=0.01) == found.C11


@pytest.mark.parametrize(
    ("name", "phases", "expected"),
    [
        ("skin_and_core", {1: Isotropic(1, 0.3), 2: Isotropic(100, 0.3)}, {"E_x": 33.9}),
        ("diagonal_crack", METAL, {"E_x": 0, "E_y": 25.6, "E_z": 0}),
        ("edge_split_off", METAL, {"E_x": 20.3, "E_y": 27.5, "E_z": 20.4}),
        (
            "fibre_in_silicone",
            {0: Isotropic(0.002, 0.49), 1: Isotropic(210, 0.3)},
            {"G_xz": 0.00194, "G_xy": 0.00146},
        ),
    ],
)
def test_samples_give_the_moduli_of_a_tight_mirrored_solve(name, phases, expected):
    found = voxprop.stiffness(sample(name), phases).quantities
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=0.01, abs=0)


def test_three_thin_wires_switch_on_no_edge_contacts():
    wired = sample("edge_contacts")
    blocks = (np.indices(wired.shape) // 4).sum(0) % 2
    with_wires, without = (voxprop.stiffness(v, METAL) for v in (wired, blocks))
    assert moduli(without) == pytest.approx(moduli(with_wires), rel=0.02)
    assert "edge or a corner" in without.notes[0]
    assert not with_wires.notes


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_chain_of_hinges_has_no_stiffness(boundary):
    labels, x = np.zeros((12, 12, 12), int), np.arange(12)
    labels[x, abs(x - 6), abs(x - 6)] = 1
    assert not voxprop.stiffness(labels, METAL, boundary=boundary).matrix.any()


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_only_strains_that_the_solid_resists_are_solved(blobs, boundary):
    labels = blobs((10, 11, 12), 0.85)
    labels[4] = 0
    steps = voxprop.stiffness(labels, METAL, boundary=boundary).steps
    assert [count > 0 for count in steps] == [False, True, True, True, False, False]


def test_oblique_plates_take_three_load_cases():
    x, y, _ = np.indices((12, 12, 1))
    found = voxprop.stiffness((x - y) % 12 < 5, METAL, boundary="periodic")
    assert 0 < np.count_nonzero(found.steps) <= np.linalg.matrix_rank(found.matrix) == 3


@settings(derandomize=True, deadline=None, max_examples=16, phases=[Phase.generate])
@given(
    seed=st.integers(0, 99),
    share=st.sampled_from([0.15, 0.4, 0.8, "fibre"]),
    contrast=st.sampled_from([1e5, 1e4, 1e2, 3]),
    ratios=st.tuples(*[st.sampled_from([0.499, 0.45, 0.3, -0.2])] * 2),
    boundary=st.sampled_from(["periodic", "mixed"]),
    tol=st.sampled_from([1e-2, 1e-3]),
)
def test_every_printed_modulus_is_within_tol(blobs, seed, share, contrast, ratios, boundary, tol):
    x, y, z = np.indices((6, 6, 6))
    oblique = ((x - y) % 6 < 2) & ((z + seed) % 6 < 2)
    labels = oblique if share == "fibre" else blobs((6, 7, 8), share, 1, seed)
    phases = {0: Isotropic(1 / contrast, ratios[0]), 1: Isotropic(1, ratios[1])}
    found, tight = (
        voxprop.stiffness(labels, phases, boundary=boundary, tol=t) for t in (tol, 1e-5)
    )
    assert found.error <= tol
    assert moduli(found) == pytest.approx(moduli(tight), rel=tol, abs=0)


@pytest.mark.parametrize("flat", range(3))
def test_a_2d_image_reports_nothing_across_its_plane(blobs, flat):
    image = np.moveaxis(blobs((12, 10, 1)), 2, flat)
    found, prism = (voxprop.stiffness(v, TWO) for v in (image, image.repeat(2, flat)))
    kept = [row for row, pair in enumerate(VOIGT) if "xyz"[flat] not in pair]
    stated = np.array(found.to_dict()["stiffness"], float)
    assert np.array_equal(stated[np.ix_(kept, kept)], prism.matrix[np.ix_(kept, kept)])
    assert np.isfinite(stated).sum() == 9
    measured = {name: value for name, value in found.columns().items() if value is not None}
    assert measured.items() <= prism.columns().items()
    assert len(measured) == 12  # six components, five constants and the boundary
    assert found.percolates[flat] is None
    assert f"E_{'xyz'[flat]}" not in repr(found) + str(found.headline())
    assert found.targets() == prism.targets()
