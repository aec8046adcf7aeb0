"""One function on many files: in parallel, and going on where a killed run ended."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.runtime.cache import VERSION, Cache, digest
from voxprop.runtime.compute import ClusterError, Compute
from voxprop.runtime.executor import Executor
from voxprop.runtime.own_code import fingerprint
from voxprop.volume import formats
from voxprop.volume.masks import mask_files

Row = dict[str, Any]
_CACHE = ".cache"


@dataclass(frozen=True)
class Batch:
    """Rows are kept in `cache`, by the contents of their file, the code and the settings."""

    cache: Cache
    executor: Executor
    modules: tuple[str, ...]
    models: tuple[Path, ...]
    fingerprint: dict[str, str]

    def rows(
        self, function: Callable[..., Row], files: Sequence[Path], **settings: Any
    ) -> Iterator[tuple[Path, Row]]:
        """Each file with `function(file, **settings)`, as it finishes. A row is JSON.

        It starts with a `status`, which is `ok`, or else the file's error and its only cell.
        """
        models = _contents(self.models)
        named = map(settings.get("reading", {}).get, ("mask", "directions", "orientations"))
        others = [file for each in named for file in mask_files(each)]
        code = digest([self.fingerprint, function.__qualname__, models, settings, others])
        work = partial(_attempt, self.cache, code, partial(function, **settings))
        if self.executor.on_cluster:
            work = partial(_on_cluster, self.models, models, work)
        missing, resumed = [], (self.cache.folder / f"v{VERSION}").exists()
        for file in files:  # so that a table that is complete starts no worker
            found = None
            with suppress(InputError, OSError):  # the worker will name the cause
                found = resumed and self.cache.find(_row_of(function, file), code, _key(file))
            if found:
                yield file, {"status": "ok", **json.loads(str(found["json"]))}
            else:
                missing.append(file)
        calls = (
            (str(index), self.executor.checked(partial(work, file.absolute()), self.modules))
            for index, file in enumerate(missing)
        )
        for index, outcome in self.executor.finished(calls, ordered=False):
            file = missing[int(index)]
            if error := outcome.exception():
                cause = " ".join(str(error).removeprefix(f"{file.absolute()}: ").split())
                yield file, {"status": cause or type(error).__name__}
            else:
                yield file, {"status": "ok", **json.loads(outcome.result())}


@contextmanager
def batch_for(
    output: Path, compute: Compute, modules: Sequence[str], models: Sequence[Path] = ()
) -> Iterator[Batch]:
    """A batch whose rows are kept in the folder `<output>.cache`.

    `modules` have the code that it runs, and `models` are the files or folders that this reads.
    """
    folder = output.absolute().with_name(output.name + _CACHE)
    modules = (*modules, *formats.MODULES)
    with Executor(compute, folder) as executor:
        folder.mkdir(exist_ok=True)
        try:
            yield Batch(Cache(folder), executor, modules, tuple(models), fingerprint(modules))
        finally:
            with suppress(OSError):  # it stays if it holds results
                folder.rmdir()


def volumes_below(folder: Path) -> list[Path]:
    """The volumes in a folder and its subfolders. The cache of a table there holds none."""
    cached = f".csv{_CACHE}/"
    found = formats.volumes_in(folder, nested=True)
    return [path for path in found if cached not in path.relative_to(folder).as_posix().lower()]


def _contents(paths: tuple[Path, ...]) -> str:
    return digest([[f for f in sorted(path.rglob("*")) if f.is_file()] or path for path in paths])


_contents_once = cache(_contents)


def _on_cluster(
    models: tuple[Path, ...], known: str, work: Callable[[Path], str], file: Path
) -> str:
    """What a cluster's worker lacks must not pass for a fault of the file."""
    if _contents_once(models) != known:
        raise ClusterError("a worker has another model; install the same voxprop on every machine")
    if not os.path.lexists(file):
        raise ClusterError(f"a worker does not see {file}; use a folder that all machines share")
    return work(file)


def _attempt(cache: Cache, code: str, function: Callable[[Path], Row], file: Path) -> str:
    """A file's row. Errors are not kept: they may pass."""
    return str(cache.call(_row_of(function, file), code, _key(file))[0]["json"])


def _key(file: Path) -> Row:
    if not (file.is_file() or file.is_dir()):
        raise InputError("this is no plain file or folder; correct its name, or remove it")
    # The names of slices give their order; a single file's suffixes say how to read it.
    suffixes = "".join(file.suffixes[-2:]).lower()
    parts = formats.files_of(file)
    return {"files": [(os.path.relpath(f, file) if file.is_dir() else suffixes, f) for f in parts]}


def _row_of(function: Callable[[Path], Row], file: Path) -> Callable[..., Row]:
    def row(files: object) -> Row:
        return {"json": json.dumps(function(file), default=lambda array: array.tolist())}

    return row
