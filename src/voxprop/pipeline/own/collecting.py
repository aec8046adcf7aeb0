"""The generate stage of an own dataset: read its volumes, group them, set some aside for tuning."""

import logging
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.evaluation.splits import TEST, tuning_part
from voxprop.pipeline import samples, store
from voxprop.pipeline.job import Job
from voxprop.pipeline.own.grouping import grouped
from voxprop.prediction import survey
from voxprop.properties.sample import box_inside
from voxprop.runtime.cache import project_root
from voxprop.volume import Volume, formats


def run(job: Job) -> None:
    settings, folder = job.settings, job.data("structures")
    files, source = settings["files"], project_root() / settings["folder"]
    names = [f"{number:05d}" for number in range(len(files))]
    keep = partial(_keep, settings["reading"], settings["finding"])
    checked = partial(job.executor.checked, modules=[__name__, *formats.MODULES])
    stored: dict[str, Path] = {}  # a volume with several rows is read once
    for file, name in zip(files, names, strict=True):
        stored.setdefault(file, folder.absolute() / f"{name}.npz")
    tasks = ((file, checked(partial(keep, source / file, to))) for file, to in stored.items())
    with job.progress(len(stored)) as bar:
        facts = dict(zip(stored, job.executor.run(tasks, bar.update), strict=True))
    learnt = len(files) - settings["tested"]
    summary = survey.without_test_set(facts, files[:learnt])
    for file, found in facts.items():
        if found["unit"] != summary["unit"]:  # or a target would mix units
            with np.load(stored[file]) as arrays:
                volume = samples.volume(arrays)
            _write(stored[file], survey.in_unit_of(summary, volume))
    for file, name in zip(files, names, strict=True):
        if stored[file].stem != name:
            with store.whole(folder / f"{name}.npz") as draft:
                shutil.copyfile(stored[file], draft)

    volumes = (box_inside(samples.volume(store.read_arrays(to))).labels for to in stored.values())
    stated = settings["groups"], settings["grouped_by"]
    groups, by, notes = grouped(files, *stated, volumes, settings["tested"])
    notes = [f"left out: {what}" for what in settings["left_out"]] + notes
    for note in notes:
        logging.getLogger(__name__).warning("%s", note)
    tuning = tuning_part(groups[:learnt], settings["tuning_share"], settings["seed"])
    origin = {
        "files": dict(zip(names, files, strict=True)),
        "grouped_by": by,
        "notes": notes,
        "reading": settings["reading"],
        "suffixes": sorted({survey.kind_of(source / file) for file in files}),
    }
    store.write_json(folder / "survey.json", {"survey": summary, **origin})
    parts = ["tuning" if aside else "scored" for aside in tuning] + [TEST] * settings["tested"]
    index = {"samples": names, "parts": parts, "groups": [f"{group:05d}" for group in groups]}
    store.write_json(folder / "index.json", index)


def _keep(
    reading: dict[str, Any], finding: dict[str, Any], source: Path, target: Path
) -> survey.Facts:
    volume = survey.read_sample(source, reading, **finding)
    _write(target, volume)
    return survey.facts(volume)


def _write(target: Path, volume: Volume) -> None:
    sizes = {"voxel_size": volume.voxel_size, "unit": volume.unit or ""}
    # The mask is the one value True for a sample that fills its box.
    store.write_arrays(
        target, labels=volume.labels, mask=True if volume.mask is None else volume.mask, **sizes
    )
