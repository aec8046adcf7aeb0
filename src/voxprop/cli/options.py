"""The options of every command that reads a volume."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from voxprop.errors import ConvergenceError, InputError
from voxprop.volume import Volume, load

_READING: dict[str, dict[str, Any]] = {
    "shape": {"metavar": "X,Y,Z", "help": "voxels along each axis of a raw file"},
    "dtype": {
        "metavar": "TYPE",
        "help": "type of a raw file's values: uint8 (default), uint16, '>u2' (big-endian), ...",
    },
    "axes": {
        "metavar": "ORDER",
        "help": "the file's dimensions, slowest first (default: xyz for .npy, else zyx)",
    },
    "voxel_size": {
        "metavar": "SIZE",
        "help": "one edge or three along x, y, z, as in 36nm or 1,1.5,2.5 (default: the file's)",
    },
    "threshold": {
        "metavar": "T",
        "type": float,
        "help": "segment a grey image: label 1 where the value is at least T, else 0",
    },
    "crop": {
        "metavar": "BOX",
        "help": "start:stop along x, y, z, from 0 and without stop, as in 0:100,:,20:",
    },
}


def add_volume_arguments(parser: argparse.ArgumentParser) -> None:
    """FILE, the options for reading it, and --threads."""
    parser.add_argument("file", metavar="FILE", help="a segmented image: .npy, TIFF or raw")
    add_reading_arguments(parser)
    parser.add_argument(
        "--threads", type=positive, metavar="N", help="threads to use (default: all cores)"
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    for name, settings in _READING.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def add_boundary_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--boundary",
        choices=("auto", "periodic", "interior"),
        default="auto",
        help="periodic for a unit cell, interior for a scan; auto (default) compares the faces",
    )


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `load`."""
    return {name: getattr(args, name) for name in _READING}


def load_volume(args: argparse.Namespace) -> Volume:
    return load(args.file, **reading_options(args))


def positive(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a file's or an option's name in front of the errors raised inside."""
    try:
        yield
    except (InputError, ConvergenceError) as error:
        raise type(error)(f"{subject}: {error}") from None
