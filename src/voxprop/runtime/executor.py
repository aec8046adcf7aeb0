"""The one executor: named tasks on a pool of single-threaded worker processes."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import TypeVar

from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor

T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(
    (
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)
# glibc keeps freed arrays for the next ones; fresh pages cost a network a third of its time.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**29)}
_AHEAD = 8  # tasks in flight for each worker: bounds memory, and keeps workers busy


class TaskError(RuntimeError):
    """Tasks failed. `failures` maps the name of each to its exception."""

    def __init__(self, failures: dict[str, BaseException]) -> None:
        self.failures = failures
        name, error = next(iter(failures.items()))
        names = list(failures)
        listed = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
        super().__init__(f"{len(names)} failed ({listed}); {name}: {type(error).__name__}: {error}")


def run(
    tasks: Iterable[tuple[str, Callable[[], T]]],
    *,
    workers: int | None = None,
    progress: Callable[[], object] | None = None,
) -> Iterator[T]:
    """The results of `(name, call)` tasks, in order, from `workers` processes (None: all cores).

    Even one worker is a process of its own with one thread, so results do not depend on the count.
    After a failure nothing more is yielded, but the other tasks still run, so that they reach the
    cache; then TaskError names every failure. `progress()` is called once for each task.
    """
    workers = workers or cpu_count()
    env = _ONE_THREAD | _KEEP_MEMORY
    pool = get_reusable_executor(
        workers, timeout=300, env=env, initializer=exit_with, initargs=(os.getpid(),)
    )
    failures: dict[str, BaseException] = {}
    try:
        for name, future in _submit(pool, tasks, _AHEAD * workers):
            if error := future.exception():
                failures[name] = error
            if progress:
                progress()
            if not failures:
                yield future.result()
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    if failures:
        raise TaskError(failures) from next(iter(failures.values()))


def _submit(
    pool: Executor, tasks: Iterable[tuple[str, Callable[[], T]]], ahead: int
) -> Iterator[tuple[str, Future[T]]]:
    window: deque[tuple[str, Future[T]]] = deque()
    for name, call in tasks:
        try:
            window.append((name, pool.submit(call)))
        except BrokenExecutor as error:  # a worker died, and took the tasks in flight with it
            window.append((name, Future()))
            window[-1][1].set_exception(error)
            break
        if len(window) >= ahead:
            yield window.popleft()
    yield from window


def exit_with(parent: int) -> None:
    """End this process soon after its parent has gone, even if the parent was killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
