"""The one executor: named tasks on single-threaded processes, here or on a Dask cluster."""

import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import islice, takewhile
from pathlib import Path
from typing import Self, TypeVar

from joblib import cpu_count

from voxprop.errors import InputError
from voxprop.runtime.compute import Backend, ClusterError, Compute
from voxprop.runtime.faults import full_disk
from voxprop.runtime.memory import machine_memory
from voxprop.runtime.own_code import fingerprint
from voxprop.runtime.workers import Workers

T = TypeVar("T")

# For each worker: tasks not yet finished, and those together with results that wait their turn.
_UNFINISHED, _AHEAD = 3, 16


class TaskError(RuntimeError):
    """Tasks failed. `failures` maps the name of each to its exception."""

    def __init__(self, failures: dict[str, BaseException]) -> None:
        self.failures = failures
        name, error = next(iter(failures.items()))
        names = list(failures)
        listed = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
        super().__init__(f"{len(names)} failed ({listed}); {name}: {type(error).__name__}: {error}")


class Executor:
    """Runs `(name, call)` tasks where `compute` says. Workers start with the first task.

    Even one worker is a process of its own with one thread, so results depend neither on their
    number nor on where they run. `scratch` is a folder that a cluster's workers must see too.
    """

    def __init__(self, compute: Compute | None = None, scratch: Path = Path()) -> None:
        self._compute, self._scratch = compute or Compute(), scratch
        self._backend: Backend | None = None
        self.on_cluster = self._compute.scheduler is not None
        if self._compute.scheduler and not find_spec("distributed"):
            raise InputError("Dask is not installed; install voxprop with its cluster extra")

    def run(
        self,
        tasks: Iterable[tuple[str, Callable[[], T]]],
        progress: Callable[[], object] | None = None,
    ) -> Iterator[T]:
        """The results, in order. `progress()` is called once for each task.

        After a failure nothing more is yielded, but the other tasks still run, so that they reach
        the cache; then TaskError names every failure.
        """
        failures: dict[str, BaseException] = {}
        for name, future in self.finished(tasks):
            if error := future.exception():
                failures[name] = error
            if progress:
                progress()
            if not failures:
                yield future.result()
        if failures:
            raise TaskError(failures) from next(iter(failures.values()))

    def finished(
        self, tasks: Iterable[tuple[str, Callable[[], T]]], *, ordered: bool = True
    ) -> Iterator[tuple[str, Future[T]]]:
        """Each task's name and outcome. A full disk or a lost cluster ends them all."""
        waiting = iter(tasks)
        window: dict[Future[T], str] = {}
        unfinished: set[Future[T]] = set()
        try:
            while True:
                slots = self._backend.slots() if self._backend else 1
                room = min(_UNFINISHED * slots - len(unfinished), _AHEAD * slots - len(window))
                for name, call in islice(waiting, max(room, 0)):
                    window[future := self._started().submit(call)] = name
                    unfinished.add(future)
                if not window:
                    return
                done, unfinished = wait(unfinished, 1, FIRST_COMPLETED)  # workers may have joined
                for error in filter(None, (future.exception() for future in done)):
                    if isinstance(error, ClusterError) or full_disk(error):
                        raise error
                over = window.keys() - unfinished
                for future in list(takewhile(over.__contains__, window)) if ordered else over:
                    yield window.pop(future), future
        except BaseException:
            self.close()
            raise

    def checked(self, call: Callable[[], T], modules: Sequence[str]) -> Callable[[], T]:
        """`call`, but refused by a cluster's worker that has other code behind `modules`."""
        if self._compute.scheduler is None:
            return call
        return partial(_if_same_code, tuple(modules), _code(tuple(modules)), call)

    def close(self) -> None:
        """Stop the workers. A later task starts them again."""
        backend, self._backend = self._backend, None
        if backend:
            backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _started(self) -> Backend:
        if self._backend is None:
            if self._compute.scheduler is None:
                self._backend = _Pool(self._compute)
            else:  # by a computed name, so that no cache key depends on Dask's version
                cluster = import_module("voxprop.runtime.cluster")
                self._backend = cluster.Cluster(self._compute, self._scratch.absolute())
        return self._backend


class _Pool:
    """The embedded pool: a thread for each worker, which waits on its process."""

    def __init__(self, compute: Compute) -> None:
        self._slots, self._least = int(compute.workers or cpu_count()), compute.least_bytes
        self._workers = Workers(self._slots, machine_memory())
        self._threads = ThreadPoolExecutor(self._slots)

    def slots(self) -> int:
        return self._slots

    def submit(self, task: Callable[[], T]) -> Future[T]:
        # Tasks name files relative to the working directory, which a process keeps.
        return self._threads.submit(self._workers.call, task, self._least, Path.cwd())

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(cancel_futures=True)


_code = cache(fingerprint)


def _if_same_code(modules: tuple[str, ...], expected: dict[str, str], call: Callable[[], T]) -> T:
    try:
        found = _code(modules)
    except InputError:
        found = {}
    if other := [name for name, version in expected.items() if found.get(name) != version]:
        raise ClusterError(
            f"the worker on {socket.gethostname()} lacks {other[0]} or has another version of it; "
            "start the workers in the environment that runs voxprop here"
        )
    return call()
