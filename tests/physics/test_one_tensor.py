"""A scan has one tensor, and it is the material's."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop import Isotropic, Volume
from voxprop.physics import scan
from voxprop.physics.elasticity.tensors import engineering_constants, young_modulus

SAMPLES = Path(__file__).parents[1] / "samples"
COMPOSITE = {1: Isotropic(230, 0.2), 0: Isotropic(3.5, 0.35)}
MODULI = ["E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy"]


def distance(matrix, reference):
    return np.linalg.norm(matrix - reference) / np.linalg.norm(reference)


def is_printed(result):
    constants = engineering_constants(result.matrix)
    return result.to_dict()["engineering_constants"] == constants and all(
        f"{name:<7} {constants[name]:.5g}" in repr(result) for name in MODULI
    )


def test_fibres_at_9_degrees_have_the_moduli_of_their_cell():
    found, cell = (
        voxprop.stiffness(SAMPLES / f"ud9deg_{name}.npz", COMPOSITE) for name in ("scan", "cell")
    )
    assert found.boundary == "mixed" and is_printed(found)
    assert cell.E_z == pytest.approx(58.6, abs=0.05)
    assert distance(found.matrix, cell.matrix) < 0.05
    for name in MODULI:  # E_y is 10.5% high, and as much in the energies: the crop is small
        limit = 0.11 if name == "E_y" else 0.1
        assert found.quantities[name] == pytest.approx(cell.quantities[name], rel=limit)


def test_fibres_at_45_degrees_are_nowhere_softer_than_the_reuss_bound():
    found = voxprop.stiffness(SAMPLES / "ud45_scan.npz", COMPOSITE)
    assert found.boundary == "mixed" and is_printed(found)
    assert found.G_xy == pytest.approx(7.87, rel=0.05)
    compliance = sum(f * np.linalg.inv(COMPOSITE[n].matrix) for n, f in found.fractions.items())
    assert np.linalg.eigvalsh(found.matrix - np.linalg.inv(compliance))[0] > -1e-9
    assert young_modulus(found.matrix, [1, 0, 0]) == pytest.approx(found.E_x)


def tilted(name):
    x, y, z = np.indices((36, 36, 36))
    if name == "layers":
        return (x + 2 * z) % 12 < 6
    if name == "fibres":
        return ((x - z) % 9 < 5) & ((y + z) % 9 < 5)
    return (((x - y) % 12 < 8) & (z % 6 < 3)) | (((x + 2 * y) % 18 < 6) & (z % 6 >= 3))


@pytest.mark.parametrize("name", ["layers", "fibres", "crossed yarns"])
@pytest.mark.parametrize(
    ("measure", "phases"),
    [
        (voxprop.stiffness, {0: Isotropic(1, 0.35), 1: Isotropic(10, 0.2)}),
        (partial(voxprop.conductivity, surface="stepped"), {0: 1, 1: 20}),
    ],
)
def test_a_crop_of_a_tilted_material_has_its_tensor(name, measure, phases):
    cell = tilted(name)
    own = measure(cell, phases, boundary="periodic", mask="none").matrix
    found = measure(cell[:34, :35, :33], phases, boundary="mixed", mask="none").matrix
    assert distance(found, own) < 0.08
    assert np.array_equal(found, found.T) and np.linalg.eigvalsh(found)[0] > 0


@pytest.mark.parametrize(
    ("measure", "phases", "quantity"),
    [
        (voxprop.stiffness, {0: Isotropic(1, 0.35), 1: Isotropic(20, 0.2)}, "E_z"),
        (voxprop.conductivity, {0: 1, 1: 50}, "K_zz"),
    ],
)
def test_a_core_of_a_tilted_material_has_its_value_along_the_axis(measure, phases, quantity):
    x, y, z = np.indices((48, 48, 36))
    layers, inside = (x + z) % 6 < 3, np.hypot(x - 23.5, y - 23.5) < 24
    own = measure(layers[:6, :6, :6], phases, boundary="periodic").quantities[quantity]
    found = measure(Volume(layers, mask=inside), phases)
    assert found.quantities[quantity] == pytest.approx(own, rel=0.05)


@pytest.mark.parametrize(
    ("measure", "phases"),
    [(voxprop.stiffness, {1: Isotropic(70, 0.33)}), (voxprop.conductivity, {1: 1})],
)
def test_a_sample_in_separate_pieces_says_that_it_has_no_couplings(measure, phases):
    x, _, z = np.indices((16, 6, 16))
    cracked = abs(x + z - 21) > 1
    cracked[3, 3, 3] = False  # or it would be a 2D image
    found = measure(cracked, phases, boundary="mixed", mask="none")
    assert scan.SEPARATE_PIECES in found.notes and found.matrix[0, -2:].tolist() == [0, 0]


@pytest.mark.parametrize("soft", [1e-5, 1e-7])
def test_a_far_softer_phase_in_the_pores_changes_little(blobs, soft):
    labels, solid = blobs((30, 30, 30), 0.6)[:16, :13, :15], Isotropic(1, 0.3)
    void, filled = (
        voxprop.stiffness(labels, {1: solid, 0: Isotropic(E, 0.3)}, boundary="mixed", mask="none")
        for E in (0, soft)
    )
    for name in MODULI:
        assert filled.quantities[name] == pytest.approx(void.quantities[name], rel=2e-3)


def test_the_ratio_is_kept_within_its_bounds():
    unit, steep = np.eye(2), np.array([[2.0, 2.5], [2.5, 2.0]])
    found = scan.whole_tensor(unit, steep, unit, [0.5 * unit, 4 * unit])
    assert np.linalg.eigvalsh(found) == pytest.approx([0.5, 4])


def test_with_pores_no_mode_is_softer_than_the_asymmetry_resolves():
    unit, noisy = np.eye(2), np.array([[1.0, 1.35], [0.85, 1.0]])
    found = scan.whole_tensor(unit, noisy, unit, [0 * unit, 4 * unit])
    assert np.linalg.eigvalsh(found) == pytest.approx([0.25 / 1.25, 2.1])
