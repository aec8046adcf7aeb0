"""Which volumes a dataset has, and the row of the table that belongs to each."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.evaluation.splits import FEWEST_GROUPS
from voxprop.pipeline import schema
from voxprop.pipeline.own.grouping import FILE, SUBFOLDER, subfolders
from voxprop.prediction.table import Sheet, folded, matched
from voxprop.properties.base import naming
from voxprop.properties.batch import volumes_below
from voxprop.runtime.cache import digest, project_root
from voxprop.volume import load
from voxprop.volume.formats import files_of
from voxprop.volume.stored import listed


@dataclass(frozen=True, eq=False)
class Inventory:
    """A sample for each row of the table, so one of `files` may occur more than once.

    They are relative to the folder. The `groups` are `grouped_by` a column, subfolder or file.
    `values` are the targets, with NaN for a blank, and `left_out` says what was skipped, and why.
    The last `tested` samples are the test set.
    """

    files: list[str]
    groups: list[str]
    grouped_by: str
    values: np.ndarray
    features: np.ndarray
    lines: list[int] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    tested: int = 0


def jobs(dataset: schema.OwnDataset, targets: list[str]) -> tuple[schema.Options, schema.Options]:
    """The settings of the generate stage, and what the label stage takes from the table."""
    for option in dataset.reading:
        schema.known(option, list(inspect.signature(load).parameters)[1:], "reading option")
    if dataset.labeller is None and dataset.table is None:
        raise InputError("the dataset has no targets; give it a table or a labeller")
    found = with_test_set(dataset, [] if dataset.labeller else targets, project_root())
    files = (f for name in found.files for f in files_of(project_root() / dataset.folder / name))
    collect = dataset.model_dump(include={"folder", "reading", "tuning_share", "seed"}) | {
        "path": "voxprop.pipeline.own.collecting:run",
        "files": found.files,
        "groups": found.groups,
        "grouped_by": found.grouped_by,
        "left_out": found.left_out,
        "tested": found.tested,
        # Sizes and times, as DVC itself goes by: hashing every scan on every run would be slow.
        "stamp": digest([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])[:16],
        "finding": dataset.finding,
    }
    table = {} if dataset.labeller else {"names": targets, "values": _plain(found.values)}
    if dataset.features:
        table["features"] = {"names": dataset.features, "values": found.features.tolist()}
    return collect, table


def _plain(values: np.ndarray) -> list[list[float | None]]:
    """JSON has no NaN."""
    return [[None if np.isnan(value) else value for value in row] for row in values.tolist()]


def with_test_set(dataset: schema.OwnDataset, targets: Sequence[str], root: Path) -> Inventory:
    """The `inventory`, followed by that of the test set."""
    found = inventory(dataset, targets, root)
    if dataset.test_folder is None:
        return found
    ours, theirs = ((root / folder).resolve() for folder in (dataset.folder, dataset.test_folder))
    if ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
        raise InputError("the test set and the study's volumes share a folder; move them apart")
    if (targets or dataset.features) and dataset.test_table is None:
        raise InputError("the test set has no table of its values; give one with `test_labels`")
    changes = {"folder": dataset.test_folder, "table": dataset.test_table}
    test = inventory(dataset.model_copy(update=changes), targets, root)
    place = Path(os.path.relpath(theirs, ours)).as_posix()
    return replace(
        found,
        files=found.files + [f"{place}/{file}" for file in test.files],
        groups=found.groups + [f"{place}/{group}" for group in test.groups],
        values=np.vstack([found.values, test.values]),
        features=np.vstack([found.features, test.features]),
        left_out=found.left_out + [f"{what}, in the test set" for what in test.left_out],
        tested=len(test.files),
    )


def inventory(dataset: schema.OwnDataset, targets: Sequence[str], root: Path) -> Inventory:
    """`targets` are the columns to read. The dataset's paths are relative to `root`."""
    folder = root / dataset.folder
    files = [path.relative_to(folder).as_posix() for path in volumes_below(folder)]
    if dataset.table is None:
        if dataset.features:
            raise InputError("the dataset has features, but no table; give it one")
        return Inventory(files, *_by_place(dataset, files), *np.empty((2, len(files), 0)))
    sheet = Sheet.read(root / dataset.table, dataset.file_column, dataset.sheet)
    with naming(sheet.file):
        return _from_table(dataset, targets, sheet, files, folder)


def _from_table(
    dataset: schema.OwnDataset, targets: Sequence[str], sheet: Sheet, files: list[str], folder: Path
) -> Inventory:
    lines, left_out = matched(sheet, files, folder)
    if left_out and not dataset.skip_unmatched:
        raise InputError(
            f"{listed(left_out, 5)}; mend the table or the folder, or leave these out with "
            "`skip_unmatched`"
        )
    if both := {*map(sheet.column, targets)} & {*map(sheet.column, dataset.features)}:
        raise InputError(f"{sheet.names[min(both)]} is a target and a feature; make it one of them")
    file_of = {line: file for file in files for line in lines.get(file, [])}
    values = sheet.numbers(targets, list(file_of), dataset.decimal, blanks=True)
    if empty := [n for n, column in zip(targets, values.T, strict=True) if np.isnan(column).all()]:
        raise InputError(f"the column {empty[0]} is empty; fill it in, or make it no target")
    blank = np.isnan(values).all(axis=1) & bool(targets)
    for line in np.array(list(file_of), int)[blank].tolist():
        left_out.append(f"line {line} ({file_of.pop(line)!r}) has no value")
    rows, used = list(file_of), list(file_of.values())
    groups, by = _by_place(dataset, used)
    if (column := sheet.group_column(dataset.group_column)) is not None:
        groups, by = [folded(sheet.rows[line][column]) for line in rows], sheet.names[column]
        if "" in groups:
            raise InputError(
                f"line {rows[groups.index('')]} has no {sheet.names[column]}; fill it in on "
                "every row"
            )
    features = sheet.numbers(dataset.features, rows, dataset.decimal)
    return Inventory(used, groups, by, values[~blank], features, rows, left_out)


def _by_place(dataset: schema.OwnDataset, files: list[str]) -> tuple[list[str], str]:
    """The groups of files without a group column, and what they go by."""
    folders, ignored = subfolders(files), dataset.ignore_subfolders
    if ignored is None:
        ignored = len(set(folders)) < FEWEST_GROUPS
    return (files, FILE) if ignored or folders == files else (folders, SUBFOLDER)
