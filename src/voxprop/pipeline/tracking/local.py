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
from voxprop.pipeline.tracking import view

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
_PATHS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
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


def links(root: Path, server: str) -> dict[str, str]:
    """The address of each study's table of methods, by experiment, with the last used first."""
    query = """
        SELECT name, experiment_id, EXISTS (
            SELECT 1 FROM experiment_tags t WHERE t.experiment_id = e.experiment_id AND key = ?
        ), (SELECT max(start_time) FROM runs r WHERE r.experiment_id = e.experiment_id) AS used
        FROM experiments e WHERE lifecycle_stage = 'active' AND used ORDER BY used DESC
    """
    with closing(sqlite3.connect(root / "mlflow.db")) as database:
        found = database.execute(query, [view.TAG]) if _has_tables(database) else []
        return {name: view.link(server, number, saved) for name, number, saved, _ in found}


def _has_tables(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchall())


def _follow_move(root: Path) -> None:
    """Point artifacts at this folder. MLflow stores absolute paths, and has no call for that."""
    with closing(sqlite3.connect(root / "mlflow.db")) as database, database:
        if not _has_tables(database):
            return
        for (old,) in database.execute("SELECT artifact_location FROM experiments").fetchall():
            new = artifacts(root, Path(old).name)
            if Path(old).parent.name == "mlartifacts" and old != new:
                for table, column in _PATHS.items():
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, :length + 1) "
                        f"WHERE substr({column} || '/', 1, :length + 1) = :old || '/'",
                        {"old": old, "new": new, "length": len(old)},
                    )
