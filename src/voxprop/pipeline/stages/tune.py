"""Search for each method's settings, on structures that are never scored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.evaluation.metrics import HIGHER_IS_BETTER, METRICS
from voxprop.pipeline import fits, fitting, search, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.schema import is_range
from voxprop.runtime.cache import digest
from voxprop.runtime.code import fingerprint


def run(job: Job) -> None:
    runs = job.settings["runs"]
    with job.progress(sum(run["search"]["trials"] for run in runs)) as bar:
        best = {f"{run['dataset']}/{run['method']}": _tune(job, run, bar.update) for run in runs}
    store.write_json(job.data("tuned") / "best.json", {"searches": best})


def _tune(job: Job, run: fitting.Run, progress: Callable[[], object]) -> dict[str, Any]:
    options = dict(run["search"])
    count, metric, target = options.pop("trials"), options["metric"], options["target"]
    data = fitting.Data.read(job, run, "tuning")
    folds = fitting.folds(job, run, data)[: options["folds"]]
    (fit,) = run["fits"].values()

    def objective(drawn: dict[str, Any]) -> float:
        tasks = fitting.tasks(job, run, data, run["settings"] | drawn, folds)
        scores = [
            METRICS[metric](
                data.true(fold.test, fit["groups"][target]),
                fitting.columns(result["predicted"], fit, target),
            )
            for result, fold in zip(job.map(fits.fold, tasks, None), folds, strict=True)
        ]
        if np.isnan(scores).any():
            raise InputError(f"{metric} of {target} is undefined; search on another target")
        return float(np.mean(scores))

    # Whatever changes a trial's value starts a new study; a larger count extends the old one.
    seed, code = job.settings["seed"], fingerprint([__name__, run["model"]])
    key = digest([data.hash, folds, run | {"search": options}, seed, code])[:12]
    maximise = metric in HIGHER_IS_BETTER
    trials = []
    for trial in search.trials(
        f"{job.profile}/{job.subject}/{run['dataset']}/{run['method']}/{key}",
        {name: value for name, value in run["settings"].items() if is_range(value)},
        objective,
        count=count,
        maximise=maximise,
        random_trials=options["random_trials"],
        seed=seed,
    ):
        trials.append({"settings": dict(sorted(trial.params.items())), "value": trial.values[0]})
        progress()
    best = (max if maximise else min)(trials, key=lambda trial: trial["value"])
    facts = {"metric": metric, "target": target, "samples": len(data.samples)}
    return {**best, **facts, "trials": trials}
