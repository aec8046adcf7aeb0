"""Every measuring command: one file to text, JSON and pictures, or several files to a table."""

import argparse
import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from voxprop.cli.flags import as_flags
from voxprop.cli.options import (
    add_figure_argument,
    add_json_argument,
    add_orientation_arguments,
    add_scheduler_argument,
    add_volume_arguments,
    check_output,
    reading_options,
)
from voxprop.cli.output import print_json, progress_bar
from voxprop.errors import InputError
from voxprop.properties import Option, Property
from voxprop.properties.base import naming
from voxprop.reporting import outputs
from voxprop.reporting.text import rows
from voxprop.runtime.code import resolve
from voxprop.runtime.files import require_marked
from voxprop.runtime.names import property_path


def add_arguments(
    parser: argparse.ArgumentParser, name: str, changes: Mapping[str, Any] | None = None
) -> None:
    """`name` is the property's stable name or import path.

    `changes` has, for some of its keywords, settings of `add_argument` that replace the usual ones.
    """
    measured = Property.of(resolve(name))
    add_volume_arguments(parser, several=True)
    for keyword, option in measured.options.items():
        if option.help:
            changed = (changes or {}).get(keyword, {})
            add_option(parser, keyword, option, measured.defaults[keyword], **changed)
    if "phases" in measured.options:
        add_orientation_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="OUT.csv", help="write a table, a row for each FILE")
    add_scheduler_argument(parser)
    add(
        "--report",
        type=Path,
        metavar="OUT.html",
        help="write a page with pictures, and measure sub-volumes to judge the sample's size",
    )
    add("--sampling", action="store_true", help="measure sub-volumes for the sampling uncertainty")
    add(
        "--no-resolution",
        action="store_true",
        help="skip the second solve, on voxels of twice the size, for the resolution uncertainty",
    )
    add_figure_argument(parser, "a figure of the page, such as sample, fields or sampling,")
    if measured.for_fields:
        add("--fields", type=Path, metavar="OUT.vti", help="write the fields for ParaView")
    if name == "property.stiffness":
        add("--export", type=Path, metavar="OUT.inp", help="write a card for Abaqus and CalculiX")
    if hasattr(inspect.signature(measured.function).return_annotation, "curves"):
        add("--curve", type=Path, metavar="OUT.csv", help="write the curves, a row for each point")
    add_json_argument(parser)
    parser.set_defaults(property=name, fields=None, export=None, curve=None, run=run)


def add_option(
    parser: argparse.ArgumentParser, keyword: str, option: Option, default: Any, **changes: Any
) -> None:
    """Its value is None unless it is given."""
    required = default is inspect.Parameter.empty
    shown = "" if required or default in (None, False) else f" (default: {default})"
    settings: dict[str, Any] = {"help": f"{option.help}{shown}".replace("%", "%%")}
    if option.type is bool:
        settings |= {"action": "store_true", "default": None}
    else:
        settings |= {"type": option.type, "choices": option.choices, "metavar": option.metavar}
        settings |= {"action": "append" if option.gather else "store", "required": required}
    parser.add_argument(f"--{(option.name or keyword).replace('_', '-')}", **settings | changes)


def add_property_options(parser: argparse.ArgumentParser, line: Sequence[str], usual: str) -> None:
    """Those of the property that the command `line` names, which becomes `args.measured`."""
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--property", nargs="?")
    name = first.parse_known_args(line)[0].property or usual
    if ":" in name:
        sys.path.append(str(Path.cwd()))
    measured = Property.of(resolve(property_path(name)))
    group: Any = parser.add_argument_group(f"options of {name}")
    for keyword, option in measured.options.items():
        if option.help and keyword != "load":  # which serves only pictures
            add_option(group, keyword, option, measured.defaults[keyword], required=False)
    if "phases" in measured.options:
        add_orientation_arguments(parser)
    parser.set_defaults(measured=measured, load=None)


def given_options(args: argparse.Namespace, measured: Property) -> dict[str, Any]:
    """The property's keywords that the command line gives."""
    given = {}
    for keyword, option in measured.options.items():
        if option.help and (value := vars(args)[option.name or keyword]) is not None:
            given[keyword] = option.gather(value) if option.gather else value
    return given


def run(args: argparse.Namespace) -> None:
    measured = Property.of(resolve(args.property))
    if wants_table(args):
        return _tabulate(args, given_options(args, measured))
    args.file = args.files[0]
    with naming(args.file):
        options = given_options(args, measured)
    for target, suffixes in (args.report, outputs.PAGE), (args.fields, outputs.FIELDS):
        if target:
            check_output(args, target, suffixes)
    if args.fields:
        require_marked(args.fields)
    if args.export:
        from voxprop.properties.card import check_card

        check_card(args.export)
    figures = {Path(file): name for name, file in args.figure}
    for target in figures:
        check_output(args, target, outputs.FIGURE)
    if args.curve:
        from voxprop.reporting import curves, table  # loads matplotlib

        table.check_table(args.curve, curves.KIND)
    pictures = bool(args.report or args.fields or "fields" in figures.values())
    if options.get("load") and not pictures:
        raise InputError("--load serves only --fields and --report; add one, or leave it out")

    with progress_bar("solving") as progress:
        options |= {"threads": args.threads, "progress": progress}
        result = measured.measure(args.file, options, reading_options(args), fields=pictures)
    result = replace(result, notes=tuple(as_flags(note, args) for note in result.notes))
    if args.no_resolution:
        result = result.without_resolution()
    with progress_bar("solving on coarser voxels") as progress:
        result = result.with_resolution(progress)
    if args.sampling or args.report or "sampling" in figures.values():
        with progress_bar("measuring sub-volumes") as progress:
            result = result.with_sampling(progress)
    with naming(args.file):
        if args.export:
            cast(Any, result).export(args.export)
        outputs.write(result, args.report, args.fields, figures)
    if args.curve:
        curves.write_curves(args.curve, result.curves())
    if args.json:
        print_json(result.to_dict())
    else:
        print(result)


def wants_table(args: argparse.Namespace) -> bool:
    """Whether -o is given. Without it, refuse what needs it."""
    if not args.output and len(args.files) > 1:
        raise InputError("several files make a table; name it with -o OUT.csv")
    if not args.output and args.scheduler:
        raise InputError("--scheduler serves a table of several files; add -o OUT.csv")
    return bool(args.output)


def _tabulate(args: argparse.Namespace, options: dict[str, Any]) -> None:
    from voxprop.reporting.table import tabulate
    from voxprop.runtime.compute import Compute

    if args.report or args.fields or args.figure or args.curve:
        raise InputError("pictures and fields are for one file; leave them out, or leave out -o")
    if args.export:
        raise InputError("a card is for one file; leave out --export, or leave out -o")
    one_gpu = options.get("device", "cpu").startswith("cuda") and not args.scheduler
    compute = Compute(args.scheduler, args.threads or (1 if one_gpu else None))
    with progress_bar("measuring") as progress:
        settings = options, reading_options(args), compute, progress, partial(as_flags, args=args)
        asked = args.sampling, not args.no_resolution
        found = tabulate(args.property, args.files, args.output, *settings, *asked)
    print_table(args, found)


def print_table(args: argparse.Namespace, found: Sequence[Mapping[str, Any]]) -> None:
    """Say where the table is, and which files failed."""
    failed = {row["file"]: row["status"] for row in found if row["status"] != "ok"}
    measured_files = sum(row["status"] == "ok" for row in found)
    if args.json:
        print_json({"output": str(args.output), "measured": measured_files, "failed": failed})
        return
    fields = {
        "table": str(args.output),
        "files": f"{measured_files} measured, {len(failed)} failed",
    }
    causes = "\n".join(f"{ascii(file)[1:-1]}: {status}" for file, status in failed.items())
    print(rows(fields | ({"failed": causes} if failed else {})))
