"""Conductivity tensors, expansion, wave speeds and the card, as their user meets them."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import voxprop
from voxprop.properties import Property

RESIN, GLASS = "0:E=3.5,nu=0.35,alpha=6e-5,density=1.2", "1:E=72,nu=0.22,alpha=5e-6,density=2.5"
BOTH = f"--phase {RESIN} --phase {GLASS} --no-resolution"


@pytest.fixture
def files(cli, monkeypatch):
    """Three volumes. Tables are made in this process."""
    monkeypatch.setattr(
        "voxprop.runtime.executor.Executor.run", lambda _, tasks, *__: (call() for _, call in tasks)
    )
    np.save("block.npy", np.ones((3, 3, 3), np.uint8))
    np.save("layers.npy", np.tile([0, 1, 1, 1], (2, 2, 1)))
    np.save("fibre.npy", np.pad(np.ones((4, 4), np.uint8), 2))


@pytest.mark.parametrize(
    "constants",
    [
        "k = [[1, 0, 0], [0, 5.5, -4.5], [0, -4.5, 5.5]]",
        "k_axial = 10\nk_transverse = 1\naxis = [0, -1, 1]",
        "k = [1, 1, 10]\neuler = [0, 45, 0]",
    ],
)
def test_a_materials_file_gives_a_conductivity_tensor(cli, files, constants):
    Path("k.toml").write_text(f"[1]\nE = 1\nnu = 0.3\n{constants}")
    found = cli.json("conductivity block.npy --phase k.toml")
    tensor = [[1, 0, 0], [0, 5.5, -4.5], [0, -4.5, 5.5]]
    assert np.array(found["conductivity"]) == pytest.approx(np.array(tensor), abs=1e-5)
    assert np.allclose(found["phases"]["1"]["k"], tensor) and found["surface"] == "stepped"


def test_orientations_turn_a_conductivity(cli, files):
    Path("grains.csv").write_text("label,phi1,Phi,phi2\n1,20,50,70\n")
    line = "conductivity block.npy --phase all:k_axial=4,k_transverse=1 --orientations grains.csv"
    axis = Rotation.from_euler("ZXZ", [20, 50, 70], degrees=True).apply([0, 0, 1])
    assert np.allclose(cli.json(line)["conductivity"], np.eye(3) + 3 * np.outer(axis, axis))


def test_a_bad_tensor_is_refused_with_its_file_and_section(cli, files):
    Path("k.toml").write_text("[1]\nk = [[1, 2, 0], [2, 1, 0], [0, 0, 1]]")
    said = cli.refusal("conductivity block.npy --phase k.toml")
    assert "k.toml, [1]" in said and "not positive definite" in said


def test_expansion_fills_a_table_a_page_and_a_studys_labels(cli, files):
    cli.text(f"expansion layers.npy fibre.npy {BOTH} --threads 1 -o alpha.csv")
    layers, fibre = csv.DictReader(Path("alpha.csv").read_text().splitlines())
    in_plane = np.average([6e-5, 5e-6], weights=[3.5 / 0.65, 3 * 72 / 0.78])
    assert float(layers["alpha_xx"]) == pytest.approx(in_plane, rel=1e-3)
    assert fibre["alpha_zz"] == "" != fibre["alpha_xx"]
    cli.text(f"expansion layers.npy {BOTH} --report alpha.html")
    assert "Thermal expansion by direction" in Path("alpha.html").read_text("utf-8")
    materials = cli.json(f"expansion layers.npy {BOTH}")["phases"]
    labels = Property.of(voxprop.expansion).label(voxprop.load("layers.npy"), materials=materials)
    assert dict(zip(*labels[:2], strict=True))["alpha_yy"] == pytest.approx(in_plane, rel=1e-3)


def test_waves_across_layers_have_the_speeds_of_backus(cli, files):
    found = cli.json(f"stiffness layers.npy {BOTH}")
    lam, mu = np.transpose([voxprop.Isotropic(3.5, 0.35).lame, voxprop.Isotropic(72, 0.22).lame])
    shares, density = np.array([0.25, 0.75]), 0.25 * 1.2 + 0.75 * 2.5
    moduli = {"vp_z": 1 / (shares @ (1 / (lam + 2 * mu))), "vs1_x": shares @ mu}
    moduli["vs2_x"] = moduli["vs1_z"] = 1 / (shares @ (1 / mu))
    assert found["density"] == pytest.approx(density)
    for name, modulus in moduli.items():
        assert found["wave_speeds"][name] == pytest.approx(np.sqrt(modulus / density), rel=1e-3)
    assert "km/s for GPa and g/cm³" in cli.text(f"stiffness layers.npy {BOTH}")
    assert "density" not in cli.json(f"stiffness layers.npy --phase {RESIN} --phase 1:E=9,nu=0")


def test_a_wave_in_a_tilted_crystal_has_the_speed_of_its_own_direction():
    turn = Rotation.align_vectors([[1, 0, 0]], [[1, 1, 1]])[0]
    copper = voxprop.Cubic(168.4, 121.4, 75.4, density=8.96).rotated(turn)
    result = voxprop.stiffness(np.ones((2, 2, 2), int), {1: copper})
    moduli = np.array([168.4 + 2 * 121.4 + 4 * 75.4, 168.4 - 121.4 + 75.4]) / 3
    assert [result.vp_x, result.vs1_x] == pytest.approx(np.sqrt(moduli / 8.96))


def test_a_section_gives_its_prisms_moduli_on_request(cli, files):
    line = "stiffness fibre.npy --phase 0:E=3,nu=0.3 --phase 1:E=70,nu=0.3"
    assert cli.json(line)["engineering_constants"]["E_z"] is None
    along = cli.json(line, "--prism")["engineering_constants"]["E_z"]
    assert along == pytest.approx(0.75 * 3 + 0.25 * 70, rel=1e-3)
    assert "E_z" in cli.text(line, "--prism") and "E_z" not in cli.text(line)


def test_export_writes_a_card_and_keeps_a_users_deck(cli, files):
    cli.text(f"stiffness layers.npy {BOTH} --export ply.inp")
    assert "NAME=PLY_ABAQUS" in (card := Path("ply.inp").read_text()) and "*DENSITY\n2.175" in card
    Path("job.inp").write_text("*HEADING\n")
    assert "was edited" in cli.refusal(f"stiffness missing.npy {BOTH} --export job.inp")
    assert "one file" in cli.refusal(f"stiffness layers.npy {BOTH} --export new.inp -o table.csv")
    assert Path("job.inp").read_text() == "*HEADING\n"


def test_a_study_is_labelled_with_a_stored_tensor():
    stored = {"1": {"k": [[2, 1, 0], [1, 2, 0], [0, 0, 5]]}}
    block = voxprop.Volume(np.ones((2, 2, 2), int))
    labels = Property.of(voxprop.conductivity).label(block, materials=stored)
    assert labels.values == pytest.approx([2, 1, 0, 2, 0, 5], abs=1e-6)


def test_screen_weighs_with_the_materials_densities(cli, files):
    Path("cells").mkdir()
    Path("layers.npy").rename("cells/layers.npy")
    cli.text(f"screen cells --phase {RESIN} --phase {GLASS} --objective E_x --per-mass -o best.csv")
    (row,) = csv.DictReader(Path("best.csv").read_text().splitlines())
    assert float(row["objective"]) == pytest.approx(float(row["E_x"]) / 2.175, rel=1e-5)
