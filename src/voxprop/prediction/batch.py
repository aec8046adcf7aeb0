"""A study's model on many files: a CSV table with a row for each."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.prediction.estimate import interval_columns
from voxprop.prediction.model import Table
from voxprop.prediction.saved import labellers
from voxprop.prediction.study import BYTES_PER_VOXEL, StudyModel
from voxprop.prediction.table import FEATURES, Sheet, matched
from voxprop.properties.base import Options, naming
from voxprop.properties.batch import Row, batch_for
from voxprop.properties.sample import box_inside
from voxprop.reporting.table import RESERVED, check_table, write_table
from voxprop.runtime.compute import Compute
from voxprop.runtime.progress import Progress
from voxprop.volume import load


def features_by_file(
    model: StudyModel, sheet: Sheet, files: Sequence[str], given: Options, mark: str | None
) -> dict[str, list[Options]]:
    """The features in each of a file's rows. Those that are `given` hold for every row."""
    paths = [Path(file).absolute() for file in files]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    names = [path.relative_to(folder).as_posix() for path in paths]
    wanted = [name for name in model.feature_names if name not in given]
    with naming(sheet.file):
        lines = matched(sheet, list(dict.fromkeys(names)), folder)[0]
        used = [line for each in lines.values() for line in each]
        values = dict(zip(used, sheet.numbers(wanted, used, mark, blanks=True), strict=True))
    return {
        file: [{**dict(zip(wanted, values[n], strict=True)), **given} for n in lines.get(name, [])]
        for file, name in zip(files, names, strict=True)
    }


def tabulate(
    model: StudyModel,
    files: Sequence[str],
    output: Path,
    features: Mapping[str, Sequence[Options]],
    reading: Options,
    compute: Compute,
    progress: Progress,
    reword: Callable[[str], str],
) -> list[Row]:
    """Write a row for each file and each of its sets of `features`, and return the rows.

    The descriptors are what takes time, so they are computed in parallel and kept beside the
    table. `reword` changes each status before it is written.
    """
    check_table(output, kind := f"predict {model.card['targets']}")
    folder, unique = model.folder.absolute(), list(dict.fromkeys(map(Path, files)))
    code = [__name__, *(descriptor["path"] for descriptor in model.card["descriptors"].values())]
    code += sorted(labellers(model.card))
    sets = {Path(file): features[file] for file in files}
    found: dict[Path, list[Row]] = {}
    with batch_for(output, compute, code, [folder]) as batch:
        for file, described in batch.rows(_described, unique, model=str(folder), reading=reading):
            found[file] = [_row(model, described, each) for each in sets[file]] or [
                {"status": "the table of features has no row for this file; add one"}
            ]
            progress(len(found) / len(unique))
        rows = [
            {"file": file, **row, "status": reword(row["status"])}
            for file in files
            for row in found[Path(file)]
        ]
        if not any(row["status"] == "ok" for row in rows):
            raise InputError(f"no file could be predicted; {files[0]}: {rows[0]['status']}")
        columns = dict.fromkeys(key for row in rows for key in row)
        order = sorted(columns, key=lambda key: (key == "notes", key.startswith("fraction_")))
        write_table(output, kind, order, rows, batch.cache.folder)
    return rows


def _described(file: Path, model: str, reading: Options) -> Row:
    saved = StudyModel.load(model)
    whole = saved.sample(
        load(file, **saved.reading(file, reading), bytes_per_voxel=BYTES_PER_VOXEL)
    )
    volume = whole if saved.solves else box_inside(whole)
    exact, notes = saved.exact(volume, tables := saved.features(volume))
    if volume.labels.shape != whole.labels.shape:
        notes.append("The result and the fractions are of the largest box inside the sample.")
    return {
        "tables": {name: [t.names, t.values, t.values.dtype.str] for name, t in tables.items()},
        "exact": exact,
        "facts": {f"fraction_{label}": share for label, share in volume.fractions().items()}
        | {"notes": " ".join(notes)},
    }


def _row(model: StudyModel, described: Row, features: Options) -> Row:
    if described["status"] != "ok":
        return described
    try:
        tables = {
            name: Table(tuple(names), np.array(values, dtype))
            for name, (names, values, dtype) in described["tables"].items()
        } | model.table_features(features)
        values, *ends = model.values_and_ends(tables, described["exact"])
    except InputError as error:
        return {"status": str(error)}
    targets = model.card["targets"]
    given = tables[FEATURES].values[0].tolist() if model.feature_names else []
    named = zip([*model.feature_names, *targets], [*given, *values.tolist()], strict=True)
    own: dict[str, Any] = {
        "source": "model",
        "interval_coverage": model.card["coverage"],
        **interval_columns(targets, np.array(ends)),
        "error": math.nan,
        **described["facts"],
    }
    taken = {*RESERVED, *own}  # a study's target may have any name
    return {"status": "ok"} | {f"{k}_value" if k in taken else k: v for k, v in named} | own
