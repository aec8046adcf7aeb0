"""The solver against independent solvers."""

import json
import os
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voxprop
from voxprop import Isotropic, Volume
from voxprop.physics.elasticity.solids import ELEMENTS
from voxprop.physics.elasticity.tensors import relative_error

FOLDER = Path(__file__).parents[1] / "cases"
CASES = json.loads((FOLDER / "stiffness.json").read_text())
CAST_IRON = [
    [234.68804, 94.19609, 92.98101, -0.40964, -0.14526, 0.47901],
    [94.19609, 233.16142, 92.87917, -0.77676, -0.22787, 0.21524],
    [92.98101, 92.87917, 230.57509, -0.49464, -0.17018, 0.26004],
    [-0.40964, -0.77676, -0.49464, 68.22500, 0.20754, -0.21164],
    [-0.14526, -0.22787, -0.17018, 0.20754, 68.24188, -0.30456],
    [0.47901, 0.21524, 0.26004, -0.21164, -0.30456, 69.34475],
]  # by FANS 0.6.2


def solve(name, **options):
    case = CASES[name]
    volume = Volume(np.load(FOLDER / f"{name}.npy"), tuple(case.get("voxel_size", (1, 1, 1))))
    phases = {int(label): Isotropic(**m) for label, m in case["phases"].items() if m != "void"}
    return voxprop.stiffness(volume, phases, element="hex8", **options)


def scan(name, shape):
    if "VOXPROP_SCANS" not in os.environ:
        pytest.skip("VOXPROP_SCANS is not set")
    return voxprop.load(Path(os.environ["VOXPROP_SCANS"]) / name, shape=shape, dtype="uint8")


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-5])
@pytest.mark.parametrize("name", ["soft_void", "three_phase_stretched", "true_void"])
def test_periodic_cases_match_fans_within_the_stated_error(name, tol):
    result = solve(name, tol=tol)
    assert result.boundary == "periodic"
    assert relative_error(result.matrix, CASES[name]["stiffness"]) <= result.error <= tol


@pytest.mark.parametrize("name", ["crop_sparse", "crop_dense", "crop_lattice"])
def test_crops_give_the_tensor_of_their_material(name):
    result = solve(name, boundary="interior")
    assert relative_error(result.matrix, CASES[name]["stiffness"]) < 0.05
    tight = solve(name, boundary="interior", tol=1e-5)
    assert relative_error(result.matrix, tight.matrix) <= result.error <= 1e-3


def test_the_augmented_lagrangian_scheme_matches_its_plain_version():
    result = solve("soft_void", scheme="augmented-lagrangian")
    assert relative_error(result.matrix, CASES["soft_void"]["augmented_lagrangian"]) < 1e-3


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
def test_cast_iron_matches_fans(tol):
    phases = {87: Isotropic(39.7, 0.2225), 182: Isotropic(210, 0.3)}
    volume = scan("cast_iron.raw", (100, 100, 100))
    result = voxprop.stiffness(volume, phases, boundary="periodic", element="hex8", tol=tol)
    assert relative_error(result.matrix, CAST_IRON) < tol


def test_a_2d_image_matches_chfem_in_plane_strain():
    phases = {0: Isotropic(1, 0.3), 255: Isotropic(10, 0.1)}
    volume = scan("discs_2d.raw", (100, 100, 1))
    c = voxprop.stiffness(volume, phases, boundary="periodic", element="hex8", tol=1e-5).matrix
    assert [c[0, 0], c[0, 1], c[5, 5]] == pytest.approx([1.510875, 0.634290, 0.444851], rel=1e-4)


def assembled(labels, phases, edges, blend):
    """Plain reference: Gauss quadrature, a dense global matrix and a direct solve."""
    corners = np.array(list(product((0, 1), repeat=3)))
    signs = 2 * corners - 1

    def strain_matrix(point):
        factors = (1 + signs * point) / 2
        gradient = signs / edges * factors.prod(1, keepdims=True) / factors
        b = np.zeros((6, 8, 3))
        for row, (i, j) in enumerate([(0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)]):
            b[row, :, i], b[row, :, j] = gradient[:, j], gradient[:, i]
        return np.hstack([np.eye(6), b.reshape(6, 24)])

    rule = [(1 - blend, strain_matrix(0))] + [(blend / 8, strain_matrix(s / 3**0.5)) for s in signs]
    k = np.zeros((6 + 3 * labels.size,) * 2)
    for voxel, label in np.ndenumerate(labels):
        nodes = np.ravel_multi_index((voxel + corners).T, labels.shape, mode="wrap")
        dofs = np.r_[:6, (6 + 3 * nodes[:, None] + np.arange(3)).ravel()]
        np.add.at(k, np.ix_(dofs, dofs), sum(w * b.T @ phases[label].matrix @ b for w, b in rule))
    inverse = np.linalg.pinv(k[6:, 6:], rtol=1e-12, hermitian=True)
    return (k[:6, :6] - k[:6, 6:] @ inverse @ k[6:, :6]) / labels.size


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    short=st.tuples(st.integers(1, 3), st.integers(2, 3)),
    long=st.sampled_from([2, 5, 14, 15, 16, 17, 32]),
    axis=st.integers(0, 2),
    edges=st.tuples(*[st.floats(0.5, 2)] * 3),
    materials=st.tuples(*[st.builds(Isotropic, st.floats(0.01, 100), st.floats(-0.5, 0.49))] * 3),
    element=st.sampled_from(list(ELEMENTS)),
)
def test_any_grid_equals_an_assembled_matrix(short, long, axis, edges, materials, element):
    labels = np.moveaxis(np.random.default_rng(long).integers(0, 3, (long, *short)), 0, axis)
    phases = dict(enumerate(materials))
    options = {"boundary": "periodic", "element": element, "tol": 1e-5}
    result = voxprop.stiffness(Volume(labels, edges), phases, **options)
    expected = assembled(labels, phases, np.array(edges), ELEMENTS[element])
    assert relative_error(result.matrix, expected) < 1e-5


def test_the_soft_moduli_beside_an_oblique_fibre_survive_single_precision():
    x, y, z = np.indices((5, 5, 3))
    labels = (((x - y) % 5 < 2) & (z < 1)).astype(int)
    phases = {0: Isotropic(1e-5, 0.45), 1: Isotropic(1, 0.2)}
    result = voxprop.stiffness(labels, phases, boundary="periodic", element="hex8", tol=1e-4)
    expected = voxprop.engineering_constants(assembled(labels, phases, np.ones(3), 1))
    for name in "E_x", "E_z", "G_xy", "G_yz", "K_hill":
        assert result.quantities[name] == pytest.approx(expected[name], rel=1e-4, abs=0)


@pytest.mark.parametrize("softness", [1e-3, 1e-5])
@pytest.mark.parametrize("tol", [1e-2, 1e-4])
def test_stiff_grains_in_a_far_softer_matrix_meet_the_tolerance(softness, tol):
    labels = np.zeros((6, 6, 6), int)
    labels[:3, :2, :4] = labels[4, 3:5, 1:3] = 1
    phases = {0: Isotropic(softness, 0.45), 1: Isotropic(1, 0.2)}
    result = voxprop.stiffness(labels, phases, boundary="periodic", element="hex8", tol=tol)
    assert relative_error(result.matrix, assembled(labels, phases, np.ones(3), 1)) < tol
