"""`voxprop design`: find a periodic cell with a given stiffness, or the best under constraints."""

import argparse
import inspect
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from voxprop.cli.flags import as_flags
from voxprop.cli.measure import add_option
from voxprop.cli.options import add_json_argument, check_vacant, positive
from voxprop.cli.output import print_json, progress_bar
from voxprop.design.feasibility import checked_goal
from voxprop.design.inverse import MIN_FEATURE, WITHIN, design
from voxprop.design.result import Design
from voxprop.design.symmetry import SYMMETRIES
from voxprop.errors import InputError
from voxprop.properties.stiffness import ELASTIC
from voxprop.reporting import outputs
from voxprop.runtime.files import check_target
from voxprop.runtime.progress import Progress
from voxprop.volume.writing import WRITTEN, save

MISSED = 3
_TRIALS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        required=True,
        metavar="OUT.npy",
        help="the cell, as .npy, STL, TIFF or VTI; repeat it for several",
    )
    add_option(parser, "phases", ELASTIC.option(), inspect.Parameter.empty)
    add("--size", type=positive, default=32, metavar="N", help="voxels along an edge (default: 32)")
    aim = parser.add_mutually_exclusive_group(required=True)
    aim.add_argument(
        "--target",
        type=Path,
        metavar="FILE",
        help="the tensor to reach: six rows of six numbers, or the JSON of `voxprop stiffness`",
    )
    aim.add_argument(
        "--objective",
        metavar="NAME",
        help="what to maximise: a component (C11), a modulus (E_x, K_hill, E:1,1,0), a Poisson's "
        "ratio (nu_xy) or solid_fraction",
    )
    add("--lowest", action="store_true", help="minimise the objective")
    add(
        "--where",
        action="append",
        default=[],
        metavar="LIMIT",
        help="a constraint, in quotes, as in 'solid_fraction<=0.3'; repeat it for several",
    )
    add(
        "--within",
        type=float,
        metavar="ERROR",
        help=f"the relative error up to which the target is met (default: {WITHIN})",
    )
    add(
        "--min-feature",
        type=positive,
        metavar="VOXELS",
        help=f"the least diameter of a strut or thickness of a wall (default: {MIN_FEATURE})",
    )
    add(
        "--symmetry",
        choices=SYMMETRIES,
        help="mirror the cell in its three middle planes; cubic makes its three axes alike too",
    )
    add(
        "--no-closed-pores",
        action="store_true",
        help="leave no pore closed, so that powder or resin can drain",
    )
    add("--family", metavar="NAME", help="search this generator's parameters, with Optuna, instead")
    add("--trials", type=positive, metavar="N", help=f"cells of it to try (default: {_TRIALS})")
    add("--seed", type=int, default=0, metavar="N", help="picks the random start (default: 0)")
    add("--threads", type=positive, metavar="N", help="threads to use (default: all cores)")
    add("--overwrite", action="store_true", help="replace the cell's files if they exist")
    add("--report", type=Path, metavar="OUT.html", help="write a page with pictures")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    if args.within is not None and not args.target:
        raise InputError("--within serves only --target; leave it out")
    if args.trials and not args.family:
        raise InputError("--trials serves only --family; add that, or leave it out")
    for rule in "min-feature", "symmetry", "no-closed-pores":
        if args.family and vars(args)[rule.replace("-", "_")]:
            raise InputError(f"a family's generator sets its own features; leave out --{rule}")
    for file in args.output:
        check_target(file, WRITTEN, filter(None, [args.target]))
        check_vacant(args, file)
    if args.report:
        check_target(args.report, outputs.PAGE, filter(None, [args.target]))

    with progress_bar("designing") as progress:
        result = _designed(args, progress)
    result = replace(result, origin=result.origin._replace(file=str(args.output[0])))
    result = replace(result, notes=tuple(as_flags(note, args) for note in result.notes))
    for file in args.output:
        save(result.volume, file)
    if args.report:
        result.report(args.report)
    if args.json:
        print_json(result.to_dict())
    else:
        print(result)
    return MISSED if result.missed else 0


def _designed(args: argparse.Namespace, progress: Progress) -> Design:
    phases = ELASTIC(args.phase)
    aim = {name: vars(args)[name] for name in ("target", "objective", "lowest", "where")}
    aim["within"] = WITHIN if args.within is None else args.within
    shared = {"size": args.size, "seed": args.seed, "threads": args.threads, "progress": progress}
    if not args.family:
        rules = {"symmetry": args.symmetry, "closed_pores": not args.no_closed_pores}
        return design(phases, **aim, **shared, **rules, min_feature=args.min_feature or MIN_FEATURE)
    if not find_spec("optuna"):
        raise InputError("--family needs Optuna; install voxprop with its pipeline extra")

    from voxprop.pipeline.family_search import search_family

    goal = checked_goal(phases, **aim)
    return search_family(goal, args.family, trials=args.trials or _TRIALS, **shared)
