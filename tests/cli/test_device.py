"""Choosing a device where there is no card. tests/gpu/test_commands.py has the rest."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from voxprop import InputError, Isotropic, stiffness
from voxprop.runtime import code

LABELS = gaussian_filter(np.random.default_rng(0).random((3, 10, 9, 8)), (0, 1, 1, 1)).argmax(0)
COMMANDS = {
    "stiffness": "--phase 1:E=70,nu=0.3 --phase 2:E=7,nu=0.2 --tol 0.03",
    "conductivity": "--phase 1:k=80 --phase 2:k=3",
    "tortuosity": "--label 0",
    "electrode": "--ni 0 --ysz 1 --pore 2 --voxel-size 36nm",
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("device", ["gpu", "cuda:", "torch-cpu"])
def test_a_device_is_refused_before_the_file_is_read(cli, command, device):
    line = f"{command} missing.npy {COMMANDS[command]} --device {device}"
    assert f"no device {device!r}; choose cpu, cuda" in cli.refusal(line)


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


def test_the_cpu_needs_no_cupy_and_a_gpu_asks_for_it(tmp_path):
    np.save(tmp_path / "a.npy", LABELS)
    lines = [[name, str(tmp_path / "a.npy"), *more.split()] for name, more in COMMANDS.items()]
    script = f"""
import sys
from voxprop.cli import main
assert not any(map(main, {lines})) and not {{"cupy", "torch"}} & sys.modules.keys()
sys.modules["cupy"] = None
sys.exit(main({lines[0]} + ["--device", "cuda"]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "needs CuPy" in done.stderr and "[gpu]" in done.stderr


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_edit_to_the_cards_code_relabels_only_on_a_device(tmp_path, monkeypatch, device):
    paths = ["property.stiffness", *code.device_code({"device": device})]
    module, source = "voxprop.physics.gpu.vectors", code.source
    before = code.fingerprint(paths)
    edited = tmp_path / "vectors.py"
    edited.write_text(source(module).read_text("utf-8").replace("1024", "512"), "utf-8")
    monkeypatch.setattr(code, "source", lambda name: edited if name == module else source(name))
    after = code.fingerprint(paths)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == ({module} if device == "cuda" else set())
