"""`voxprop design`."""

import json
from pathlib import Path

import numpy as np
import pytest

import voxprop
from voxprop.design.feasibility import checked_goal
from voxprop.morphology.connectivity import is_one_network

DESIGN = "design --phase 1:E=70,nu=0.33 --size 16 --threads 1 -o cell.npy"
SOLID = voxprop.Isotropic(70, 0.33)


def test_a_target_file_gives_the_cell_its_json_and_its_page(cli):
    np.savetxt("target.txt", target := voxprop.Isotropic(20, 0.25).matrix)
    found = cli.json(f"{DESIGN} -o cell.stl --target target.txt --report cell.html")
    solved = cli.json("stiffness cell.stl --phase 1:E=70,nu=0.33 --size 32 --no-resolution")
    assert np.array(found["stiffness"]) == pytest.approx(np.array(solved["stiffness"]), abs=0.03)
    error = np.linalg.norm(found["stiffness"] - target) / np.linalg.norm(target)
    assert found["target_error"] == pytest.approx(error) and error <= 0.01
    assert found["solid_fraction"] == pytest.approx(solved["fractions"]["1"], rel=0.01)
    assert (found["met"], found["missed"]) == (True, []) and Path("cell.stl").exists()
    page = Path("cell.html").read_text("utf-8")
    assert "target within 1%" in page and page.count("<img") == 4


def test_a_family_is_searched_and_a_missed_constraint_has_its_own_status(cli):
    pytest.importorskip("optuna")
    line = f"{DESIGN} --family octet --trials 12 --objective E_z --where solid_fraction<=0.5"
    found = cli.json(line)
    assert 0.4 < found["solid_fraction"] <= 0.5 and found["target_error"] is None
    assert found["search"]["parameters"] == pytest.approx(
        {"solid_fraction": found["solid_fraction"]}, abs=0.04
    )
    line += " --overwrite"
    assert cli.json(line) == found
    status, out, _ = cli(f"{line} --where nu_xy<=0 --json")
    assert (status, json.loads(out)["missed"]) == (3, ["nu_xy<=0"])


def test_every_family_can_be_searched():
    pytest.importorskip("optuna")
    from voxprop.pipeline.family_search import families, search_family

    goal = checked_goal({1: SOLID}, None, 0.01, "E_z", False, ())
    assert {"rtp", "zeolite", "spheres", "reentrant"} <= set(families())
    for family in families():
        assert is_one_network(search_family(goal, family, 16, 3, 0, 1).volume.labels > 0), family


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--target stiff.npy", "Voigt bound"),
        ("--target stiff.npy -o stiff.npy", "input file"),
        ("--target absent.txt", "absent.txt"),
        ("--objective E_x -o cell.png", "cannot write"),
        ("--objective E_x --where E_x>=71", "loosen --where"),
        ("--objective E_x --min-feature 5", "lower --min-feature"),
        ("--objective E_x --within 0.1", "only --target"),
        ("--objective E_x --family octet --no-closed-pores", "leave out --no-closed-pores"),
        ("--objective E_x --trials 5", "only --family"),
        ("--objective E_x --family octet --min-feature 2", "its own features"),
    ],
)
def test_a_refusal_writes_nothing(cli, more, cause):
    np.save("stiff.npy", 2 * SOLID.matrix)
    assert cause in cli.refusal(f"{DESIGN} {more}")
    assert not Path("cell.npy").exists()


def test_a_family_s_cell_that_cannot_fit_is_refused_unbuilt(cli, monkeypatch):
    pytest.importorskip("optuna")
    monkeypatch.setattr("voxprop.pipeline.family_search._cell", lambda *_: pytest.fail("built"))
    assert "lower --size" in cli.refusal(f"{DESIGN} --objective E_x --family rtp --size 50000")


def test_a_family_needs_optuna(cli, monkeypatch):
    monkeypatch.setattr("voxprop.cli.design.find_spec", lambda name: None)
    assert "pipeline extra" in cli.refusal(f"{DESIGN} --objective E_x --family octet")
