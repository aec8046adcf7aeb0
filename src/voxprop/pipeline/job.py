"""What a stage is given: its settings, its folders, and the executor behind the cache."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from voxprop.pipeline import store
from voxprop.runtime.cache import Arrays, Cache, digest
from voxprop.runtime.code import device_code
from voxprop.runtime.compute import Compute
from voxprop.runtime.executor import Executor
from voxprop.runtime.own_code import fingerprint

_ALL_CORES = Executor()


class Task(NamedTuple):
    """The call `function(path=path, **arguments)`; `path` names the science that it runs."""

    name: str
    path: str
    arguments: Mapping[str, Any]


def code_of(path: str, options: Mapping[str, Any]) -> list[str]:
    """The paths of all that a call runs. A coarse solve runs the labeller in its options."""
    inner = [options["labeller"]["path"]] if isinstance(options.get("labeller"), dict) else []
    return [path, *inner, *device_code(options)]


def job_file(profile: str, stage: str, subject: str) -> Path:
    return Path("data", profile, "plan", subject, f"{stage}.json")


@dataclass(frozen=True)
class Job:
    """`subject` is a study, or study/dataset. Where it runs is not in the job file."""

    profile: str
    stage: str
    subject: str
    settings: dict[str, Any]
    executor: Executor = _ALL_CORES

    @classmethod
    def read(cls, stage: str, subject: str) -> "Job":
        params = store.read_yaml(Path("params.yaml"))
        executor = Executor(Compute(**params["compute"]), Path("data"))
        settings = store.read_json(job_file(params["profile"], stage, subject))["settings"]
        return cls(params["profile"], stage, subject, settings, executor)

    def data(self, kind: str) -> Path:
        """The subject's folder for one kind of data, such as structures, labels or features."""
        return Path("data", self.profile, kind, self.subject)

    def map(
        self, function: Callable[..., Arrays], tasks: Iterable[Task], total: int | None
    ) -> Iterator[Arrays]:
        """Each task's result, in order, from the cache or a worker. No `total`, no progress bar."""
        results = Cache.default()
        code = cache(lambda *paths: digest(fingerprint(paths)))

        def call(path: str, arguments: Mapping[str, Any]) -> Callable[[], tuple[Arrays, bool]]:
            paths = [function.__module__, *code_of(path, arguments.get("options", {}))]
            work = partial(results.call, function, code(*paths), {"path": path, **arguments})
            return self.executor.checked(work, paths)

        calls = ((name, call(path, arguments)) for name, path, arguments in tasks)
        cached = 0
        with self.progress(total) as bar:
            for result, hit in self.executor.run(calls, bar.update):
                cached += hit
                yield result
        if total is not None:
            logging.getLogger(__name__).info(
                "%s %s: %d computed, %d cached", self.stage, self.subject, total - cached, cached
            )

    def progress(self, total: int | None) -> tqdm:
        return tqdm(
            total=total,
            desc=f"{self.stage} {self.subject}",
            disable=not total,
            mininterval=0.2 if sys.stderr.isatty() else 15,
        )

    def keep_seconds(self, seconds: Mapping[str, list[float]], **more: Any) -> None:
        """Processor times go in a file of their own, so that the data stays deterministic."""
        store.write_json(self.data("seconds") / f"{self.stage}.json", {"seconds": seconds, **more})
