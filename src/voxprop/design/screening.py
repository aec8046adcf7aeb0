"""A folder of structures to a ranked table, with the best verified by the solver."""

import csv
import json
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial, update_wrapper
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxprop.design.objectives import Objective
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.prediction.stiffness import SHIPPED, predict
from voxprop.runtime.cache import Cache, digest
from voxprop.runtime.code import fingerprint
from voxprop.runtime.compute import ClusterError, Compute
from voxprop.runtime.executor import Executor
from voxprop.runtime.files import as_cell, replacing
from voxprop.volume import formats
from voxprop.volume.loading import load

COLUMNS = (
    *("rank", "file", "status", "objective", "source", "reason", "error"),
    *("boundary", "solid_fraction", *COMPONENTS),
)
Row = dict[str, Any]
Progress = Callable[[str, int, int], object]


@dataclass(frozen=True)
class Screening:
    """How many files the model and the solver answered, how many failed, and the best rows."""

    model: int
    solver: int
    failed: int
    best: list[Row]


class _Entry(NamedTuple):
    """What stays in memory of a file. Entries sort best first; the row waits on disk."""

    order: float
    file: str
    source: str
    offset: int


def screen(
    folder: str | os.PathLike[str],
    phases: Mapping[int, Isotropic],
    output: str | os.PathLike[str],
    *,
    objective: Objective | str = "E_hill",
    densities: Mapping[int, float] | None = None,
    verify: int = 20,
    boundary: str = "auto",
    reading: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Screening:
    """Predict every volume in `folder`, and write a CSV file with the best first.

    The solver is run until each of the first `verify` rows is its own. Finished results are kept
    by content in the folder `<output>.cache`, so a second call goes on where the first ended.
    `densities` are by label, `reading` has the options of `load`, and `progress` is called with
    the task's name, the files done and their number. `scheduler` sends the work to Dask: it is
    `local`, `slurm`, or a running scheduler's address or file.
    """
    folder, output = Path(folder), Path(output)
    goal = Objective.named(objective) if isinstance(objective, str) else objective
    names = [path.name for path in formats.volumes_in(folder)]
    _check(output, verify)
    solids = {label: material for label, material in phases.items() if material.E}
    if densities is None and not (goal.per_mass and len(set(solids.values())) > 1):
        densities = dict.fromkeys(solids, 1.0)
    if densities is None or not all(0 < densities.get(label, 0) < math.inf for label in solids):
        raise InputError("each solid needs a density above 0; give them as in --density 1:2.7")

    cache = Cache(output.absolute().with_name(f"{output.name}.cache"))
    executor = Executor(Compute(scheduler, workers), cache.folder)
    settings = {
        "phases": dict(sorted(phases.items())),
        "boundary": boundary,
        "reading": dict(reading or {}),
    }
    modules, model = [__name__, *formats.MODULES], digest(SHIPPED)
    work = partial(_attempt, cache, digest([fingerprint(modules), model]), settings)
    if scheduler:
        work = partial(_elsewhere, model, work)
    entries: dict[str, _Entry] = {}

    with _made(cache.folder), executor, tempfile.TemporaryFile(dir=cache.folder) as rows:

        def run(task: str, files: list[str], solve: bool) -> None:
            calls = (
                (name, executor.checked(partial(work, folder.absolute() / name, solve), modules))
                for name in files
            )
            for done, (name, outcome) in enumerate(executor.finished(calls, ordered=False)):
                row: Row = {"file": name}
                if error := outcome.exception():
                    row["status"] = _status(error, folder.absolute() / name)
                else:
                    row |= _scored(outcome.result(), goal, densities, solids)
                order = row.get("objective", math.nan) * (1 if goal.lowest else -1)
                order = math.inf if math.isnan(order) else order
                entries[row["file"]] = _Entry(
                    order, row["file"], row.get("source", ""), rows.tell()
                )
                rows.write(json.dumps(row).encode() + b"\n")
                if progress:
                    progress(task, done + 1, len(files))

        def row_of(rank: int, entry: _Entry) -> Row:
            rows.seek(entry.offset)
            return json.loads(rows.readline()) | ({"rank": rank} if entry.source else {})

        run("predicting", names, solve=False)
        while files := [e.file for e in sorted(entries.values())[:verify] if e.source == "model"]:
            run("verifying", files, solve=True)

        ranked = sorted(entries.values())
        if not any(entry.source for entry in ranked):
            raise InputError(
                f"{folder}: none of the {len(ranked)} volumes could be used, the first being "
                f"{ranked[0].file}: {row_of(0, ranked[0])['status']}"
            )
        _write(output, cache.folder, (row_of(*each) for each in enumerate(ranked, 1)))
        best = [row_of(rank, e) for rank, e in enumerate(ranked[: max(verify, 5)], 1) if e.source]
    sources = [entry.source for entry in ranked]
    return Screening(sources.count("model"), sources.count("solver"), sources.count(""), best)


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    folder.mkdir(exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):  # it stays if it holds results
            folder.rmdir()


def _check(output: Path, verify: int) -> None:
    if verify < 0:
        raise InputError(f"cannot verify {verify} structures; give 0 or more")
    if output.suffix.lower() != ".csv" or output.is_dir() or not output.parent.is_dir():
        raise InputError(f"cannot write to {output}; give a .csv file in an existing folder")
    if output.exists():
        with output.open("rb") as file:
            start = file.read(100)
        if start and not start.startswith(",".join(COLUMNS[:3]).encode()):
            raise InputError(f"{output} exists and is no screening's table; give another name")


def _elsewhere(model: str, work: Callable[[Path, bool], Row], file: Path, solve: bool) -> Row:
    """What a cluster's worker lacks must not pass for a fault of the file."""
    if _digest(SHIPPED) != model:
        raise ClusterError("a worker has another model; install the same voxprop on every machine")
    if not os.path.lexists(file):
        raise ClusterError(f"a worker does not see {file}; use a folder that all machines share")
    return work(file, solve)


def _attempt(cache: Cache, code: str, settings: Row, file: Path, solve: bool) -> Row:
    """A file's result. Errors are not kept: they may pass."""
    if not (file.is_file() or file.is_dir()):
        raise InputError("this is no plain file; remove it from the folder")
    # The names of slices give their order; a single file's suffix says how to read it.
    files = [(f.name if file.is_dir() else f.suffix.lower(), f) for f in formats.files_of(file)]
    measure = update_wrapper(partial(_measure, file), _measure)
    return cache.call(measure, code, {"files": files, "solve": solve, **settings})[0]


_digest = lru_cache(1)(digest)


def _status(error: BaseException, file: Path) -> str:
    return " ".join(str(error).removeprefix(f"{file}: ").split()) or type(error).__name__


def _measure(file: Path, files: object, solve: bool, reading: Row, **options: Any) -> Row:
    """`files` stands for `file` in the cache's key, by their contents."""
    model = None if solve else SHIPPED
    result = predict(load(file, **reading), threads=1, model=model, **options)
    return {
        "components": pack(result.matrix),
        "source": result.source,
        "reason": "verified" if solve else result.reason,
        "error": result.error,
        "boundary": result.boundary,
        "labels": list(result.fractions),
        "fractions": list(result.fractions.values()),
    }


def _scored(
    result: Row, goal: Objective, densities: Mapping[int, float], solids: Mapping[int, Isotropic]
) -> Row:
    fractions = dict(zip(result["labels"].tolist(), result["fractions"].tolist(), strict=True))
    mass = sum(fraction * densities.get(label, 0) for label, fraction in fractions.items())
    matrix = unpack(result["components"]) / (mass if goal.per_mass and mass else 1)
    return {
        "status": "ok",
        **{key: np.asarray(result[key]).item() for key in COLUMNS if key in result},
        **dict(zip(COMPONENTS, result["components"].tolist(), strict=True)),
        "objective": goal.value(matrix),
        "solid_fraction": float(sum(fractions.get(label, 0) for label in solids)),
    }


def _write(output: Path, scratch: Path, rows: Iterable[Row]) -> None:
    """The table appears whole or not at all."""
    with (
        replacing(output, within=scratch) as part,
        part.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        table.writerows({key: as_cell(value) for key, value in row.items()} for row in rows)
