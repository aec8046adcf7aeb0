"""`voxprop ui`: browse the pipeline's runs in MLflow, or its searches in Optuna's dashboard."""

import argparse
import importlib.util
import os
import socket
from pathlib import Path

from voxprop.errors import InputError
from voxprop.reporting.text import rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--optuna", action="store_true", help="show the searches, in Optuna's UI")
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default 5000, or 8080 for Optuna)")


def run(args: argparse.Namespace) -> None:
    package, default = ("optuna_dashboard", 8080) if args.optuna else ("mlflow", 5000)
    if importlib.util.find_spec(package) is None:
        raise InputError(f"{package} is not installed; install voxprop with its pipeline extra")
    if not 0 < (port := default if args.port is None else args.port) < 2**16:
        raise InputError(f"{port} is no port; give one from 1 to 65535")
    (_optuna if args.optuna else _mlflow)(_folder_with("dvc.yaml") or Path(), port)


def _mlflow(study: Path, port: int) -> None:
    from voxprop.pipeline import sharing
    from voxprop.pipeline.tracking import local

    server, root = sharing.current(study).mlflow, _folder_with("mlflow.db")
    if root is None and server:
        raise InputError(f"this study's runs are on a server; open {server} in a browser")
    if root is None:
        raise InputError(
            "there is no mlflow.db in this folder or above it; "
            "run `make repro` first, or after `dvc pull` run `dvc repro -f -s track`"
        )
    address = _free(port)
    if server:
        print(f"This study now logs to {server}. These are the runs of its own mlflow.db.")
    print("MLflow is starting, and Ctrl-C stops it. The methods of each study are at:")
    print(rows(local.links(root, address) or {"none yet": address}), flush=True)
    local.serve(root, port)


def _optuna(study: Path, port: int) -> None:
    from voxprop.pipeline import sharing
    from voxprop.pipeline.search import dashboard, database

    url = sharing.current(study).optuna
    if (root := study if url else _folder_with("optuna.db")) is None:
        raise InputError(
            "there is no optuna.db in this folder or above it; run `make repro` on a study with a "
            "search, or after `dvc pull` run `dvc repro -f -s tune`"
        )
    address = _free(port)
    os.chdir(root)
    with dashboard.server(database.connect(url), port) as server:
        print(f"Optuna's dashboard is at {address}/dashboard; Ctrl-C stops it", flush=True)
        server.serve_forever()


def _folder_with(name: str) -> Path | None:
    return next((f for f in (Path.cwd(), *Path.cwd().parents) if (f / name).is_file()), None)


def _free(port: int) -> str:
    """The address of a port that nothing is using."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(f"port {port} is taken or barred; give another --port") from error
    return f"http://127.0.0.1:{port}"
