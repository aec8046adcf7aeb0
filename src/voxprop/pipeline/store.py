"""The files that stages hand to each other: .npz and JSON, each with a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError

VERSION = 1


def write_arrays(file: Path, /, **arrays: Any) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(file, allow_pickle=False, version=VERSION, **arrays)


def read_arrays(file: Path) -> dict[str, np.ndarray]:
    with np.load(_existing(file)) as arrays:
        return _current(arrays, file)


def write_json(file: Path, values: Mapping[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"version": VERSION, **values}, indent=1) + "\n", encoding="utf-8")


def read_json(file: Path) -> dict[str, Any]:
    return _current(json.loads(_existing(file).read_text(encoding="utf-8")), file)


def _existing(file: Path) -> Path:
    if not file.is_file():
        raise InputError(f"{file} does not exist; run `dvc repro` to make it")
    return file


def _current(values: Mapping[str, Any], file: Path) -> dict[str, Any]:
    if (version := values.get("version")) != VERSION:
        raise InputError(
            f"{file} has format version {version}, not {VERSION}; run `dvc repro` to make it again"
        )
    return {key: value for key, value in values.items() if key != "version"}
