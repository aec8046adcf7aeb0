"""A study's results, as the sections of its report see them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from voxprop.evaluation.scaled import score
from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.pipeline.schema import known
from voxprop.pipeline.tracking import runs as records


@dataclass(frozen=True)
class Results:
    """Reads only what the settings name: other datasets' files may lie beside these."""

    job: Job
    draft: Path | None = None  # where the report is written until it is whole

    @property
    def folder(self) -> Path:
        return self.draft or Path("reports", self.job.profile, self.job.subject)

    @property
    def params(self) -> dict[str, Any]:
        return self.job.settings["params"]

    @property
    def study(self) -> dict[str, Any]:
        return self.params["study"][self.job.subject]

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(run["dataset"] for run in self.job.settings["runs"]))

    @cached_property
    def runs(self) -> dict[tuple[str, str], dict[str, Any]]:
        """By (dataset, method), as the plan stage wrote them."""
        return {(run["dataset"], run["method"]): run for run in self.job.settings["runs"]}

    @cached_property
    def predictions(self) -> dict[tuple[str, str, str], dict[str, np.ndarray]]:
        """By (dataset, method, target): `samples`, `folds`, `components`, `true`, `predicted`."""
        keys = [
            (run["dataset"], run["method"], group)
            for run in self.job.settings["runs"]
            for fit in run["fits"].values()
            for group in fit["groups"]
        ]
        folder = self.job.data("predictions")
        return {(d, m, t): store.read_arrays(folder / d / m / f"{t}.npz") for d, m, t in keys}

    def scores(self, dataset: str, method: str, target: str) -> pd.DataFrame:
        """A row for each fold, and a column for each metric."""
        table = self.predictions[dataset, method, target]
        folds = [table["folds"] == fold for fold in np.unique(table["folds"])]
        keys = [key for key in ("true", "predicted", "scaled") if key in table]
        return pd.DataFrame([score(*(table[key][fold] for key in keys)) for fold in folds])

    def errors(self, dataset: str, method: str, target: str) -> pd.Series:
        """Each sample's mean absolute error, by name."""
        table = self.predictions[dataset, method, target]
        errors = np.abs(table["predicted"] - table["true"]).mean(axis=1)
        return pd.Series(errors).groupby(table["samples"]).mean()

    def curves(self, dataset: str, method: str, target: str) -> list[dict[str, list[float]]]:
        """The learning curves of each fold's fit."""
        _, folds = records.read(self.job.data("runs") / "evaluate" / dataset / f"{method}.npz")
        return [fold.curves for fold in folds if fold.params["target"] == target]

    def predict_seconds(self, dataset: str, method: str, target: str) -> float:
        """Processor seconds of the model for one sample, descriptors aside: the folds' median."""
        fits = self.runs[dataset, method]["fits"]
        fit = next(name for name, each in fits.items() if target in each["groups"])
        seconds = store.read_json(self.job.data("seconds") / "evaluate.json")["predict_seconds"]
        return float(np.median(seconds[f"{dataset}/{method}/{fit}"]))

    def shown(
        self, dataset: str, method: str, target: str, metric: str = "r2", folds: int | None = None
    ) -> str:
        """The mean ± the standard deviation over the first `folds`, as a table's cell."""
        if (dataset, method, target) not in self.predictions:
            return "–"
        values = self.scores(dataset, method, target)[metric][:folds]
        spread = f" ± {values.std(skipna=False):.3f}" if len(values) > 1 else ""
        return f"{values.mean(skipna=False):.3f}{spread}"

    def ran(self, dataset: str, methods: Iterable[str]) -> list[str]:
        """Those of the methods that were scored on a dataset."""
        defined = self.params["method"][self.job.subject]
        return [m for m in methods if (dataset, known(m, defined, "method")) in self.runs]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """summary.csv: each metric's mean and sample standard deviation over the folds."""
        rows = []
        for key, table in self.predictions.items():
            scores = self.scores(*key)
            count = len(set(table["samples"]))
            rows += [
                (*key, metric, values.mean(skipna=False), values.std(skipna=False), count)
                for metric, values in scores.items()
            ]
        columns = ["dataset", "method", "target", "metric", "mean", "std", "n_samples"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def costs(self) -> pd.DataFrame:
        """Processor seconds by dataset, stage and name: the `median` and `total` of `count`."""
        folder = self.job.data("seconds")
        found: dict[tuple[str, str, str], list[float]] = {}
        for dataset in self.datasets:
            for stage in ("label", "describe"):
                seconds = store.read_json(folder / dataset / f"{stage}.json")["seconds"]
                found |= {(dataset, stage, name): values for name, values in seconds.items()}
        for name, values in store.read_json(folder / "evaluate.json")["seconds"].items():
            dataset, _, fit = name.partition("/")
            found[dataset, "evaluate", fit] = values
        rows = [
            (*key, np.median(values), sum(values), len(values)) for key, values in found.items()
        ]
        return pd.DataFrame(rows, columns=["dataset", "stage", "name", "median", "total", "count"])

    def tested(self, dataset: str) -> list[str]:
        """The names of the structures that a dataset's first method was scored on, sorted."""
        samples = next(t["samples"] for key, t in self.predictions.items() if key[0] == dataset)
        return sorted(set(samples.tolist()))

    def structure(self, dataset: str, sample: str) -> np.ndarray:
        return store.read_arrays(self.job.data("structures") / dataset / f"{sample}.npz")["labels"]

    def origin(self, dataset: str) -> str:
        """Where a dataset's figures come from, to go beside each of them."""
        samples = self.tested(dataset)
        shape = "×".join(map(str, self.structure(dataset, samples[0]).shape))
        return f"{len(samples)} structures of {shape} voxels, profile `{self.job.profile}`"

    def figure(self, name: str, figure: Figure, description: str) -> str:
        """Save a figure in the report's folder, and return the Markdown that shows it."""
        figure.savefig(self.folder / "figures" / f"{name}.png", dpi=100)
        return f"![{description}](figures/{name}.png)"

    def csv(self, name: str, frame: pd.DataFrame) -> str:
        """Save a table in the report's folder, and return a Markdown link to it."""
        frame.to_csv(self.folder / "tables" / f"{name}.csv", index=False, float_format="%.6g")
        return f"[{name}.csv](tables/{name}.csv)"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def rounded(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
