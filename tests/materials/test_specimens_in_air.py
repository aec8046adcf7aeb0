"""Dense and grey bodies that do not fill their image are divided by their own cross-section."""

import numpy as np
import pytest

import voxprop
from voxprop import InputError, Isotropic, PowerLaw

LAW, STEEL = PowerLaw(0, 1, 1, 0.3), Isotropic(200, 0.3, yield_stress=0.4)
PRESS = {"unit": "MPa", "voxel_size": "1mm", "platens": "sliding"}
X, Y, Z = np.indices((24, 24, 10))


@pytest.mark.parametrize(
    "body",
    [
        np.hypot(X - 11.5, Y - 11.5) < 8,
        np.hypot(X - 11.5, Y - 11.5) < 12,  # which touches the sides
        (abs(X - 9) < 5) & (abs(Y - 12) < 8),
    ],
)
def test_a_dense_body_has_its_solids_modulus(body):
    assert voxprop.compress(body, STEEL, **PRESS).modulus == pytest.approx(200, rel=2e-3)
    assert voxprop.compress(body * 70.0, LAW, **PRESS).modulus == pytest.approx(70, rel=2e-3)
    assert voxprop.stiffness(body * 70.0, LAW).E_z == pytest.approx(70, rel=2e-3)
    curve = voxprop.strength(body, STEEL, platens="sliding", strain=0.005, steps=1)
    assert curve.yield_strength == pytest.approx(0.4, rel=2e-3)
    whole = voxprop.compress(body, STEEL, mask="none", **PRESS)
    assert whole.modulus == pytest.approx(200 * body.mean(), rel=2e-3)


def test_the_cell_of_a_lattice_keeps_its_void():
    near = abs(np.indices((16, 16, 16)) - 7.5) < 2
    cell = near.sum(0) > 1
    assert voxprop.stiffness(cell * 70.0, LAW).boundary == "periodic"
    assert voxprop.compress(cell, STEEL, **PRESS).area == pytest.approx(256)


def test_a_cell_whose_only_strut_lies_across_the_load_has_no_strength():
    strut = (abs(X - 9) < 5) & (abs(Y - 12) < 8)
    assert voxprop.strength(strut, STEEL, axis="x").modulus == 0


def test_a_grey_specimen_in_a_bath_is_refused_with_remedies_that_work():
    body = np.hypot(X - 11.5, Y - 11.5) < 8
    grey = np.where(body, 1000, np.random.default_rng(0).normal(2, 3, body.shape))
    with pytest.raises(InputError, match="may be water or air"):
        voxprop.compress(grey, LAW, **PRESS)
    for remedy in {"cylinder": (11.5, 11.5, 8)}, {"threshold": 100}:
        found = voxprop.compress(grey, LAW, **remedy, **PRESS)
        assert found.modulus == pytest.approx(1000, rel=2e-3)
