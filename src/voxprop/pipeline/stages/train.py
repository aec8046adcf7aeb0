"""Fit the final models on all scored structures, and save them."""

import math
from pathlib import Path

import numpy as np

from voxprop.pipeline import fits, fitting, store
from voxprop.pipeline.job import Job, Task
from voxprop.prediction import saved
from voxprop.prediction.model import COVERAGE


def run(job: Job) -> None:
    with store.whole(Path("models", job.profile, job.subject)) as root:
        root.mkdir()
        _train(job, root)


def _train(job: Job, root: Path) -> None:
    tasks: list[Task] = []
    cards = {}
    for run in job.settings["runs"]:
        dataset = job.settings["datasets"][run["dataset"]]
        settings = fitting.tuned_settings(job, run)
        data = fitting.Data.read(job, run, "all" if dataset["all_parts"] else "scored")
        origin = store.read_json(job.data("structures") / run["dataset"] / "survey.json")
        split = fitting.final_split(job, run, data)
        tasks += fitting.tasks(job, run, data, settings, [split])
        for target, fit in run["fits"].items():
            folder = root / run["dataset"] / run["method"] / target
            folder.mkdir(parents=True, exist_ok=True)
            (used,) = data.labelled([split], fit["components"])
            saved.write_ranges(folder, data.samples.features)
            cards[folder] = {
                "model": run["model"],
                "settings": settings,
                "descriptors": run["descriptors"],
                "select": run["select"],
                "targets": fit["components"],
                "unit": job.settings["unit"],
                "margins": _margins(job.data("predictions") / run["dataset"] / run["method"]),
                "materials": dataset["materials"],
                "survey": origin["survey"],
                "reading": origin.get("reading", {}),
                "suffixes": origin.get("suffixes", []),
                "n_train": len(used.train),
                "n_validation": len(used.validation),
                "data_hash": data.hash,
            }
    results = job.map(fits.final, tasks, len(tasks))
    for files, (folder, card) in zip(results, cards.items(), strict=True):
        for name, content in files.items():
            (folder / name).write_bytes(content.tobytes())  # tofile can hide a full disk
        saved.write_card(folder, **card)


def _margins(predictions: Path) -> dict[str, float]:
    """For each component, the conformal 90% quantile of a method's errors on the test folds."""
    margins: dict[str, float] = {}
    for table in map(store.read_arrays, sorted(predictions.glob("*.npz"))):
        errors = np.sort(abs(table["predicted"] - table["true"]), axis=0)
        if (rank := math.ceil(COVERAGE * (len(errors) + 1))) <= len(errors):
            margins |= zip(table["components"].tolist(), errors[rank - 1].tolist(), strict=True)
    return margins
