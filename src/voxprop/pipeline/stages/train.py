"""Fit the final models on all scored structures, and save them."""

from dataclasses import asdict
from pathlib import Path

from voxprop.errors import InputError
from voxprop.evaluation import intervals
from voxprop.pipeline import fits, fitting, pieces, store
from voxprop.pipeline.job import Job, Task
from voxprop.prediction import coarse, parts, saved


def run(job: Job) -> None:
    with store.whole(Path("models", job.profile, job.subject)) as root:
        root.mkdir()
        _train(job, root)


def _train(job: Job, root: Path) -> None:
    tasks: list[Task] = []
    cards, folders = {}, []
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
            found = fitting.pieces_of(run, data, fit["components"], split)
            learnt = {name for piece in found for name in piece.components}
            if lacking := [name for name in fit["components"] if name not in learnt]:
                raise InputError(f"under two specimens have {lacking[0]}; leave that target out")
            folders += parts.folders(folder, len(found))
            used = max((piece.split for piece in found), key=lambda each: len(pieces.seen(each)))
            transforms = fitting.transforms(run, data, fit["components"], split)
            scored = sorted(
                (job.data("predictions") / run["dataset"] / run["method"]).glob("*.npz")
            )
            margins = intervals.margins(map(store.read_arrays, scored), transforms)
            if coarse.is_among(data.samples.features):
                for name in fitting.Data.read(job, run, "scored").seldom_estimated([*margins]):
                    del margins[name]
            saved.write_ranges(folder, data.samples.features)
            cards[folder] = {
                "model": run["model"],
                "settings": settings,
                "descriptors": run["descriptors"],
                "select": run["select"],
                "targets": fit["components"],
                "unit": job.settings["unit"],
                "features": run.get("features", []),
                "transforms": {name: asdict(each) for name, each in transforms.items()},
                "parts": [piece.components for piece in found] if run.get("transformed") else [],
                "margins": margins,
                "labeller": run.get("labeller"),
                "surface": run.get("surface"),
                "materials": dataset["materials"],
                "survey": origin["survey"],
                "reading": origin.get("reading", {}),
                "suffixes": origin.get("suffixes", []),
                "n_train": len(used.train),
                "n_validation": len(used.validation),
                "data_hash": data.hash,
            }
    results = job.map(fits.final, tasks, len(tasks))
    for files, folder in zip(results, folders, strict=True):
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content.tobytes())  # tofile can hide a full disk
    for folder, card in cards.items():
        saved.write_card(folder, **card)
