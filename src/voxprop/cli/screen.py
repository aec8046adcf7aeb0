"""`voxprop screen`: rank a folder of structures, and verify the best with the solver."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from voxprop.cli.flags import as_flags
from voxprop.cli.measure import add_property_options, given_options
from voxprop.cli.options import (
    add_json_argument,
    add_reading_arguments,
    add_scheduler_argument,
    positive,
    reading_options,
)
from voxprop.cli.output import print_json
from voxprop.design.objectives import Objective, constraints, read_target
from voxprop.design.screening import Screening, screen
from voxprop.errors import InputError
from voxprop.reporting.text import rows


def add_arguments(parser: argparse.ArgumentParser, line: Sequence[str] = ()) -> None:
    """The command `line` says which property's options there are."""
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder of volumes, in any format that info reads")
    add("-o", "--output", required=True, metavar="OUT.csv", help="the table, best first")
    add(
        "--property",
        metavar="NAME",
        help="stiffness (default), conductivity, permeability, ..., or your own as "
        "module:function; with --help, shows its options",
    )
    add(
        "--model",
        metavar="DIR",
        help="rank by a study's saved model, or give none for the solver alone",
    )
    add(
        "--features",
        action="append",
        type=_feature,
        metavar="NAME=VALUE",
        help="an input of that model beside the volume; may be repeated",
    )
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument(
        "--objective",
        metavar="NAME",
        help="solid_fraction or a quantity of the property. For stiffness: C11, E_x, G_xy, nu_xy, "
        "K_hill and their like, or E:1,1,0 along a direction (default: E_hill)",
    )
    goal.add_argument("--target", type=Path, metavar="FILE", help="rank by closeness to a tensor")
    add("--lowest", action="store_true", help="the objective's lowest value is the best")
    add("--per-mass", action="store_true", help="divide the objective by the density")
    add(
        "--where",
        action="append",
        default=[],
        metavar="LIMIT",
        help="a constraint, in quotes, as in 'E_z>=5' or '0.2<solid_fraction<0.3'; may be repeated",
    )
    add(
        "--density",
        action="append",
        type=_density,
        metavar="LABEL:VALUE",
        help="a solid's density (default for a single solid: 1)",
    )
    add("--verify", type=int, default=20, metavar="N", help="solve the best N (default: 20)")
    add("--complete", action="store_true", help="give every row its values, and none a bound")
    add("--threads", type=positive, metavar="N", help="files at a time (default: all cores)")
    add_scheduler_argument(parser)
    add_json_argument(parser)

    add_property_options(parser, line, "stiffness")
    add_reading_arguments(parser)


def _density(text: str) -> tuple[int, float]:
    try:
        label, value = text.split(":")
        return int(label), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not written like 1:2.7") from None


def _feature(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not written like Temperature=800") from None


def _objective(args: argparse.Namespace) -> Objective | None:
    if args.target and (args.lowest or args.per_mass):
        raise InputError("--target ranks by distance alone; leave out --lowest and --per-mass")
    if args.target:
        return Objective.closest_to(read_target(args.target))
    if not (args.objective or args.lowest or args.per_mass):
        return None
    return Objective.named(args.objective or "E_hill", lowest=args.lowest, per_mass=args.per_mass)


def run(args: argparse.Namespace) -> None:
    objective, options = _objective(args), given_options(args, args.measured)
    named = [args.objective or "", *(limit.quantity.name for limit in constraints(args.where))]
    if args.density and not (args.per_mass or "density" in map(str.lower, named)):
        raise InputError("--density serves only --per-mass and the quantity density; leave it out")
    if args.model:
        options["model"] = None if args.model == "none" else args.model

    with tqdm(unit="file", leave=False, disable=None) as bar:

        def progress(task: str, done: int, total: int) -> None:
            if done == 1:
                bar.set_description(task)
                bar.reset(total)
            bar.update()

        result = screen(
            args.folder,
            output=args.output,
            objective=objective,
            where=args.where,
            property=args.property,
            features=dict(args.features or ()),
            densities=dict(args.density) if args.density else None,
            verify=args.verify,
            complete=args.complete,
            reading=reading_options(args),
            workers=args.threads,
            scheduler=args.scheduler,
            progress=progress,
            reword=lambda status: as_flags(status, args),
            **options,
        )
    if args.json:
        print_json({"output": args.output, **asdict(result)})
    else:
        print(rows({"table": args.output, **_summary(result)}))


def _summary(result: Screening) -> dict[str, str]:
    bounded = f"{result.bound} by a bound, " * bool(result.bound)
    files = f"{result.model} by the model, {result.solver} by the solver, {bounded}"
    lines = {"files": f"{files}{result.failed} failed"}
    if result.excluded:
        lines["excluded"] = f"{result.excluded}, whose status in the table says why"
    best = (
        f"{row['objective']:<10.5g} {row['source']:<7} {ascii(row['file'])[1:-1]}"
        + f", {row['status']}" * (row["status"] != "ok")
        for row in result.best
    )
    return lines | {"best": "\n".join(best) or "none"}
