"""Compute the targets of every structure, or take them from the user's table."""

from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.pipeline.measuring import measure


def run(job: Job) -> None:
    if "values" in job.settings:
        index = store.read_json(job.data("structures") / "index.json")
        store.write_arrays(job.data("labels") / "labels.npz", **job.settings, **index)
        job.keep_seconds({})
    else:
        measure(job, {"labels": job.settings}, job.data("labels"))
