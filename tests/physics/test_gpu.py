"""Runs tests/gpu in numba's CUDA simulator, and compiles every kernel that they launch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="numba-cuda has no build for it")
FOLDER = Path(__file__).parents[1] / "gpu"


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """The run, and the file of its kernels with the types of their arguments."""
    file = tmp_path_factory.mktemp("gpu") / "launches"
    options = "-q", "-p", "no:cacheprovider", "--basetemp", file.with_name("tests")
    environment = {"NUMBA_ENABLE_CUDASIM": "1", "VOXPROP_LAUNCHES": str(file)}
    return python("-m", "pytest", FOLDER, *options, **environment), file


def test_the_simulated_card_agrees_with_the_cpu(simulated):
    run = simulated[0]
    assert run.returncode == 0, run.stdout + run.stderr


def test_every_kernel_compiles_with_double_precision_only_in_sums(simulated):
    run = python(FOLDER / "ptx.py", simulated[1])
    assert run.returncode == 0, run.stderr
