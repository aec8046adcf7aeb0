"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import socket
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from voxprop.errors import InputError

# A process number means something only on its machine, and on Linux in its container.
_MACHINE = f"{socket.gethostname()} {Path(os.path.realpath('/proc/self/ns/pid')).name}"
_PART = f".voxprop-{zlib.crc32(_MACHINE.encode()):08x}"


MARK = "Written by voxprop"
"""Stands in each figure and file of fields, as its generator does in a page."""
_MARKS = MARK.encode(), b'"generator" content="voxprop'
_MARKED = (".html", ".htm", ".svg", ".pdf", ".png")


def check_target(target: Path, suffixes: Sequence[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that cannot or must not be written."""
    if target.exists() and any(file.exists() and target.samefile(file) for file in inputs):
        raise InputError(f"{target}: this is the input file; write to another")
    if target.suffix.lower() not in suffixes or target.is_dir():
        raise InputError(
            f"{target}: cannot write this; name a file ending in {', '.join(suffixes)}"
        )
    if not target.parent.is_dir():
        raise InputError(f"{target}: there is no folder {target.parent}; create it first")
    if target.suffix.lower() in _MARKED:
        require_marked(target)


def require_marked(target: Path) -> None:
    """Only a file that voxprop wrote may be replaced. A PDF has its mark near its end."""
    if target.exists() and target.stat().st_size:
        with target.open("rb") as file:
            content = file.read(-1 if target.suffix.lower() == ".pdf" else 4096)
        if not any(mark in content for mark in _MARKS):
            raise InputError(
                f"{target} exists, and is no such output of voxprop; give another name, or "
                "delete it"
            )


@contextmanager
def replacing(target: Path, within: Path | None = None, *, tidy: bool = True) -> Iterator[Path]:
    """A path to write to, which takes the target's place if the block ends without an error.

    It lies beside the target, or `within` a folder on the same disk. With `tidy`, what killed
    processes left there is deleted first.
    """
    folder = within or target.parent
    if tidy:
        sweep(folder)
    part = transient(folder)
    try:
        yield part
        part.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(part)):
            error.filename = str(target)
        raise
    finally:
        with suppress(OSError):
            part.unlink()


def transient(folder: Path) -> Path:
    """A new name for a hidden file, which `sweep` deletes once this process has gone."""
    return folder / f"{_PART}-{os.getpid()}-{uuid.uuid4().hex[:8]}"


def sweep(folder: Path) -> None:
    """Delete the unfinished files of processes that are gone."""
    for part in folder.glob(f"{_PART}-[0-9]*-*"):
        if not is_alive(int(part.name.split("-")[2])):
            with suppress(OSError):  # another user's
                part.unlink()


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def as_cell(value: object) -> object:
    """A CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return f"{value:.7g}" if isinstance(value, float) else value
