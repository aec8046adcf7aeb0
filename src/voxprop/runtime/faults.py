"""Ctrl-C and a full disk, in whatever form a library reports them."""

import _thread
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# By their words: CatBoost, SQLite, NumPy and tempfile give no errno.
_FULL = re.compile(
    r"No space left on device|Dis[ck] quota exceeded|File too large|database or disk is full"
    r"|disk I/O error|\d+ requested and \d+ written|No usable temporary directory"
)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and those that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def full_disk(error: BaseException) -> str | None:
    """The line to show, if a full disk is behind the error."""
    for cause in causes(error):
        if found := _FULL.search(str(cause)):
            place = f"{file}: " if (file := getattr(cause, "filename", None)) else ""
            return (
                f"{place}the disk is full or takes no more ({found[0]}); "
                "free some space and run the command again, which keeps what is finished"
            )
        if _is_torn_bytecode(cause):
            return "a full disk cut Python's bytecode short; run the command again"
    return None


def _is_torn_bytecode(error: BaseException) -> bool:
    """Python 3.11 keeps a .pyc that ends with the disk's last block, and then fails on it."""
    return isinstance(error, EOFError) and bool(re.match("marshal data|EOF read where", str(error)))


@contextmanager
def interruptible(package: Path = Path(__file__).parents[1]) -> Iterator[None]:
    """Ctrl-C leaves the block as KeyboardInterrupt, also if it was wrapped or hit a callback.

    If the block fails on truncated bytecode, the package's is deleted, for Python to rebuild it.
    """
    usual = sys.unraisablehook

    def again(lost: Any) -> None:
        if isinstance(lost.exc_value, KeyboardInterrupt):
            threading.Timer(0.01, _thread.interrupt_main).start()
        else:
            usual(lost)

    sys.unraisablehook = again
    try:
        yield
    except Exception as error:
        interrupted = any(isinstance(cause, KeyboardInterrupt) for cause in causes(error))
        if interrupted and not full_disk(error):  # the pipeline interrupts DVC on a full disk
            raise KeyboardInterrupt from None
        if any(map(_is_torn_bytecode, causes(error))):
            for file in package.glob("**/__pycache__/*.pyc"):
                with suppress(OSError):
                    file.unlink()
        raise
    finally:
        sys.unraisablehook = usual
