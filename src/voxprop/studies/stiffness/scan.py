"""The stiffness paper's scan of the `tda` descriptor's settings, as an Optuna study on a grid.

It runs on tuning structures, and no scored method takes its settings from it.
"""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import Field

from voxprop.pipeline import fitting, samples
from voxprop.pipeline.job import Job, Task
from voxprop.pipeline.schema import Entry, validated
from voxprop.pipeline.search import trials as search
from voxprop.pipeline.search.recording import searching
from voxprop.runtime.cache import digest
from voxprop.runtime.own_code import fingerprint
from voxprop.studies.stiffness import tda_steps
from voxprop.training.model import Samples, Table

_FILTRATION = ("cone_height", "cone_radius", "ball_radius")
_USES = {"euler": _FILTRATION, "persistence": _FILTRATION[:2]}


class _Filtration(Entry):
    cone_height: int | float
    cone_radius: int | float
    ball_radius: int | float


class _Options(Entry):
    """Each of `filtrations` is scored at each of the `resolutions` of each part."""

    folds: int
    filtrations: list[_Filtration] = Field(min_length=1)
    resolutions: dict[Literal["euler", "persistence"], list[int]]


def run(job: Job, run: fitting.Run) -> dict[str, Any]:
    """The R² of each point of the grid, with the counts of `samples` and `folds`."""
    scan = validated(_Options, run["scan"], "study", job.subject, "scan").model_dump()
    data = fitting.Data.read(job, run | {"descriptors": {}}, "tuning")
    folds = fitting.folds(job, run, data)[: scan["folds"]]
    settings, folder = fitting.tuned_settings(job, run), job.data("structures") / run["dataset"]

    @lru_cache(1)
    def features(part: str, **filtration: float) -> Table:
        options = {"part": part, "sizes": scan["resolutions"][part], **filtration}
        path = f"{tda_steps.__name__}:resolutions"
        tasks = (
            Task(n, path, {"options": options, "file": folder / f"{n}.npz"}) for n in data.names
        )
        rows = list(job.map(samples.measurement, tasks, None))
        names = json.loads(rows[0]["columns"].item())["names"]
        return Table(tuple(names), np.stack([row["values"] for row in rows]))

    def objective(point: dict[str, Any]) -> float:
        table = features(point["part"], **{key: point[key] for key in _USES[point["part"]]})
        values = table.values[:, np.array(table.names) == str(point["resolution"])]
        chosen = {"tda": Table(tuple(map(str, range(values.shape[1]))), values)}
        each = replace(data, samples=Samples(chosen, data.samples.targets))
        return fitting.mean_score(job, run, each, settings, folds, "r2")

    points = _points(scan)
    seed, scale = job.settings["seed"], job.settings["scale"]
    code = fingerprint([__name__, run["model"], *filter(None, [scale])])
    structures = [folder / f"{name}.npz" for name in data.names]
    key = digest([data.hash, structures, folds, run, settings, seed, scale, code])
    trials = search.trials(
        f"{run['dataset']}/{run['method']}/scan",
        {name: {"choices": list(dict.fromkeys(p[name] for p in points))} for name in points[0]},
        objective,
        count=len(points),
        maximise=True,
        random_trials=len(points),
        seed=0,
        planned=points,
    )
    rows, sizes = [], {"samples": len(data.samples), "folds": len(folds)}
    ((target,),) = (fit["groups"] for fit in run["fits"].values())
    with searching(job, run, key, f"r2 of {target}", **sizes), job.progress(len(points)) as bar:
        for trial in trials:
            rows.append({name: trial.params[name] for name in points[0]} | {"r2": trial.values[0]})
            bar.update()
    return sizes | {"trials": rows}


def _points(scan: dict[str, Any]) -> list[dict[str, Any]]:
    """The grid. A setting that a part does not use is 0, so that no point is tried twice."""
    points = [
        {"part": part}
        | {key: each[key] if key in _USES[part] else 0 for key in _FILTRATION}
        | {"resolution": size}
        for part, sizes in scan["resolutions"].items()
        for each in scan["filtrations"]
        for size in sizes
    ]
    return list({digest(point): point for point in points}.values())
