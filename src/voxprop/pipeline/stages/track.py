"""Give MLflow the runs that it lacks: after a change of server, or one that went away."""

import logging

from voxprop.pipeline.job import Job
from voxprop.pipeline.tracking import runs
from voxprop.pipeline.tracking.tracker import Tracker


def run(job: Job) -> None:
    for subject in job.settings["subjects"]:
        tracker = Tracker(runs.experiment(job.profile, subject))
        new = [tracker.send(*family) for family in runs.kept(runs.folder(job.profile, subject))]
        logging.getLogger(__name__).info(
            "track %s: %d logged, %d there already", subject, sum(new), len(new) - sum(new)
        )
