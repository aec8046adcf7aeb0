"""Several files as one CSV table, a row for each."""

import csv
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.properties import Property
from voxprop.properties.batch import Row, batch_for
from voxprop.runtime.code import device_code, resolve
from voxprop.runtime.compute import Compute
from voxprop.runtime.files import as_cell, check_target, replacing
from voxprop.runtime.progress import Progress


def check_table(output: Path, first_columns: Sequence[str]) -> None:
    """A table may replace an earlier one of its kind, and no other file."""
    check_target(output, (".csv",))
    if output.exists():
        with output.open("rb") as file:
            start = file.read(100)
        if start and not start.startswith(",".join(first_columns).encode()):
            raise InputError(f"{output} exists and is no table of this kind; give another name")


def write_table(output: Path, columns: Sequence[str], rows: Iterable[Row], scratch: Path) -> None:
    """The table appears whole or not at all. What is undefined is an empty cell."""
    with (
        replacing(output, within=scratch) as part,
        part.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        table = csv.DictWriter(file, columns)
        table.writeheader()
        table.writerows({key: _cell(value) for key, value in row.items()} for row in rows)


def _cell(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else as_cell(value)


def tabulate(
    name: str,
    files: Sequence[str],
    output: Path,
    options: Mapping[str, Any],
    reading: Mapping[str, Any],
    compute: Compute,
    progress: Progress,
    reword: Callable[[str], str],
    sampling: bool,
) -> list[Row]:
    """Measure each file, write the table, and return its rows in the order of `files`.

    `name` is the property's stable name or import path. An option that is a `Path` counts by its
    contents. `reword` changes each status and note before it is written.
    """
    check_table(output, ("file", "status"))
    Property.of(resolve(name)).checked(options)
    models = [value for value in options.values() if isinstance(value, Path)]
    options = {k: str(v.absolute()) if isinstance(v, Path) else v for k, v in options.items()}
    found: dict[Path, Row] = {}
    unique = list(dict.fromkeys(map(Path, files)))
    with batch_for(output, compute, [__name__, name, *device_code(options)], models) as batch:
        settings = {"name": name, "options": options, "reading": reading, "sampling": sampling}
        for file, row in batch.rows(_row, unique, **settings):
            found[file] = row | {k: reword(row[k]) for k in ("status", "notes") if k in row}
            progress(len(found) / len(unique))
        rows = [{"file": file, **found[Path(file)]} for file in files]
        if not any(row["status"] == "ok" for row in rows):
            raise InputError(f"no file could be measured; {files[0]}: {rows[0]['status']}")
        columns = sorted(dict.fromkeys(key for row in rows for key in row), key=_place)
        write_table(output, columns, rows, batch.cache.folder)
    return rows


def _place(column: str) -> tuple[bool, bool]:
    return column == "notes", column.startswith("fraction_")


def _row(
    file: Path, name: str, options: Mapping[str, Any], reading: Mapping[str, Any], sampling: bool
) -> Row:
    result = Property.of(resolve(name)).measure(file, {**options, "threads": 1}, reading)
    shares = (result.with_sampling() if sampling else result).uncertainty
    errors = {"error": result.error} | {
        f"{source}_error": share
        for source in ("boundary", "sampling")
        if (share := shares.get(source)) is not None
    }
    fractions = {f"fraction_{label}": share for label, share in result.label_fractions().items()}
    own = {**errors, **fractions, "notes": " ".join(result.notes)}
    taken = {"file", "status", *own}  # a study's target may have any name
    return {f"{k}_value" if k in taken else k: cell for k, cell in result.columns().items()} | own
