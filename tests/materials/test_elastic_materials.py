"""Anisotropic, nearly incompressible and graded phases, against FANS, closed forms and turns."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxprop
from voxprop import Anisotropic, Cubic, InputError, Isotropic, PowerLaw, TransverselyIsotropic
from voxprop.physics.elasticity import homogenisation
from voxprop.physics.elasticity.bounds import mixture, voigt_reuss_tensors
from voxprop.physics.elasticity.preconditioners import FFT, MULTIGRID, Choice
from voxprop.physics.elasticity.tensors import (
    CUBE,
    SHEARING,
    SWELLING,
    engineering_constants,
    isotropic_bounds,
    relative_error,
    rotate,
    turn_volume,
)

HERE = Path(__file__).parent
FANS = {name: np.array(c) for name, c in json.loads((HERE / "fans.json").read_text()).items()}
COPPER, RESIN = Cubic(168.4, 121.4, 75.4), Isotropic(3.5, 0.35)
RUBBER, GLASS = Isotropic(3, 0.4999), Isotropic(300, 0.2)
AXES = np.array([(0, 0, 0), (1, -1.8, 0), (1, 0.3, -0.3)])
MODULI = ["E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy", "K_hill"]


def tow(axis=(0, 0, 1)):
    return TransverselyIsotropic(230, 15, 0.2, 0.4, 15, axis)


def triclinic(seed):
    root = np.random.default_rng(seed).normal(size=(6, 6))
    return Anisotropic(root @ root.T + 3 * np.eye(6) + 2 * SWELLING)


def noise(shape, seed=0, width=1.5):
    values = np.random.default_rng(seed).normal(size=shape)
    values = ndimage.gaussian_filter(values, width, mode="wrap")
    return (values - values.mean()) / values.std()


def blobs(shape, seed=0):
    return np.digitize(noise(shape, seed), [-0.6, 0.3])


def test_a_fibre_has_the_engineering_constants_that_it_was_given():
    found = engineering_constants(tow().matrix)
    names = ["E_z", "E_x", "nu_zx", "nu_xy", "G_xz"]
    assert [found[name] for name in names] == pytest.approx([230, 15, 0.2, 0.4, 15])


@pytest.mark.parametrize("seed", range(3))
def test_a_rotation_takes_the_materials_axes_to_the_samples(seed):
    turn = Rotation.random(random_state=seed)
    fibre = TransverselyIsotropic(230, 15, 0.2, 0.4, 15, alpha=(-1, 10), density=1.8)
    general = Anisotropic(fibre.matrix, alpha=(10, 10, -1), density=1.8).rotated(turn)
    assert fibre.rotated(turn).axis == pytest.approx(turn.apply([0, 0, 1]))
    assert general.matrix == pytest.approx(fibre.rotated(turn).matrix)
    assert general.expansion == pytest.approx(fibre.rotated(turn).expansion)
    assert general.density == 1.8


def test_an_isotropic_solid_is_named_as_it_was():
    assert repr(Isotropic(70, 0.33)) == "Isotropic(E=70, nu=0.33)"
    assert Isotropic(70, 0.33).constants == {"E": 70, "nu": 0.33}
    assert Isotropic.from_moduli(37, 44).matrix == pytest.approx(37 * SWELLING + 44 * SHEARING)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Anisotropic(np.eye(6) + np.eye(6, k=2)), "not symmetric: entry 13"),
        (lambda: Anisotropic(np.diag([1, 1, 1, 1, 1, -1])), "not positive definite"),
        (lambda: Anisotropic(np.eye(3)), "6 × 6"),
        (lambda: Cubic(100, 120, 50), r"Cubic\(C11=100.*not positive definite"),
        (lambda: TransverselyIsotropic(1, 15, 0.3, 0.4, 1), "not positive definite"),
        (lambda: tow((0, 0, 0)), "axis has no length"),
        (lambda: Isotropic(1, 0.3, density=-1), "density=-1"),
        (lambda: PowerLaw.named("unknown", (1, 0)), "morgan-vertebra"),
    ],
)
def test_an_impossible_material_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_the_isotropic_bounds_enclose_a_stiffness_and_touch_it():
    matrices = np.array([triclinic(0).matrix, tow((1, 2, 3)).matrix, COPPER.matrix])
    for sign, (lam, mu) in zip((1, -1), isotropic_bounds(matrices), strict=True):
        bound = np.multiply.outer(lam + 2 / 3 * mu, SWELLING) + np.multiply.outer(mu, SHEARING)
        assert np.linalg.eigvalsh(sign * (matrices - bound))[:, 0] == pytest.approx(0, abs=1e-9)


def test_a_polycrystal_agrees_with_fans():
    table = HERE / "polycrystal.csv"
    found = voxprop.stiffness(HERE / "polycrystal.npz", COPPER, orientations=table, element="hex8")
    assert relative_error(found.matrix, FANS["polycrystal"]) < 2e-4
    assert max(found.steps) <= 4


def test_tows_agree_with_fans_by_labels_and_by_directions():
    labels = voxprop.load(HERE / "tows.npz").labels
    by_labels = voxprop.stiffness(
        labels, {0: RESIN, 1: tow(AXES[1]), 2: tow(AXES[2])}, element="hex8"
    )
    field = voxprop.stiffness(
        labels > 0, {0: RESIN, 1: tow()}, directions=AXES[labels], element="hex8"
    )
    assert relative_error(np.array([by_labels.matrix, field.matrix]), FANS["tows"]).max() < 2e-4
    assert max(field.steps) <= 21


def test_rubber_does_not_lock():
    found = voxprop.stiffness(HERE.parent / "cases" / "particles.npz", {0: RUBBER, 1: GLASS})
    exact = engineering_constants(FANS["rubber"])
    assert [found.quantities[n] / exact[n] for n in MODULI] == pytest.approx([1] * 7, abs=0.015)
    assert max(found.steps) <= 35


@pytest.mark.parametrize("shape", [(12, 10, 14), (24, 20, 1)])
@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_porous_rubber_has_a_limit_as_it_gets_incompressible(shape, boundary):
    """Locked elements stiffen without bound. The exact moduli move by about 0.5 - nu."""
    labels = noise(shape) < 0.9
    low, high = (
        voxprop.stiffness(labels, {1: Isotropic(1, nu)}, boundary=boundary)
        for nu in (0.495, 0.4999)
    )
    assert high.E_x == pytest.approx(low.E_x, rel=0.03)


def test_rubber_does_not_lock_between_platens_nor_beside_fibres():
    labels, options = blobs((10, 10, 12)), {"unit": "MPa", "voxel_size": "1mm"}
    low, high = (
        voxprop.compress(labels, {1: Isotropic(1, nu), 2: tow((1, 0, 1))}, **options)
        for nu in (0.498, 0.4999)
    )
    assert high.element == "selective" and high.force == pytest.approx(low.force, rel=0.05)
    assert voxprop.compress(labels > 0, {1: Isotropic(1, 0.4)}, **options).element == "hex8"


def test_up_to_a_poissons_ratio_of_0_4_the_selective_element_is_hex8():
    phases = {1: Isotropic(1, 0.4), 2: Isotropic(7, 0.1)}
    a, b = (voxprop.stiffness(blobs((8, 8, 8)), phases, element=e) for e in ("hex8", "selective"))
    assert np.array_equal(a.matrix, b.matrix)


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
def test_a_fluid_in_one_pore_obeys_gassmann(boundary):
    pores, _ = ndimage.label(noise((16, 16, 16), 1, 2) > 0.5)
    solid = pores != 1 + np.bincount(pores.ravel())[1:].argmax()
    quartz, water = Isotropic.from_moduli(37, 44), Isotropic.from_moduli(2.25, 0)
    options = {"boundary": boundary, "mask": "none"}
    dry = voxprop.stiffness(solid, {1: quartz}, **options).matrix
    wet = voxprop.stiffness(solid, {0: water, 1: quartz}, **options).matrix
    biot, porosity = SWELLING[0] - dry @ SWELLING[0] / (3 * 37), 1 - solid.mean()
    gain = np.outer(biot, biot) / (porosity / 2.25 + (biot[:3].mean() - porosity) / 37)
    assert (wet - dry)[:3, :3].sum() == pytest.approx(gain[:3, :3].sum(), rel=0.05)
    assert relative_error(wet, dry + gain) < 0.005


def test_only_a_shear_modulus_of_zero_makes_a_fluid():
    assert Isotropic(**Isotropic.from_moduli(2.25, 0).constants).is_fluid
    assert not any(Isotropic(3, nu).is_fluid for nu in (0.4999995, 0.4999999))


def test_a_suspension_and_a_drained_test_are_refused():
    phases = {0: Isotropic.from_moduli(2.25, 0), 1: GLASS}
    with pytest.raises(InputError, match="through a fluid"):
        voxprop.stiffness(np.pad(np.ones((3, 3, 3)), 2), phases, boundary="periodic")
    with pytest.raises(InputError, match="fluid of label 0"):
        voxprop.compress(blobs((8, 8, 8)) > 0, phases, unit="GPa", voxel_size="1mm")


@pytest.mark.parametrize("axis", range(3))
def test_triclinic_layers_have_the_tensor_of_backus(axis):
    layers, phases = [1, 2, 2, 3, 1], {n: triclinic(n) for n in (1, 2, 3)}
    found = voxprop.stiffness(np.moveaxis(np.tile(layers, (3, 4, 1)), 2, axis), phases, tol=1e-5)
    c = np.array([phases[n].matrix for n in layers])
    across = np.diag(["xyz"[axis] in pair for pair in ("xx", "yy", "zz", "yz", "xz", "xy")])
    compliance = np.linalg.pinv(across @ c @ across)
    coupling, in_plane = (c @ compliance).mean(0), (c - c @ compliance @ c).mean(0)
    backus = in_plane + coupling @ np.linalg.pinv(compliance.mean(0)) @ coupling.T
    assert relative_error(found.matrix, backus) < 1e-5


@pytest.mark.parametrize("shape", [(20, 24, 22), (28, 22, 1), (1, 22, 28)])
@pytest.mark.parametrize("boundary", ["mixed", "interior"])
def test_a_scan_of_a_nearly_uniform_tilted_material_has_its_couplings(shape, boundary):
    """The energies, which are those of the mirrored sample, are tens of percent off."""
    one = tow((1, 2, 1.5)).matrix
    phases = {n: Anisotropic(one * (1 + 0.002 * n)) for n in range(3)}
    found = voxprop.stiffness(blobs(shape), phases, boundary=boundary)
    assert relative_error(found.matrix, one) < 0.005


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
@pytest.mark.parametrize("operation", CUBE[[13, 27, 46]])
def test_turning_volume_and_materials_together_turns_the_tensor(operation, boundary):
    labels, edges = blobs((8, 12, 10)), np.array([1, 1.5, 1.2])
    directions = np.stack([noise(labels.shape, seed, 3) for seed in (1, 2, 3)], 3)
    turned = voxprop.Volume(turn_volume(labels, operation), abs(operation) @ edges)
    moved = np.stack([turn_volume(directions[..., k], operation) for k in range(3)], 3)
    rotation = Rotation.from_matrix(operation * np.linalg.det(operation))

    def solve(volume, phases, directions=None):
        return voxprop.stiffness(volume, phases, boundary=boundary, directions=directions).matrix

    volume, phases = voxprop.Volume(labels, edges), {1: triclinic(1), 2: tow((1, 2, 3))}
    after = solve(turned, {n: each.rotated(rotation) for n, each in phases.items()})
    assert relative_error(after, rotate(solve(volume, phases), operation)) < 1e-3
    phases = {1: RESIN, 2: tow()}
    after = solve(turned, phases, moved @ operation.T)
    assert relative_error(after, rotate(solve(volume, phases, directions), operation)) < 1e-3


@pytest.mark.parametrize("phases", [{1: triclinic(1), 2: tow((1, 1, 0))}, {1: RUBBER, 2: GLASS}])
def test_the_fft_and_the_multigrid_agree(phases, monkeypatch):
    found = []
    for kind in FFT, MULTIGRID:
        monkeypatch.setattr(homogenisation, "choose_preconditioner", lambda *_, k=kind: Choice(k))
        found.append(voxprop.stiffness(blobs((10, 12, 9)), phases, boundary="periodic"))
    assert [each.preconditioner for each in found] == [FFT, MULTIGRID]
    assert [found[1].quantities[n] / found[0].quantities[n] for n in MODULI] == pytest.approx(
        [1] * 7, abs=1e-3
    )


def test_a_tilted_block_between_sliding_platens_is_pressed_in_its_own_axes():
    options = {"unit": "GPa", "voxel_size": "1mm", "platens": "sliding", "axis": "x", "tol": 1e-5}
    across = voxprop.compress(np.ones((6, 4, 5)), tow((0, 1, 1)), **options)
    along = voxprop.compress(
        np.ones((6, 4, 5)), tow(), directions=np.full((6, 4, 5, 3), [2, 0, 0]), **options
    )
    assert (across.modulus, along.modulus) == pytest.approx((15, 230), rel=1e-4)


def test_the_fields_obey_each_voxels_own_law():
    labels = blobs((7, 11, 9))
    directions = np.stack([noise(labels.shape, seed) for seed in (1, 2, 3)], 3)
    found = voxprop.stiffness(labels, {1: RUBBER, 2: tow()}, directions=directions, load="xz")
    for at in map(tuple, np.argwhere(labels == 2)[::40]):
        stress = tow(directions[at]).matrix @ found.fields.strain[at]
        assert found.fields.stress[at] == pytest.approx(stress, abs=1e-4)
    assert found.fields.stress.mean((0, 1, 2)) == pytest.approx(np.eye(6)[4], abs=2e-3)


def test_the_bounds_of_a_volume_with_fields_are_the_means_of_its_voxels():
    directions = np.random.default_rng(0).normal(size=(3, 4, 2, 3)) + np.array([1, 0, 0.5])
    grey, law = noise((3, 4, 2)) + 4, PowerLaw(1, 2, 1.5, 0.3)
    volume = voxprop.Volume(np.ones((3, 4, 2)), grey=grey, directions=directions)
    for material, voxels in (
        (tow(), [tow(axis) for axis in directions.reshape(-1, 3)]),
        (law, [Isotropic(young, 0.3) for young in law.young(grey).ravel()]),
    ):
        exact = voigt_reuss_tensors(dict.fromkeys(range(24), 1 / 24), dict(enumerate(voxels)))
        found = voigt_reuss_tensors(*mixture(volume, {1: 1.0}, {1: material}))
        assert relative_error(found, exact).max() < 2e-4


@pytest.mark.parametrize("nu", [0.3, 0.45])
def test_a_power_law_equals_a_material_for_each_grey_value(nu):
    grey = np.rint(30 + 15 * noise((10, 9, 12))).astype(int).clip(1)
    law = PowerLaw(5, 900, 1.7, nu, calibration=(0.02, -0.3))
    phases = {n: Isotropic(5 + 900 * (0.02 * n - 0.3) ** 1.7, nu) for n in range(16, 120)}
    labels = voxprop.Volume(np.where(grey > 15, grey, 0), segmented=True)
    options = {"unit": "MPa", "voxel_size": "1mm", "mask": "none", "fields": True}
    graded, binned = (
        voxprop.compress(grey, law, **options),
        voxprop.compress(labels, phases, **options),
    )
    assert graded.force == pytest.approx(binned.force, rel=1e-3)
    assert graded.failure_load == pytest.approx(binned.failure_load, rel=2e-3)
    graded, binned = (
        voxprop.stiffness(*each, boundary="mixed") for each in ((grey, law), (labels, phases))
    )
    assert relative_error(graded.matrix, binned.matrix) < 1e-3


def test_a_grey_scan_is_not_taken_for_a_cell():
    grey, law = 5 + noise((24, 24, 24), width=2), PowerLaw(0, 1, 2, 0.3)
    assert voxprop.stiffness(grey, law).boundary == "periodic"
    assert voxprop.stiffness(grey[:15, :16, :14], law).boundary == "mixed"


def test_the_estimates_leave_other_materials_to_the_solver():
    assert voxprop.predict(blobs((8, 8, 8)) > 0, COPPER, boundary="periodic").source == "solver"
    with pytest.raises(InputError, match="isotropic solid"):
        voxprop.design({1: COPPER}, objective="E_x", where="solid_fraction<=0.3")
