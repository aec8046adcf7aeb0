"""Designs from end to end, on the smallest grid."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh
from scipy import ndimage

import voxprop
from voxprop.design import inverse
from voxprop.morphology.connectivity import is_one_network
from voxprop.physics.elasticity.bounds import hashin_shtrikman
from voxprop.physics.elasticity.materials import VOID
from voxprop.physics.elasticity.tensors import relative_error, rotate
from voxprop.volume.writing import save

SOLID = voxprop.Isotropic(70, 0.33)
PHASES = {1: SOLID}


@pytest.fixture(scope="module")
def target():
    """With all 21 terms."""
    cell = voxprop.generate("spline", size=16, seed=0, index=0)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    return rotate(voxprop.stiffness(cell, PHASES, boundary="periodic").matrix, turn)


@pytest.fixture(scope="module")
def designed(target):
    return voxprop.design(PHASES, size=16, target=target, threads=1)


def read_back(result, folder, times):
    save(result.volume, file := folder / "cell.stl")
    return voxprop.stiffness(file, result.phases, size=times * result.shape[0], tol=2e-3)


def test_a_target_is_met_by_the_surface_of_the_binary_cell(designed, target, tmp_path):
    labels = designed.volume.labels
    assert set(np.unique(labels)) == {0, 1} and is_one_network(labels == 1)
    again = read_back(designed, tmp_path, 2).matrix
    assert designed.target_error == pytest.approx(relative_error(again, target), abs=1e-3)
    assert designed.target_error <= 0.01 and not designed.missed
    mesh = trimesh.load_mesh(tmp_path / "cell.stl")
    assert mesh.is_watertight and designed.solid_fraction == pytest.approx(mesh.volume / 16**3)


def test_a_soft_cell_is_what_it_says_on_a_finer_grid_too(tmp_path):
    result = voxprop.design(
        {1: voxprop.Isotropic(110, 0.34)}, target=voxprop.Isotropic(1, 0.3).matrix
    )
    error = relative_error(read_back(result, tmp_path, 4).matrix, result.matrix)
    assert not result.missed and error < 0.025 and error < result.uncertainty["resolution"]


def test_a_constraint_holds_on_a_finer_grid_too(tmp_path):
    aim = {"objective": "solid_fraction", "lowest": True, "where": "E_z>=10"}
    result = voxprop.design(PHASES, size=16, **aim)
    assert 10 <= read_back(result, tmp_path, 4).E_z == pytest.approx(result.E_z, rel=0.02)


def test_a_cubic_cell_without_closed_pores_is_nearly_as_stiff():
    aim = {"objective": "K_hill", "where": "solid_fraction<=0.4", "min_feature": 2}
    free, drained = (
        voxprop.design(PHASES, size=16, symmetry="cubic", closed_pores=allowed, **aim)
        for allowed in (True, False)
    )
    assert "Closed pores" in str(free) and "Closed pores" not in str(drained)
    labels = drained.volume.labels
    assert is_one_network(labels == 0) and is_one_network(labels == 1) and not drained.missed
    assert np.array_equal(labels, labels[::-1].transpose(1, 2, 0))
    assert np.array_equal(labels, labels.swapaxes(0, 1)) and drained.K_hill > 0.7 * free.K_hill


def test_no_part_is_thinner_than_the_minimum_feature(designed):
    labels, ball = designed.volume.labels, ndimage.generate_binary_structure(3, 2)
    assert np.array_equal(ndimage.grey_opening(labels, footprint=ball, mode="wrap"), labels)


def test_the_seed_alone_decides_the_cell(designed, target):
    shares = []
    same = voxprop.design(PHASES, size=16, target=target, threads=2, progress=shares.append)
    other = voxprop.design(PHASES, size=16, target=target, seed=1)
    assert np.array_equal(same.volume.labels, designed.volume.labels)
    assert not np.array_equal(other.volume.labels, designed.volume.labels)
    assert shares == sorted(shares) and shares[-1] == 1


def test_the_lightest_cell_is_near_a_column_in_any_unit():
    """A column of area E_z / E is the lightest that there is. Two struts join it to the next."""
    steel = {7: voxprop.Isotropic(2e11, 0.3)}
    aim = {"objective": "solid_fraction", "lowest": True, "where": "E_z>=4e10"}
    result = voxprop.design(steel, size=16, min_feature=2, **aim)
    assert result.E_z >= 4e10 and 0.2 <= result.solid_fraction <= 0.2 + 2 * 4 / 16**2
    assert is_one_network(result.volume.labels == 7)


def test_a_poissons_ratio_turns_negative():
    result = voxprop.design(PHASES, size=16, min_feature=2, objective="E_x", where="nu_xy<=-0.1")
    assert result.nu_xy <= -0.1 and result.constraints == {"nu_xy<=-0.1": result.nu_xy}


def test_a_missed_target_is_reported_with_the_best_start(monkeypatch):
    """The Voigt bound allows it, but no isotropic cell exceeds the Hashin-Shtrikman bound."""
    monkeypatch.setattr(inverse, "STARTS", 2)
    result = voxprop.design(
        PHASES, size=16, target=0.45 * SOLID.matrix, where="solid_fraction<=0.5"
    )
    assert result.missed == ("target",) and result.solid_fraction <= 0.5
    assert result.target_error > 0.2 and result.search["starts"] == 2
    assert "misses the target" in str(result) and result.to_dict()["met"] is False


def test_the_result_shows_itself_as_the_others_do(designed):
    assert "target within 1%" in str(designed) and "target_error" in designed._repr_html_()
    assert designed.plot("sample").axes and designed.with_fields().fields is not None
    assert designed.with_fields().target_error == designed.target_error


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"target": 1.01 * SOLID.matrix}, "Voigt bound"),
        ({"target": voxprop.Isotropic(30, -0.6).matrix}, "Voigt bound"),  # in shear alone
        ({"target": 0.31 * SOLID.matrix, "where": "solid_fraction<=0.3"}, "at least 0.31"),
        ({"target": np.diag([1, 1, 1, 1, 1, -1])}, "positive definite"),
        ({"target": np.diag([1, 1, 1, 1, 1, 0])}, "positive definite"),
        ({"target": np.full((6, 6), np.nan)}, "no stiffness"),
        ({"target": [[1, 2], [3]]}, "no stiffness"),
        ({"target": np.eye(6), "within": 0}, "`within`"),
        ({"target": np.eye(6), "lowest": True}, "`lowest`"),
        ({"target": np.eye(6), "objective": "E_x"}, "one aim"),
        ({"target": np.diag([2, 1, 1, 1, 1, 1]), "symmetry": "cubic"}, "nearest tensor"),
        ({"target": np.eye(6) + 0.1, "symmetry": "mirror"}, "nearest tensor"),
        ({"objective": "E_x", "symmetry": "round"}, "no symmetry"),
        ({}, "one aim"),
        ({"objective": "K_xx"}, "not understood"),
        ({"objective": "E_x", "where": ["E_z>=22", "solid_fraction<=0.3"]}, "Voigt bound"),
        ({"objective": "E_x", "where": ["K_hill>=8.8", "solid_fraction<=0.3"]}, "Hashin"),
        ({"objective": "E_x", "where": ["E_z>=5", "e_z<=4"]}, "no range"),
        ({"objective": "E_x", "where": "C14>=27"}, "cannot hold"),
        ({"objective": "E_x", "where": "G_xy<=0"}, "cannot hold"),
        ({"objective": "E_x", "where": "nu_hill<=-1.1"}, "cannot hold"),
        ({"objective": "E_x", "where": "solid_fraction>=30"}, "cannot hold"),
        ({"objective": "E_x", "where": "solid_fraction<=0.005"}, "one strut"),
        ({"objective": "E_x", "min_feature": 9}, "a quarter"),
        ({"objective": "E_x", "min_feature": 2.5}, "whole number"),
        ({"objective": "E_x", "size": 8}, "16 or more"),
        ({"objective": "E_x", "size": 5000}, "memory"),
        ({"objective": "E_x", "phases": {1: SOLID, 2: SOLID}}, "one solid"),
        ({"objective": "E_x", "phases": {0: SOLID}}, "one solid"),
    ],
)
def test_what_cannot_be_met_is_refused_before_any_work(request_, cause):
    with pytest.raises(voxprop.InputError, match=cause):
        voxprop.design(**{"phases": PHASES, "progress": pytest.fail, **request_})


def test_the_function_is_not_hidden_by_the_package_of_its_name():
    code = (
        "import inspect, voxprop.design.objectives; from voxprop import design;"
        "from voxprop.design import goal; assert inspect.isfunction(design);"
        "assert voxprop.design is design"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_coarse_cell_gets_a_high_bulk_modulus():
    """It must leave the uniform grey, and pierce three walls of the least thickness, at a loss."""
    result = voxprop.design(PHASES, size=16, objective="K_hill", where="solid_fraction<=0.4")
    bound = hashin_shtrikman({0: 0.6, 1: 0.4}, {0: VOID, 1: SOLID})["K"][1]
    assert 0.39 < result.solid_fraction <= 0.4 and 0.6 * bound < result.K_hill < bound
