"""What a stage is given: its settings, its folders, and the executor behind the cache."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from tqdm import tqdm

from voxprop.errors import InputError
from voxprop.pipeline import store
from voxprop.runtime import executor
from voxprop.runtime.cache import Arrays, Cache, digest
from voxprop.runtime.code import fingerprint


class Task(NamedTuple):
    """The call `function(path=path, **arguments)`; `path` names the science that it runs."""

    name: str
    path: str
    arguments: Mapping[str, Any]


def job_file(profile: str, stage: str, subject: str) -> Path:
    return Path("data", profile, "plan", subject, f"{stage}.json")


@dataclass(frozen=True)
class Job:
    """`subject` is a study, or study/dataset. `workers` is the one setting outside the job file."""

    profile: str
    stage: str
    subject: str
    settings: dict[str, Any]
    workers: int | None = None

    @classmethod
    def read(cls, stage: str, subject: str) -> "Job":
        params = yaml.safe_load(Path("params.yaml").read_text(encoding="utf-8"))
        workers = params["compute"]["workers"]
        if workers is not None and not (isinstance(workers, int) and workers > 0):
            raise InputError(f"compute.workers is {workers}; give a count, or null for all cores")
        settings = store.read_json(job_file(params["profile"], stage, subject))["settings"]
        return cls(params["profile"], stage, subject, settings, workers)

    def data(self, kind: str) -> Path:
        """The subject's folder for one kind of data, such as structures, labels or features."""
        return Path("data", self.profile, kind, self.subject)

    def map(
        self, function: Callable[..., Arrays], tasks: Iterable[Task], total: int | None
    ) -> Iterator[Arrays]:
        """Each task's result, in order, from the cache or a worker. No `total`, no progress bar."""
        results = Cache.default()
        code = cache(lambda path: digest(fingerprint([function.__module__, path])))
        calls = (
            (name, partial(results.call, function, code(path), {"path": path, **arguments}))
            for name, path, arguments in tasks
        )
        cached = 0
        with self.progress(total) as bar:
            for result, hit in executor.run(calls, workers=self.workers, progress=bar.update):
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

    def keep_seconds(self, seconds: Mapping[str, list[float]]) -> None:
        """Processor times go in a file of their own, so that the data stays deterministic."""
        store.write_json(self.data("seconds") / f"{self.stage}.json", {"seconds": seconds})
