"""Give MLflow a study's models and figures, and any runs that it lacks, as a new server does."""

import logging
from pathlib import Path

from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.pipeline.tracking import figures, models, runs, view
from voxprop.pipeline.tracking.tracker import Tracker
from voxprop.prediction.saved import CARD


def run(job: Job) -> None:
    for study in job.settings["subjects"]:
        send(job.profile, study)


def send(profile: str, study: str) -> None:
    """Log all that one study has stored."""
    tracker = Tracker(runs.experiment(profile, study))
    new, methods = [], []
    for parent, children in runs.kept(runs.folder(profile, study)):
        if parent.kind == "method":
            times = store.read_json(Path("data", profile, "seconds", study, "evaluate.json"))
            parent, children = runs.timed(parent, children, times)
            methods.append(parent)
        new.append(tracker.send(parent, children))
    figures.attach(tracker, methods, Path("reports", profile, study, "figures"))
    with tracker.requests():
        tracker.client.set_experiment_tag(tracker.experiment, view.TAG, view.state(methods))
    cards = Path("models", profile, study).glob(f"*/*/*/{CARD}")
    versions = [models.register(tracker, f) for f in sorted({card.parents[1] for card in cards})]
    logging.getLogger(__name__).info(
        "track %s: %d logged, %d there already; %d of %d models are new in the registry",
        *(study, sum(new), len(new) - sum(new), sum(versions), len(versions)),
    )
