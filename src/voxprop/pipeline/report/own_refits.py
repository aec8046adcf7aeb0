"""The sections of an own study's report that fit again: the test set and the learning curve."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from voxprop.errors import InputError
from voxprop.evaluation import metrics, splits
from voxprop.evaluation.splits import Split
from voxprop.pipeline import fits, fitting, samples, store
from voxprop.pipeline.fitting import Data, Run
from voxprop.pipeline.job import Job
from voxprop.pipeline.report.own_study import OwnResults
from voxprop.pipeline.report.results import markdown
from voxprop.prediction.applicability import NotApplicable, check_volume
from voxprop.prediction.model import COVERAGE, Table
from voxprop.prediction.orientation import TOLERANCE, Counterpart, check_features, counterparts
from voxprop.prediction.study import FEATURE_TOLERANCE
from voxprop.prediction.table import FEATURES
from voxprop.reporting.trust import plain_ticks, style
from voxprop.runtime.files import as_cell

Outcome = dict[str, np.ndarray]
Counterparts = dict[str, dict[str, Counterpart]]  # by sample and target
_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST = 4  # training samples


def on_test_set(own: OwnResults) -> list[str]:
    """Each method, fitted as the saved model is, on the volumes that nothing has learnt from."""
    if not own.has_test_set:
        return []
    job, learnt, rows, frames = own.results.job, len(own.data.names), [], []
    for method in own.methods:
        run = own.results.runs[own.dataset, method]
        data = Data.read(job, run, "every")
        final = fitting.final_split(job, run, own.data)
        split = replace(final, test=np.arange(learnt, len(data.names)))
        if method == own.chosen:
            declined, like = _as_if_saved(own, data, learnt)
        for target, table in _outcomes(job, run, data, split):
            true, predicted = table["true"], table["predicted"]
            errors = metrics.mae(true, predicted), metrics.relative_error(true, predicted)
            held = _coverage(own, table, like) if method == own.chosen else "–"
            scores = f"{own.r2(table):.3f}", *(f"{error:.3g}" for error in errors), held
            rows.append([f"`{target}`", f"`{method}`", len(true), *scores])
            files = np.array([as_cell(own.survey["files"][name]) for name in table["samples"]])
            columns = {"file": np.repeat(files, true.shape[1]), "method": method}
            columns["target"] = np.tile(table["components"], len(true))
            values = {"true": true.ravel(), "predicted": predicted.ravel()}
            frames.append(pd.DataFrame(columns | values))
    if not rows:
        return ["No volume of the test set has a value to score."]
    link = own.results.csv(f"test_{own.dataset}", pd.concat(frames).drop_duplicates())
    text = (
        f"Nothing was trained, tuned or calibrated on these {len(split.test)} samples. Each method "
        f"learnt from all the others, and its predictions are in {link}. `{own.chosen}` would "
        f"decline {declined} of them as unlike its training data; they are scored all the same."
    )
    header = ["target", "method", "samples", "R²", "MAE", "relative error"]
    order = [f"`{target}`" for target in own.results.study["targets"]]
    rows.sort(key=lambda row: order.index(str(row[0])))
    return [text, markdown([*header, f"within the {COVERAGE:.0%} interval"], rows)]


def _as_if_saved(own: OwnResults, data: Data, learnt: int) -> tuple[int, Counterparts]:
    """How many test samples the saved model would decline, and which margins each would get."""
    tables = {name: each for name, each in data.samples.features.items() if each.values.ndim == 2}
    known = {name: table.values[:learnt] for name, table in tables.items()}
    ranges = {name: np.array([each.min(0), each.max(0)]) for name, each in known.items()}
    targets = list(dict.fromkeys(n for fit in own.run["fits"].values() for n in fit["components"]))
    declined, like = 0, {}
    for place, sample in enumerate(data.names[learnt:], learnt):
        rows = {name: table.rows(np.array([place])) for name, table in tables.items()}
        like[sample] = counterparts(rows, ranges, targets)
        file = own.results.job.data("structures") / own.dataset / f"{sample}.npz"
        try:
            check_volume(own.survey["survey"], samples.volume(store.read_arrays(file)))
            for name, row in rows.items():
                tolerance = FEATURE_TOLERANCE if name == FEATURES else TOLERANCE
                check_features(row, ranges[name], targets, tolerance)
        except NotApplicable:
            declined += 1
    return declined, like


def _coverage(own: OwnResults, table: Outcome, like: Counterparts) -> str:
    held = []
    cells = product(table["samples"], table["components"])
    values = table["true"].flat, table["predicted"].flat
    for (sample, name), true, predicted in zip(cells, *values, strict=True):
        if (counterpart := like[sample][name]).name in own.margins:
            lower, upper = counterpart.interval(predicted, own.margins, own.transforms)
            held.append(lower <= true <= upper)
    return f"{np.mean(held):.0%}" if held else "–"


def learning_curve(own: OwnResults) -> list[str]:
    """The chosen method on the same test folds, after learning from a share of the other groups."""
    job, data = own.results.job, own.scored
    folds = fitting.folds(job, own.run, data)
    curve: dict[float, float] = {}
    for share in _SHARES:
        if min(len(set(data.groups[fold.train])) for fold in folds) * share >= _FEWEST:
            parts = [
                splits.reduced(f, data.groups, share, seed=job.settings["seed"]) for f in folds
            ]
            with suppress(InputError):  # so few samples may all lack a target
                tables = [
                    table for part in parts for _, table in _outcomes(job, own.run, data, part)
                ]
                curve[_size(parts)] = _error(own, tables)
    if not curve:
        return ["There are too few groups to learn from a part of them."]
    curve[_size(folds)] = _error(own, list(own.targets.values()))
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.loglog(*zip(*curve.items(), strict=True), label=own.chosen, **style(0))
    for number, method in enumerate((m for m in own.methods if m != own.chosen), 1):
        tables = [table for (name, _), table in own.tables.items() if name == method]
        size = _size(fitting.folds(job, own.results.runs[own.dataset, method], data))
        look = style(number) | {"linestyle": "none"}
        axes.loglog(size, _error(own, tables), label=method, **look)
    unit = "standard deviations" if own.transforms else own.results.study["unit"]
    axes.set(xlabel="samples to learn from", ylabel=f"mean error ({unit})".replace("$", r"\$"))
    axes.grid(color="0.92")
    plain_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)
    figure.legend(loc="outside right center")
    name = f"learning_curve_{own.dataset}"
    link = own.results.csv(name, pd.DataFrame(curve.items(), columns=["samples", "error"]))
    text = (
        f"`{own.chosen}` learnt from fewer groups, and was scored on the same test folds. The "
        f"error is the mean over all targets, each on its scale, and is in {link}. If it still "
        "falls at the right, more samples will help."
    )
    return [text, own.results.figure(name, figure, "Error against the number of samples")]


def _size(parts: list[Split]) -> float:
    return float(np.mean([len(part.train) + len(part.validation) for part in parts]))


def _error(own: OwnResults, tables: list[Outcome]) -> float:
    """The mean absolute error of all predictions, on the saved model's scales."""
    errors = [abs(np.subtract(*own.on_one_scale(table))).ravel() for table in tables]
    return float(np.concatenate(errors).mean())


def _outcomes(job: Job, run: Run, data: Data, split: Split) -> Iterator[tuple[str, Outcome]]:
    """Each target group that the split's test part has values of, as evaluate would store it."""
    tasks = fitting.tasks(job, run, data, fitting.tuned_settings(job, run), [split])
    results = iter(list(job.map(fits.fold, tasks, None)))
    for fit in run["fits"].values():
        values = fitting.gathered(run, data, fit, split, results)["predicted"]
        predicted = Table(tuple(fit["components"]), values)
        for group, names in fit["groups"].items():
            kept, found = fitting.outcome(job, run, data, split, names, predicted)
            if len(kept.test):
                yield (
                    group,
                    found | {"samples": data.names[kept.test], "components": np.array(names)},
                )
