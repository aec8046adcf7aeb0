"""`voxprop convert`: a volume in another format, cropped, turned or segmented on the way."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxprop.cli.options import (
    add_json_argument,
    add_volume_arguments,
    check_output,
    check_vacant,
    load_volume,
)
from voxprop.cli.output import print_json
from voxprop.errors import InputError
from voxprop.physics.boundary import choose_boundary
from voxprop.properties.base import naming
from voxprop.reporting.record import volume_record
from voxprop.reporting.text import rows, volume_fields
from voxprop.volume import Volume
from voxprop.volume.region import Region
from voxprop.volume.stored import listed
from voxprop.volume.writing import WRITTEN, save


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    target = parser.add_argument("target", metavar="[OUT]", help="a .npy, .tif, .vti or .stl file")
    target.required = False  # nargs="?" would not let options stand between FILE and OUT
    parser.add_argument("-o", "--output", metavar="OUT", help="the same, as an option")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")
    parser.add_argument(
        "--label",
        action="extend",
        type=_labels,
        metavar="LABELS",
        help="write these labels, as in 1,3, as label 1 and all others as 0",
    )
    add_json_argument(parser)


def _labels(text: str) -> list[int]:
    try:
        return [int(label) for label in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no list of labels, such as 1,3") from None


def run(args: argparse.Namespace) -> None:
    if bool(args.target) == bool(args.output):
        raise InputError("convert writes one file; name it as in `voxprop convert in.h5 out.tif`")
    target = Path(args.target or args.output)
    check_output(args, target, WRITTEN)
    check_vacant(args, target)
    volume = replace(load_volume(args), mask=None, region=None, segmented=True)  # the whole image
    with naming(args.file):
        volume = _union(volume, args.label) if args.label else volume
        save(_as_cell(volume) if target.suffix.lower() == ".stl" else volume, target)
    notes = []
    if target.suffix.lower() == ".npy" and (volume.unit or volume.voxel_size != (1, 1, 1)):
        size = ",".join(f"{edge:.10g}" for edge in volume.voxel_size) + (volume.unit or "")
        notes.append(f"a .npy file has no voxel size; read it with --voxel-size {size}")
    if target.suffix.lower() == ".stl" and volume.unit not in (None, "mm"):
        notes.append("an STL file has no unit; its lengths are in mm")
    record = volume_record(args.file, volume)
    if args.json:
        print_json(record | {"written": str(target), "notes": notes})
        return
    fields = volume_fields(record, {}) | {"written": str(target)}
    print(rows(fields), *(f"\nnote: {note}" for note in notes), sep="\n")


def _as_cell(volume: Volume) -> Volume:
    """Marked as a unit cell if a solver takes it for one, so that its surface is cut flat."""
    if choose_boundary(volume.labels, "auto")[0] != "periodic":
        return volume
    return replace(volume, region=Region(volume.labels.shape, part="cell"))


def _union(volume: Volume, labels: list[int]) -> Volume:
    present = volume.counts()
    if absent := [label for label in labels if label not in present]:
        raise InputError(f"there is no label {absent[0]}; choose from {listed([*present])}")
    return replace(volume, labels=np.isin(volume.labels, labels), colours={})
