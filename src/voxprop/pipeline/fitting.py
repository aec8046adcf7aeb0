"""What tune, evaluate and train share: a run's data, settings and fits.

A run is a method on a dataset, as the plan stage wrote it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.evaluation import scaled, splits
from voxprop.evaluation.splits import Split
from voxprop.pipeline import fits, store
from voxprop.pipeline.job import Job, Task
from voxprop.runtime.cache import digest
from voxprop.runtime.code import resolve
from voxprop.training.model import Samples, Table

Run = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Data:
    """One part of a dataset, with a method's descriptors and all targets."""

    names: np.ndarray
    groups: np.ndarray
    samples: Samples

    @classmethod
    def read(cls, job: Job, run: Run, part: str) -> "Data":
        """`all`, the `scored` part, or another part less any group that is scored too."""
        labels = store.read_arrays(job.data("labels") / run["dataset"] / "labels.npz")
        groups, rows = labels["groups"], (labels["parts"] == part) | (part == "all")
        if part not in ("all", "scored"):
            rows &= ~np.isin(groups, groups[labels["parts"] == "scored"])

        def table(arrays: dict[str, np.ndarray]) -> Table:
            if not np.array_equal(arrays["groups"], groups):
                raise InputError(
                    f"the labels and features of {run['dataset']} are of different structures; "
                    "run `dvc repro`"
                )
            values = arrays["values"]
            if "lengths" in arrays:  # so that a part's padding does not depend on the other's
                values = values[:, : arrays["lengths"][rows].max(initial=0)]
            return Table(tuple(arrays["names"].tolist()), values[rows])

        folder = job.data("features") / run["dataset"]
        features = {
            name: table(_selected(store.read_arrays(folder / f"{name}.npz"), run["select"]))
            for name in run["descriptors"]
        }
        targets = table(labels)
        wanted = {name for fit in run["fits"].values() for name in fit["components"]}
        if missing := sorted(wanted - set(targets.names)):
            raise InputError(
                f"{run['dataset']} has no target {missing[0]}; use {', '.join(targets.names)}"
            )
        return cls(labels["samples"][rows], groups[rows], Samples(features, targets))

    @cached_property
    def hash(self) -> str:
        """A digest of the structures, their features and their targets."""
        return digest([self.groups, self.samples])[:16]

    def rows(self, keep: np.ndarray) -> "Data":
        return Data(self.names[keep], self.groups[keep], self.samples.rows(keep))

    def true(self, rows: np.ndarray, components: list[str]) -> np.ndarray:
        return self.samples.targets.columns(components).values[rows]

    def labelled(self, parts: list[Split], components: list[str]) -> list[Split]:
        """The splits without the samples that lack a value, as a blocked phase's tortuosity."""
        known = np.isfinite(self.samples.targets.columns(components).values).all(axis=1)
        kept = [part.among(known) for part in parts]
        for before, after in zip(parts, kept, strict=True):
            if emptied := [n for n, size in before.sizes.items() if size and not after.sizes[n]]:
                raise InputError(
                    f"no structure in the {emptied[0]} part has {', '.join(components)}; "
                    "use more structures, or leave that target out"
                )
        return kept


def _selected(arrays: dict[str, np.ndarray], select: dict[str, Any]) -> dict[str, np.ndarray]:
    if all(wanted is None for wanted in select.values()):
        return arrays
    if "column_parts" not in arrays:
        if len(arrays["names"]) == 1:  # a lone number, such as the solid fraction
            return arrays
        raise InputError("a descriptor without parts or directions has none to select; drop select")
    parts, directions = arrays["column_parts"], arrays["column_directions"]
    keep = Features(tuple(arrays["names"]), arrays["values"], parts, directions).mask(**select)
    return arrays | {"names": arrays["names"][keep], "values": arrays["values"][..., keep]}


def folds(job: Job, run: Run, data: Data) -> list[Split]:
    """The study's splits, the same for every method but for its share of the training part."""
    split, seed = job.settings["split"], job.settings["seed"]
    every = resolve(split["path"])(data.groups, **split["options"] | run["split"])
    return [
        splits.reduced(fold, data.groups, run["train_share"], seed=seed)
        for fold in every[: run["folds"]]
    ]


def final_split(job: Job, run: Run, data: Data) -> Split:
    """All samples, as the training and validation parts of a model that is saved."""
    seed, options = job.settings["seed"], job.settings["split"]["options"]
    share = {key: value for key, value in options.items() if key == "validation"}
    split = splits.final(data.groups, seed=seed, **share)
    return splits.reduced(split, data.groups, run["train_share"], seed=seed)


def tuned_settings(job: Job, run: Run) -> dict[str, Any]:
    """The model's hyperparameters, with the best that its search found."""
    if run["search"] is None:
        return run["settings"]
    found = store.read_json(job.data("tuned") / "best.json")
    if run["search"] in found["skipped"]:
        return run["settings"]
    best = found["searches"][run["search"]]["settings"]
    return run["settings"] | {key: best[key] for key in run["tuned"]}


def tasks(
    job: Job, run: Run, data: Data, settings: dict[str, Any], parts: list[Split]
) -> Iterator[Task]:
    """A task for each of the run's fits and each split: of `fits.final` if it has no test part."""
    for target, fit in run["fits"].items():
        samples = Samples(data.samples.features, data.samples.targets.columns(fit["components"]))
        for number, split in enumerate(data.labelled(parts, fit["components"])):
            seed = settings.get("seed", job.settings["seed"]) + split.repeat
            arguments = {
                "settings": dict(sorted((settings | {"seed": seed}).items())),
                "train": samples.rows(split.train),
                "validation": samples.rows(split.validation),
            }
            name = f"{run['method']} on {run['dataset']}, {target}"
            if len(split.test):
                arguments |= {"test": samples.rows(split.test).features, "count": len(split.test)}
                name += f", fold {number}"
            yield Task(name, run["model"], arguments)


def columns(predicted: np.ndarray, fit: dict[str, Any], group: str) -> np.ndarray:
    """A target group's columns of a fit's predictions."""
    return Table(tuple(fit["components"]), predicted).columns(fit["groups"][group]).values


def outcome(
    job: Job, data: Data, split: Split, components: list[str], predicted: np.ndarray
) -> dict[str, np.ndarray]:
    """The test part's `true` and `predicted` values, and both on the study's scale if any."""
    found = {"true": data.true(split.test, components), "predicted": predicted}
    if path := job.settings["scale"]:
        scale = resolve(path).fit(data.true(split.train, components))
        found["scaled"] = scale.apply(np.hstack([*found.values()]))
    return found


def mean_score(
    job: Job, run: Run, data: Data, settings: dict[str, Any], parts: list[Split], metric: str
) -> float:
    """The mean over the splits, for a run with one target group."""
    (fit,) = run["fits"].values()
    ((target, components),) = fit["groups"].items()
    results = job.map(fits.fold, tasks(job, run, data, settings, parts), None)
    if metric == "validation_loss":
        curves = [json.loads(result["curves"].item()).get(metric) for result in results]
        if not all(curves):
            raise InputError(f"{run['model']} reports no {metric}; search on another metric")
        return float(np.mean([min(curve) for curve in curves]))
    scores = [
        scaled.score(
            **outcome(job, data, part, components, columns(result["predicted"], fit, target))
        )[metric]
        for result, part in zip(results, data.labelled(parts, fit["components"]), strict=True)
    ]
    if np.isnan(scores).any():
        raise InputError(f"{metric} of {target} is undefined; search on another target")
    return float(np.mean(scores))
