import errno
import operator
import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from voxprop.errors import InputError
from voxprop.runtime import executor as module
from voxprop.runtime.compute import Compute
from voxprop.runtime.executor import Executor, TaskError
from voxprop.runtime.memory import require_memory

GB = 10**9


def run(tasks, progress=None, **compute):
    with Executor(Compute(**compute)) as executor:
        yield from executor.run(tasks, progress)


def numbered(calls):
    return [(str(n), call) for n, call in enumerate(calls)]


@pytest.mark.parametrize("workers", [1, 3])
def test_results_come_in_order_from_single_threaded_workers(workers):
    ticks = []
    tasks = [("slow", partial(time.sleep, 0.3)), ("threads", partial(os.getenv, "OMP_NUM_THREADS"))]
    tasks += [(str(n), partial(pow, n, 2)) for n in range(40)]
    results = list(run(tasks, lambda: ticks.append(1), workers=workers))
    assert results == [None, "1", *(n**2 for n in range(40))]
    assert len(ticks) == 42


def test_tasks_are_drawn_only_a_little_ahead():
    drawn = []
    tasks = (drawn.append(n) or (str(n), partial(time.sleep, 0.3 * (n == 0))) for n in range(500))
    for done, _ in enumerate(run(tasks, workers=2)):
        assert len(drawn) - done <= 32
    assert done == 499


def test_a_slow_task_holds_up_no_other_if_the_order_is_free(tmp_path):
    def slow():
        deadline = time.monotonic() + 20
        while not (tmp_path / "last").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return (tmp_path / "last").exists()

    tasks = [("slow", slow), *numbered(100 * [int]), ("last", (tmp_path / "last").touch)]
    with Executor(Compute(workers=2)) as executor:
        outcomes = dict(executor.finished(tasks, ordered=False))
    assert len(outcomes) == 102 and outcomes["slow"].result()


def test_failures_are_named_and_the_rest_still_run(tmp_path):
    tasks = [(f"sample-{n}", partial(operator.truediv, 1, n % 20)) for n in range(1, 50)]
    tasks.append(("last", (tmp_path / "ran").touch))
    results = []
    with pytest.raises(TaskError, match=r"2 failed \(sample-20, sample-40\).*ZeroDivisionError"):
        results.extend(run(tasks, workers=1))
    assert results == [1 / n for n in range(1, 20)]
    assert (tmp_path / "ran").exists()


def test_a_task_that_kills_its_process_is_the_only_one_to_fail(tmp_path):
    def dies_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        (tmp_path / "again").touch()

    tasks = [("crash", partial(os._exit, 1)), ("once", dies_once)]
    tasks += numbered((tmp_path / str(n)).touch for n in range(30))
    with pytest.raises(TaskError, match=r"^1 failed \(crash\).*killed twice"):
        list(run(tasks, workers=2))
    assert len(list(tmp_path.iterdir())) == 32


def test_processes_that_were_killed_while_idle_cost_no_task():
    with Executor(Compute(workers=3)) as executor:
        idle = set(executor.run(numbered(3 * [lambda: time.sleep(0.2) or os.getpid()])))
        for pid in idle:
            psutil.Process(pid).kill()
        assert len(idle) == 3 and list(executor.run([("next", int)])) == [0]


def test_a_full_disk_stops_the_other_tasks(tmp_path):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    tasks = [("full", full), *numbered((tmp_path / str(n)).touch for n in range(100))]
    with pytest.raises(OSError, match="No space left"):
        list(run(tasks, workers=1))
    assert len(list(tmp_path.iterdir())) < 10


@pytest.mark.parametrize(("free", "memory", "most"), [(2.5, 1.0, 2), (9, 5, 1), (0.1, 1.0, 1)])
def test_no_more_workers_start_than_fit_in_memory(monkeypatch, free, memory, most):
    monkeypatch.setattr(module, "machine_memory", lambda: int(free * GB))
    tasks = numbered(12 * [lambda: time.sleep(0.02) or os.getpid()])
    assert len(set(run(tasks, workers=6, memory=memory))) == most


def test_a_task_that_needs_more_than_its_share_waits_for_room(monkeypatch, tmp_path):
    def work(name, needed):
        """How many others were at work beside it."""
        require_memory((10, 10, 10), needed / 1000, "")
        (tmp_path / name).touch()
        time.sleep(0.2)
        others = len(list(tmp_path.iterdir())) - 1
        (tmp_path / name).unlink()
        return others

    monkeypatch.setattr(module, "machine_memory", lambda: 2 * GB)
    needs = [0.6 * GB, 0.6 * GB, 0, 0.6 * GB, *(12 * [0.4 * GB])]
    calls = (partial(work, str(n), needed) for n, needed in enumerate(needs))
    others = list(run(numbered(calls), workers=2))
    assert others[0] == others[1] == others[3] == 0
    assert max(others[4:]) == 1
    with pytest.raises(TaskError, match="MemoryRefusal: 10 x 10 x 10 voxels need 1,000,000"):
        list(run([("huge", partial(work, "huge", 1e15))], workers=2))


def test_workers_follow_the_working_directory(tmp_path, monkeypatch):
    with Executor(Compute(workers=1)) as executor:
        for folder in tmp_path, tmp_path.parent:
            monkeypatch.chdir(folder)
            assert list(executor.run([("cwd", os.getcwd)])) == [str(folder)]


@pytest.mark.parametrize(
    "setting",
    [{"workers": 0}, {"memory": "4GB"}, {"dashboard": 70000}, {"scheduler": "slrum"}],
    ids=str,
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(InputError, match=str(*setting.values())):
        Compute(**setting)


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import functools, os, time; from voxprop.runtime.executor import Compute, Executor\n"
        "tasks = [('a', os.getpid), ('b', functools.partial(time.sleep, 600))]\n"
        "for pid in Executor(Compute(workers=1)).run(tasks): print(pid, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    try:
        for _ in range(300):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.1)
    except psutil.NoSuchProcess:
        return
    worker.kill()
    pytest.fail("the worker outlived its parent")


def test_a_process_that_has_grown_is_replaced_without_a_warning_or_a_lost_task(recwarn):
    def grow():
        sys.kept = b"x" * 350_000_000
        time.sleep(1.1)  # loky looks once a second

    first, _, *later = run(numbered([os.getpid, grow, os.getpid, os.getpid]), workers=1)
    assert later[0] == later[1] != first
    assert not recwarn.list
