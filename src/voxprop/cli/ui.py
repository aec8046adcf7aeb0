"""`voxprop ui`: browse the pipeline's runs in MLflow."""

import argparse
import importlib.util
import socket
from pathlib import Path

from voxprop.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="port on 127.0.0.1 (default 5000)")


def run(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("mlflow") is None:
        raise InputError("MLflow is not installed; install voxprop with its pipeline extra")
    if not 0 < args.port < 2**16:
        raise InputError(f"{args.port} is no port; give one from 1 to 65535")

    from voxprop.pipeline import sharing
    from voxprop.pipeline.tracking import local

    folders = (Path.cwd(), *Path.cwd().parents)
    study = next((f for f in folders if (f / "dvc.yaml").is_file()), Path())
    server = sharing.current(study).mlflow
    root = next((f for f in folders if (f / "mlflow.db").is_file()), None)
    if root is None and server:
        raise InputError(f"this study's runs are on a server; open {server} in a browser")
    if root is None:
        raise InputError(
            "there is no mlflow.db in this folder or above it; "
            "run `make repro` first, or after `dvc pull` run `dvc repro -f -s track`"
        )
    try:
        socket.create_server(("127.0.0.1", args.port)).close()
    except OSError as error:
        raise InputError(f"port {args.port} is taken or barred; give another --port") from error
    if server:
        print(f"This study now logs to {server}. These are the runs of its own mlflow.db.")
    print(f"MLflow is starting at http://127.0.0.1:{args.port}; Ctrl-C stops it", flush=True)
    local.serve(root, args.port)
