"""`voxprop init`: a folder in which `dvc repro` runs the built-in studies, or the user's own."""

import argparse
import importlib.util
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from voxprop.cli.options import (
    add_boundary_argument,
    add_json_argument,
    add_reading_arguments,
    add_table_arguments,
    reading_options,
)
from voxprop.cli.output import print_json, progress_bar
from voxprop.errors import InputError
from voxprop.properties import Property
from voxprop.reporting.text import rows
from voxprop.runtime.code import resolve

_OF_TABLE = ("target", "feature", "group", "file_column", "decimal", "sheet", "skip_unmatched")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="the study's folder")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--profile", help="of the built-in studies: smoke, quick (default), ...")
    kind.add_argument("--volumes", metavar="FOLDER", help="make a study of these volumes instead")
    add_json_argument(parser)
    group = parser.add_argument_group("a study of your own volumes")
    add = group.add_argument
    add("--labels", metavar="TABLE", help="CSV or .xlsx: a volume's name and measured values a row")
    add(
        "--target",
        action="append",
        metavar="COLUMN",
        help="a column to learn; repeat for more (default: all with measured numbers)",
    )
    add(
        "--feature",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column that is an input beside the volume, such as a temperature; repeat for more",
    )
    add(
        "--group",
        metavar="COLUMN",
        help="rows that agree in it stay in one fold (default: one called group or specimen)",
    )
    add(
        "--ignore-subfolders",
        action="store_true",
        help="do not take the volumes of a subfolder for one specimen",
    )
    add_table_arguments(group)
    add(
        "--skip-unmatched",
        action="store_true",
        help="leave out, and list, rows without a file and files without a row",
    )
    add(
        "--test-volumes",
        metavar="FOLDER",
        help="a test set, as of another material: it is scored apart, and nothing learns from it",
    )
    add("--test-labels", metavar="TABLE", help="the test set's table, if --labels has values")
    add(
        "--phase",
        action="append",
        default=[],
        metavar="LABEL:...",
        help="a material, as in 1:E=70,nu=0.33 or 1:k=80. Without values in a table, the stiffness "
        "or conductivity solver labels the volumes",
    )
    add(
        "--property",
        metavar="NAME",
        help="label the volumes with this measurement, such as permeability or module:function",
    )
    add(
        "--option",
        action="append",
        default=[],
        metavar="KEYWORD=VALUE",
        help="a keyword of that measurement in Python, as in label=0; repeat for more",
    )
    add("--unit", default="in the targets' units", help="the targets' unit, for the report")
    add_boundary_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("dvc") is None:
        raise InputError("DVC is not installed; install voxprop with its pipeline extra")
    if not args.labels and (given := [name for name in _OF_TABLE if vars(args)[name]]):
        raise InputError(f"--{given[0].replace('_', '-')} is about a table; give --labels too")
    own = args.labels or args.phase or args.property or args.ignore_subfolders or args.test_volumes
    if args.test_labels and not (args.test_volumes and args.labels):
        raise InputError("--test-labels is a second table; give --test-volumes and --labels too")
    if not args.volumes and (own or reading_options(args)):
        raise InputError("these options are for a study of your own; give --volumes too")

    from voxprop.pipeline import project

    project.check_vacant(args.folder)
    if args.volumes:
        found = _own_study(args)
    else:
        project.create(args.folder, args.profile)
        found = {"profile": args.profile or "quick"}
    if args.json:
        print_json({"folder": str(args.folder), **found})
    else:
        step = f"cd {shlex.quote(str(args.folder))} && dvc repro"
        print(rows({"folder": str(args.folder), **found, "next": step}))


def _own_study(args: argparse.Namespace) -> dict[str, str]:
    from voxprop.pipeline import project
    from voxprop.pipeline.own import configuring
    from voxprop.pipeline.schema import OwnDataset

    folders = [Path(each).resolve() for each in (args.volumes, args.test_volumes) if each]
    for name in ("data", "models", "reports"):
        if any(map((args.folder / name).resolve().is_relative_to, folders)):
            raise InputError(
                f"the study would write {args.folder / name} among the volumes; "
                "give it a folder outside theirs"
            )
    paths = {"folder": args.volumes, "table": args.labels}
    paths |= {"test_folder": args.test_volumes, "test_table": args.test_labels}
    stored = {
        key: os.path.relpath(os.path.realpath(path), args.folder.resolve())
        for key, path in paths.items()
        if path
    }
    texts = [*stored.values(), args.unit, args.file_column, args.sheet]
    texts += reading_options(args).values()
    if unsafe := [text for text in texts if "${" in str(text)]:
        raise InputError(f"the settings would take {unsafe[0]} for a variable; avoid ${{ in it")
    if args.mask not in (None, "none"):
        raise InputError("one mask cannot serve a study's volumes; give --outside, or --mask none")
    materials = _materials(args.phase, args.property)
    dataset = OwnDataset(
        **paths,
        labeller=_labeller(args, materials),
        file_column=args.file_column,
        group_column=args.group,
        ignore_subfolders=args.ignore_subfolders,
        decimal=args.decimal,
        sheet=args.sheet,
        features=args.feature,
        skip_unmatched=args.skip_unmatched,
        reading=reading_options(args),
        materials=materials,
    )
    with progress_bar("reading") as progress:
        files, found = configuring.configure(dataset, args.target or [], args.unit, progress)
    files[f"dataset/{configuring.DATASET}"][configuring.DATASET] |= stored
    project.create(args.folder, own=files)
    if args.property and (module := Path(args.property.partition(":")[0] + ".py")).is_file():
        shutil.copy(module, args.folder)
    return found


def _labeller(args: argparse.Namespace, materials: dict[str, Any]) -> Any:
    """The property that is named, or else the one that the materials are for."""
    import yaml

    if not (args.property or materials):
        return None
    conducts = any("k" in material for material in materials.values())
    name = args.property or ("conductivity" if conducts else "stiffness")
    path = name if ":" in name else f"property.{name}"
    sys.path.append(str(Path.cwd()))
    measured = Property.of(resolve(path))
    options = {"boundary": args.boundary} if "boundary" in measured.options else {}
    if options and args.boundary == "auto":  # a measurement may have another word for it
        options["boundary"] = measured.defaults["boundary"]
    for keyword, _, value in (text.partition("=") for text in args.option):
        option = measured.options.get(keyword)
        numeric = option and option.type is float  # YAML takes 1e-4 for text
        try:
            options[keyword] = float(value) if numeric else yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            raise InputError(
                f"{value!r} is no value of {keyword}; write it as in label=0"
            ) from None
    with_materials = "phases" in measured.options
    phases = measured.materials.stored(materials) if measured.materials else {}
    measured.checked(options | ({"phases": phases} if with_materials and materials else {}))
    return {"path": path, "options": options, "materials": with_materials}


def _materials(texts: list[str], name: str | None) -> dict[str, Any]:
    from voxprop.physics.elasticity.graded import PowerLaw
    from voxprop.properties.conductivity import CONDUCTING
    from voxprop.properties.stiffness import ELASTIC

    given = " ".join(texts).lower().replace(" ", "")
    if name == "conductivity" or "k_axial=" in given or ("k=" in given and "g=" not in given):
        return {str(label): {"k": k} for label, k in CONDUCTING(texts).items()}
    phases = ELASTIC(texts)
    if any(isinstance(label, str) or isinstance(m, PowerLaw) for label, m in phases.items()):
        raise InputError(
            "a study learns from labels, each with one material; name them by number, or measure "
            "the files into a table and give that as --labels"
        )
    return {str(label): material.constants for label, material in phases.items()}
