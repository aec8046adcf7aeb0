import subprocess
import sys

import pytest

from voxprop.errors import InputError
from voxprop.runtime import memory

LAYOUTS = {
    "0::/job/step": ("job", "memory.max", "memory.current", "inactive_file"),
    "4:memory:/job/step": (
        "memory/job",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_inactive_file",
    ),
}


@pytest.mark.parametrize("line", LAYOUTS)
def test_the_limit_of_a_cgroup_above_the_process_counts(tmp_path, monkeypatch, line):
    folder, limit, usage, cached = LAYOUTS[line]
    (tmp_path / folder / "step").mkdir(parents=True)
    files = {limit: "9000000", usage: "3000000", "memory.stat": f"anon 5\n{cached} 2000000"}
    for name, text in (files | {f"step/{limit}": "max"}).items():
        (tmp_path / folder / name).write_text(text + "\n")
    (tmp_path / "cgroup").write_text(f"3:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.free_memory() == 8_000_000
    with pytest.raises(InputError, match="enough for 82 x 82 x 82; crop"):
        memory.require_memory((101, 101, 101), 8, "crop")
    memory.require_memory((100, 100, 100), 8, "crop")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the limits of a Linux process")
def test_ulimit_counts():
    code = "from voxprop.runtime.memory import free_memory; print(free_memory())"
    command = ["sh", "-c", 'ulimit -v 300000; exec "$0" -c "$1"', sys.executable, code]
    assert 10**8 < int(subprocess.check_output(command)) < 300_000 * 1024
