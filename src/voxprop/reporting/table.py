"""Several files as one CSV table, a row for each."""

import csv
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.properties import Property
from voxprop.properties.batch import Row, batch_for
from voxprop.properties.units import Units, common_units, converted, units_cell
from voxprop.runtime.code import device_code, resolve
from voxprop.runtime.compute import Compute
from voxprop.runtime.files import as_cell, check_target, replacing
from voxprop.runtime.progress import Progress

RESERVED = ("file", "status", "units", "checksum")
"""The columns that no quantity may take."""


def check_table(output: Path, kind: str) -> None:
    """A table may replace an earlier one of its `kind` that nobody has edited, and no other file.

    The kind names what is measured, such as a property. Each row's checksum proves both.
    """
    check_target(output, (".csv",))
    if output.exists() and output.stat().st_size and not _is_untouched(output, kind):
        raise InputError(
            f"{output} exists, and is no table of this command and property, or was edited; "
            "give another name, or delete it"
        )


def write_table(
    output: Path, kind: str, columns: Sequence[str], rows: Iterable[Row], scratch: Path
) -> None:
    """The table appears whole or not at all. What is undefined is an empty cell."""
    header = [*columns, "checksum"]
    with replacing(output, within=scratch) as part:
        with part.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            table = csv.writer(file)
            table.writerow(header)
            for row in rows:
                cells = [_cell(row.get(column)) for column in columns]
                table.writerow([*cells, _checksum(kind, header, cells)])
        check_table(output, kind)  # it may have been edited during a long run


def _is_untouched(output: Path, kind: str) -> bool:
    with output.open(encoding="utf-8", newline="") as file:
        try:
            header = next(lines := csv.reader(file))
            proofs = {row[-1] == _checksum(kind, header, row[:-1]) for row in lines if row}
        except (UnicodeError, csv.Error):
            return False
    return proofs == {True}


def _checksum(kind: str, header: Sequence[str], cells: Sequence[str]) -> str:
    """It starts with a letter, so that no reader takes it for a number."""
    text = "\n".join([kind, *header, *cells])
    return f"x{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def _cell(value: object) -> str:
    undefined = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if undefined else str(as_cell(value))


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
    resolution: bool,
) -> list[Row]:
    """Measure each file, write the table, and return its rows in the order of `files`.

    `name` is the property's stable name or import path. An option that is a `Path` counts by its
    contents. `reword` changes each status and note before it is written.
    """
    check_table(output, name)
    Property.of(resolve(name)).checked(options)
    models = [value for value in options.values() if isinstance(value, Path)]
    options = {k: str(v.absolute()) if isinstance(v, Path) else v for k, v in options.items()}
    found: dict[Path, Row] = {}
    unique = list(dict.fromkeys(map(Path, files)))
    with batch_for(output, compute, [__name__, name, *device_code(options)], models) as batch:
        settings = {"name": name, "options": options, "reading": reading, "sampling": sampling}
        for file, row in batch.rows(_row, unique, **settings, resolution=resolution):
            found[file] = row
            progress(len(found) / len(unique))
        units = common_units(found[file].get("units", {}) for file in unique)
        rows = [{"file": file, **_in_units(found[Path(file)], units)} for file in files]
        rows = [row | {k: reword(row[k]) for k in ("status", "notes") if k in row} for row in rows]
        if not any(row["status"] == "ok" for row in rows):
            raise InputError(f"no file could be measured; {files[0]}: {rows[0]['status']}")
        columns = sorted(dict.fromkeys(key for row in rows for key in row), key=_place)
        write_table(output, name, columns, rows, batch.cache.folder)
    return rows


def _in_units(row: Row, units: Units) -> Row:
    if row["status"] != "ok":
        return row
    cells = {column: cell for column, cell in row.items() if column != "units"}
    try:
        return converted(cells, row["units"], units) | units_cell(units)
    except InputError as error:
        return {"status": str(error)}


def _place(column: str) -> tuple[bool, bool, bool]:
    return column == "units", column == "notes", column.startswith("fraction_")


def _row(
    file: Path,
    name: str,
    options: Mapping[str, Any],
    reading: Mapping[str, Any],
    sampling: bool,
    resolution: bool,
) -> Row:
    result = Property.of(resolve(name)).measure(file, {**options, "threads": 1}, reading)
    result = result.with_sampling() if sampling else result
    result = result if resolution else result.without_resolution()
    shares = result.uncertainty | {"total": result.total_uncertainty}
    errors = {"error": result.error} | {
        f"{source}_error": share
        for source in ("boundary", "sampling", "resolution", "total")
        if (share := shares.get(source)) is not None
    }
    fractions = {f"fraction_{label}": share for label, share in result.label_fractions().items()}
    own = {**errors, **fractions, "notes": " ".join(result.notes)}
    taken, cells = {*RESERVED, *own}, result.columns()  # a study's target may have any name
    columns = {key: f"{key}_value" if key in taken else key for key in cells}
    units = {column: result.units.get(key, "") for key, column in columns.items()}
    return {columns[key]: cell for key, cell in cells.items()} | own | {"units": units}
