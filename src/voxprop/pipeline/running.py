"""One run in a folder at a time, and the repair of DVC's files after one that was cut short."""

import _thread
import atexit
import errno
import hashlib
import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from voxprop.errors import InputError
from voxprop.pipeline import store
from voxprop.runtime.faults import causes, full_disk
from voxprop.runtime.files import is_alive, replacing, sweep

PACKAGE = Path(__file__).resolve().parents[1]
_LOCK_FILE, _KEPT, _CHECKED = Path("dvc.lock"), Path(".dvc/tmp/kept.lock"), Path(".dvc/tmp/checked")
_BUSY = "another run is using this folder; let it end, or work in a copy of the folder"


def compose(write: Callable[[], None]) -> None:
    """Repair DVC's files and `write` params.yaml, unless a run is reading them."""
    if not Path(".dvc").is_dir():
        return write()
    with _alone(Path()):
        _prepare(write)


def lacks_git() -> bool:
    """Whether this is a DVC project that needs a Git repository, and is in none."""
    from dvc.config import Config

    if any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
        return False
    return Path(".dvc").is_dir() and not Config(".dvc")["core"].get("no_scm")


def repro(write: Callable[[], None], targets: Sequence[str] = ()) -> int:
    """`compose` and then `dvc repro`, with no other settings composed in between. DVC's status."""
    from dvc.exceptions import DvcException

    if not Path(".dvc").is_dir():
        raise InputError("this is no study's folder; go to one, or make one with `voxprop init`")
    with _alone(Path()):
        _prepare(write)
        try:
            _reproduce(targets)
        except Exception as error:
            with suppress(OSError, InputError):  # so that a plain `dvc repro` can go on too
                _prepare(lambda: None)
            # DVC ignores Ctrl-C while a stage runs, and sees only the stage's status.
            if str(error.__cause__).endswith(("exited with 130", "exited with -2")):
                raise KeyboardInterrupt from None
            if not isinstance(error, DvcException) or full_disk(error):
                raise
            logging.getLogger("dvc").exception("")
            return 255
    return 0


def _reproduce(targets: Sequence[str]) -> None:
    from dvc.repo import Repo

    while True:  # or a `dvc status` between two stages would end the run
        with _unless_locked(), Repo() as repo, _while_there_is_space(repo.site_cache_dir):
            if not repo.reproduce(targets):
                logging.getLogger("dvc").info("Data and pipelines are up to date.")
            return


@contextmanager
def stage() -> Iterator[None]:
    """Hold DVC's lock, so that no `dvc exp run` stashes the files that this stage reads."""
    _end_with_dvc()
    lock = _dvc_lock()
    while True:
        with _unless_locked(), lock:
            _keep_lock_file()
            yield
            return


@cache
def experiment(root: Path) -> None:
    """Refuse `dvc exp run` beside a run. Unless it works in a copy, it has the folder from now on.

    It comes this far if it gets DVC's lock, which is free for a moment around each stage.
    """
    with ExitStack() as locked:
        locked.enter_context(_alone(root))
        _refuse_stages(root)
        if "exp" in sys.argv and "--temp" not in sys.argv:
            atexit.register(locked.pop_all().close)


def experiment_in_copy() -> bool:
    """Whether this `dvc exp run` is one that runs in a copy of what Git has."""
    return not {"--temp", "--queue"}.isdisjoint(sys.argv)


def refuse_another_checkout(*roots: Path) -> None:
    """DVC watches this folder's source, so another checkout's may stand in only if it is equal."""

    def code(package: Path) -> dict[Path, bytes]:
        return {file.relative_to(package): file.read_bytes() for file in package.rglob("*.py")}

    own = [source for root in roots if (source := root.resolve() / "src/voxprop").is_dir()]
    foreign = own and PACKAGE not in own and PACKAGE.parent.name == "src"
    if foreign and code(own[0]) != code(PACKAGE):
        raise InputError(
            f"the active environment runs the source in {PACKAGE}, and this folder's differs; "
            "run `make install` here, and then `. .venv/bin/activate`"
        )


@contextmanager
def _alone(root: Path) -> Iterator[None]:
    try:
        with FileLock(root / ".dvc/tmp/voxprop.lock", 0):
            yield
    except Timeout:
        raise InputError(_BUSY) from None


def _dvc_lock() -> AbstractContextManager:
    from dvc.repo import Repo

    with Repo() as repo:  # a lock by hard links, for network disks, would outlast a kill
        return nullcontext() if repo.config["core"].get("hardlink_lock") else repo.lock


@contextmanager
def _unless_locked() -> Iterator[None]:
    """Leave the block quietly if another DVC process kept the lock for too long."""
    from dvc.lock import LockError

    try:
        yield
    except Exception as error:
        if not any(isinstance(cause, LockError) for cause in causes(error)):
            raise


def _prepare(write: Callable[[], None]) -> None:
    _refuse_stages(Path())  # at once, without waiting for the lock
    with _unless_locked(), _dvc_lock():
        _refuse_stages(Path())
        _repair()
        return write()
    raise InputError(_BUSY)


def _refuse_stages(root: Path) -> None:
    """A plain `dvc repro` takes no lock of ours, and lets go of its own to start a stage."""
    for process in psutil.process_iter(["cwd"]):
        with suppress(psutil.Error):
            here = process.info["cwd"] == str(root.resolve())
            if here and "voxprop.pipeline " in " ".join(process.cmdline()) and _in_stage(process):
                raise InputError(_BUSY)


def _in_stage(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "DVC_STAGE" in process.environ()
    return False


def _end_with_dvc() -> None:
    """A stage that outlived DVC would work for nothing, and keep the next run out."""

    def watch(pid: int) -> None:
        while is_alive(pid):
            time.sleep(0.25)
        os._exit(1)

    if dvc := next((p for p in psutil.Process().parents() if not _in_stage(p)), None):
        threading.Thread(target=watch, args=[dvc.pid], daemon=True).start()


@contextmanager
def _while_there_is_space(folder: str) -> Iterator[None]:
    """Interrupt DVC when the disk with its own state is full, where it would retry for ever."""
    done, full = threading.Event(), threading.Event()

    def watch() -> None:
        while not done.wait(1):
            if shutil.disk_usage(folder).free < 2**16:
                full.set()
                _thread.interrupt_main()  # DVC ignores it while a stage runs

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except (KeyboardInterrupt, Exception):  # DVC may wrap the interrupt
        if full.is_set():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder) from None
        raise
    finally:
        done.set()


def _repair() -> None:
    Path(".dvc/tmp/rwlock").unlink(missing_ok=True)  # as DVC's manual advises after a kill
    sweep(Path())
    # DVC takes the newest file in a folder of its run cache for an entry, and fails on no file.
    for folder in Path(".dvc/cache/runs").glob("*/*"):
        with suppress(OSError):
            for unfinished in folder.glob(".*.tmp"):
                unfinished.unlink()
            folder.rmdir()
    _check_objects()
    if _LOCK_FILE.exists() and not _is_whole(_LOCK_FILE):
        _LOCK_FILE.replace(aside := _KEPT.with_name("damaged.lock"))
        if _KEPT.exists():
            _KEPT.replace(_LOCK_FILE)
        logging.getLogger(__name__).warning("dvc.lock was damaged, and is set aside as %s", aside)
    _keep_lock_file()


def _check_objects() -> None:
    """Delete the damaged ones of those new or changed in DVC's cache, which it restores unread."""
    since = _CHECKED.stat().st_mtime if _CHECKED.exists() else 0
    with replacing(_CHECKED) as now:
        now.touch()
        for file in Path(".dvc/cache/files/md5").glob("??/[0-9a-f]*"):
            with suppress(OSError):
                if file.stat().st_ctime >= since:
                    with file.open("rb") as stream:
                        found = hashlib.file_digest(stream, "md5").hexdigest()
                    if found != file.parent.name + file.stem:
                        file.unlink()


def _is_whole(lock: Path) -> bool:
    """DVC writes dvc.lock in place. Cut short, it ends inside a line or with an empty entry."""
    try:
        stages = store.read_yaml(lock)["stages"].values()
        filled = all(all((*s.values(), *s.get("params", {}).values())) for s in stages)
    except Exception:  # of YAML, of its encoding, or of its shape
        return False
    return filled and lock.read_bytes().endswith(b"\n")


def _keep_lock_file() -> None:
    if _LOCK_FILE.exists():
        with replacing(_KEPT) as part:
            part.write_bytes(_LOCK_FILE.read_bytes())
