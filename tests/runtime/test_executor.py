import operator
import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from voxprop.runtime.executor import TaskError, run


@pytest.mark.parametrize("workers", [1, 3])
def test_results_come_in_order_from_single_threaded_workers(workers):
    ticks = []
    tasks = [("slow", partial(time.sleep, 0.3)), ("threads", partial(os.getenv, "OMP_NUM_THREADS"))]
    tasks += [(str(n), partial(pow, n, 2)) for n in range(40)]
    results = list(run(tasks, workers=workers, progress=lambda: ticks.append(1)))
    assert results == [None, "1", *(n**2 for n in range(40))]
    assert len(ticks) == 42


def test_failures_are_named_and_the_rest_still_run(tmp_path):
    tasks = [(f"sample-{n}", partial(operator.truediv, 1, n % 20)) for n in range(1, 50)]
    tasks.append(("last", (tmp_path / "ran").touch))
    results = []
    with pytest.raises(TaskError, match=r"2 failed \(sample-20, sample-40\).*ZeroDivisionError"):
        results.extend(run(tasks, workers=1))
    assert results == [1 / n for n in range(1, 20)]
    assert (tmp_path / "ran").exists()


def test_a_crashed_worker_is_an_error_and_the_next_run_works():
    tasks = [("crash", partial(os._exit, 1)), *((str(n), int) for n in range(30))]
    with pytest.raises(TaskError, match="crash"):
        list(run(tasks, workers=1))
    assert list(run([("fine", int)], workers=1)) == [0]


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import functools, os, time; from voxprop.runtime.executor import run\n"
        "for pid in run([('a', os.getpid), ('b', functools.partial(time.sleep, 600))], workers=1):"
        " print(pid, flush=True)"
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
