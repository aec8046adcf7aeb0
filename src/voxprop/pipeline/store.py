"""The files that stages hand to each other: .npz and JSON, each with a format version."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from voxprop.errors import InputError
from voxprop.runtime.files import replacing

VERSION = 1


@contextmanager
def whole(output: Path) -> Iterator[Path]:
    """Where to make a file or a folder, which becomes `output` if the block ends without an error.

    One run has the folder to itself, so the name is fixed, and the next run clears a killed one's.
    """
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(f".{output.name}.partial")
    _remove(draft)
    try:
        yield draft
        _publish(draft, output)
    finally:
        _remove(draft)


def _publish(draft: Path, output: Path) -> None:
    with suppress(OSError):
        output.rmdir()
    if output.is_dir():  # it holds other files, such as a user's notes beside a report
        for entry in sorted(draft.iterdir()):
            _publish(entry, output / entry.name)
    else:
        draft.replace(output)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_arrays(file: Path, /, **arrays: Any) -> None:
    with whole(file) as draft, draft.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, version=VERSION, **arrays)


def read_arrays(file: Path) -> dict[str, np.ndarray]:
    with _reading(file), file.open("rb") as stream, np.load(stream) as arrays:
        return _current(arrays, file)


def write_json(file: Path, values: Mapping[str, Any]) -> None:
    with whole(file) as draft:
        draft.write_text(json.dumps({"version": VERSION, **values}, indent=1) + "\n", "utf-8")


def read_json(file: Path) -> dict[str, Any]:
    with _reading(file):
        return _current(json.loads(file.read_text(encoding="utf-8")), file)


def read_yaml(file: Path) -> Any:
    return yaml.load(file.read_text(encoding="utf-8"), yaml.CSafeLoader)


@contextmanager
def editing(file: Path) -> Iterator[Any]:
    """A YAML document, which is saved with its comments and layout if the block changes it."""
    from ruamel.yaml import YAML

    editor = YAML()
    editor.preserve_quotes, editor.width = True, 1000
    editor.indent(mapping=2, sequence=4, offset=2)
    yield (document := editor.load(file))
    if document != editor.load(file):
        with replacing(file) as part:
            editor.dump(document, part)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    if not file.is_file():
        raise InputError(f"{file} does not exist; run `dvc repro` to make it")
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # DVC does not check what it restores from its own cache
        raise InputError(
            f"{file} is damaged ({error}); delete it and .dvc/cache, and run `dvc repro`"
        ) from None


def _current(values: Mapping[str, Any], file: Path) -> dict[str, Any]:
    if (version := values.get("version")) != VERSION:
        raise InputError(
            f"{file} has format version {version}, not {VERSION}; run `dvc repro` to make it again"
        )
    return {key: value for key, value in values.items() if key != "version"}
