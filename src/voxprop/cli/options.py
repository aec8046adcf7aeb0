"""The options of every command that reads a volume."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from voxprop.errors import InputError
from voxprop.properties.options import boundary_option
from voxprop.runtime.files import check_target
from voxprop.volume import Volume, load
from voxprop.volume.formats import SLICES, files_of
from voxprop.volume.masks import mask_files


def positive(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


_READING: dict[str, dict[str, Any]] = {
    "shape": {"metavar": "X,Y,Z", "help": "voxels along each axis of a raw file"},
    "dtype": {
        "metavar": "TYPE",
        "help": "type of a raw file's values: uint8 (default), uint16, '>u2' (big-endian), ...",
    },
    "axes": {
        "metavar": "ORDER",
        "help": "the file's dimensions, slowest first (default: those that it states; else xyz "
        "for NumPy and MATLAB, and zyx for others)",
    },
    "voxel_size": {
        "metavar": "SIZE",
        "help": "one edge or three along x, y, z, before --bin, as in 36nm or 1,1.5,2.5 "
        "(default: the file's)",
    },
    "crop": {
        "metavar": "BOX",
        "help": "start:stop along x, y, z, from 0 and without stop, as in 0:100,:,20:",
    },
    "dataset": {
        "metavar": "NAME",
        "help": "which of several arrays in a file, or the slices of a folder, as in 'seg_*.png'",
    },
    "layer": {
        "metavar": "N",
        "type": int,
        "help": "which of several layers, channels or time steps, from 0",
    },
    "size": {"metavar": "N", "type": positive, "help": "voxels along a mesh's longest side"},
    "cell": {
        "metavar": "EDGE",
        "help": "the unit cell of a mesh whose struts jut out of it, as in 5 or 5,5,8; or none to "
        "read such a mesh whole",
    },
    "colours": {
        "metavar": "LIST",
        "help": "a colour image's labels 0, 1, 2, ..., as in black,ff0000,00ff00",
    },
    "mask": {
        "metavar": "FILE|none",
        "type": lambda text: text if text == "none" else str(Path(text).absolute()),
        "help": "an image that is 0 outside the sample, or none to measure the whole image "
        "(default: look for air around the sample)",
    },
    "outside": {"metavar": "LABEL", "type": int, "help": "the label that surrounds the sample"},
    "cylinder": {
        "metavar": "X,Y,RADIUS",
        "help": "the outline of a core along z, in voxels after --crop and --bin; add ,x or ,y "
        "for another axis",
    },
    "allow_bypass": {
        "action": "store_true",
        "help": "straight channels through the sample, such as a fracture, belong to it",
    },
    "allow_gaps": {
        "action": "store_true",
        "help": "stack slices although some numbers are missing",
    },
    "denoise": {
        "metavar": "NOISE|auto",
        "type": _number_or_text,
        "help": "filter out noise of this standard deviation, in grey values, and keep the edges",
    },
    "smooth": {
        "metavar": "SIGMA",
        "type": float,
        "help": "filter the grey values by a Gaussian of this many of the file's voxels",
    },
    "bin": {"metavar": "N", "type": positive, "help": "merge N x N x N voxels into one"},
    "cupping": {
        "action": "store_true",
        "help": "remove the rise of the grey values from the specimen's axis, along z, to its rim",
    },
    "threshold": {
        "metavar": "T",
        "type": _number_or_text,
        "help": "segment a grey image: label 1 where the value is at least T; 80,160 for three "
        "phases; otsu or otsu:3 to choose by Otsu's method",
    },
    "skins": {
        "choices": ("keep", "remove"),
        "help": "what to do with thin layers of a middle phase between a darker and a brighter "
        "one; by default they are removed as blur, or refused if they may be real",
    },
    "min_size": {
        "metavar": "VOXELS",
        "type": positive,
        "help": "remove particles and pores of fewer voxels",
    },
    "segmented": {
        "action": "store_true",
        "help": "take the values for labels although they look like a grey image",
    },
}

# Those of a command that takes materials. A table's cache knows a `Path` by its contents.
_ORIENTING: dict[str, dict[str, Any]] = {
    "directions": {
        "metavar": "FILE.npy|auto",
        "type": lambda text: text if text == "auto" else _existing(text),
        "help": "each voxel's fibre axis, as an array [x, y, z, 3], or auto to find them in the "
        "image",
    },
    "orientations": {
        "metavar": "FILE.csv|none",
        "type": lambda text: text if text == "none" else _existing(text),
        "help": "each label's Bunge angles in degrees, in the columns label, phi1, Phi and phi2 "
        "(default: a DREAM.3D file's own)",
    },
}


def _existing(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text).absolute()


def add_orientation_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("turning anisotropic materials")
    for name, settings in _ORIENTING.items():
        group.add_argument(f"--{name}", **settings)
    parser.set_defaults(orienting=_ORIENTING)  # `describe` has other directions


def add_volume_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """FILE, the options for reading it, and --threads."""
    parser.add_argument(
        "files" if several else "file",
        nargs="+" if several else None,
        metavar="FILE",
        help="an image (TIFF, NIfTI, DICOM, AIM, HDF5, NumPy, raw and more), a folder or zip of "
        "slices, or an STL or OBJ mesh",
    )
    add_reading_arguments(parser)
    parser.add_argument(
        "--threads", type=positive, metavar="N", help="threads to use (default: all cores)"
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    for name, settings in _READING.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def add_table_arguments(group: Any) -> None:
    """How to read a table that has a row for each volume."""
    add = group.add_argument
    add("--file-column", metavar="COLUMN", help="the volumes' names (default: path, file, ...)")
    add("--decimal", choices=(".", ","), metavar="MARK", help="where the table leaves it unclear")
    add("--sheet", metavar="NAME", help="where several sheets of a workbook have such a table")


def add_boundary_argument(parser: argparse.ArgumentParser) -> None:
    option = boundary_option()
    parser.add_argument("--boundary", choices=option.choices, default="auto", help=option.help)


def add_scheduler_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="WHERE",
        help="share the work out on Dask: local, slurm, or a scheduler's address or .json file",
    )


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_figure_argument(parser: argparse.ArgumentParser, which: str) -> None:
    parser.add_argument(
        "--figure",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "OUT.svg"),
        help=f"save {which} as SVG, PDF or PNG",
    )


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `load` that were given."""
    given = {name: vars(args).get(name) for name in (*_READING, *vars(args).get("orienting", {}))}
    return {
        name: value for name, value in given.items() if value is not None and value is not False
    }


def load_volume(args: argparse.Namespace, bytes_per_voxel: float = 0) -> Volume:
    """FILE, unless its header shows that work of `bytes_per_voxel` cannot fit in memory."""
    return load(args.file, **reading_options(args), bytes_per_voxel=bytes_per_voxel)


def check_output(args: argparse.Namespace, target: Path, suffixes: Sequence[str]) -> None:
    """Refuse an output that would replace a part of FILE, or be taken for one of its slices."""
    source = Path(args.file)
    check_target(target, suffixes, [*files_of(source), *mask_files(args.mask)])
    if source.is_dir() and target.parent.samefile(source) and target.suffix.lower() in SLICES:
        raise InputError(f"{target}: this would lie among the slices; write to another folder")


def check_vacant(args: argparse.Namespace, target: Path) -> None:
    """Nothing in a volume's file tells whether it can be made again."""
    if target.exists() and not args.overwrite:
        raise InputError(f"{target}: this file exists; give another name, or --overwrite")
