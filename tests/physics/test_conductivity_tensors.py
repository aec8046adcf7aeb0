"""Conduction through anisotropic phases."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxprop
from voxprop.physics.conduction import trilinear
from voxprop.physics.conduction.conductors import conductor, wiener_tensors
from voxprop.physics.elasticity.tensors import CUBE, turn_volume
from voxprop.physics.transport import Options

CASES = Path(__file__).parents[1] / "materials"


def tilted(values, seed):
    turn = Rotation.random(rng=seed).as_matrix()
    return turn * values @ turn.T


def blobs(shape, seed, cuts):
    field = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=shape), 1.5, mode="wrap"
    )
    return np.digitize(field, np.quantile(field, cuts))


def distance(matrix, reference):
    return np.linalg.norm(matrix - reference) / np.linalg.norm(reference)


def bounds(result):
    return wiener_tensors(result.volume, result.fractions, result.phases)


def along(axis, axial=10, across=1):
    return across * np.eye(3) + (axial - across) * np.outer(axis, axis) / np.dot(axis, axis)


A, B = tilted([1, 3, 8], 0), tilted([0.2, 0.5, 20], 1)


@pytest.fixture(scope="module")
def tows():
    fans = json.loads((CASES / "tows_conductivity.json").read_text())  # from FANS 0.6.2, with HEX8
    phases = {0: 0.2} | {n: along(axis) for n, axis in enumerate(fans["axes"], 1)}
    return voxprop.Volume(np.load(CASES / "tows.npz")["arr_0"]), phases, fans


def test_fully_integrated_elements_equal_fans(tows):
    volume, phases, fans = tows
    materials = {label: conductor(k) for label, k in phases.items()}
    found = trilinear.homogenise(volume, materials, "periodic", Options(1e-5), "hex8")
    assert distance(found.matrix, fans["conductivity"]) < 1e-5


def test_the_tows_are_nearer_to_their_refined_value_than_fans(tows):
    volume, phases, fans = tows
    result, refined = voxprop.conductivity(volume, phases), fans["conductivity_split_in_27"]
    assert distance(result.matrix, refined) < 0.7 * distance(
        np.array(fans["conductivity"]), refined
    )
    lower, upper = bounds(result)
    assert np.linalg.eigvalsh([result.matrix - lower, upper - result.matrix]).min() > 0


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_field_of_directions_equals_a_label_for_each(tows, boundary):
    volume, phases, fans = tows
    labels = volume.labels[:20, :18]
    directions = np.array([[1, 0, 0], *fans["axes"]])[labels]
    by_label = voxprop.conductivity(labels, phases, boundary=boundary, tol=1e-4)
    fibres = {0: 0.2, 1: np.diag([1, 1, 10])}
    by_field = voxprop.conductivity(
        labels > 0, fibres, directions=directions, boundary=boundary, tol=1e-4
    )
    assert distance(by_field.matrix, by_label.matrix) < 2e-4
    assert bounds(by_field) == pytest.approx(bounds(by_label), abs=1e-5)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_tilted_layers_have_the_tensor_of_a_laminate(axis, boundary):
    layers, n = [1, 1, 2, 1, 2], np.eye(3)[axis]
    labels = np.moveaxis(np.tile(layers, (3, 4, 1)), 2, axis)
    result = voxprop.conductivity(
        labels, {1: A, 2: B}, voxel_size=(1, 2, 3), boundary=boundary, tol=1e-5
    )
    k = np.array([A, B])[np.subtract(layers, 1)]
    normal, coupling = k @ n @ n, k @ n / (k @ n @ n)[:, None]
    in_plane = (k - normal[:, None, None] * coupling[:, :, None] * coupling[:, None]).mean(0)
    exact = in_plane + np.outer(coupling.mean(0), coupling.mean(0)) / (1 / normal).mean()
    assert distance(result.matrix, exact) < 1e-5


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior", "uniform"])
def test_turning_volume_and_materials_together_turns_the_tensor(boundary):
    labels, edges, turn = blobs((13, 10, 17), 0, [0.2, 0.6]), np.array([1, 1.5, 2]), CUBE[29]
    first, turned = (
        voxprop.conductivity(
            voxprop.Volume(turn_volume(labels, q), abs(q) @ edges),
            {1: q @ A @ q.T, 2: q @ B @ q.T},
            boundary=boundary,
        )
        for q in (np.eye(3), turn)
    )
    assert distance(turned.matrix, turn @ first.matrix @ turn.T) < 1e-3


def test_a_diagonal_tensor_is_a_stretched_voxel():
    """In coordinates divided by the root of k, the phases are isotropic."""
    labels, k = blobs((12, 10, 8), 1, [0.3, 0.6]), np.array([1.0, 4, 9])
    found = voxprop.conductivity(labels, {1: np.diag(k), 2: np.diag(5 * k)}, tol=1e-4).matrix
    nearly = np.diag([1, 1, 1 + 1e-6])
    isotropic = voxprop.conductivity(
        labels, {1: nearly, 2: 5 * nearly}, voxel_size=k**-0.5, tol=1e-4
    )
    assert distance(found, isotropic.matrix * np.sqrt(np.outer(k, k))) < 2e-4


@pytest.mark.parametrize("boundary", ["mixed", "interior", "uniform"])
def test_a_scan_of_one_tilted_material_has_its_tensor(boundary):
    result = voxprop.conductivity(
        1 + blobs((30, 28, 32), 0, [0.5]), {1: B, 2: B}, boundary=boundary
    )
    # The window's mean gradient is by parts, which is not exact where its weights meet the faces.
    assert distance(result.matrix, B) < (1e-2 if boundary == "interior" else 1e-3)
    assert boundary == "uniform" or (np.array(result.between_plates) < 0.9 * B.diagonal()).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_each_principal_value_is_within_tol(seed, boundary):
    labels = blobs((16, 12, 14), seed, [0.4, 0.7])
    phases = {0: 0.01 * (seed % 2), 1: tilted([1, 5, 300], seed), 2: tilted([1, 1, 50], seed)}
    loose, tight = (
        np.linalg.eigvalsh(voxprop.conductivity(labels, phases, boundary=boundary, tol=tol).matrix)
        for tol in (1e-2, 1e-4)
    )
    assert loose == pytest.approx(tight, rel=1e-2)


def test_oblique_insulating_gaps_carry_nothing_across():
    x, y, _ = np.indices((12, 12, 2))
    result = voxprop.conductivity((x + y) % 12 < 8, {1: A}, fields="x")
    assert result.matrix @ [1, 1, 0] == pytest.approx(0, abs=1e-6) and result.K_2 > 0.1
    assert "oblique gap" in result.notes[0]
    assert result.fields["x"].flux.mean((1, 2, 3)) == pytest.approx(result.matrix[0], abs=0.02)


def test_a_plate_between_insulators_has_no_flux_across_it():
    result = voxprop.conductivity(np.tile([0, 1, 1, 0], (3, 3, 1)), {1: A})
    assert result.percolates == (True, True, False)
    assert result.matrix == pytest.approx((A - np.outer(A[2], A[2]) / A[2, 2]) / 2, abs=1e-3)


def test_islands_conduct_nothing():
    result = voxprop.conductivity(np.pad(np.ones((2, 2, 2), int), 2), {1: A}, boundary="periodic")
    assert not result.matrix.any() and result.percolates == (False,) * 3


def test_a_2d_image_is_the_section_of_a_prism():
    image = blobs((20, 14), 2, [0.5]) + 1
    flat = voxprop.conductivity(image, {1: A, 2: B})
    prism = voxprop.conductivity(np.repeat(image[:, :, None], 3, 2), {1: A, 2: B})
    assert (
        flat.matrix == pytest.approx(prism.matrix) and np.isnan(flat.K_xz) and abs(prism.K_xz) > 0.1
    )


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_the_fields_are_those_of_the_finite_volumes_in_layers(boundary):
    volume = voxprop.Volume(np.tile([1, 1, 2, 1, 2], (3, 4, 1)).swapaxes(1, 2), (2, 3, 5))
    tensors, numbers = (
        voxprop.conductivity(
            volume, {1: k, 2: 4 * k}, boundary=boundary, fields="xyz", tol=1e-5
        ).fields
        for k in (np.diag([2, 2, 2.00001]), 2)
    )
    for axis in "xyz":
        assert tensors[axis].flux == pytest.approx(numbers[axis].flux, abs=1e-3)
        assert np.ptp(tensors[axis].potential - numbers[axis].potential) < 1e-3


def test_an_isotropic_tensor_keeps_the_finite_volumes():
    labels = blobs((8, 8, 8), 0, [0.3])
    as_tensor, as_number = (voxprop.conductivity(labels, {1: k}) for k in (3 * np.eye(3), 3))
    assert np.array_equal(as_tensor.matrix, as_number.matrix)


@pytest.mark.parametrize(
    ("k", "message"),
    [
        ([[1, 0.5, 0], [0, 1, 0], [0, 0, 1]], "label 1.* not symmetric: entry 12"),
        ([[1, 2, 0], [2, 1, 0], [0, 0, 1]], "label 1.* not positive definite"),
        (np.diag([1, 1, 0]), "not positive definite"),
        (np.eye(2), "must be .* 3 × 3 numbers"),
        (np.diag([1, np.nan, 1]), "finite"),
        (np.diag([1, 1, 1e7]), "limit with a tensor"),
    ],
)
def test_what_is_no_conductivity_is_refused_by_name(k, message):
    with pytest.raises(voxprop.InputError, match=message):
        voxprop.conductivity(np.ones((3, 3, 3), int), {1: k})


def test_a_tensor_without_an_axis_follows_no_directions():
    with pytest.raises(voxprop.InputError, match="does not orient"):
        voxprop.conductivity(np.ones((3, 3, 3), int), {1: A}, directions=np.ones((3, 3, 3, 3)))


def test_a_core_of_tilted_fibres_has_their_tensor():
    x, y, _ = np.indices((20, 20, 12))
    core = np.hypot(x - 9.5, y - 9.5) < 9.5
    volume = voxprop.Volume(core, mask=core, directions=core[..., None] * np.array([1.0, 0, 1]))
    assert distance(voxprop.conductivity(volume, {1: [1, 10, 1]}).matrix, along([1, 0, 1])) < 1e-3
