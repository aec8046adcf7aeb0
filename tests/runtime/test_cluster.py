"""Real Dask schedulers and workers, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client

import voxprop
from voxprop.cli import main
from voxprop.pipeline.job import Job
from voxprop.pipeline.stages import generate, label
from voxprop.runtime import cluster
from voxprop.runtime.compute import ClusterError, Compute
from voxprop.runtime.executor import Executor, TaskError
from voxprop.runtime.memory import require_memory

ON_LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
# Labels as usual. While the file `armed` exists, the third structure kills its Dask worker.
LABELLER = """
import itertools, os, pathlib, signal, time
from voxprop.properties.stiffness import stiffness
calls = itertools.count()
def compute(volume, **options):
    if next(calls) == 2 and pathlib.Path("armed").exists():
        pathlib.Path("armed").rename("fired")
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
    return stiffness.property.label(volume, **options)
"""
SBATCH = """#!/bin/sh
if grep -q -e '-p closed' "$1"; then echo 'invalid partition: closed' >&2; exit 1; fi
cp "$1" job.sh
setsid sh job.sh > job.log 2>&1 &
echo "Submitted batch job $!"
"""


@contextmanager
def running(folder, *workers):
    """The scheduler's file and process, and the workers' processes. They start in `folder`."""
    file, processes = folder / "scheduler.json", []
    try:
        for options in (("scheduler", "--port", "0"), *(("worker", *each) for each in workers)):
            command = [sys.executable, "-m", "dask", *options, *ON_LOOPBACK]
            command += ["--scheduler-file", file]
            processes.append(subprocess.Popen(command, cwd=folder, start_new_session=True))
        with Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=120)
        yield str(file), *processes
    finally:
        for process in processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """One worker as `dask worker` starts it, under a nanny, with two threads and 3 GB."""
    worker = "--nthreads", "2", "--memory-limit", "3GB"
    with running(tmp_path_factory.mktemp("dask"), worker) as (file, *_):
        yield file


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    (tmp_path / "a study").mkdir()
    monkeypatch.chdir(tmp_path / "a study")
    monkeypatch.syspath_prepend(tmp_path / "a study")
    for name in ("DVC_ROOT", "VOXPROP_CACHE"):
        monkeypatch.delenv(name, raising=False)


def run(scheduler, *calls, modules=(), **compute):
    with Executor(Compute(scheduler, **compute)) as executor:
        tasks = ((str(n), executor.checked(call, modules)) for n, call in enumerate(calls))
        return list(executor.run(tasks))


def test_labels_equal_the_pools_though_a_worker_is_killed(tmp_path, monkeypatch):
    def labels(name, executor):
        monkeypatch.setenv("VOXPROP_CACHE", f"cache-{name}")
        draw = {
            "options": {"size": 16},
            "parts": {"scored": {"role": "scored", "samples": 12, "seed": 3}},
        }
        solve = {"materials": {"1": {"E": 70, "nu": 0.33}}, "boundary": "periodic"}
        job = partial(Job, name, subject="cells", executor=executor)
        with executor:
            generate.run(
                job("generate", settings={"path": "voxprop.structures.rtp:generate"} | draw)
            )
            label.run(job("label", settings={"path": "killing:compute", "options": solve}))
        with np.load(f"data/{name}/labels/cells/labels.npz") as arrays:
            return arrays["values"]

    Path("killing.py").write_text(LABELLER)
    expected = labels("pool", Executor(Compute(workers=1)))
    assert expected.shape == (12, 21) and (expected[:, 0] > 0).all()
    Path("armed").touch()
    with running(tmp_path, *2 * [("--nthreads", "1", "--no-nanny")]) as (file, head, *workers):
        assert labels("dask", Executor(Compute(file))).tobytes() == expected.tobytes()
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}

        monkeypatch.setattr(cluster, "PATIENCE", 1)
        with pytest.raises(ClusterError, match="has gone; start it"):
            run(file, partial(os.kill, head.pid, signal.SIGKILL), *9 * [partial(time.sleep, 1)])
    assert not list(Path().glob(".voxprop-*"))


def test_a_workers_threads_are_processes_of_one_thread_within_its_memory(scheduler):
    def facts():
        import numba
        from threadpoolctl import threadpool_info

        time.sleep(0.2)
        threads = {pool["num_threads"] for pool in threadpool_info()}
        return os.getpid(), *threads, numba.config.NUMBA_NUM_THREADS

    found = set(run(scheduler, *6 * [facts]))
    assert len(found) == 2 and {each[1:] for each in found} == {(1, 1)}
    assert len(set(run(scheduler, *4 * [os.getpid], memory=2))) == 1
    needs = (partial(require_memory, (1000, 1000, 1000), size, "") for size in (1.2, 3.1))
    with pytest.raises(TaskError, match=r"^1 failed \(1\).*need 3.1 GB"):
        run(scheduler, *needs)


def test_failures_are_named(scheduler):
    with pytest.raises(TaskError, match=r"2 failed \(1, 3\); 1: ValueError") as raised:
        run(scheduler, int, partial(int, "one"), int, partial(os._exit, 1))
    assert "killed twice" in str(raised.value.failures["3"])


def test_a_worker_runs_the_code_of_the_run_or_none(scheduler, tmp_path, monkeypatch):
    for answer in "first", "and second":
        Path("edited.py").write_text(f"ANSWER = {answer!r}")
        assert run(scheduler, lambda: __import__("edited").ANSWER) == [answer]
    (tmp_path / "shadowed.py").write_text("ANSWER = 'here'")
    Path("shadowed.py").write_text("ANSWER = 'there'")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ClusterError, match="lacks shadowed or has another version"):
        run(scheduler, int, modules=["shadowed"])


def test_what_a_worker_lacks_is_no_fault_of_a_task(scheduler, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def call(): pass")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ClusterError, match=r"lacks code \(No module named 'only_here'"):
        run(scheduler, __import__("only_here").call)
    monkeypatch.setattr("voxprop.volume.formats.volumes_in", lambda _: [Path("unseen.npy")])
    with pytest.raises(ClusterError, match=r"does not see .*unseen\.npy"):
        voxprop.screen(".", {1: voxprop.Isotropic(1, 0.3)}, "out.csv", scheduler=scheduler)


def test_two_runs_keep_their_processes_and_an_ended_one_gives_up_its_task(scheduler):
    def endless():
        Path("pid").write_text(str(os.getpid()))
        time.sleep(600)

    with Executor(Compute(scheduler)) as one, Executor(Compute(scheduler)) as other:
        pids = [pid for each in 2 * (one, other) for pid in each.run([("pid", os.getpid)])]
        assert pids[:2] == pids[2:] and pids[0] != pids[1]
        outcomes = one.finished([("endless", endless), ("quick", int)], ordered=False)
        assert next(outcomes)[0] == "quick"
        while not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.05)
        process = psutil.Process(int(Path("pid").read_text()))
    process.wait(30)


def test_a_worker_that_does_not_share_the_folder_is_refused(scheduler):
    with Executor(Compute(scheduler)) as executor:
        assert list(executor.run([("seen", int)])) == [0]
        next(Path().glob(".voxprop-*")).unlink()
        with pytest.raises(ClusterError, match="does not see"):
            list(executor.run([("unseen", int)]))


def test_screen_gives_the_same_table_on_a_scheduler(scheduler, capfd, monkeypatch):
    Path("cells").mkdir()
    for index in range(3):
        np.save(f"cells/{index}.npy", voxprop.generate("spline", size=24, seed=5, index=index))
    Path("cells/cut.npy").write_bytes(Path("cells/0.npy").read_bytes()[:500])
    screen = ["screen", "cells", "--phase=1:E=70,nu=0.33", "--verify=1", "--threads=1", "-o"]
    assert main([*screen, "pool.csv"]) == main([*screen, "dask.csv", "--scheduler", scheduler]) == 0
    assert Path("pool.csv").read_text() == Path("dask.csv").read_text()
    assert capfd.readouterr().out.count("1 failed") == 2

    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        causes = {address: "no Dask scheduler answers", "no.json": "no.json is missing"}
        for place, cause in (causes | {address.replace("tcp", "tls"): "needs keys"}).items():
            assert main([*screen, "none.csv", "--scheduler", place]) == 2
            (line,) = capfd.readouterr().err.splitlines()
            assert cause in line and not list(Path().glob("none.csv*"))


def listening(process):
    sockets = [each for p in (process, *process.children(True)) for each in p.net_connections()]
    return {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}


def test_a_local_cluster_listens_on_loopback_and_leaves_nothing_behind():
    before = listening(psutil.Process())
    with Executor(Compute("local", workers=2, dashboard=0)) as executor:
        (pid,) = executor.run([("pid", os.getpid)])
        opened = listening(psutil.Process()) - before
    assert pid != os.getpid() and not psutil.pid_exists(pid)
    assert len(opened) >= 3 and {address.ip for address in opened} == {"127.0.0.1"}
    assert not opened & listening(psutil.Process())


def test_slurm_jobs_are_submitted_with_keys_and_cancelled(tmp_path, monkeypatch, caplog):
    """Stand-ins for sbatch and scancel run the real job script."""
    scripts = {"sbatch": SBATCH, "scancel": '#!/bin/sh\nkill -9 "-$1" && touch cancelled\n'}
    for name, text in scripts.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    loopback = next(k for k, v in psutil.net_if_addrs().items() if v[0].address == "127.0.0.1")
    job = {"cores": 2, "memory": "4GB", "walltime": "00:05:00", "interface": loopback}
    assert run("slurm", partial(pow, 3, 2), workers=2, dashboard=0, slurm=job) == [9]
    assert signal.getsignal(signal.SIGINT) in (signal.default_int_handler, signal.SIG_IGN)
    script = Path("job.sh").read_text()
    for wanted in (
        "--cpus-per-task=2",
        "-t 00:05:00",
        "--nthreads 2",
        "tls://127.0.0.1",
        "--tls-key",
    ):
        assert wanted in script
    assert Path("cancelled").exists() and not list(Path().glob(".voxprop-*"))
    for wrong, cause in ({"queue": "closed"}, "invalid partition"), ({"nodes": 2}, "nodes"):
        with pytest.raises(ClusterError, match=cause):
            run("slurm", int, dashboard=0, slurm=job | wrong)
    assert "Traceback" not in caplog.text
