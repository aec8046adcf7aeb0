"""The core of each fault, on toy stages under the real DVC. benchmarks/faults.py has the drill."""

import errno
import logging
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pyfftw
import pytest
import yaml

from voxprop import cli, structures
from voxprop.errors import InputError
from voxprop.pipeline import __main__ as pipeline
from voxprop.pipeline import project, running, settings, store
from voxprop.runtime import faults, fourier
from voxprop.runtime.files import is_alive, replacing

ROOT = Path(__file__).parents[2]
LABELS = Path("data/smoke/labels/thermal/plates")
SMALL = [
    *("run.studies=[thermal]", "run.datasets=[thermal/plates]"),
    *("compute.workers=1", "dataset.plates.samples=6"),
    *("dataset.plates.generator.path=toy:generate", "dataset.plates.labeller.path=toy:compute"),
]
REPRO = ["make", "repro", f"SET={' '.join(SMALL)}"]
# Sample N waits while a file `hold-N` exists, and fails if `fail-N` does.
TOY = """
import os, time, types, numpy as np
from voxprop.errors import InputError
def generate(*, index, **_):
    return (np.arange(16) <= index).astype("u1").reshape(4, 4)
def compute(volume, **_):
    index = int(volume.labels.sum()) - 1
    print(index, file=open("calls", "a"), flush=True)
    while os.path.exists(f"hold-{index}"):
        open("held", "w").close()
        time.sleep(0.05)
    if os.path.exists(f"fail-{index}"):
        raise InputError(f"sample {index} is odd; mend it")
    values = np.random.default_rng(index).random(int(os.environ.get("WIDTH", 1)))
    return types.SimpleNamespace(names=["K22"], values=values)
"""


@contextmanager
def files_up_to(size):
    """A full disk that takes no privileges. Processes started meanwhile inherit it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:  # no library's .pyc must be cut short
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def stage(name):
    return run(sys.executable, "-m", "voxprop.pipeline", name, "thermal/plates")


def calls():
    return sorted(map(int, Path("calls").read_text().split()))


def hidden():
    return [*Path().rglob(".voxprop-*"), *Path().rglob("*.partial")]


@contextmanager
def held_at(index, *command):
    """A run that has come to a sample, and all its processes. None of them may outlive it."""
    Path(f"hold-{index}").touch()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not Path("held").exists():
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.05)
            family = psutil.Process(process.pid).children(recursive=True)
            yield process, family
            for _ in range(600):
                if not (left := [each for each in family if is_alive(each.pid)]):
                    break
                time.sleep(0.05)
            assert not left
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            Path(f"hold-{index}").unlink(missing_ok=True)
            Path("held").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """A study that ends at `label`, with its structures made."""
    folder = tmp_path_factory.mktemp("faults") / "study"
    project.create(folder, "smoke")
    (folder / "toy.py").write_text(TOY)
    stages = yaml.safe_load((folder / "dvc.yaml").read_text())["stages"]
    stages = {name: stages[name] for name in ("plan", "generate", "label")}
    stages["plan"] |= {"always_changed": False, "deps": ["conf"]}
    (folder / "dvc.yaml").write_text(yaml.safe_dump({"stages": stages}))
    with pytest.MonkeyPatch.context() as patch:
        enter(folder, patch)
        settings.write(SMALL)
        status, output = run("dvc", "repro", "generate")
        assert status == 0, output
    return folder


def enter(folder, patch):
    patch.chdir(folder)
    for name in list(os.environ):
        if name.startswith(("DVC_", "GIT_", "MAKE", "VOXPROP_", "PROFILE", "SET")):
            patch.delenv(name)
    patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    patch.setenv("DVC_SITE_CACHE_DIR", str(folder.parent / "dvc-site"))


@pytest.fixture
def study(generated, tmp_path, monkeypatch):
    enter(shutil.copytree(generated, tmp_path / "moved here"), monkeypatch)


def test_ctrl_c_and_kills_lose_only_the_sample_in_hand(study):
    with held_at(1, *REPRO) as (make, _):
        os.killpg(make.pid, signal.SIGINT)
        output = make.communicate()[0]
    assert make.returncode == -signal.SIGINT  # which a shell shows as 130
    assert "Traceback" not in output and "ERROR" not in output
    assert not LABELS.exists() and not hidden()

    with held_at(2, "env", "SHELL=/bin/sh", "dvc", "repro") as (dvc, _):
        dvc.kill()  # alone: its stage and that one's worker must follow
    assert not LABELS.exists() and hidden()

    # What a kill leaves when DVC is writing its own files.
    for file in map(Path, ("dvc.lock", "params.yaml", ".dvc/tmp/rwlock")):
        file.write_bytes(file.read_bytes()[:200].rstrip())
    entry = next(Path(".dvc/cache/runs").glob("*/*"))
    (entry / ".unfinished.tmp").write_text("cmd: python")
    status, output = run(*REPRO)
    assert status == 0, output
    assert "'generate@thermal/plates' didn't change" in output
    assert calls() == [0, 1, 1, 2, 2, 3, 4, 5]
    expected = [np.random.default_rng(index).random(1).tolist() for index in range(6)]
    assert store.read_arrays(LABELS / "labels.npz")["values"].tolist() == expected
    assert not hidden() and not list(entry.glob("*.tmp"))


@pytest.mark.parametrize("first", [REPRO, ["dvc", "repro"]], ids=["make", "dvc"])
def test_a_second_run_is_refused_and_harms_nothing(study, first):
    params = Path("params.yaml").stat().st_mtime_ns
    with held_at(3, *first) as (process, _):
        status, output = run("make", "repro", "PROFILE=quick")
        assert status and "error: another run" in output
        if first[0] == "dvc":
            status, output = run("dvc", "exp", "run", "-S", "profile=quick")
            assert status and "another DVC process is running" in output
        with pytest.raises(InputError, match="another run"):  # if it came between two stages
            running.experiment(Path.cwd())
        assert Path("params.yaml").stat().st_mtime_ns == params
        Path("hold-3").unlink()
        assert process.wait() == 0, process.stdout.read()
    assert calls() == list(range(6))


def test_a_run_leaves_dvcs_locks_for_network_disks_alone(study):
    config = Path(".dvc/config.local")
    config.write_text("[core]\n    hardlink_lock = true\n")
    for name in "lock", "rwlock.lock":
        Path(".dvc/tmp", name).unlink(missing_ok=True)
    running.compose(lambda: None)
    with running.stage():
        assert not list(Path(".dvc/tmp").glob("*lock.lock")) and not Path(".dvc/tmp/lock").exists()


def test_an_experiment_has_the_folder_until_it_exits(study):
    code = "import pathlib, sys; from voxprop.pipeline import running\n"
    code += "running.experiment(pathlib.Path.cwd()); print(flush=True); sys.stdin.read()"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, "exp"], **pipes) as dvc:
        dvc.stdout.readline()
        assert pipeline.main(["compose"]) == 2
        assert dvc.communicate() == (b"", b"")


def test_every_failed_sample_is_named_and_the_others_are_kept(study):
    for index in (0, 2, 3, 5):
        Path(f"fail-{index}").touch()
    status, output = stage("label")
    listing = Path("data/smoke/failed/thermal/plates/label.txt")
    assert status == 2 and "error: 4 failed" in output and str(listing) in output
    assert listing.read_text().splitlines() == [
        f"labels of thermal/plates/scored-0000{n}: InputError: sample {n} is odd; mend it"
        for n in (0, 2, 3, 5)
    ]
    assert not LABELS.exists()
    for file in Path().glob("fail-*"):
        file.unlink()
    assert "4 computed, 2 cached" in stage("label")[1]
    assert not listing.exists()


@pytest.mark.parametrize(("limit", "kept"), [(5_000, 0), (20_000, 6)], ids=["worker", "stage"])
def test_a_full_disk_is_one_line_and_leaves_no_part(study, monkeypatch, limit, kept):
    monkeypatch.setenv("WIDTH", "1000")
    with files_up_to(limit):
        status, output = stage("label")
    assert status == 2 and "Traceback" not in output
    assert "the disk is full" in output.splitlines()[-1]
    assert not LABELS.exists() and not hidden()
    assert len(list(Path(".cache/v1/measurement").rglob("*.npz"))) == kept


def test_a_full_disk_is_known_in_each_librarys_words(tmp_path):
    with (
        closing(sqlite3.connect(":memory:")) as database,
        pytest.raises(sqlite3.Error) as sqlite,
    ):
        database.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (a)")
    with pytest.raises(OSError) as numpy, files_up_to(100):
        np.zeros(9000).tofile(tmp_path / "a")
    wrapped = RuntimeError("could not log")
    wrapped.__cause__ = OSError(errno.EDQUOT, os.strerror(errno.EDQUOT), "mlflow.db")
    assert all(map(faults.full_disk, (sqlite.value, numpy.value)))
    assert faults.full_disk(wrapped).startswith("mlflow.db: the disk is full")
    assert faults.full_disk(PermissionError(errno.EACCES, os.strerror(errno.EACCES))) is None


def test_mlflow_logs_no_traceback_of_a_full_disk(monkeypatch, caplog):
    def log_and_raise(_):
        try:
            raise sqlite3.OperationalError("database or disk is full")
        except sqlite3.Error:
            logging.getLogger("mlflow.store.db.utils").exception("SQLAlchemy database error")
            raise

    monkeypatch.setattr(logging.getLogger("mlflow.store.db.utils"), "handlers", [caplog.handler])
    monkeypatch.setattr(pipeline, "_guarded", log_and_raise)
    assert pipeline.main(["plan"]) == 2
    assert [record.name for record in caplog.records] == ["voxprop"]


def test_a_damaged_object_of_dvcs_cache_is_never_restored(study):
    def objects():
        return sorted(Path(".dvc/cache/files").glob("*/*/*"))

    before = objects()
    assert pipeline.main(["compose", *SMALL]) == 0
    assert objects() == before
    (damaged := before.pop()).chmod(0o644)
    damaged.write_bytes(damaged.read_bytes()[::-1])
    assert pipeline.main(["compose", *SMALL]) == 0
    assert objects() == before


def test_dvc_does_not_retry_for_ever_on_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    watched = running._while_there_is_space(str(tmp_path))
    with pytest.raises(BaseException, match="No space"), faults.interruptible(), watched:
        for _ in range(1000):
            time.sleep(0.01)
    signal.signal(signal.SIGINT, before)


def test_dvc_lock_cut_at_any_line_is_readable_after_the_repair(study):
    from dvc.dvcfile import Lockfile

    lines = Path("dvc.lock").read_text().splitlines(keepends=True)
    whole = 0
    for count in range(len(lines) + 1):
        Path("dvc.lock").write_text("".join(lines[:count]))
        if running._is_whole(Path("dvc.lock")):
            Lockfile.validate(yaml.safe_load("".join(lines[:count])))
            whole += 1
    assert 0 < whole < len(lines) and running._is_whole(Path("dvc.lock"))


def test_a_full_disk_spares_params_yaml(study, caplog):
    before = Path("params.yaml").read_bytes()
    with files_up_to(5_000):
        assert pipeline.main(["compose", "profile=quick"]) == 2
        with pytest.raises(OSError) as caught:  # if DVC's own state found room
            settings.write(["profile=quick"])
    assert "the disk is full" in caplog.text
    assert faults.full_disk(caught.value).startswith("params.yaml: the disk is full")
    assert Path("params.yaml").read_bytes() == before


def test_damaged_wisdom_never_reaches_fftw(tmp_path, monkeypatch):
    def planned():
        pyfftw.forget_wisdom()
        fourier.plan(pyfftw.empty_aligned(12, "f4"), pyfftw.empty_aligned(7, "c8"), (0,))
        return imported.pop()[1]

    imported, rng = [], random.Random(0)
    monkeypatch.setattr(fourier, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(fourier.pyfftw, "import_wisdom", imported.append)
    planned()
    good = (file := tmp_path / "fftw.plans").read_bytes()
    assert planned().startswith(b"(fftw")
    for at in rng.sample(range(len(good)), 10):
        flipped = good[:at] + bytes([good[at] ^ 1 << rng.randrange(8)]) + good[at + 1 :]
        for damaged in (good[:at], flipped):
            file.write_bytes(damaged)
            assert planned() == b""
    assert planned().startswith(b"(fftw")


def test_a_damaged_output_gets_one_line(tmp_path):
    store.write_arrays(arrays := tmp_path / "a.npz", values=np.arange(99))
    store.write_json(values := tmp_path / "a.json", {"values": 99})
    for file, read in ((arrays, store.read_arrays), (values, store.read_json)):
        file.write_bytes(file.read_bytes()[:-9])
        with pytest.raises(InputError, match=r"^[^\n]* is damaged [^\n]*dvc repro`$"):
            read(file)


def test_a_folder_appears_whole_beside_a_users_notes(tmp_path):
    (notes := tmp_path / "report/notes.md").parent.mkdir()
    notes.write_text("mine")
    with store.whole(notes.parent) as draft:
        store.write_json(draft / "tables/a.json", {})
        assert list(notes.parent.iterdir()) == [notes]
    names = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")}
    assert names == {"report", "report/notes.md", "report/tables", "report/tables/a.json"}


def test_a_killed_writers_file_is_cleared_and_a_live_ones_is_not(tmp_path):
    code = "import os, sys, pathlib; from voxprop.runtime.files import replacing\n"
    code += "with replacing(pathlib.Path(sys.argv[1])) as part: part.touch(); os._exit(1)"
    with replacing(tmp_path / "live") as live:
        live.touch()
        run(sys.executable, "-c", code, tmp_path / "killed")
        assert len(list(tmp_path.iterdir())) == 2
        with replacing(tmp_path / "next") as part:
            part.touch()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["live", "next"]


def test_ctrl_c_is_not_lost_in_a_callback_or_another_error():
    class Doomed:
        def __del__(self):
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), faults.interruptible():
        Doomed()
        for _ in range(500):
            time.sleep(0.01)
    signal.signal(signal.SIGINT, before)
    with pytest.raises(KeyboardInterrupt), faults.interruptible():
        raise ImportError from KeyboardInterrupt()


def test_generate_keeps_what_it_made_and_names_what_it_could_not(tmp_path, monkeypatch, capsys):
    def generate(family, index, **_):
        if error := errors.get(index):
            raise error
        return np.full((16, 16, 16), index, np.uint8)

    def made():
        return sorted(int(np.load(file).max()) for file in tmp_path.iterdir())

    monkeypatch.setattr(structures, "generate", generate)
    command = ["generate", "rtp", "-n", "8", "--size", "16", "-o", str(tmp_path)]
    errors = {2: KeyboardInterrupt}
    assert (cli.main(command), made()) == (130, [0, 1])
    errors = {}
    with files_up_to(4_100):
        assert (cli.main(command), made()) == (2, [0, 1])
    assert "00002.npy: the disk is full" in capsys.readouterr().err
    errors = dict.fromkeys((2, 3, 5, 6), InputError("no draw was porous; use another seed"))
    assert (cli.main(command), made()) == (2, [0, 1, 4, 7])
    line = capsys.readouterr().err
    assert "4 of 8 failed" in line and all(f"{index:05d}.npy" in line for index in errors)


def test_make_builds_a_copied_environment_again(tmp_path, monkeypatch):
    (old := tmp_path / "old").mkdir()
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy2(ROOT / name, old)
    # Stands in for `python -m venv .venv`, and that one's pip.
    (tmp_path / "python").write_text(
        'mkdir -p .venv/bin; printf "#!/bin/sh\\n" > '
        ".venv/bin/python; chmod +x .venv/bin/python; echo built"
    )
    install = ("make", "install", f"PYTHON=sh {tmp_path / 'python'}")
    enter(old, monkeypatch)
    assert [run(*install), run(*install)] == [(0, "built\n"), (0, "")]
    (old / ".venv/stale").touch()
    monkeypatch.chdir(new := shutil.copytree(old, tmp_path / "it's a copy", symlinks=True))
    assert [run(*install), run(*install)] == [(0, "built\n"), (0, "")]
    assert (old / ".venv/stale").exists() and not (new / ".venv/stale").exists()


def test_another_checkouts_source_runs_only_if_it_is_equal(tmp_path, monkeypatch):
    for name in ("ours", "theirs"):
        (tmp_path / name / "src/voxprop").mkdir(parents=True)
        (tmp_path / name / "src/voxprop/a.py").write_text("a = 1")
    monkeypatch.setattr(running, "PACKAGE", tmp_path / "theirs/src/voxprop")
    running.refuse_another_checkout(tmp_path / "ours")
    (tmp_path / "ours/src/voxprop/a.py").write_text("a = 2")
    with pytest.raises(InputError, match="make install"):
        running.refuse_another_checkout(tmp_path / "ours")
