"""`voxprop map`: any property on the tiles of a scan, and the whole's value from them."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from voxprop.cli.flags import as_flags
from voxprop.cli.measure import add_property_options, given_options
from voxprop.cli.options import (
    add_figure_argument,
    add_json_argument,
    add_scheduler_argument,
    add_volume_arguments,
    check_output,
    positive,
    reading_options,
)
from voxprop.cli.output import print_json, progress_bar
from voxprop.reporting import outputs
from voxprop.reporting.maps import check_figure, map_property
from voxprop.runtime.files import replacing


def add_arguments(parser: argparse.ArgumentParser, line: Sequence[str] = ()) -> None:
    """The command `line` says which property's options there are."""
    add = parser.add_argument
    add_volume_arguments(parser)
    add(
        "--property",
        required=True,
        metavar="NAME",
        help="tortuosity, permeability, stiffness, ..., or your own as module:function; with "
        "--help, shows its options",
    )
    add(
        "--tile",
        type=_edges,
        default=128,
        metavar="N",
        help="the tiles' edge in voxels, or three as in 128,128,32 (default: 128)",
    )
    add("-o", "--output", type=Path, required=True, metavar="OUT.csv", help="a row for each tile")
    add("--report", type=Path, metavar="OUT.html", help="write a page with all figures")
    add_figure_argument(parser, "the figure map, profiles or trend")
    add_scheduler_argument(parser)
    add_json_argument(parser)
    add_property_options(parser, line, "tortuosity")


def _edges(text: str) -> int | list[int]:
    edges = [positive(part) for part in text.split(",")]
    return edges[0] if len(edges) == 1 else edges


def run(args: argparse.Namespace) -> None:
    figures = {Path(file): name for name, file in args.figure}
    for target, name in figures.items():
        check_figure(name)
        check_output(args, target, outputs.FIGURE)
    if args.report:
        check_output(args, args.report, outputs.PAGE)
    with progress_bar("measuring tiles") as progress:
        found = map_property(
            args.file,
            args.property,
            tile=args.tile,
            output=args.output,
            reading=reading_options(args),
            workers=args.threads,
            scheduler=args.scheduler,
            progress=progress,
            **given_options(args, args.measured),
        )
    found = replace(found, notes=tuple(as_flags(note, args) for note in found.notes))
    for target, name in figures.items():
        with replacing(target) as part:
            part.write_bytes(outputs.figure_bytes(found.plot(name), target))
    if args.report:
        found.report(args.report)
    if args.json:
        print_json({"output": str(args.output), **found.to_dict()})
    else:
        print(replace(found, method={"table": str(args.output), **found.method}))
