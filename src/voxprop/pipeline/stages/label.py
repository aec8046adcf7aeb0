"""Compute the targets of every structure, or take them and any features from the user's table."""

import numpy as np

from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.pipeline.measuring import measure


def run(job: Job) -> None:
    settings, folder = job.settings, job.data("labels")
    index = store.read_json(job.data("structures") / "index.json")
    if "values" in settings:
        values = np.array(settings["values"], float)  # a blank is None, and becomes NaN
        store.write_arrays(folder / "labels.npz", names=settings["names"], values=values, **index)
        job.keep_seconds({})
    else:
        measure(job, {"labels": settings}, folder)
    if "features" in settings:
        store.write_arrays(folder / "features.npz", **settings["features"], **index)
