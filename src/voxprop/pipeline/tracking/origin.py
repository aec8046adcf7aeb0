"""What a run came from: its dataset, the Git commit and DVC's experiment."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from voxprop.pipeline import store
from voxprop.pipeline.job import Job
from voxprop.runtime.cache import digest


def dataset(job: Job, name: str) -> dict[str, Any]:
    """A record's `dataset`. The digest is of the structures and labels, so all methods share it."""
    folder = job.data("structures") / name
    tables = {
        f.stem: store.read_arrays(f) for f in sorted(job.data("labels").glob(f"{name}/*.npz"))
    }
    return {
        "name": name,
        "digest": digest([tables, sorted(folder.glob("*.npz"))])[:16],
        "folder": folder.as_posix(),
        "samples": len(tables["labels"]["samples"]),
    }


def files(job: Job, name: str) -> dict[str, str]:
    """The user's file for each sample of a dataset. Generated samples have none."""
    survey = job.data("structures") / name / "survey.json"
    return store.read_json(survey).get("files", {}) if survey.is_file() else {}


def tags(root: Path) -> dict[str, str]:
    """MLflow's tags for the user, the commit, and the DVC experiment that is running, if any."""
    from dulwich.errors import NotGitRepository
    from dulwich.repo import Repo

    commit, name = os.environ.get("DVC_EXP_BASELINE_REV"), os.environ.get("DVC_EXP_NAME")
    with suppress(NotGitRepository, KeyError), Repo.discover(root) as repository:
        commit = commit or repository.head().decode()
    found = {
        "mlflow.user": os.environ.get("USER") or "unknown",
        "mlflow.source.type": "LOCAL",
        "mlflow.source.name": "dvc exp run" if name else "dvc repro",
        "mlflow.source.git.commit": commit,
        "dvc.experiment": name,
    }
    return {key: value for key, value in found.items() if value}
