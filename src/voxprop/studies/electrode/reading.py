"""What the electrode report's sections read from a run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from voxprop.evaluation.significance import welch
from voxprop.pipeline import store
from voxprop.pipeline.report.results import Results
from voxprop.properties.electrode import UNITS

DATASET = "electrodes"
METRICS = ("mse", "mae", "r2", "pearson", "spearman")


def means(results: Results, method: str, metric: str) -> pd.Series:
    """Over the seeds, by target. It is empty for a method that was not run."""
    table = results.summary
    own = table[(table["method"] == method) & (table["metric"] == metric)]
    return own.set_index("target")["mean"]


def seeds(results: Results, method: str) -> int:
    table = next(t for key, t in results.predictions.items() if key[1] == method)
    return len(set(table["folds"]))


def change(
    results: Results, variant: str, base: str, target: str, metric: str = "r2"
) -> dict[str, float]:
    """Welch's test over the seeds. As in the paper, Cohen's `d` is of the base less the variant."""
    own, full = (results.scores(DATASET, m, target)[metric].to_numpy() for m in (variant, base))
    test = welch(own, full)
    return {"mean": own.mean(), **test, "d": -test["d"]}


def seconds(results: Results, method: str, descriptors: Iterable[str]) -> tuple[float, float]:
    """Processor time for one electrode: of the descriptors, and of applying a model a quantity."""
    applying = store.read_json(results.job.data("seconds") / "evaluate.json")["predict_seconds"]
    own = [np.median(s) for name, s in applying.items() if name.split("/")[1] == method]
    described = sum(_median(results, "describe", name) for name in descriptors)
    return described, float(np.mean(own)) * len(UNITS)


def seconds_to_measure(results: Results) -> float:
    return _median(results, "label", "labels")


def _median(results: Results, stage: str, name: str) -> float:
    return results.costs.set_index(["stage", "name"]).loc[(stage, name), "median"]


def search_of(results: Results, method: str) -> dict[str, Any] | None:
    searches = store.read_json(results.job.data("tuned") / "best.json")["searches"]
    return searches.get(f"{DATASET}/{method}")


def ranges(results: Results, method: str) -> dict[str, Any]:
    """A method's settings before its search."""
    defined = results.params["method"][results.job.subject][method]
    return results.params["model"][defined["model"]]["settings"] | defined.get("settings", {})


def origin(results: Results) -> str:
    count = results.params["dataset"][DATASET]["samples"]
    shape = "×".join(map(str, results.structure(DATASET, "scored-00000").shape))
    return f"{count:,} electrodes of {shape} voxels, profile `{results.job.profile}`"


def with_unit(target: str) -> str:
    return f"{target} ({UNITS[target]})" if UNITS[target] else target
