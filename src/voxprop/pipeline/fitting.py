"""What tune, evaluate and train share: a run's data, settings and fits.

A run is a method on a dataset, as the plan stage wrote it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.evaluation import scaled, splits
from voxprop.evaluation.splits import TEST, Split
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.pipeline import fits, pieces, store
from voxprop.pipeline.job import Job, Task
from voxprop.pipeline.pieces import Piece
from voxprop.prediction import coarse
from voxprop.prediction.percolation import is_transport
from voxprop.prediction.table import FEATURES
from voxprop.prediction.transform import Transform, applied, fitted, inverted
from voxprop.runtime.cache import Arrays, digest
from voxprop.runtime.code import resolve
from voxprop.training.model import Samples, Table

Run = dict[str, Any]
_TAKE_BLANKS = ("model.cnn", "model.corrected", "model.multiple")
WITH_TUNING = "with_tuning"  # an option of any split: every fold learns from the tuning part too


@dataclass(frozen=True, eq=False)
class Data:
    """One part of a dataset, with a method's descriptors and all targets.

    The groups in `unscored` are in the training part of every fold.
    """

    names: np.ndarray
    groups: np.ndarray
    samples: Samples
    unscored: tuple[str, ...] = ()

    @classmethod
    def read(cls, job: Job, run: Run, part: str) -> "Data":
        """The `scored` part, or another part less any group that is scored too.

        `all` is all but the test set, and `every` has that too, at the end.
        """
        labels = store.read_arrays(job.data("labels") / run["dataset"] / "labels.npz")
        groups, rows = labels["groups"], (labels["parts"] == part) | (part == "every")
        apart = ~np.isin(groups, groups[labels["parts"] == "scored"])
        unscored = np.zeros_like(rows)
        if part == "all":
            rows = labels["parts"] != TEST
        elif part not in ("every", "scored"):
            rows &= apart
        elif part == "scored" and job.settings["split"]["options"].get(WITH_TUNING):
            unscored = apart & (labels["parts"] == "tuning")
            rows |= unscored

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
        if run.get("features"):
            file = job.data("labels") / run["dataset"] / "features.npz"
            features[FEATURES] = table(store.read_arrays(file))
        targets = table(_without_blocked(labels, run["labeller"]) if "labeller" in run else labels)
        wanted = {name for fit in run["fits"].values() for name in fit["components"]}
        if missing := sorted(wanted - set(targets.names)):
            raise InputError(
                f"{run['dataset']} has no target {missing[0]}; use {', '.join(targets.names)}"
            )
        samples = Samples(features, targets)
        return cls(labels["samples"][rows], groups[rows], samples, tuple(groups[unscored]))

    @cached_property
    def hash(self) -> str:
        """A digest of the structures, their features and their targets."""
        return digest([self.groups, self.samples])[:16]

    def rows(self, keep: np.ndarray) -> "Data":
        return Data(self.names[keep], self.groups[keep], self.samples.rows(keep), self.unscored)

    def true(self, rows: np.ndarray, components: list[str]) -> np.ndarray:
        return self.samples.targets.columns(components).values[rows]

    def estimated(self, components: list[str]) -> np.ndarray:
        """Shape (samples, components): false where a coarse solve gave way to an exact value."""
        if not coarse.is_among(self.samples.features):
            return np.ones((len(self.names), len(components)), bool)
        return coarse.solved(self.samples.features, components)[1] == coarse.ESTIMATED

    def seldom_estimated(self, components: list[str]) -> list[str]:
        """Those that are exact in nearly all groups, so that an estimate's error is unknown."""
        pairs = zip(components, self.estimated(components).T, strict=True)
        least = min(splits.FEWEST_GROUPS, len(set(self.groups)))
        return [name for name, rows in pairs if len(set(self.groups[rows])) < least]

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


def _without_blocked(labels: Arrays, labeller: dict[str, Any]) -> Arrays:
    """A blocked sample's zero becomes a blank: it is known without a model, and would bend a fit.

    A target that too few groups would be left for keeps its zeros.
    """
    values = labels["values"].copy()
    for name, column in zip(labels["names"].tolist(), values.T, strict=True):
        left = labels["groups"][(column != 0) & (labels["parts"] != TEST)]
        if len(set(left)) >= splits.FEWEST_GROUPS and is_transport(labeller["path"], name):
            column[column == 0] = np.nan
    return labels | {"values": values}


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
    options = {key: v for key, v in (split["options"] | run["split"]).items() if key != WITH_TUNING}
    unscored = np.isin(data.groups, np.array(data.unscored, data.groups.dtype))
    rows, found = np.flatnonzero(~unscored), []
    for fold in resolve(split["path"])(data.groups[rows], **options)[: run["folds"]]:
        train = np.union1d(rows[fold.train], np.flatnonzero(unscored))
        fold = Split(train, rows[fold.validation], rows[fold.test], fold.repeat)
        found.append(splits.reduced(fold, data.groups, run["train_share"], seed=seed))
    return found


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


def transforms(run: Run, data: Data, components: list[str], split: Split) -> dict[str, Transform]:
    """Under `scale.auto`, the transform of each target that has a value outside the test part."""
    if "transforms" not in run:
        return {}
    targets = data.samples.targets.columns(components).rows(pieces.seen(split))
    return fitted(targets, run["transforms"])


def pieces_of(run: Run, data: Data, components: list[str], split: Split) -> list[Piece]:
    """The models that make up one fit of a split: one, unless the targets' blanks differ."""
    if not run.get("transformed"):
        if "transforms" in run and run["model"] in _TAKE_BLANKS:
            return [Piece(components, split)]
        return [Piece(components, *data.labelled([split], components))]
    targets = data.samples.targets.columns(components)
    return pieces.by_blanks(targets, data.groups, split, transforms(run, data, components, split))


def task_count(run: Run, data: Data, parts: list[Split]) -> int:
    every = (fit["components"] for fit in run["fits"].values())
    return sum(len(pieces_of(run, data, names, split)) for names in every for split in parts)


def tasks(
    job: Job, run: Run, data: Data, settings: dict[str, Any], parts: list[Split]
) -> Iterator[Task]:
    """A task for each piece of each fit and split: of `fits.final` if it has no test part."""
    groups = np.unique(data.groups, return_inverse=True)[1]
    for target, fit in run["fits"].items():
        for number, whole in enumerate(parts):
            seed = settings.get("seed", job.settings["seed"]) + whole.repeat
            scales = transforms(run, data, fit["components"], whole)
            for components, split in pieces_of(run, data, fit["components"], whole):
                targets = data.samples.targets.columns(components)
                if run.get("transformed"):
                    targets = replace(targets, values=applied(scales, components, targets.values))
                samples = Samples(data.samples.features, targets, groups)
                arguments: dict[str, Any] = {
                    "settings": dict(sorted((settings | {"seed": seed}).items())),
                    "train": samples.rows(split.train),
                    "validation": samples.rows(split.validation),
                }
                name = f"{run['method']} on {run['dataset']}, {target}"
                if count := len(split.test):
                    arguments |= {"test": samples.rows(split.test).features, "count": count}
                    name += f", fold {number}"
                yield Task(name, run["model"], arguments)


def gathered(
    run: Run, data: Data, fit: dict[str, Any], split: Split, results: Iterator[Arrays]
) -> Arrays:
    """One result of `fits.fold` for a fit of a split, from the next `results` of its `tasks`.

    `predicted` is in the targets' units, with a row for each test sample and NaN for what no
    piece predicted, or what was exact and would flatter the scores. The `curves` are the first
    piece's.
    """
    names = fit["components"]
    scales = transforms(run, data, names, split)
    predicted = np.full((len(split.test), len(names)), np.nan)
    found: Arrays = {"predicted": predicted, "seconds": 0.0, "predict_seconds": 0.0}
    for components, part in pieces_of(run, data, names, split):
        result = next(results)
        values = result["predicted"]
        place = np.ix_(np.isin(split.test, part.test), [names.index(name) for name in components])
        if run.get("transformed"):
            columns = zip(components, inverted(scales, components, values).T, strict=True)
            values = np.column_stack([scales[name].limited(column) for name, column in columns])
        predicted[place] = values
        found["seconds"] += result["seconds"]
        found["predict_seconds"] += result["predict_seconds"] * len(split.test) / len(part.test)
        found.setdefault("curves", result["curves"])
    exact = ~data.estimated(names)[split.test] & ~np.isin(names, data.seldom_estimated(names))
    predicted[exact] = np.nan
    return {"curves": np.array(b"{}")} | found


def outcome(
    job: Job, run: Run, data: Data, split: Split, components: list[str], predicted: Table
) -> tuple[Split, dict[str, np.ndarray]]:
    """The split's samples that have the `components`, and what its test part is scored by.

    That is their `true` and `predicted` values and, if the study has a scale, `scaled`: the true
    columns and then the predicted ones, each on its target's scale.
    """
    values = predicted.columns(components).values
    known = np.isfinite(data.true(np.arange(len(data.names)), components)).all(axis=1)
    known[split.test] &= np.isfinite(values).all(axis=1)
    kept = split.among(known)
    found = {"true": data.true(kept.test, components), "predicted": values[known[split.test]]}
    if (path := job.settings["scale"]) and not len(kept.test):
        found["scaled"] = np.empty((0, 2 * len(components)))
    elif path:
        scales = transforms(run, data, components, split) or {
            name: resolve(path).fit(data.true(kept.train, [name])) for name in components
        }
        found["scaled"] = np.hstack([applied(scales, components, each) for each in found.values()])
    return kept, found


def mean_score(
    job: Job, run: Run, data: Data, settings: dict[str, Any], parts: list[Split], metric: str
) -> float:
    """The mean over the splits, for a run with one target group.

    Under `scale.auto` each target is scored alone, on its own scale, so all count equally.
    """
    (fit,) = run["fits"].values()
    ((target, components),) = fit["groups"].items()
    results = job.map(fits.fold, tasks(job, run, data, settings, parts), None)
    if metric == "validation_loss":
        curves = [json.loads(result["curves"].item()).get(metric) for result in results]
        if not all(curves):
            raise InputError(f"{run['model']} reports no {metric}; search on another metric")
        return float(np.mean([min(curve) for curve in curves]))
    names, pending = tuple(fit["components"]), iter(list(results))
    predicted = [Table(names, gathered(run, data, fit, p, pending)["predicted"]) for p in parts]

    def scores(scored: list[str]) -> np.ndarray:
        pairs = zip(parts, predicted, strict=True)
        found = (outcome(job, run, data, part, scored, values)[1] for part, values in pairs)
        return np.array([scaled.score(**each)[metric] for each in found if len(each["true"])])

    # A tensor's small components have no relative error of their own.
    if "transforms" not in run or (metric == "relative_error" and names == COMPONENTS):
        means = [scores(components).mean()]
    else:
        defined = (each[~np.isnan(each)] for each in map(scores, ([n] for n in components)))
        means = [each.mean() for each in defined if len(each)]
    if not means or np.isnan(means).any():
        raise InputError(f"{metric} of {target} is undefined; search on another target")
    return float(np.mean(means))
