"""Which volumes a dataset has, and the row of the table that belongs to each."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.pipeline import schema
from voxprop.pipeline.own.table import Sheet
from voxprop.volume.formats import volumes_in
from voxprop.volume.stored import listed


@dataclass(frozen=True, eq=False)
class Inventory:
    """`files` are relative to the folder. `left_out` says what was skipped, and why."""

    files: list[str]
    groups: list[str]
    values: np.ndarray
    left_out: list[str]


def inventory(dataset: schema.OwnDataset, targets: Sequence[str], root: Path) -> Inventory:
    """`targets` are the columns to read. The dataset's paths are relative to `root`."""
    folder = root / dataset.folder
    files = [path.relative_to(folder).as_posix() for path in volumes_in(folder, nested=True)]
    if dataset.table is None:
        return Inventory(files, files, np.empty((len(files), 0)), [])
    try:
        if dataset.decimal not in (None, ".", ","):
            raise InputError(f"{dataset.decimal!r} is no decimal mark; give a point or a comma")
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
