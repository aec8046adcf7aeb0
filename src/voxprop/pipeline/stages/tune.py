"""Tune each method's hyperparameters, on structures that are never scored."""

import math
from collections.abc import Callable
from typing import Any

from voxprop.evaluation.metrics import HIGHER_IS_BETTER
from voxprop.pipeline import fitting, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.schema import is_range
from voxprop.pipeline.search.recording import searching
from voxprop.runtime.cache import digest
from voxprop.runtime.code import resolve
from voxprop.runtime.own_code import fingerprint

_END = 0.05  # the share of a range, on its own scale, that counts as its end


def run(job: Job) -> None:
    runs = {f"{run['dataset']}/{run['method']}": run for run in job.settings["runs"]}
    skipped = [name for name, run in runs.items() if not _has_tuning_part(job, run["dataset"])]
    runs = {name: run for name, run in runs.items() if name not in skipped}
    with job.progress(sum(run["search"]["trials"] for run in runs.values())) as bar:
        best = {name: _tune(job, run, bar.update) for name, run in runs.items()}
    store.write_json(job.data("tuned") / "best.json", {"searches": best, "skipped": skipped})
    # A study may have no search, and DVC warns of an empty folder.
    store.write_json(job.data("runs") / "tune" / "index.json", {"searches": list(best)})
    if scan := job.settings["scan"]:
        store.write_json(job.data("tuned") / "scan.json", resolve(scan["path"])(job, scan))


def _has_tuning_part(job: Job, dataset: str) -> bool:
    """A small own dataset has none, and its models keep their defaults."""
    return "tuning" in store.read_arrays(job.data("labels") / dataset / "labels.npz")["parts"]


def _tune(job: Job, run: fitting.Run, progress: Callable[[], object]) -> dict[str, Any]:
    options = dict(run["search"])
    count, metric, target = options.pop("trials"), options["metric"], options["target"]
    data = fitting.Data.read(job, run, "tuning")
    folds = fitting.folds(job, run, data)[: options["folds"]]

    def objective(drawn: dict[str, Any]) -> float:
        return fitting.mean_score(job, run, data, run["settings"] | drawn, folds, metric)

    # Whatever changes a trial's value starts a new study; a larger count extends the old one.
    protocol = options["protocol"] or {"path": f"{__name__}:one_study", "options": {}}
    seed, scale = job.settings["seed"], job.settings["scale"]
    code = fingerprint([__name__, run["model"], protocol["path"], *filter(None, [scale])])
    key = digest([data.hash, folds, run | {"search": options}, seed, scale, code])
    maximise = metric in HIGHER_IS_BETTER
    sizes = {"samples": len(data.samples), "folds": len(folds)}
    space = {name: value for name, value in run["settings"].items() if is_range(value)}
    with searching(job, run, key, f"{metric} of {target}", **sizes):
        found = resolve(protocol["path"])(
            f"{run['dataset']}/{run['method']}/search",
            space,
            objective,
            progress,
            count=count,
            maximise=maximise,
            random_trials=options["random_trials"],
            seed=seed,
            **protocol["options"],
        )
    best = (max if maximise else min)(found["trials"], key=lambda trial: trial["value"])
    found["at_ends"] = at_ends(space, best["settings"])
    return {**best, "metric": metric, "target": target, "samples": len(data.samples), **found}


def at_ends(space: dict[str, dict[str, Any]], settings: dict[str, Any]) -> list[str]:
    """The settings at an end of their range, beyond which a search might find better ones."""

    def place(value: float, span: dict[str, Any]) -> float:
        scale = math.log if span.get("log") else float
        return (scale(value) - scale(span["low"])) / (scale(span["high"]) - scale(span["low"]))

    wide = {key: span for key, span in space.items() if span.get("low") != span.get("high")}
    places = {key: place(value, wide[key]) for key, value in settings.items() if key in wide}
    return [key for key, share in places.items() if not _END < share < 1 - _END]


def one_study(
    name: str,
    space: dict[str, dict[str, Any]],
    objective: Callable[[dict[str, Any]], float],
    progress: Callable[[], object],
    **options: Any,
) -> dict[str, Any]:
    """The usual protocol: the defaults, and then TPE. `options` are those of `search.trials`."""
    from voxprop.pipeline.search import trials as search  # slow, and many studies tune nothing

    trials, defaults = [], {key: span["default"] for key, span in space.items()}
    for trial in search.trials(name, space, objective, planned=[defaults], **options):
        trials.append({"settings": dict(sorted(trial.params.items())), "value": trial.values[0]})
        progress()
    return {"trials": trials}
