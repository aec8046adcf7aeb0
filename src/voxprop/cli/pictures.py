"""`--report OUT.html` and `--fields OUT.vti`, for any command that measures a volume."""

import argparse
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voxprop.cli.options import check_output
from voxprop.cli.output import progress_bar
from voxprop.properties.subvolumes import Values, spread
from voxprop.runtime.files import replacing
from voxprop.volume import Volume

if TYPE_CHECKING:
    from voxprop.reporting.measurement import Bounds
    from voxprop.reporting.page import Section


def add_arguments(parser: argparse.ArgumentParser, fields: str | None) -> None:
    """`fields` says what --fields writes; with None there is no such option."""
    parser.add_argument(
        "--report",
        type=Path,
        metavar="OUT.html",
        help="write a page with pictures, and measure parts of the volume to judge its size",
    )
    parser.set_defaults(fields=None)
    if fields:
        parser.add_argument(
            "--fields", type=Path, metavar="OUT.vti", help=f"write {fields} for ParaView"
        )


def check(args: argparse.Namespace) -> None:
    for target, suffixes in (args.report, (".html", ".htm")), (args.fields, (".vti",)):
        if target:
            check_output(args, target, suffixes)


def write(
    args: argparse.Namespace,
    volume: Volume,
    *,
    title: str,
    text: str,
    values: Values,
    measure: Callable[[Volume], Values],
    bounds: "Bounds | None" = None,
    fields: Mapping[str, np.ndarray] | None = None,
    caption: str = "",
    more: Sequence["Section"] = (),
) -> None:
    """Write the files that were asked for: both, or neither.

    `text` is the printed result, `values` its main numbers, and `measure` gives the same for a part
    of the volume. `bounds` has ranges of them by kind. `fields` are as `write_vti` takes them; the
    page shows the scalars and vectors, under the `caption`, after `more` sections.
    """
    with ExitStack() as stack:
        if args.fields:
            from voxprop.volume.writing import write_vti

            write_vti(stack.enter_context(replacing(args.fields)), volume, fields or {})
        if not args.report:
            return
        from voxprop.reporting import measurement, report
        from voxprop.reporting.page import Section, page

        numbers = {name: math.nan if value is None else value for name, value in values.items()}
        with progress_bar("measuring parts") as progress:
            parts = spread(volume, list(values), measure, progress)
        sections = [
            Section("Result", verbatim=text),
            Section("Slices", figure=measurement.slices(volume)),
            *more,
        ]
        if shown := {name: f for name, f in (fields or {}).items() if f.shape[3:] != (6,)}:
            sections.append(Section("Fields", caption, measurement.fields(volume, shown)))
        if bounds:
            sections.append(report.of_bounds(numbers, bounds))
        sections.append(report.of_spread(volume, numbers, parts))
        content = page(title, args.file, sections).encode(errors="backslashreplace")
        stack.enter_context(replacing(args.report)).write_bytes(content)
