import numpy as np
import pytest

from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.tensors import CUBE, VOIGT, rotate
from voxprop.prediction.symmetry import Symmetry, common_turns

ROWS, COLUMNS = np.triu_indices(3)
LETTERS = [f"S_{a}{b}" for n, a in enumerate(VOIGT) for b in VOIGT[n:]]


@pytest.mark.parametrize("names", [COMPONENTS, LETTERS])
def test_a_stiffness_turns_as_a_tensor_of_rank_4(names):
    values, symmetry = np.random.default_rng(0).normal(size=21), Symmetry(names)
    for q in CUBE:
        np.testing.assert_allclose(values @ symmetry.matrix(q), pack(rotate(unpack(values), q)))
    (block,) = symmetry.tensors()
    assert np.array_equal(values[block], unpack(values))


@pytest.mark.parametrize(
    "form", ["K{2}{3}", "k_{0}{1}_mD", "alpha_{1}{0}", "mine_{0}{1}", "q{2}{3}"]
)
def test_rank_2_values_by_axis_and_scalars_turn_together(form):
    pairs = zip(ROWS, COLUMNS, strict=True)
    names = [form.format("xyz"[i], "xyz"[j], i + 1, j + 1) for i, j in pairs]
    symmetry = Symmetry([*names, "tau_x", "tau_y", "tau_z", "d25", "Flux"])
    root = np.random.default_rng(0).normal(size=(3, 3))
    tensor, by_axis = root @ root.T, np.array([2, 3, 5])
    for q in CUBE:
        turned = [*(q @ tensor @ q.T)[ROWS, COLUMNS], *(abs(q) @ by_axis), 7, 11]
        values = np.array([*tensor[ROWS, COLUMNS], *by_axis, 7, 11])
        np.testing.assert_allclose(values @ symmetry.matrix(q), turned)


def test_a_shear_modulus_keeps_its_sign_and_a_lone_coupling_does_not():
    signs = Symmetry(["G_xy", "nu_xy", "k_xy", "K12", "C16", "C66"]).signs(np.array([1, 0, 0]))
    assert signs.tolist() == [1, 1, -1, -1, -1, 1]


def test_only_the_turns_that_keep_the_names_count():
    assert len(common_turns(("tau_z",))[0]) == len(common_turns(("tau_x", "tau_z"))[0]) == 16
    assert len(common_turns(("K11", "K12", "K22", "K33"), ("porosity",))[1]) == 16


@pytest.mark.parametrize("prefix", ["C_", "c", "measured_C"])
def test_a_stiffness_without_its_shears_keeps_its_signs_in_a_mirror(prefix):
    symmetry = Symmetry([f"{prefix}{index}" for index in (11, 12, 13)])
    assert (symmetry.signs(np.eye(3)) == 1).all()
