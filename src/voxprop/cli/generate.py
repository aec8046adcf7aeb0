"""`voxprop generate`: porous structures as .npy files."""

import argparse
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np

from voxprop import structures
from voxprop.cli.options import add_json_argument, positive
from voxprop.cli.output import print_json, progress_bar
from voxprop.errors import InputError
from voxprop.runtime.files import replacing, sweep
from voxprop.runtime.memory import require_memory
from voxprop.structures import electrodes, frameworks

_BYTES_PER_VOXEL, _BYTES_WITH_DISTANCES = 24, 56
# The options that a file's name shows, so that their structures can share a folder.
_IN_NAME = {"form": "_{}", "cells": "_cells{}", "solid_fraction": "_solid{}"}
_OPTIONS = ("cif", "scales", *_IN_NAME)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = [*structures.FAMILIES, *structures.LATTICES, *structures.PLATES, "electrodes"]
    parser.add_argument("family", metavar="FAMILY", choices=names, help=", ".join(names))
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="a folder")
    parser.add_argument("-n", type=positive, default=1, help="how many structures (default: 1)")
    parser.add_argument(
        "--size", type=positive, help="voxels an edge (default: 80, or 1024 for plates)"
    )
    parser.add_argument("--seed", type=int, default=0, help="selects the series (default: 0)")
    parser.add_argument("--start", type=int, default=0, help="the first index (default: 0)")
    parser.add_argument(
        "--solid-fraction",
        type=float,
        metavar="SHARE",
        help="between 0 and 1, for any family but plates (default: drawn for each structure)",
    )
    parser.add_argument(
        "--form", help="minimal surfaces: sheet (default) or network; spheres: grains or pores"
    )
    parser.add_argument(
        "--cells", type=positive, metavar="N", help="lattices: unit cells an edge (default: 1)"
    )
    parser.add_argument(
        "--cif", metavar="DIR", help="zeolite, td, attd: take frameworks from these CIF files"
    )
    parser.add_argument(
        "--scales",
        metavar="X,Y,Z",
        type=numbers,
        help="rtp: factors on the wavevectors; a small one elongates (default: 1,1,0.2)",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files that hold other structures"
    )
    add_json_argument(parser)


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def run(args: argparse.Namespace) -> None:
    options = {name: given for name in _OPTIONS if (given := vars(args)[name]) is not None}
    flat = args.family in structures.PLATES
    args.size = args.size or (1024 if flat else 80)
    ideal, fixed = args.family in structures.LATTICES, "solid_fraction" in options
    need = _BYTES_WITH_DISTANCES if ideal or fixed else _BYTES_PER_VOXEL
    require_memory((args.size,) * (2 if flat else 3), need, "give a smaller --size")
    if ideal and fixed and args.n > 1:
        raise InputError(
            f"there is only one {args.family} of that solid fraction; leave out -n, or "
            "--solid-fraction to have it drawn"
        )
    folder: Path = args.output
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: this is a file; give -o a folder")

    if args.family in ("td", "attd"):  # check the folder now: their first may need no framework
        with frameworks.chosen(args.cif, args.seed, 0):
            pass

    def make(index: int) -> np.ndarray:
        return structures.generate(
            args.family, size=args.size, seed=args.seed, index=index, **options
        )

    indices = range(args.start, args.start + args.n)
    stem = args.family + "".join(v.format(options[k]) for k, v in _IN_NAME.items() if k in options)
    targets = {folder / f"{stem}_seed{args.seed}_{i:05d}.npy": i for i in indices}
    solid_fractions, written = _write(make, targets, folder, args.overwrite)

    fractions = [solid_fractions[target] for target in targets]
    # A .npy file has no room for the labels' names or the voxel size.
    usage = {}
    if args.family == "electrodes":
        usage = electrodes.LABELS | {"voxel_size": f"{1000 * electrodes.EDGE / args.size:g}nm"}
    if args.json:
        files = list(map(str, targets))
        print_json({"files": files, "solid_fractions": fractions, "written": written, **usage})
    else:
        print(
            f"{folder}: {written} written, {args.n - written} already there; "
            f"{args.family} of size {args.size}, "
            f"solid fraction {min(fractions):.3f} to {max(fractions):.3f}"
        )
        if usage:
            print("measure with", *(f"--{k.replace('_', '-')} {v}" for k, v in usage.items()))


def _write(
    make: Callable[[int], np.ndarray], targets: dict[Path, int], folder: Path, overwrite: bool
) -> tuple[dict[Path, float], int]:
    """Each file's solid fraction, and how many were written. A file appears once it is made.

    Those that exist come first, and the first failure ends it if nothing has succeeded, so that a
    refusal leaves nothing behind.
    """
    fractions: dict[Path, float] = {}
    failed: dict[str, list[str]] = {}
    written = 0
    sweep(folder)
    with progress_bar("generating") as progress:
        for done, target in enumerate(sorted(targets, key=lambda target: not target.exists()), 1):
            try:
                solid = make(targets[target])
            except InputError as error:
                if not fractions:
                    raise
                failed.setdefault(str(error), []).append(target.name)
                continue
            np.save(content := io.BytesIO(), solid)
            if _must_write(target, content.getvalue(), overwrite):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(target, tidy=False) as part:
                    part.write_bytes(content.getvalue())
                written += 1
            fractions[target] = np.count_nonzero(solid) / solid.size
            progress(done / len(targets))
    if failed:
        causes = ". ".join(f"{', '.join(names)}: {cause}" for cause, names in failed.items())
        count = len(targets) - len(fractions)
        raise InputError(f"{folder}: {count} of {len(targets)} failed, and are missing. {causes}")
    return fractions, written


def _must_write(target: Path, content: bytes, overwrite: bool) -> bool:
    if not target.exists():
        return True
    if target.stat().st_size == len(content) and target.read_bytes() == content:
        return False
    if not overwrite:
        raise InputError(
            f"{target}: the file exists and holds something else; "
            "choose another folder, or give --overwrite"
        )
    return True
