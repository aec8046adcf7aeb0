"""`voxprop predict`: the stiffness from the shipped model, or the targets of a study's own."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxprop.cli import measure, models
from voxprop.cli.flags import as_flags
from voxprop.cli.options import add_table_arguments, reading_options
from voxprop.cli.output import print_json, progress_bar
from voxprop.errors import InputError
from voxprop.prediction.stiffness import SHIPPED
from voxprop.properties.stiffness import ELASTIC
from voxprop.runtime.files import check_target
from voxprop.volume import formats

if TYPE_CHECKING:
    from voxprop.prediction.study import StudyModel

_MODEL = "predict a study's targets with its saved model, in place of --phase"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    changes: dict[str, Any] = {"phases": {"required": False}, "model": {"help": _MODEL}}
    measure.add_arguments(parser, "voxprop.prediction.stiffness:predict", changes)
    group = parser.add_argument_group("a model's inputs from its study's table")
    group.add_argument(
        "--features",
        action="append",
        default=[],
        metavar="NAME=VALUE|TABLE",
        help="a value for every FILE, or a CSV or .xlsx table with a row for each; may be repeated",
    )
    add_table_arguments(group)


def run(args: argparse.Namespace) -> None:
    saved = _study_model(args) if args.model else None
    if args.features and not (saved and saved.feature_names):
        raise InputError("this model takes only a volume; leave out --features")
    if not args.dataset:  # which picks the slices of one volume
        flat = bool(saved and min(saved.card["survey"]["largest"]) == 1)
        args.files = [file for given in args.files for file in _volumes(given, flat)]
    if saved:
        return _apply(saved, args)
    if not (args.model or args.phase):
        raise InputError("the materials are missing; give --phase 1:E=70,nu=0.33, or --model DIR")
    args.model = args.model or SHIPPED  # so that a table's cached rows depend on its contents
    measure.run(args)


def _volumes(given: str, flat: bool) -> list[str]:
    """The volumes in a folder, unless it is one: a Zarr store, or the slices of a 3D image."""
    path = Path(given)
    if not path.is_dir() or formats.format_of(path) == "zarr":
        return [given]
    from voxprop.properties.batch import volumes_below  # loads the executor

    files = formats.without_extras(formats.volume_files(path))
    slices = list(filter(formats.is_slice, files))
    if not flat and 2 * len(slices) > len(files) and not formats.is_stack(slices[0]):
        return [given]
    return list(map(str, volumes_below(path)))


def _study_model(args: argparse.Namespace) -> "StudyModel | None":
    """None for a model of the shipped kind, whose file `args.model` then is."""
    from voxprop.prediction.study import StudyModel

    saved = StudyModel.load(args.model)
    card = saved.card
    if card["model"] == "model.shipped":
        args.model = saved.folder / SHIPPED.name
        return None
    if "morphology" in card["descriptors"] and _are_electrode_quantities(card["targets"]):
        raise InputError(
            f"{saved.folder} is a model of electrodes, whose phases may not percolate; "
            f"use voxprop electrode --model {saved.folder.parent}"
        )
    models.refuse_solver_options(args)
    phases = ELASTIC(args.phase or []).items()
    other = any(card["materials"].get(str(label)) != each.constants for label, each in phases)
    if other or args.boundary not in (None, "auto"):
        raise InputError(
            f"{saved.folder} knows only its study's materials and boundary; "
            "leave out --phase and --boundary"
        )
    return saved


def _are_electrode_quantities(names: list[str]) -> bool:
    from voxprop.properties.electrode import UNITS  # loads the solvers

    return set(names) <= set(UNITS)


def _apply(saved: "StudyModel", args: argparse.Namespace) -> None:
    features, reading = _features(saved, args), reading_options(args)
    if measure.wants_table(args):
        from voxprop.prediction.batch import tabulate
        from voxprop.runtime.compute import Compute

        compute, reword = Compute(args.scheduler, args.threads), partial(as_flags, args=args)
        with progress_bar("predicting") as progress:
            settings = features, reading, compute, progress, reword
            return measure.print_table(args, tabulate(saved, args.files, args.output, *settings))
    ((file, sets),) = features.items()
    if len(sets) != 1:
        remedy = "add -o OUT.csv" if sets else "add one"
        raise InputError(f"the table of features has {len(sets)} rows for {file}; {remedy}")
    result = saved.predict(file, sets[0], reading)
    if args.json:
        print_json(result.to_dict())
    else:
        print(result)


def _features(saved: "StudyModel", args: argparse.Namespace) -> dict[str, list[Any]]:
    """Each file's sets of features."""
    from voxprop.prediction.batch import features_by_file
    from voxprop.prediction.table import Sheet

    tables = [Path(text) for text in args.features if "=" not in text or Path(text).is_file()]
    pairs = (text.rpartition("=") for text in args.features if Path(text) not in tables)
    given = {saved.feature_name(title): value for title, _, value in pairs}
    if len(tables) > 1:
        raise InputError("--features names several tables; give one")
    if not tables:
        saved.table_features(given)  # refuses before any volume is read
        return {file: [given] for file in args.files}
    if args.output:
        check_target(args.output, (".csv",), tables)
    sheet = Sheet.read(tables[0], args.file_column, args.sheet)
    return features_by_file(saved, sheet, args.files, given, args.decimal)
