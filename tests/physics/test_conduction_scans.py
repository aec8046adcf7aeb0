"""The conductivity of a scan, of its interior and of a 2D image; and what `tol` promises."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voxprop
from voxprop import InputError, Volume, conductivity, tortuosity
from voxprop.properties import Property

SAMPLES = Path(__file__).parents[1] / "samples"


def principal(result):
    values = np.array([result.K_1, result.K_2, result.K_3])
    return values[~np.isnan(values)]


def laminate(normal, shape, width):
    return np.tensordot(normal, np.indices(shape), 1) // width % 2


@pytest.mark.parametrize(
    ("name", "phases", "mirrored"),
    [("wavy_barrier", {1: 1, 2: 2, 3: 0.001}, 0.0302), ("graded", {1: 1, 2: 100}, 7.17)],
)
def test_every_layer_of_a_scan_counts(name, phases, mirrored):
    found = conductivity(SAMPLES / f"{name}.npy", phases, surface="stepped")
    assert found.boundary == "mixed" and found.boundary_error > 0.1
    assert found.K_zz == pytest.approx(mirrored, rel=2e-3)
    assert principal(found)[2] == pytest.approx(mirrored, rel=0.03)


@pytest.mark.parametrize("poor", [0, 1e-4, 0.1])
def test_between_plates_a_scan_conducts_as_the_mirrored_volume(blobs, poor):
    labels, edges = blobs((30, 30, 30), 0.45)[:15, :18, :17], (1, 2, 1.5)
    mirrored = np.pad(labels, [(0, n) for n in labels.shape], "symmetric")
    exact = conductivity(Volume(mirrored, edges), {0: poor, 1: 1}, boundary="periodic", tol=1e-6)
    found = conductivity(Volume(labels, edges), {0: poor, 1: 1}, boundary="mixed")
    np.testing.assert_allclose(found.between_plates, exact.matrix.diagonal(), rtol=1e-3)
    assert exact.boundary_error == 0 < found.boundary_error


@pytest.mark.parametrize("normal", [(1, 1, 0), (1, 0, -2), (1, 1, 1)])
@pytest.mark.parametrize("k", [2, 10, 100])
def test_a_tilted_laminate_keeps_its_couplings(normal, k):
    labels, phases = laminate(normal, (36, 36, 36), 3), {0: 1, 1: k}
    exact = conductivity(labels, phases, boundary="periodic").matrix
    found = conductivity(labels, phases, boundary="mixed")
    coupled = np.triu(np.outer(normal, normal), 1) != 0
    shares = found.matrix[coupled] / exact[coupled]
    assert shares.min() > 0.85 and shares.max() < 1.01
    assert principal(found)[2] >= 2 / (1 + 1 / k) - 1e-12
    interior = conductivity(labels, phases, boundary="interior").matrix
    np.testing.assert_allclose(interior, exact, atol=0.01 * exact.max())
    distance = np.linalg.norm(found.matrix - interior) / np.linalg.norm(found.matrix)
    assert found.boundary_error == pytest.approx(distance, abs=1e-3)


def test_the_pores_conduct_as_their_tortuosity_says(blobs):
    for seed in range(3):
        labels = blobs((40, 40, 40), 0.7, seed=seed)[:22, :24, :23]
        expected = list(tortuosity(labels, 0).diffusivity.values())
        found = conductivity(labels, {0: 1, 1: 0}).between_plates
        np.testing.assert_allclose(found, expected, rtol=2e-3)


def test_the_pores_of_berea_conduct_as_their_tortuosity_says():
    if "VOXPROP_SCANS" not in os.environ:
        pytest.skip("VOXPROP_SCANS is not set")
    labels = voxprop.load(Path(os.environ["VOXPROP_SCANS"], "berea.zip"), crop=":80,:80,:80").labels
    phases = {int(label): float(label == 0) for label in np.unique(labels)}
    expected = list(tortuosity(labels, 0).diffusivity.values())
    np.testing.assert_allclose(conductivity(labels, phases).between_plates, expected, rtol=2e-3)


def test_the_interior_reports_the_fractions_of_its_window():
    labels = np.ones((24, 24, 24), np.uint8)
    labels[:, :, 6:18] = 2
    found = conductivity(labels, {1: 1, 2: 10}, boundary="interior")
    share = 0.5 + 1 / np.pi  # the middle half of a Hann window
    assert found.fractions[2] == pytest.approx(share, rel=3e-3)
    assert found.to_dict()["fractions"]["2"] == found.fractions[2]
    assert f"{found.fractions[2]:.6f}" in repr(found) and "0.500000" not in repr(found)
    assert found.K_xx == pytest.approx(1 + 9 * share, rel=3e-3)
    assert found.K_zz == pytest.approx(1 / (1 - 0.9 * share), rel=0.01)


def test_sub_volumes_are_measured_between_plates(blobs):
    found = conductivity(blobs((12, 12, 12)), {1: 1}, boundary="periodic")
    assert found.options_for_parts() == {"boundary": "mixed"}


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior", "uniform"])
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    normal=st.sampled_from([(0, 0, 1), (1, 1, 0), (1, -1, 1), (2, 0, 1), None]),
    shape=st.sampled_from([(16, 16, 16), (16, 24, 8), (48, 40, 1)]),
    power=st.integers(-8, 8),
    tol=st.sampled_from([0.1, 1e-2, 1e-3]),
    seed=st.integers(0, 1000),
)
def test_tol_holds_for_every_principal_value(blobs, boundary, normal, shape, power, tol, seed):
    """Blobs of two conductors, which layers of a third cut through unless `normal` is None."""
    labels = blobs(shape, 0.3, seed=seed).astype(np.uint8)
    phases = {0: 1.0, 1: 10.0**power}
    if normal:
        labels[laminate(normal, shape, 4) == 1] = 2
        phases = {0: 1.0, 1: 3.0, 2: 10.0**power}
    try:
        exact = principal(conductivity(labels, phases, boundary=boundary, tol=1e-6))
    except InputError:
        assert boundary == "interior"
        return
    found = conductivity(labels, phases, boundary=boundary, tol=tol)
    assert found.error <= tol
    np.testing.assert_allclose(principal(found), exact, rtol=tol, atol=1e-13 * exact[0])


@pytest.mark.parametrize("thin", range(3))
def test_a_2d_image_has_no_value_across_its_plane(blobs, thin):
    labels = np.moveaxis(blobs((20, 24, 1), 0.8), 2, thin)
    across, (a, b) = "xyz"[thin], "xyz".replace("xyz"[thin], "")
    found = conductivity(labels, {1: 5})
    assert np.isnan([value for k, value in found.columns().items() if across in k[1:5]]).all()
    assert found.matrix[thin] == pytest.approx(5 * labels.mean() * np.eye(3)[thin])  # the prism's
    record = found.to_dict()
    assert record["conductivity"][thin] == [None] * 3 and record["percolates"][across] is None
    assert record["principal_values"] == [found.K_1, found.K_2, None] and found.K_1 < 4
    assert ["conductivity", a, b] in [line.split() for line in repr(found).splitlines()]
    assert [*tortuosity(labels, 1).quantities] == [
        f"{q}_{n}" for q in ("tau", "D", "F") for n in (a, b)
    ]
    with pytest.raises(InputError, match="nothing to measure"):
        tortuosity(labels, 1, axes=across)


def test_a_study_of_2d_images_keeps_all_its_targets(blobs):
    volume = Volume(blobs((20, 25, 1), 0.8))
    found = Property.of(conductivity).label(volume, materials={"1": {"k": 5}}, boundary="uniform")
    solved = conductivity(volume, {1: 5}, boundary="uniform")
    assert found.names == ("K11", "K12", "K13", "K22", "K23", "K33")
    np.testing.assert_allclose(found.values, [solved.K_xx, solved.K_xy, 0, solved.K_yy, 0, 4])
    assert Property.of(tortuosity).label(volume, label=1).values[[2, 5]].tolist() == [1, 0.8]
