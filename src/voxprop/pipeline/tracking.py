"""MLflow on its embedded store: mlflow.db and mlartifacts/ under the DVC root."""

import os
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from voxprop.runtime.cache import digest, project_root

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
_CURVE_POINTS = 20


@dataclass(frozen=True)
class Record:
    """The contents of a run. `files` maps an artifact's name to its text."""

    name: str
    params: dict[str, Any]
    metrics: dict[str, float]
    curves: dict[str, list[float]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


class Tracker:
    """Logs a parent run with its children once, however often it is asked or interrupted."""

    def __init__(self, experiment: str) -> None:
        os.environ.update(OFFLINE)
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
        from mlflow import MlflowClient

        root = project_root()
        self.lock = FileLock(root / "mlflow.db.lock")
        with self.lock:
            follow_move(root)
            self.client = MlflowClient(uri(root), uri(root))
            if (found := self.client.get_experiment_by_name(experiment)) is None:
                location = str(root / "mlartifacts" / experiment)
                kind = {"mlflow.experimentKind": "custom_model_development"}
                self.experiment = self.client.create_experiment(experiment, location, kind)
            else:
                self.experiment = found.experiment_id
                if found.lifecycle_stage == "deleted":
                    self.client.restore_experiment(self.experiment)
            self._drop_unfinished()

    def log(self, parent: Record, children: list[Record]) -> None:
        key = digest([parent, children])
        with self.lock:
            if self._search(f"tags.`voxprop.key` = '{key}' and status = 'FINISHED'"):
                return
            parent_id = self._start(parent, {"voxprop.key": key})
            for child in children:
                self.client.set_terminated(self._start(child, {"mlflow.parentRunId": parent_id}))
            self.client.set_terminated(parent_id)  # last: only now does the family count

    def _start(self, record: Record, tags: dict[str, str]) -> str:
        from mlflow.entities import Metric, Param

        shown = {k: str(v) for k, v in record.params.items() if k in ("dataset", "method")}
        tags = {**tags, **shown, "voxprop.format": "1"}
        run_id = self.client.create_run(
            self.experiment, tags=tags, run_name=record.name
        ).info.run_id
        now = int(1000 * time.time())
        metrics = [Metric(name, value, now, 0) for name, value in record.metrics.items()]
        for name, curve in record.curves.items():
            steps = range(len(curve) - 1, -1, -(len(curve) // _CURVE_POINTS + 1))
            metrics += [Metric(name, curve[step], now, step) for step in reversed(steps)]
        params = [Param(name, str(value)) for name, value in record.params.items()]
        self.client.log_batch(run_id, metrics, params)
        for name, text in record.files.items():
            self.client.log_text(run_id, text, name)
        return run_id

    def _drop_unfinished(self) -> None:
        """Delete what a killed process left. We hold the lock, so no live one is logging."""
        for parent in self._search("tags.`voxprop.key` != '' and status != 'FINISHED'"):
            children = self._search(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
            for run in (*children, parent):
                self.client.set_terminated(run.info.run_id, "KILLED")
                self.client.delete_run(run.info.run_id)

    def _search(self, condition: str) -> list[Any]:
        return self.client.search_runs([self.experiment], condition, max_results=50_000)


def uri(root: Path) -> str:
    return f"sqlite:///{root / 'mlflow.db'}"


def follow_move(root: Path) -> None:
    """Point artifacts at this folder. MLflow stores their paths whole, so a move breaks them."""
    if not (root / "mlartifacts").is_dir() or not (root / "mlflow.db").is_file():
        return
    with closing(sqlite3.connect(root / "mlflow.db")) as database, database:
        query = "SELECT experiment_id, artifact_location FROM experiments"
        for number, old in database.execute(query).fetchall():
            new = root / "mlartifacts" / Path(old).name
            if Path(old).parent.name == "mlartifacts" and old != str(new):
                change = (old, str(new), number)
                for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
                    database.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?) "
                        "WHERE experiment_id = ?",
                        change,
                    )


def serve(root: Path, port: int) -> None:
    """Become the MLflow UI, on loopback."""
    follow_move(root)
    command = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", uri(root)]
    command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.chdir(root)
    os.execve(sys.executable, command, os.environ | OFFLINE)
