"""Write a dataset's structures: those that are scored, and others for tuning."""

from voxprop.pipeline import samples, store
from voxprop.pipeline.job import Job, Task
from voxprop.prediction import survey
from voxprop.runtime.cache import digest
from voxprop.runtime.code import resolve


def run(job: Job) -> None:
    settings, folder = job.settings, job.data("structures")
    if "files" in settings:  # the user's own volumes
        return resolve(settings["path"])(job)
    index: dict[str, list[str]] = {"samples": [], "parts": [], "groups": []}
    tasks, facts = [], {}
    for part, draw in settings["parts"].items():
        for number in range(draw["samples"]):
            name = f"{part}-{number:05d}"
            arguments = {"options": settings["options"], "seed": draw["seed"], "index": number}
            tasks.append(Task(f"{job.subject}/{name}", settings["path"], arguments))
            index["samples"].append(name)
            index["parts"].append(part)
    results = job.map(samples.structure, tasks, len(tasks))
    for result, name in zip(results, index["samples"], strict=True):
        store.write_arrays(folder / f"{name}.npz", **result)
        index["groups"].append(digest(result["labels"])[:16])  # copies stay in one fold
        facts[name] = survey.facts(samples.volume(result))
    store.write_json(folder / "survey.json", {"survey": survey.of(facts)})
    store.write_json(folder / "index.json", index)
