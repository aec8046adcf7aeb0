"""The card through the command line, and in the pipeline's labellers."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from voxprop import Volume
from voxprop.cli import main
from voxprop.physics import gpu
from voxprop.physics.gpu import device
from voxprop.runtime import code

LABELS = np.array([[[0, 1, 2]] * 2, [[0, 1, 2], [1, 1, 2]], [[0, 1, 2]] * 2], np.uint8)
LAYERS = LABELS[:1, :1]  # the least that needs a solve
ELASTIC = "--phase 0:E=3,nu=0.2 --phase 1:E=70,nu=0.3 --phase 2:E=7,nu=0.2"
COMMANDS = {
    "stiffness": f"{ELASTIC} --tol 0.1",
    "compress": f"{ELASTIC} --unit GPa --voxel-size 1mm --tol 0.1",
    "conductivity": "--phase 1:k=80 --phase 2:k=3",
    "tortuosity": "--label 1",
    "permeability": "--label 1 --voxel-size 1um --tol 0.1",
    "electrode": "--ni 0 --ysz 1 --pore 2 --voxel-size 36nm",
}


@pytest.fixture
def solves(monkeypatch):
    """The name of the card, each time that it is used."""
    seen, running = [], device.running
    monkeypatch.setattr(device, "running", lambda name: seen.append(name) or running(name))
    return seen


@pytest.mark.parametrize("command", COMMANDS)
def test_a_result_names_its_device_and_its_report_solves_parts_there(
    command, solves, capsys, monkeypatch, tmp_path
):
    def spread(volume, names, measure, progress):
        solves.clear()
        measure(volume)
        return []

    monkeypatch.setattr("voxprop.properties.subvolumes.spread", spread)
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", LABELS[:, :1] if command == "stiffness" else LABELS)
    line = f"{command} a.npy {COMMANDS[command]} --mask none --threads 1 --device cuda"
    assert not main(f"{line} --fields a.vti --report a.html --json".split())
    assert json.loads(capsys.readouterr().out)["device"] == "cuda:0"
    assert set(solves) == {"cuda:0"}
    assert Path("a.vti").exists() and "cuda:0" in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("stiffness", "--scheme augmented-lagrangian"),
        ("conductivity", "--model folder"),
        ("electrode", "--model folder"),
    ],
)
def test_what_runs_only_on_the_cpu_does_not_fall_back_to_it(capsys, command, option):
    assert main(f"{command} missing.npy {COMMANDS[command]} {option} --device cuda".split()) == 2
    assert "only on the cpu" in capsys.readouterr().err


SOLIDS = {"0": {"E": 1, "nu": 0.3}, "1": {"E": 9, "nu": 0.3}, "2": {"E": 3, "nu": 0.1}}
LABELLERS = {
    "property.stiffness": {"materials": SOLIDS, "boundary": "periodic"},
    "voxprop.studies.stiffness.early_stop:compute": {"materials": SOLIDS, "steps": 2},
    "property.conductivity": {"materials": {"1": {"k": 1}, "2": {"k": 5}}, "boundary": "uniform"},
}


@pytest.mark.parametrize(("path", "options"), LABELLERS.items())
def test_a_label_takes_a_device_and_depends_on_its_code_but_not_on_cupy(path, options):
    compute, files = code.resolve(path), set()
    compute = compute.property.label if path.startswith("property") else compute
    volume = Volume(LABELS if "conductivity" in path else LAYERS)
    expected = compute(volume, **options).values
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        found = compute(volume, **options, device="cuda").values
    finally:
        sys.setprofile(None)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
    fingerprint = code.fingerprint([path, *code.device_code({"device": "cuda"})])
    ran = {file for file in files if Path(file).is_relative_to(gpu.__path__[0])}
    assert len(ran) >= 4
    assert ran <= {str(code.source(module)) for module in fingerprint}
    assert not {"cupy", "cupyx"} & fingerprint.keys()
