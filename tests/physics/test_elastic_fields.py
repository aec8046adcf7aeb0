import numpy as np
import pytest

import voxprop
from voxprop import InputError, Isotropic, Volume
from voxprop.physics.elasticity.bounds import hashin_shtrikman, voigt_reuss_tensors
from voxprop.physics.elasticity.tensors import VOIGT, young_moduli, young_modulus
from voxprop.properties.subvolumes import spread

PHASES = {1: Isotropic(70, 0.3), 2: Isotropic(10, 0.2)}
LABELS = np.random.default_rng(0).integers(1, 3, (12, 10, 8))  # the solver cycles these axes


@pytest.mark.parametrize("boundary", ["periodic", "mixed"])
@pytest.mark.parametrize("load", VOIGT)
def test_the_fields_average_to_the_load_and_its_strain_and_obey_hookes_law(load, boundary):
    volume = Volume(LABELS, (1, 2, 1.5))
    result = voxprop.stiffness(volume, PHASES, boundary=boundary, tol=1e-6, load=load)
    stress, strain, unit = result.fields.stress, result.fields.strain, np.eye(6)[VOIGT.index(load)]
    assert stress.mean((0, 1, 2)) == pytest.approx(unit, abs=1e-4)
    assert result.matrix @ strain.mean((0, 1, 2)) == pytest.approx(unit, abs=1e-3)
    for label, material in PHASES.items():
        inside = label == LABELS
        assert np.allclose(stress[inside], strain[inside] @ material.matrix, atol=1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_layers_in_series_carry_one_stress(axis):
    labels = np.moveaxis(np.tile([1, 1, 2, 1, 2], (3, 4, 1)), 2, axis)
    load = VOIGT[axis]
    fields = voxprop.stiffness(labels, PHASES, boundary="periodic", tol=1e-6, load=load).fields
    assert fields.stress.shape == (*labels.shape, 6)
    assert np.allclose(fields.stress[..., axis], 1, atol=1e-4)


@pytest.mark.parametrize("boundary", ["periodic", "mixed", "interior"])
def test_a_bar_carries_the_whole_load_and_no_other(boundary):
    labels = np.zeros((8, 10, 12), np.uint8)
    labels[2:6, :, 3:6] = labels[0, 4, 0] = 1
    result = voxprop.stiffness(labels, PHASES, boundary=boundary, tol=1e-5, load="auto")
    assert result.load == "yy"
    assert result.fields.von_mises[2:6, 4:6, 3:6] == pytest.approx(8, rel=0.05)
    assert result.fields.strain[3, 5, 4, 1] == pytest.approx(8 / 70, rel=0.05)
    assert not result.fields.strain[:2].any()
    with pytest.raises(InputError, match="cannot carry the load xx; choose from yy"):
        voxprop.stiffness(labels, PHASES, boundary=boundary, load="xx")


def test_one_solid_has_uniform_fields():
    fields = voxprop.stiffness(np.ones((2, 3, 4)), PHASES, load="zz").fields
    assert fields.strain[1, 2, 3] == pytest.approx(np.array([-0.3, -0.3, 1, 0, 0, 0]) / 70)


def test_bounds_meet_their_closed_forms():
    solid, porous = Isotropic(1, 0.2), {0: 0.4, 1: 0.6}
    materials = {0: Isotropic(0, 0), 1: solid}
    assert voigt_reuss_tensors(porous, materials) == pytest.approx(
        np.multiply.outer((0, 0.6), solid.matrix)
    )
    # At nu = 0.2 every upper bound is the solid's modulus times (1 - p) / (1 + p).
    found = hashin_shtrikman(porous, materials)
    assert found["E"] == pytest.approx((0, 0.6 / 1.4))
    assert found["G"][1] == pytest.approx(solid.lame[1] * 0.6 / 1.4)
    halves, alike = {1: 0.5, 2: 0.5}, {1: Isotropic(1, 0.2), 2: Isotropic(3, 0.2)}
    assert voigt_reuss_tensors(halves, alike) == pytest.approx(
        np.multiply.outer((1.5, 2), solid.matrix)
    )
    assert hashin_shtrikman(halves, alike)["E"] == pytest.approx((5 / 3, 1.8))


def test_the_surface_is_youngs_modulus():
    root = np.random.default_rng(1).normal(size=(6, 6))
    plate = np.diag([1.0, 1, 0, 0, 0, 1])
    directions = np.array([[1, 0, 0], [0.6, 0.8, 0], [0.6, 0, 0.8]])
    for matrix in (root @ root.T, plate @ root @ root.T @ plate):
        expected = [young_modulus(matrix, direction) for direction in directions]
        assert young_moduli(matrix, directions) == pytest.approx(expected)


def test_the_spread_over_parts_gives_the_standard_error_of_the_whole():
    def measure(part):
        if part.labels.shape[0] < 13:
            raise InputError("too small")
        return {"share": part.labels.mean()}

    volumes = np.random.default_rng(0).integers(0, 2, (40, 48, 48, 1))
    found = [spread(Volume(labels), ["share"], measure) for labels in volumes]
    quarters, _, halves = found[0]
    assert (quarters.shape, quarters.tiles, halves.shape) == ((12, 12, 1), 16, (24, 24, 1))
    assert np.isnan(quarters.values["share"]).all()
    assert halves.values["share"].mean() == pytest.approx(volumes[0].mean())
    variance = np.mean([parts[-1].standard_error("share") ** 2 for parts in found])
    assert variance == pytest.approx(0.25 / 48**2, rel=0.3)  # 120 degrees of freedom
