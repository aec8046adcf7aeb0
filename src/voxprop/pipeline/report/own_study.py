"""One dataset of an own study, as the sections of its report see it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from voxprop.evaluation import intervals, metrics
from voxprop.evaluation.significance import Family, wilcoxon
from voxprop.evaluation.splits import TEST, Split
from voxprop.pipeline import fitting, store
from voxprop.pipeline.own.importance import errors, on_scale
from voxprop.pipeline.report.results import Results
from voxprop.prediction.transform import Transform, applied

_DRAWS = 400


@dataclass(frozen=True)
class OwnResults:
    results: Results
    dataset: str

    @cached_property
    def tables(self) -> dict[tuple[str, str], dict[str, np.ndarray]]:
        """The predictions by (method, target group)."""
        every = self.results.predictions.items()
        return {(method, target): t for (d, method, target), t in every if d == self.dataset}

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _ in self.tables))

    @property
    def saved(self) -> list[str]:
        return [name for block in self.results.study["train"] for name in block["methods"]]

    @property
    def chosen(self) -> str:
        """The method that the report is about: the last that is saved, or else that is scored."""
        return ([name for name in self.saved if name in self.methods] or self.methods)[-1]

    @property
    def run(self) -> dict[str, Any]:
        return self.results.runs[self.dataset, self.chosen]

    @property
    def targets(self) -> dict[str, dict[str, np.ndarray]]:
        """The chosen method's predictions, by target group."""
        return {target: t for (method, target), t in self.tables.items() if method == self.chosen}

    @cached_property
    def survey(self) -> dict[str, Any]:
        return store.read_json(self.results.job.data("structures") / self.dataset / "survey.json")

    @cached_property
    def data(self) -> fitting.Data:
        return fitting.Data.read(self.results.job, self.run | {"descriptors": {}}, "all")

    @cached_property
    def scored(self) -> fitting.Data:
        """The samples of the folds, with the chosen method's features."""
        return fitting.Data.read(self.results.job, self.run, "scored")

    @cached_property
    def index(self) -> dict[str, list[str]]:
        return store.read_json(self.results.job.data("structures") / self.dataset / "index.json")

    @property
    def has_test_set(self) -> bool:
        return TEST in self.index["parts"]

    @cached_property
    def transforms(self) -> dict[str, Transform]:
        """Those of the saved model, which learns from all samples."""
        everything = Split(np.arange(len(self.data.names)), *np.empty((2, 0), int))
        names = dict.fromkeys(n for t in self.tables.values() for n in t["components"].tolist())
        return fitting.transforms(self.run, self.data, list(names), everything)

    @cached_property
    def margins(self) -> dict[str, float]:
        found = intervals.margins(self.targets.values(), self.transforms)
        unknown = self.scored.seldom_estimated(list(found))
        return {name: margin for name, margin in found.items() if name not in unknown}

    def r2(self, table: dict[str, np.ndarray]) -> float:
        """Of all test folds together, on one scale: each fold's own may be of another kind."""
        return metrics.r2(*self.on_one_scale(table))

    def r2_range(self, table: dict[str, np.ndarray]) -> np.ndarray:
        """The middle 90% of `r2` when the groups are drawn again with replacement."""
        groups = pd.Series(self.data.groups, self.data.names)[table["samples"]].to_numpy()
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        draws = np.random.default_rng(0).integers(len(members), size=(_DRAWS, len(members)))
        pair = np.array(self.on_one_scale(table))
        found = [metrics.r2(*pair[:, np.concatenate([members[n] for n in d])]) for d in draws]
        defined = [each for each in found if np.isfinite(each)]
        return np.quantile(defined or [np.nan], [0.05, 0.95])

    def on_one_scale(self, table: dict[str, np.ndarray]) -> list[np.ndarray]:
        """The true and the predicted values, on the saved model's scale if it has one."""
        if not self.transforms:
            return on_scale(table)
        names = table["components"].tolist()
        return [applied(self.transforms, names, table[key]) for key in ("true", "predicted")]

    def is_logarithmic(self, table: dict[str, np.ndarray]) -> bool:
        found = map(self.transforms.get, table["components"].tolist())
        return all(each is not None and each.kind == "log" for each in found)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The chosen method against each other, by (method, target group).

        The samples of a group are not independent, so the pairs are the groups' mean errors.
        """
        group_of = dict(zip(self.data.names, self.data.groups, strict=True))

        def by_group(*tables: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            each = [pd.Series(errors(t)).groupby(t["samples"]).mean() for t in tables]
            means = pd.concat(each, axis=1, join="inner").groupby(group_of).mean()
            return means[0].to_numpy(), means[1].to_numpy()

        keys = [(m, t) for m, t in self.tables if m != self.chosen and t in self.targets]
        tests = wilcoxon([by_group(self.targets[key[1]], self.tables[key]) for key in keys])
        return tests.set_axis(pd.Index(keys, tupleize_cols=False))

    @property
    def family(self) -> Family:
        return Family("this table", len(self.tests))

    def outcome(self, method: str, target: str) -> str | None:
        """Whether the chosen method is "better" or "worse" than another.

        It is "" if neither was shown, and "untested" if there are too few groups to show either.
        """
        if (method, target) not in self.tests.index:
            return None
        test = self.test(method, target)
        if not self.family.significant(test["p_two_sided"]):
            return "untested" if test["samples"] < self.family.fewest_pairs else ""
        return "better" if test["p"] < test["p_reverse"] else "worse"

    def test(self, method: str, target: str) -> pd.Series:
        return self.tests.iloc[self.tests.index.get_loc((method, target))]


def each_dataset(results: Results) -> list[OwnResults]:
    return [OwnResults(results, dataset) for dataset in results.datasets]


def written(
    datasets: list[OwnResults], sections: Mapping[str, Callable[[OwnResults], list[str]]]
) -> str:
    """Each section under its title, with the datasets' names where there are several."""
    parts = []
    for title, section in sections.items():
        parts.append(f"## {title}")
        for own in datasets:
            parts += [f"**{own.dataset}**" if len(datasets) > 1 else "", *section(own)]
    return "\n\n".join(filter(None, parts))


def as_text(text: str) -> str:
    """The user's words, which Markdown must not take for its own."""
    return re.sub(r"[^\w ,.:'()/-]|(?<![^\W_])_|_(?![^\W_])", lambda m: f"&#{ord(m[0])};", text)
