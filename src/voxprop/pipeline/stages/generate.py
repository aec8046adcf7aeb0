"""Write a dataset's structures: those that are scored, and others for tuning."""

from voxprop.errors import InputError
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
    for prefix, part in settings["parts"].items():
        options = settings["options"] | part
        role, count, seed = (options.pop(key) for key in ("role", "samples", "seed"))
        for number in range(count):
            name = f"{prefix}-{number:05d}"
            arguments = {"options": options, "seed": seed, "index": number}
            tasks.append(Task(f"{job.subject}/{name}", settings["path"], arguments))
            index["samples"].append(name)
            index["parts"].append(role)
    if not tasks:
        raise InputError(f"{job.subject} has no structures; set its samples")
    results = job.map(samples.structure, tasks, len(tasks))
    for result, name in zip(results, index["samples"], strict=True):
        store.write_arrays(folder / f"{name}.npz", **result)
        index["groups"].append(digest(result["labels"])[:16])  # copies stay in one fold
        facts[name] = survey.facts(samples.volume(result))
    store.write_json(folder / "survey.json", {"survey": survey.of(facts)})
    store.write_json(folder / "index.json", index)
