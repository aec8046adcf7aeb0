"""A folder of structures to a ranked table, with the best verified by the solver."""

import json
import math
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxprop.design.objectives import Objective
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, unpack
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.tensors import ORTHOTROPIC
from voxprop.prediction.stiffness import SHIPPED, predict
from voxprop.properties.batch import Row, batch_for
from voxprop.reporting.table import check_table, write_table
from voxprop.runtime.compute import Compute
from voxprop.volume import formats
from voxprop.volume.loading import load

COLUMNS = (
    *("rank", "file", "status", "objective", "source", "reason", "error"),
    *("boundary", "solid_fraction", *COMPONENTS),
)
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
    reword: Callable[[str], str] | None = None,
) -> Screening:
    """Predict every volume in `folder`, and write a CSV file with the best first.

    Finished results are kept by content in the folder `<output>.cache`, so a second call goes on
    where the first ended.

    Parameters
    ----------
    folder, output : path
        The volumes, and the table to write.
    phases, boundary
        As for `stiffness`.
    objective : Objective or str
        What to rank by.
    densities : dict of int to float, optional
        By label, for an objective per mass.
    verify : int
        The solver is run until each of the first so many rows is its own.
    reading : dict, optional
        Keywords of `load`.
    workers : int, optional
        Files at a time. The default is all cores.
    scheduler : str, optional
        Sends the work to Dask: `local`, `slurm`, or a running scheduler's address or file.
    progress : callable, optional
        Is called with the task's name, the files done and their number.
    reword : callable, optional
        Changes the status of each file that failed, before it is written.

    Returns
    -------
    Screening
    """
    folder, output = Path(folder), Path(output)
    goal = Objective.named(objective) if isinstance(objective, str) else objective
    if goal.quantity:
        goal.quantity.require_elastic()
    names = [path.name for path in formats.volumes_in(folder)]
    if verify < 0:
        raise InputError(f"cannot verify {verify} structures; give 0 or more")
    check_table(output, COLUMNS[:3])
    solids = {label: material for label, material in phases.items() if material.E}
    if densities is None and not (goal.per_mass and len(set(solids.values())) > 1):
        densities = dict.fromkeys(solids, 1.0)
    if densities is None or not all(0 < densities.get(label, 0) < math.inf for label in solids):
        raise InputError("each solid needs a density above 0; give them by label in `densities`")

    settings = {
        "phases": dict(sorted(phases.items())),
        "boundary": boundary,
        "reading": dict(reading or {}),
    }
    entries: dict[str, _Entry] = {}
    with (
        batch_for(output, Compute(scheduler, workers), [__name__], [SHIPPED]) as batch,
        tempfile.TemporaryFile(dir=batch.cache.folder) as rows,
    ):

        def run(task: str, files: list[str], solve: bool) -> None:
            found = batch.rows(_measure, [folder / name for name in files], solve=solve, **settings)
            for done, (file, row) in enumerate(found):
                row = {"file": file.name, **row}
                if row["status"] == "ok":
                    row |= _scored(row.pop("fractions"), row, goal, densities, solids)
                elif reword:
                    row["status"] = reword(row["status"])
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
        table = (row_of(*each) for each in enumerate(ranked, 1))
        write_table(output, COLUMNS, table, batch.cache.folder)
        best = [row_of(rank, e) for rank, e in enumerate(ranked[: max(verify, 5)], 1) if e.source]
    sources = [entry.source for entry in ranked]
    return Screening(sources.count("model"), sources.count("solver"), sources.count(""), best)


def _measure(file: Path, solve: bool, reading: Row, **options: Any) -> Row:
    result = predict(load(file, **reading), threads=1, model=None if solve else SHIPPED, **options)
    return {
        "source": result.source,
        "reason": "verified" if solve else result.reason,
        "error": result.error,
        "boundary": result.boundary,
        "fractions": list(result.fractions.items()),
        **dict(zip(COMPONENTS, pack(result.matrix).tolist(), strict=True)),
    }


def _scored(
    fractions: list[tuple[int, float]],
    row: Row,
    goal: Objective,
    densities: Mapping[int, float],
    solids: Mapping[int, Isotropic],
) -> Row:
    mass = sum(fraction * densities.get(label, 0) for label, fraction in fractions)
    matrix = unpack(np.array([row[name] for name in COMPONENTS]))
    if goal.orthotropic and row["boundary"] == "mixed":
        matrix *= ORTHOTROPIC
    solid = float(sum(share for label, share in fractions if label in solids))
    return {"objective": goal(matrix, solid, mass), "solid_fraction": solid}
