"""Compute every descriptor that a method uses on the dataset. Nothing is fitted here."""

from voxprop.pipeline.job import Job
from voxprop.pipeline.measuring import measure


def run(job: Job) -> None:
    measure(job, job.settings, job.data("features"))
