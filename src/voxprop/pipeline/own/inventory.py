"""Which volumes a dataset has, and the row of the table that belongs to each."""

import inspect
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.pipeline import schema
from voxprop.pipeline.own.table import Sheet
from voxprop.runtime.cache import digest, project_root
from voxprop.volume import load
from voxprop.volume.formats import files_of, volumes_in
from voxprop.volume.stored import listed


@dataclass(frozen=True, eq=False)
class Inventory:
    """`files` are relative to the folder. `left_out` says what was skipped, and why."""

    files: list[str]
    groups: list[str]
    values: np.ndarray
    left_out: list[str]


def jobs(dataset: schema.OwnDataset, targets: list[str]) -> tuple[schema.Options, schema.Options]:
    """The settings of the generate stage, and those of the label stage if it reads the table."""
    for option in dataset.reading:
        schema.known(option, list(inspect.signature(load).parameters)[1:], "reading option")
    if dataset.labeller is None and dataset.table is None:
        raise InputError("the dataset has no targets; give it a table or a labeller")
    found = inventory(dataset, [] if dataset.labeller else targets, project_root())
    files = (f for name in found.files for f in files_of(project_root() / dataset.folder / name))
    collect = dataset.model_dump(include={"folder", "reading", "tuning_share", "seed"}) | {
        "path": "voxprop.pipeline.own.collecting:run",
        "files": found.files,
        "groups": found.groups,
        "left_out": found.left_out,
        # Sizes and times, as DVC itself goes by: hashing every scan on every run would be slow.
        "stamp": digest([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])[:16],
        "named_labels": list(dataset.materials),
        "cells": dataset.cells,
    }
    return collect, {"names": targets, "values": found.values.tolist()}


def inventory(dataset: schema.OwnDataset, targets: Sequence[str], root: Path) -> Inventory:
    """`targets` are the columns to read. The dataset's paths are relative to `root`."""
    folder = root / dataset.folder
    files = [path.relative_to(folder).as_posix() for path in volumes_in(folder, nested=True)]
    if dataset.table is None:
        return Inventory(files, files, np.empty((len(files), 0)), [])
    try:
        sheet = Sheet.read(root / dataset.table, dataset.file_column)
        lines, left_out = _matched(sheet, files, folder, (root / dataset.table).parent)
        if left_out and not dataset.skip_unmatched:
            raise InputError(
                f"{listed(left_out, 5)}; mend the table or the folder, or leave these out with "
                "--skip-unmatched"
            )
        files = [file for file in files if file in lines]
        rows = [lines[file] for file in files]
        groups = files
        if (column := sheet.group_column(dataset.group_column)) is not None:
            groups = [_folded(sheet.rows[line][column]) for line in rows]
            if "" in groups:
                raise InputError(
                    f"line {rows[groups.index('')]} has no {sheet.names[column]}; fill it in on "
                    "every row"
                )
        return Inventory(files, groups, sheet.numbers(targets, rows, dataset.decimal), left_out)
    except InputError as error:
        raise InputError(f"{root / dataset.table}: {error}") from None


def _matched(
    sheet: Sheet, files: list[str], folder: Path, beside: Path
) -> tuple[dict[str, int], list[str]]:
    """Each file's line. A row may give its file without the extension, or with more folders."""
    by_name: dict[str, list[str]] = {}
    for file in files:
        for name in {_parts(file)[-1], _parts(Path(file).stem)[-1]}:
            by_name.setdefault(name, []).append(file)
    lines: dict[str, int] = {}
    unmatched = []
    for line, cells in sheet.rows.items():
        text = cells[sheet.file_column].replace("\\", "/").rstrip("/")
        # Path.is_file would raise on a remark too long to be a name.
        named = list(filter(os.path.isfile, (p / text for p in (folder, beside, beside / ".."))))
        found = [
            file
            for file in by_name.get(_parts(text)[-1], [])
            if all(a == b for a, b in zip(_parts(file)[-2::-1], _parts(text)[-2::-1], strict=False))
            # A path that leads to another file does not mean this one of the same name.
            if not named or any(path.samefile(folder / file) for path in named)
        ]
        if len(found) > 1:
            raise InputError(f"line {line} fits {listed(found)}; give the file's whole name")
        if not found:
            unmatched.append(f"line {line} ({text!r}) has no file")
        elif lines.setdefault(found[0], line) != line:
            raise InputError(
                f"lines {lines[found[0]]} and {line} are duplicates, both for {found[0]}; keep one"
            )
    return lines, unmatched + [f"{file!r} has no row" for file in files if file not in lines]


def _parts(name: str) -> list[str]:
    return _folded(name).split("/")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
