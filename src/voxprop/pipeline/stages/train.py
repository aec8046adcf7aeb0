"""Fit the final models on all scored structures, and save them."""

from pathlib import Path

from voxprop.evaluation import splits
from voxprop.pipeline import fits, fitting
from voxprop.pipeline.job import Job, Task
from voxprop.training import saved


def run(job: Job) -> None:
    root, seed = Path("models", job.profile, job.subject), job.settings["seed"]
    root.mkdir(parents=True, exist_ok=True)
    share = {k: v for k, v in job.settings["split"]["options"].items() if k == "validation"}
    tasks: list[Task] = []
    cards = {}
    for run in job.settings["runs"]:
        data, settings = fitting.Data.read(job, run, "scored"), fitting.tuned_settings(job, run)
        split = splits.final(data.groups, seed=seed, **share)
        split = splits.reduced(split, data.groups, run["train_share"], seed=seed)
        tasks += fitting.tasks(job, run, data, settings, [split])
        for target, fit in run["fits"].items():
            cards[root / run["dataset"] / run["method"] / target] = {
                "model": run["model"],
                "settings": settings,
                "descriptors": run["descriptors"],
                "select": run["select"],
                "targets": fit["components"],
                "n_train": len(split.train),
                "n_validation": len(split.validation),
                "data_hash": data.hash,
            }
    results = job.map(fits.final, tasks, len(tasks))
    for files, (folder, card) in zip(results, cards.items(), strict=True):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            content.tofile(folder / name)
        saved.write_card(folder, **card)
