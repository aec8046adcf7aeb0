"""The study's own MLflow store: mlflow.db and mlartifacts/ in the DVC root, and its UI."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import URL

from voxprop.pipeline import store

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def uri(root: Path) -> str:
    """The URL of a folder's mlflow.db, with `%` and `?` in its path quoted."""
    return URL.create("sqlite", database=str(root / "mlflow.db")).render_as_string()


def artifacts(root: Path, experiment: str) -> str:
    """The URL of an experiment's artifacts."""
    return (root / "mlartifacts" / experiment).as_uri()


def client(root: Path) -> Any:
    """An MlflowClient of the folder's store, which is made if it is missing."""
    from mlflow import MlflowClient

    if not (database := root / "mlflow.db").exists():
        # Made elsewhere: its migrations are no transaction, so a kill would break it for good.
        with TemporaryDirectory() as scratch, store.whole(database) as draft:
            MlflowClient(uri(Path(scratch)), uri(Path(scratch))).search_experiments()
            shutil.copyfile(Path(scratch, "mlflow.db"), draft)
            Path(f"{database}-journal").unlink(missing_ok=True)  # of one that was deleted
    _follow_move(root)
    return MlflowClient(uri(root), uri(root))


def serve(root: Path, port: int) -> None:
    """Become the MLflow UI, on loopback."""
    _follow_move(root)
    command = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", uri(root)]
    command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.chdir(root)
    # As it starts, it would ask the Docker daemon, which can be another machine's, to clean up.
    os.execve(sys.executable, command, os.environ | OFFLINE | {"DOCKER_HOST": "none://"})


def _follow_move(root: Path) -> None:
    """Point artifacts at this folder. MLflow stores absolute paths, and has no call for that."""
    with closing(sqlite3.connect(root / "mlflow.db")) as database, database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchall():
            return
        query = "SELECT experiment_id, artifact_location FROM experiments"
        for number, old in database.execute(query).fetchall():
            new = artifacts(root, Path(old).name)
            if Path(old).parent.name == "mlartifacts" and old != new:
                for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
                    database.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?) "
                        "WHERE experiment_id = ?",
                        (old, new, number),
                    )
