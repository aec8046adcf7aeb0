"""Labelling and describing: one function applied to every structure of a dataset."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.pipeline import samples, store
from voxprop.pipeline.job import Job, Task
from voxprop.runtime.cache import Arrays


def measure(job: Job, calls: Mapping[str, dict[str, Any]], folder: Path) -> None:
    """Write `folder/<name>.npz` for each call, with a row for each structure."""
    structures, seconds = job.data("structures"), {}
    index = store.read_json(structures / "index.json")
    files = {f"{job.subject}/{name}": structures / f"{name}.npz" for name in index["samples"]}
    tasks = [
        Task(f"{name} of {sample}", call["path"], {"options": call["options"], "file": file})
        for name, call in calls.items()
        for sample, file in files.items()
    ]
    results = job.map(samples.measurement, tasks, len(tasks))
    with store.whole(folder) as draft:
        draft.mkdir()
        for name in calls:
            rows = {sample: next(results) for sample in files}
            store.write_arrays(draft / f"{name}.npz", **_table(name, rows), **index)
            seconds[name] = [float(row["seconds"]) for row in rows.values()]
        next(results, None)  # lets the executor finish
    job.keep_seconds(seconds)


def _table(name: str, rows: Mapping[str, Arrays]) -> Arrays:
    columns = next(iter(rows.values()))["columns"].item()
    for sample, row in rows.items():
        if row["columns"].item() != columns:
            raise InputError(f"{name} of {sample} has other columns than the first; align them")
    table = {k if k == "names" else f"column_{k}": v for k, v in json.loads(columns).items()}
    values = [row["values"] for row in rows.values()]
    if len(set(lengths := list(map(len, values)))) > 1:
        table["lengths"] = lengths
    return table | {"values": _stacked(values)}


def _stacked(rows: list[np.ndarray]) -> np.ndarray:
    """Values that differ in length, as diagrams do, are filled up with zeros."""
    table = np.zeros((len(rows), *np.max([row.shape for row in rows], axis=0)), rows[0].dtype)
    for target, row in zip(table, rows, strict=True):
        target[tuple(map(slice, row.shape))] = row
    return table
