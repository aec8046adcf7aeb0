"""`voxprop describe`: a volume's descriptor as named features in an .npz file."""

import argparse
import io
import json
import math
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.cli.options import add_json_argument, add_volume_arguments, check_output, load_volume
from voxprop.cli.output import print_json
from voxprop.descriptors import BYTES_PER_VOXEL, DESCRIPTORS, Features, describe
from voxprop.errors import InputError
from voxprop.properties.base import naming
from voxprop.properties.sample import box_inside
from voxprop.reporting import outputs
from voxprop.reporting.record import volume_record
from voxprop.reporting.region import sample_fields
from voxprop.reporting.text import rows
from voxprop.runtime.files import replacing
from voxprop.volume import Volume

_PICTURED = ("tda", "tda_undirected")


def direction(text: str) -> tuple[float, ...]:
    """An argparse type."""
    return tuple(map(float, text.split(",")))


_OPTIONS: dict[str, dict[str, Any]] = {
    "directions": {
        "flag": "--direction",
        "action": "append",
        "type": direction,
        "metavar": "X,Y,Z",
        "help": "a loading direction; repeat for more (default: 3 axes and 4 diagonals)",
    },
    "parts": {
        "flag": "--part",
        "action": "append",
        "choices": ("persistence", "euler"),
        "help": "tda, tda_undirected: only this part (default: both)",
    },
    "cone_height": {"type": float, "metavar": "H", "help": "tda: in voxels (default: 6)"},
    "cone_radius": {"type": float, "metavar": "R", "help": "tda: in voxels (default: 3)"},
    "ball_radius": {"type": float, "metavar": "R", "help": "tda: in voxels (default: 3)"},
    "scale": {
        "type": float,
        "metavar": "S",
        "help": "tda_undirected: the distance in voxels that maps to 0.5 (default: 4)",
    },
    "image_size": {"type": int, "metavar": "N", "help": "pixels an image edge (default: 12)"},
    "blur": {"type": float, "metavar": "B", "help": "of the images, in pixels (default: 0.5)"},
    "profile_grid": {
        "type": int,
        "metavar": "G",
        "help": "steps a channel of the Euler profile (default: 8; tda_undirected: 64)",
    },
    "construction": {
        "choices": ("voxels", "vertices"),
        "help": "the cells that carry the values in persistence (default: voxels)",
    },
    "points": {
        "type": int,
        "metavar": "N",
        "help": "porosity, fabric, tpc: features a direction (default: 80; tpc: 41)",
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    parser.add_argument("--descriptor", choices=DESCRIPTORS, default="tda", help="(default: tda)")
    parser.add_argument(
        "-o", "--output", metavar="OUT.npz", type=Path, required=True, help="the file to write"
    )
    parser.add_argument(
        "--picture",
        metavar="OUT.png",
        type=Path,
        help="also draw the filtration, diagrams and images (tda: of the first direction)",
    )
    add_json_argument(parser)
    group = parser.add_argument_group("the descriptor's options")
    for name, settings in _OPTIONS.items():
        settings = dict(settings)
        group.add_argument(
            settings.pop("flag", f"--{name.replace('_', '-')}"), dest=name, **settings
        )


def run(args: argparse.Namespace) -> None:
    options = {name: given for name in _OPTIONS if (given := vars(args)[name]) is not None}
    check_output(args, args.output, (".npz",))
    _refuse_other_file(args.output)
    if args.picture:
        check_output(args, args.picture, outputs.FIGURE)
        if args.descriptor not in _PICTURED or "persistence" not in (args.parts or ["persistence"]):
            raise InputError("--picture draws persistence; use that part of tda or tda_undirected")
    volume = box_inside(load_volume(args, BYTES_PER_VOXEL))
    with naming(args.file):
        features = describe(volume, args.descriptor, **options)

    record = {**volume_record(args.file, volume), "descriptor": args.descriptor, "options": options}
    arrays: dict[str, Any] = {**features.to_arrays(), "source": np.array(json.dumps(record))}
    np.savez_compressed(archive := io.BytesIO(), **arrays)
    contents = {args.output: archive.getvalue()}
    if args.picture:
        contents[args.picture] = _picture(args, volume, features, options)
    with ExitStack() as stack:
        for target, content in contents.items():
            stack.enter_context(replacing(target)).write_bytes(content)

    written = [str(path) for path in contents]
    if args.json:
        print_json({**record, "features": len(features.names), "written": written})
    else:
        fields = {
            "file": args.file,
            "shape": ", ".join(f"{axis} {size}" for axis, size in record["shape"].items()),
            **sample_fields(record),
            "solid": f"{1 - record['fractions'].get(0, 0):.6f} (every non-zero label)",
            "boundary": "taken as periodic",
            "features": f"{len(features.names)} of {args.descriptor}",
            "written": "\n".join(written),
        }
        print(rows(fields))


def _refuse_other_file(output: Path) -> None:
    """Features replace earlier ones, but no other archive, such as a volume."""
    if not output.exists() or not output.stat().st_size:
        return
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(output) as archive:
        if {"source.npy", "names.npy", "values.npy"} <= set(archive.namelist()):
            return
    raise InputError(f"{output} exists, and holds no features; give another name, or delete it")


def _picture(
    args: argparse.Namespace, volume: Volume, features: Features, options: dict[str, Any]
) -> bytes:
    from voxprop.descriptors import tda, tda_undirected
    from voxprop.reporting.topology import overview
    from voxprop.topology.persistence import persistence

    settings = {
        key: options[key] for key in options.keys() & {"cone_height", "cone_radius", "scale"}
    }
    first = features.directions[0]
    if args.descriptor == "tda":
        values = tda.filtration(volume, first, **settings)
        periodic, births, lifetimes = tda.PERIODIC, tda.RANGE, tda.LIFETIMES
        subject = f"cone filtration, rotated so that {','.join(f'{c:g}' for c in first)} is z"
    else:
        values = tda_undirected.filtration(volume, **settings)
        periodic, births = tda_undirected.PERIODIC, tda_undirected.RANGE
        lifetimes = tda_undirected.LIFETIMES
        subject = "signed distance, mapped to the range -1 to 1"
    diagrams = persistence(values, periodic, construction=args.construction or "voxels")
    pixels = features.select(parts=["persistence"], directions=[first]).values
    images = pixels.reshape(3, -1, math.isqrt(pixels.size // 3))
    title = f"{Path(args.file).name}: {subject}"
    figure = overview(values, diagrams, images, births=births, lifetimes=lifetimes, title=title)
    return outputs.figure_bytes(figure, args.picture, dpi=110)
