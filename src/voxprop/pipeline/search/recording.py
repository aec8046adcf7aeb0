"""What a search is about, for Optuna's database, and its trials as runs for MLflow.

A protocol may run several Optuna studies. Each finds the search that it is part of in `CURRENT`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from voxprop.pipeline.job import Job
from voxprop.pipeline.tracking import origin, runs
from voxprop.pipeline.tracking.runs import Record
from voxprop.pipeline.tracking.tracker import Tracker


@dataclass(frozen=True)
class Search:
    """`key` changes with whatever changes a trial's value. `facts` describe the data and model."""

    job: Job
    key: str
    objective: str
    facts: dict[str, Any]
    dataset: dict[str, Any]

    @property
    def experiment(self) -> str:
        return runs.experiment(self.job.profile, self.job.subject)

    def log(
        self, name: str, stored_as: str, trials: list[tuple[dict[str, Any], float]], maximise: bool
    ) -> None:
        """Keep and log an Optuna study, from the settings and the value of each trial."""
        shown = {key: self.facts[key] for key in ("dataset", "method")}
        children = [
            Record(f"{name}/trial-{n}", shown | _of_model(drawn), {"objective": v}, kind="trial")
            for n, (drawn, v) in enumerate(trials)
        ]
        best, value = (max if maximise else min)(trials, key=lambda trial: trial[1])
        about = {"objective": self.objective, "trials": len(trials), "optuna_study": stored_as}
        parent = Record(
            name,
            self.facts | about | _of_model(best),
            {"objective": value},
            {"by_trial/objective": [value for _, value in trials]},
            kind="search",
            dataset=self.dataset,
        )
        runs.keep(self.job.data("runs") / "tune", parent, children)
        Tracker(self.experiment).log(parent, children)


CURRENT: ContextVar[Search | None] = ContextVar("search", default=None)


@contextmanager
def searching(
    job: Job, run: dict[str, Any], key: str, objective: str, *, samples: int, folds: int
) -> Iterator[None]:
    """Name, describe and log the Optuna studies that run inside the block.

    Parameters
    ----------
    run : dict
        A method on a dataset, as the plan stage wrote it.
    key : str
        A digest of whatever changes a trial's value. Another key starts another study.
    objective : str
        The name of a trial's value, such as "r2 of full".
    samples, folds : int
        What a trial is scored on.
    """
    dataset = origin.dataset(job, run["dataset"])
    facts = {name: run[name] for name in ("dataset", "method", "model")}
    facts |= {"descriptors": ",".join(run["descriptors"]), "n_samples": samples, "folds": folds}
    facts["seed"] = job.settings["seed"]
    token = CURRENT.set(Search(job, key, objective, facts, dataset))
    try:
        yield
    finally:
        CURRENT.reset(token)


def _of_model(settings: dict[str, Any]) -> dict[str, Any]:
    return {f"model.{key}": value for key, value in sorted(settings.items())}
