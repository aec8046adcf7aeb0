"""`voxprop ui`: browse the pipeline's runs in MLflow."""

import argparse
import importlib.util
from pathlib import Path

from voxprop.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="port on 127.0.0.1 (default 5000)")


def run(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("mlflow") is None:
        raise InputError("MLflow is not installed; install voxprop with its pipeline extra")
    if not 0 < args.port < 2**16:
        raise InputError(f"{args.port} is no port; give one from 1 to 65535")
    here = Path.cwd()
    root = next((f for f in (here, *here.parents) if (f / "mlflow.db").is_file()), None)
    if root is None:
        raise InputError("there is no mlflow.db in this folder or above it; run `make repro` first")

    from voxprop.pipeline import tracking

    print(f"MLflow is starting at http://127.0.0.1:{args.port}; Ctrl-C stops it", flush=True)
    tracking.serve(root, args.port)
