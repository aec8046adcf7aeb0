"""Which features a method relies on: permutation importance, on held-out folds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from voxprop.pipeline import fits, fitting, store
from voxprop.pipeline.fitting import Data, Run
from voxprop.pipeline.job import Job
from voxprop.prediction.model import Table
from voxprop.prediction.table import FEATURES

REPEATS = 5
_MOST_SINGLE_COLUMNS = 12
_MOST_VALUES = 5e7  # of a fold's shuffled copies; fewer test samples are used beyond that
Columns = tuple[str, list[int]]  # a descriptor, and some of its columns


def importance(job: Job, run: Run) -> pd.DataFrame | None:
    """A row for each `target` group, `fold` and set of `features`, or None without two such sets.

    `ratio` is the mean absolute error, on the study's scale, when a test sample gets those features
    from another sample, over the error with its own (Breiman, Machine Learning 45, 5).
    """
    data = Data.read(job, run, "scored")
    sets = _sets(job, run, data)
    if len(sets) < 2:
        return None
    settings, random = fitting.tuned_settings(job, run), np.random.default_rng(job.settings["seed"])
    copies = 1 + REPEATS * len(sets)
    size = sum(table.values[0].size for table in data.samples.features.values())
    rows = []
    for number, fold in enumerate(fitting.folds(job, run, data)):
        tested = fold.test[: max(1, int(_MOST_VALUES / (copies * size)))]
        longer, shuffled = _with_shuffled(data, tested, sets, random)
        split = replace(fold, test=len(data.names) + np.arange(len(shuffled)))
        results = iter(
            list(job.map(fits.fold, fitting.tasks(job, run, longer, settings, [split]), None))
        )
        for fit in run["fits"].values():
            values = fitting.gathered(run, longer, fit, split, results)["predicted"]
            for group, components in fit["groups"].items():
                predicted = Table(tuple(fit["components"]), values)
                kept, found = fitting.outcome(job, run, longer, split, components, predicted)
                which = shuffled[kept.test - len(data.names)]
                means = pd.Series(errors(found)).groupby(which).mean()
                if means.get("", 0) > 0:
                    rows += [(group, number, name, means[name] / means[""]) for name in sets]
    return pd.DataFrame(rows, columns=["target", "fold", "features", "ratio"]) if rows else None


def errors(table: dict[str, np.ndarray]) -> np.ndarray:
    """Each sample's mean absolute error, on the study's scale if it has one."""
    true, predicted = on_scale(table)
    return abs(predicted - true).mean(axis=1)


def on_scale(table: dict[str, np.ndarray]) -> list[np.ndarray]:
    """The true and the predicted values, on the study's scale if it has one."""
    if "scaled" in table:
        return np.hsplit(table["scaled"], 2)
    return [table["true"], table["predicted"]]


def _sets(job: Job, run: Run, data: Data) -> dict[str, Columns]:
    """The table's columns one by one, and each descriptor by its parts, its columns or whole."""
    sets: dict[str, Columns] = {}
    divisible = run.get("transformed", True) or run["model"] == "model.corrected"  # tensors are not
    for name, table in data.samples.features.items():
        titles = [name] * len(table.names)
        if name == FEATURES:
            titles = list(table.names)
        elif divisible and table.values.ndim == 2:
            arrays = store.read_arrays(job.data("features") / run["dataset"] / f"{name}.npz")
            if "column_parts" in arrays:
                part_of = dict(zip(arrays["names"], arrays["column_parts"], strict=True))
                titles = [f"{name}: {part_of[column]}" for column in table.names]
            elif len(table.names) <= _MOST_SINGLE_COLUMNS:
                titles = [f"{name}: {column}" for column in table.names]
        for column, key in enumerate(titles):
            sets.setdefault(key, (name, []))[1].append(column)
    return sets


def _with_shuffled(
    data: Data, tested: np.ndarray, sets: dict[str, Columns], random: np.random.Generator
) -> tuple[Data, np.ndarray]:
    """The data with copies of the `tested` samples at its end, and the set swapped in each."""
    swapped = np.repeat(["", *np.repeat(list(sets), REPEATS)], len(tested))
    count, sources = len(data.names), np.resize(tested, len(swapped))
    longer = data.rows(np.concatenate([np.arange(count), sources]))
    for key, (name, columns) in sets.items():
        copies = np.flatnonzero(swapped == key)
        others = (sources[copies] + random.integers(1, count, len(copies))) % count
        values = longer.samples.features[name].values
        changed = values[count + copies]
        changed[..., columns] = values[others][..., columns]
        values[count + copies] = changed
    return longer, swapped
