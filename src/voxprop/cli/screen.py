"""`voxprop screen`: rank a folder of structures, and verify the best with the solver."""

import argparse
import inspect
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from voxprop.cli.flags import as_flags
from voxprop.cli.measure import add_option
from voxprop.cli.options import (
    add_boundary_argument,
    add_json_argument,
    add_reading_arguments,
    add_scheduler_argument,
    positive,
    reading_options,
)
from voxprop.cli.output import print_json
from voxprop.design.objectives import Objective, read_target
from voxprop.errors import InputError
from voxprop.properties.stiffness import ELASTIC
from voxprop.reporting.text import rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder of volumes, in any format that info reads")
    add("-o", "--output", required=True, metavar="OUT.csv", help="the table, best first")
    add_option(parser, "phases", ELASTIC.option(), inspect.Parameter.empty)
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument(
        "--objective",
        default="E_hill",
        help="a component (C11), a modulus (E_x, G_xy, K_hill; default: E_hill), "
        "or Young's modulus along a direction (E:1,1,0)",
    )
    goal.add_argument("--target", type=Path, metavar="FILE", help="rank by closeness to a tensor")
    add("--lowest", action="store_true", help="the objective's lowest value is the best")
    add("--per-mass", action="store_true", help="divide the objective by the density")
    add(
        "--density",
        action="append",
        type=_density,
        metavar="LABEL:VALUE",
        help="a solid's density for --per-mass (default for a single solid: 1)",
    )
    add("--verify", type=int, default=20, metavar="N", help="solve the best N (default: 20)")
    add_boundary_argument(parser)
    add("--threads", type=positive, metavar="N", help="files at a time (default: all cores)")
    add_scheduler_argument(parser)
    add_reading_arguments(parser)
    add_json_argument(parser)


def _density(text: str) -> tuple[int, float]:
    try:
        label, value = text.split(":")
        return int(label), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not written like 1:2.7") from None


def run(args: argparse.Namespace) -> None:
    phases = ELASTIC(args.phase)
    if args.target and (args.lowest or args.per_mass):
        raise InputError("--target ranks by distance alone; leave out --lowest and --per-mass")
    if args.density and not args.per_mass:
        raise InputError("--density serves only --per-mass; add that, or leave it out")
    if args.target:
        objective = Objective.closest_to(read_target(args.target))
    else:
        objective = Objective.named(args.objective, lowest=args.lowest, per_mass=args.per_mass)

    from voxprop.design.screening import screen

    with tqdm(unit="file", leave=False, disable=None) as bar:

        def progress(task: str, done: int, total: int) -> None:
            if done == 1:
                bar.set_description(task)
                bar.reset(total)
            bar.update()

        result = screen(
            args.folder,
            phases,
            args.output,
            objective=objective,
            densities=dict(args.density) if args.density else None,
            verify=args.verify,
            boundary=args.boundary,
            reading=reading_options(args),
            workers=args.threads,
            scheduler=args.scheduler,
            progress=progress,
            reword=lambda status: as_flags(status, args),
        )
    if args.json:
        print_json({"output": args.output, **asdict(result)})
        return
    counts = f"{result.model} by the model, {result.solver} by the solver, {result.failed} failed"
    best = (
        f"{r['objective']:<10.5g} {r['source']:<7} {ascii(r['file'])[1:-1]}" for r in result.best
    )
    print(rows({"table": args.output, "files": counts, "best": "\n".join(best) or "none"}))
