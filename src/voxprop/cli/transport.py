"""What `conductivity`, `tortuosity` and `electrode` share."""

import argparse
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.conduction.network import Fields
from voxprop.physics.devices import CPU, choose_device


def add_tolerance(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tol", type=float, default=1e-3, help="the solver's relative error (default: 1e-3)"
    )


def check_device(device: str, model: str | None = None) -> None:
    """Before the file is read."""
    if model and device != CPU:
        raise InputError(
            "--model runs no solver, and only on the cpu; leave out --model or --device"
        )
    choose_device(device)


def kept_axes(args: argparse.Namespace, axes: str) -> str:
    """Those of `axes` whose fields the options need."""
    return axes if args.fields or args.report else ""


def named_fields(args: argparse.Namespace, found: Mapping[str, Fields]) -> dict[str, np.ndarray]:
    """For `pictures.write`: each load's flux and, for --fields, its potential."""
    fluxes = {f"flux_{axis}": np.moveaxis(each.flux, 0, -1) for axis, each in found.items()}
    return fluxes | {f"potential_{axis}": f.potential for axis, f in found.items() if args.fields}


def error_text(error: float) -> str:
    return f"{error:.1e} (the solver's estimate, relative, on this voxel grid)"


def number_text(value: float) -> str:
    return {"inf": "blocked", "nan": "none"}.get(text := f"{value:.5g}", text)


def table(lines: Sequence[Sequence[str]]) -> str:
    """Columns: names on the left, and the rest flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        name.ljust(first) + "".join(c.rjust(w + 3) for c, w in zip(cells, widths, strict=True))
        for name, *cells in lines
    )


def with_notes(paragraphs: Sequence[str], notes: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(f"note: {note}" for note in notes)]))
