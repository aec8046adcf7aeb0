"""Compute the targets of every structure."""

from voxprop.pipeline.job import Job
from voxprop.pipeline.measuring import measure


def run(job: Job) -> None:
    measure(job, {"labels": job.settings}, job.data("labels"))
