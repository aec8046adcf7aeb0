"""Fit and score every method on every fold; keep the predictions, and log them to MLflow."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from voxprop.errors import InputError
from voxprop.evaluation.scaled import score
from voxprop.evaluation.splits import Split
from voxprop.pipeline import fits, fitting, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.tracking import origin, runs
from voxprop.pipeline.tracking.runs import Record
from voxprop.pipeline.tracking.tracker import Tracker
from voxprop.prediction.model import Table
from voxprop.runtime.cache import Arrays
from voxprop.runtime.files import as_cell


def run(job: Job) -> None:
    tracker = Tracker(runs.experiment(job.profile, job.subject))
    names = {run["dataset"] for run in job.settings["runs"]}
    datasets = {name: origin.dataset(job, name) for name in names}
    evaluations = [_Evaluation(job, run) for run in job.settings["runs"]]
    tasks = (
        task
        for each in evaluations
        for task in fitting.tasks(job, each.run, each.data, each.settings, each.folds)
    )
    total = sum(fitting.task_count(each.run, each.data, each.folds) for each in evaluations)
    results = job.map(fits.fold, tasks, total)
    seconds, predict_seconds = {}, {}
    for each in evaluations:
        children: list[Record] = []
        for target, fit in each.run["fits"].items():
            fitted = [fitting.gathered(each.run, each.data, fit, f, results) for f in each.folds]
            seconds[f"{each.name}/{target}"] = [float(result["seconds"]) for result in fitted]
            predict_seconds[f"{each.name}/{target}"] = [  # of one sample
                float(result["predict_seconds"]) / len(result["predicted"]) for result in fitted
            ]
            for group in fit["groups"]:
                children += each.keep(fit, group, fitted)
        parent = each.parent(children, datasets[each.run["dataset"]])
        runs.keep(job.data("runs") / "evaluate", parent, children)
        times = {"seconds": seconds, "predict_seconds": predict_seconds}
        tracker.log(*runs.timed(parent, children, times))
    next(results, None)  # lets the executor finish
    job.keep_seconds(seconds, predict_seconds=predict_seconds)


class _Evaluation:
    """A method on a dataset."""

    def __init__(self, job: Job, run: fitting.Run) -> None:
        self.job, self.run, self.name = job, run, f"{run['dataset']}/{run['method']}"
        self.folder = job.data("predictions") / self.name
        self.data = fitting.Data.read(job, run, "scored")
        self.folds = fitting.folds(job, run, self.data)
        self.settings = fitting.tuned_settings(job, run)
        self.files = origin.files(job, run["dataset"])
        self.fit_on = {group: key for key, fit in run["fits"].items() for group in fit["groups"]}
        split = job.settings["split"]["options"] | run["split"]
        self.params = {
            "dataset": run["dataset"],
            "method": run["method"],
            "model": run["model"],
            "descriptors": ",".join(run["descriptors"]),
            "train_share": run["train_share"],
            "seed": job.settings["seed"],
            "data_hash": self.data.hash,
            "n_samples": len(self.data.samples),
            **{f"split.{key}": value for key, value in split.items()},
            **{f"select.{key}": value for key, value in run["select"].items() if value},
            **{f"model.{key}": value for key, value in self.settings.items()},
            **{
                f"{name}.{key}": value
                for name, descriptor in run["descriptors"].items()
                for key, value in descriptor["options"].items()
            },
        }

    def keep(self, fit: dict[str, Any], group: str, fitted: list[Arrays]) -> Iterator[Record]:
        """Store a target group's predictions, and give a record of each fold."""
        components, names = fit["groups"][group], tuple(fit["components"])
        outcomes = (
            fitting.outcome(self.job, self.run, self.data, fold, components, Table(names, values))
            for fold, values in zip(self.folds, (f["predicted"] for f in fitted), strict=True)
        )
        folds, found = zip(*outcomes, strict=True)
        if not any(len(fold.test) for fold in folds):
            raise InputError(
                f"too few samples have {', '.join(components)} to score {group}; "
                "give more values, or leave that target out"
            )
        store.write_arrays(
            self.folder / f"{group}.npz",
            samples=self.data.names[np.concatenate([fold.test for fold in folds])],
            folds=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
            components=components,
            **{key: np.concatenate([each[key] for each in found]) for key in found[0]},
        )
        for number, fold in enumerate(folds):
            if not len(fold.test):
                continue
            samples = np.repeat(self.data.names[fold.test], len(components))
            table = {
                "sample": samples,
                **({"file": [as_cell(self.files[name]) for name in samples]} if self.files else {}),
                "component": np.tile(components, len(fold.test)),
                "true": found[number]["true"].ravel(),
                "predicted": found[number]["predicted"].ravel(),
            }
            which = {"target": group, "fit_on": self.fit_on[group], "fold": number}
            yield Record(
                f"{self.name}/{group}/fold-{number}",
                self.params | which | _sizes(fold),
                score(**found[number]),
                json.loads(fitted[number]["curves"].item()),
                {"predictions.csv": pd.DataFrame(table).to_csv(index=False)},
                kind="fold",
            )

    def parent(self, children: list[Record], dataset: dict[str, Any]) -> Record:
        """The record of the whole: each metric by fold, and its mean and standard deviation."""
        values: dict[str, list[float]] = {}
        for child in children:
            for metric, value in child.metrics.items():
                values.setdefault(f"{metric}_{child.params['target']}", []).append(value)
        metrics = {key: float(np.mean(each)) for key, each in values.items()}
        several = {key: each for key, each in values.items() if len(each) > 1}
        metrics |= {f"{key}_std": float(np.std(each, ddof=1)) for key, each in several.items()}
        by_fold = {f"by_fold/{key}": each for key, each in several.items()}
        return Record(self.name, self.params, metrics, by_fold, kind="method", dataset=dataset)


def _sizes(fold: Split) -> dict[str, int]:
    return {f"n_{part}": size for part, size in fold.sizes.items()}
