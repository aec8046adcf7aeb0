"""Choosing a device: on the command line, and for the pipeline's labellers."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from voxprop import InputError, Isotropic, Volume, stiffness
from voxprop.physics.elasticity import preconditioners
from voxprop.physics.pytorch import hardware
from voxprop.runtime import code

LABELS = gaussian_filter(np.random.default_rng(0).random((3, 10, 9, 8)), (0, 1, 1, 1)).argmax(0)
COMMANDS = {
    "stiffness": "--phase 1:E=70,nu=0.3 --phase 2:E=7,nu=0.2 --tol 0.03",
    "conductivity": "--phase 1:k=80 --phase 2:k=3",
    "tortuosity": "--label 0",
    "electrode": "--ni 0 --ysz 1 --pore 2 --voxel-size 36nm",
}
ELASTIC = {"0": {"E": 1, "nu": 0.3}, "1": {"E": 9, "nu": 0.3}, "2": {"E": 3, "nu": 0.1}}
LABELLERS = {
    "stiffness": {"materials": ELASTIC, "boundary": "periodic"},
    "early": {"materials": ELASTIC, "steps": 2},
    "any_solid": {"nu": (0.1, 0.4), "boundary": "periodic", "tol": 0.1},
    "conductivity": {"materials": {"1": {"k": 1}, "2": {"k": 5}}, "boundary": "uniform"},
    "electrode": {"ni": 0, "ysz": 1, "pore": 2, "voxel_size": "36nm"},
}

IN_STUDIES = {
    "early": "voxprop.studies.stiffness.early_stop:compute",
    "any_solid": "voxprop.studies.shipped.any_solid:compute",
}


@pytest.fixture
def solves(monkeypatch):
    """The device of each solve on tensors."""
    seen, running = [], hardware.running
    monkeypatch.setattr(hardware, "running", lambda *a: seen.append(a[0]) or running(*a))
    return seen


@pytest.mark.parametrize("command", COMMANDS)
def test_a_result_names_its_device_and_agrees_with_the_cpus(cli, solves, command, monkeypatch):
    # A device has the FFT alone, and at a loose `tol` only the same steps give the same digits.
    monkeypatch.setattr(preconditioners, "_quicker", lambda *_: preconditioners.Choice("fft"))
    np.save("a.npy", LABELS)
    line = f"{command} a.npy {COMMANDS[command]} --threads 1"
    plain = cli.json(line)
    assert plain["device"] == "cpu" and not solves
    ours = cli.json(line, "--device", "torch-cpu", "--fields", "a.vti")
    assert ours["device"] == "torch-cpu" and solves and Path("a.vti").exists()
    key = "tau_ni" if command == "electrode" else command
    found, expected = (np.ravel(r[key]) if type(r[key]) is list else r[key] for r in (ours, plain))
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-4)
    rows = map(str.split, cli.text(line, "--device", "torch-cpu").splitlines())
    assert ["device", "torch-cpu"] in rows


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_solves_its_parts_on_the_device_too(cli, solves, monkeypatch, command):
    def spread(volume, names, measure, progress):
        solves.clear()
        measure(volume)
        return []

    monkeypatch.setattr("voxprop.properties.subvolumes.spread", spread)
    np.save("a.npy", LABELS)
    cli.text(f"{command} a.npy {COMMANDS[command]} --threads 1 --device torch-cpu --report a.html")
    assert set(solves) == {"torch-cpu"}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("device", "cause"),
    [("gpu", "choose cpu, cuda"), ("cuda:", "no device"), ("cuda", "a CUDA build")],
)
def test_a_device_is_refused_before_the_file_is_read(cli, monkeypatch, command, device, cause):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert cause in cli.refusal(f"{command} missing.npy {COMMANDS[command]} --device {device}")


def old_driver():
    warnings.warn("The NVIDIA driver is too old (found 9). Please\nupdate it.", stacklevel=1)
    return False


@pytest.mark.parametrize(
    ("available", "device", "cause"),
    [
        (lambda: False, "cuda", "finds no GPU"),
        (old_driver, "cuda", "(The NVIDIA driver is too old (found 9));"),
        (lambda: True, "cuda:2", "cpu, cuda:0, cuda:1"),
        (lambda: True, "cuda:1", "(CUDA error: no kernel image);"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_one_line(cli, monkeypatch, available, device, cause):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image\nFor debugging ...")

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", available)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "ones", fail)
    assert cause in cli.refusal(f"tortuosity missing.npy --label 0 --device {device}")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("stiffness", "--scheme augmented-lagrangian"),
        ("conductivity", "--model folder"),
        ("electrode", "--model folder"),
    ],
)
def test_what_runs_only_on_the_cpu_does_not_fall_back_to_it(cli, command, option):
    line = f"{command} missing.npy {COMMANDS[command]} {option} --device torch-cpu"
    assert "only on the cpu" in cli.refusal(line)


@pytest.mark.parametrize(
    ("phases", "device", "message"),
    [
        ({1: Isotropic(1, 0.3)}, None, "no device None"),
        ({1: 70}, "cpu", "70, which is no material"),
    ],
)
def test_a_wrong_type_in_python_is_bad_input(phases, device, message):
    with pytest.raises(InputError, match=message):
        stiffness(LABELS > 0, phases, device=device)


def test_the_cpu_needs_no_pytorch_and_a_gpu_asks_for_it(tmp_path):
    np.save(tmp_path / "a.npy", LABELS)
    lines = [[name, str(tmp_path / "a.npy"), *more.split()] for name, more in COMMANDS.items()]
    script = f"""
import sys
from voxprop.cli import main
assert not any(map(main, {lines})) and "torch" not in sys.modules
sys.modules["torch"] = None
sys.exit(main({lines[0]} + ["--device", "cuda"]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "needs PyTorch" in done.stderr and "[gpu]" in done.stderr


@pytest.mark.parametrize("name", LABELLERS)
def test_a_label_takes_a_device_and_depends_on_its_code_but_not_on_pytorch(name):
    path = IN_STUDIES.get(name, f"property.{name}")
    compute, files = code.resolve(path), set()
    compute = compute if name in IN_STUDIES else compute.property.label
    volume = Volume(np.uint8(LABELS > 0) if name == "any_solid" else LABELS)
    expected = compute(volume, **LABELLERS[name]).values
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        found = compute(volume, **LABELLERS[name], device="torch-cpu").values
    finally:
        sys.setprofile(None)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)
    fingerprint = code.fingerprint([path, *code.device_code({"device": "torch-cpu"})])
    ran = {file for file in files if Path(file).parent == Path(hardware.__file__).parent}
    assert len(ran) >= 4
    assert ran <= {str(code.source(module)) for module in fingerprint}
    assert "torch" not in fingerprint


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_edit_to_the_tensor_code_relabels_only_on_a_device(tmp_path, monkeypatch, device):
    paths = ["property.stiffness", *code.device_code({"device": device})]
    module, source = "voxprop.physics.pytorch.green", code.source
    before = code.fingerprint(paths)
    edited = tmp_path / "green.py"
    edited.write_text(source(module).read_text("utf-8").replace("value=-1", "value=1"), "utf-8")
    monkeypatch.setattr(code, "source", lambda name: edited if name == module else source(name))
    after = code.fingerprint(paths)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == ({module} if device == "cuda" else set())
