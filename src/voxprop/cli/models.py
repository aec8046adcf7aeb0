"""`--model DIR` of `conductivity` and `electrode`: a study's model in place of the solver."""

import argparse
from pathlib import Path

from voxprop.cli import measure
from voxprop.errors import InputError
from voxprop.properties import Property
from voxprop.runtime.code import resolve

# For each command: the property that estimates it, and the help.
ESTIMATORS = {
    "conductivity": (
        "voxprop.studies.thermal.estimates:estimate",
        "estimate K_xx and K_yy of a 2D plate with a model of the thermal study",
    ),
    "electrode": (
        "voxprop.studies.electrode.estimates:estimate",
        "estimate the eight quantities with a method that the electrode study trained",
    ),
}


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    if command in ESTIMATORS:
        estimator, text = ESTIMATORS[command]
        parser.add_argument("--model", type=Path, metavar="DIR", help=text)
        parser.set_defaults(run=run, estimator=estimator)


def run(args: argparse.Namespace) -> None:
    if args.model:
        refuse_solver_options(args)
        args.property = args.estimator
    measure.run(args)


def refuse_solver_options(args: argparse.Namespace) -> None:
    if vars(args).get("device") not in (None, "cpu"):
        raise InputError("--model runs only on the cpu; leave out --model or --device")
    if vars(args).get("surface"):
        raise InputError("a model estimates the surface that it learnt; leave out --surface")
    defaults = Property.of(resolve(args.property)).defaults
    for option in (
        "report",
        "fields",
        "sampling",
        "figure",
        "line_passes",
        "collector",
        "raw_grains",
    ):
        if (value := vars(args).get(option)) and value != defaults.get(option):
            raise InputError(f"--model measures nothing; leave out --model or `{option}`")
