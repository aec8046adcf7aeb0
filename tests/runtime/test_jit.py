"""Compiled code is reused while it is right, and never otherwise."""

import os
import py_compile
import runpy
import subprocess
import sys

import pytest

from voxprop.runtime import faults

HELPER = "from voxprop.runtime.jit import inlined\n@inlined\ndef number(): return {}"
KERNEL = """from voxprop.runtime.jit import kernel
from lab.helper import number
@kernel
def f(): return number() + {}"""
CALL = "from lab.add import f; print(f(), sum(f.stats.cache_hits.values()))"


@pytest.fixture
def call(tmp_path):
    """Runs a kernel in a new process, and gives its value and its count of cache hits."""
    (lab := tmp_path / "lab").mkdir()
    (lab / "__init__.py").touch()
    env = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "home")}

    def called(helper, added, before=""):
        (lab / "helper.py").write_text(HELPER.format(helper))
        (lab / "add.py").write_text(KERNEL.format(added))
        command = [sys.executable, "-B", "-c", f"{before}\n{CALL}"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    return called


def test_an_edit_to_an_inlined_helper_in_another_file_recompiles(call, tmp_path):
    assert [call(1, 10), call(1, 10), call(2, 10)] == ["11 0", "11 1", "12 0"]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_no_kernel_of_an_earlier_version_runs_after_a_full_disk(call, tmp_path):
    assert call(1, 10) == "11 0"
    (index,) = tmp_path.rglob("*.nbi")
    room = index.stat().st_size + 100
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert faults.full_disk(Exception(call(1, 20, limit)))
    assert call(1, 20) == "21 0"


def test_a_kernel_runs_where_nothing_can_be_written(call, tmp_path):
    for blocked in ("lab/__pycache__", "home"):  # a file stops root too, as permissions do not
        (tmp_path / blocked).touch()
    assert call(1, 10) == "11 0"
    assert not list(tmp_path.rglob("*.nbc"))


def test_bytecode_that_was_cut_short_is_deleted_when_it_fails(tmp_path, monkeypatch):
    (tmp_path / "cut.py").write_text(f"a = {'a' * 2000!r}")
    os.truncate(py_compile.compile(tmp_path / "cut.py"), 1024)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(EOFError) as caught, faults.interruptible(tmp_path):
        runpy.run_module("cut")
    assert "run the command again" in faults.full_disk(caught.value)
    assert runpy.run_module("cut")["a"] == "a" * 2000
