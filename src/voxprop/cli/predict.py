"""`voxprop predict`: the stiffness from the shipped model, or the targets of a study's own."""

import argparse

from voxprop.cli import measure, models
from voxprop.errors import InputError
from voxprop.prediction.stiffness import SHIPPED
from voxprop.runtime.cache import digest
from voxprop.runtime.code import fingerprint


def add_arguments(parser: argparse.ArgumentParser) -> None:
    measure.add_arguments(parser, "voxprop.prediction.stiffness:predict")
    actions = {action.dest: action for action in parser._actions}
    actions["phase"].required = False
    actions["model"].help = "predict a study's targets with its saved model, in place of --phase"


def run(args: argparse.Namespace) -> None:
    if args.model:
        _use_study_model(args)
    elif args.phase:
        args.model = SHIPPED  # so that a table's cached rows depend on its contents
    else:
        raise InputError("the materials are missing; give --phase 1:E=70,nu=0.33, or --model DIR")
    measure.run(args)


def _use_study_model(args: argparse.Namespace) -> None:
    from voxprop.prediction.study import StudyModel

    saved = StudyModel.load(args.model)
    card, args.model = saved.card, saved.folder
    if card["model"] == "model.shipped":
        args.model /= SHIPPED.name
        return
    if "morphology" in card["descriptors"] and _are_electrode_quantities(card["targets"]):
        raise InputError(
            f"{saved.folder} is a model of electrodes, whose phases may not percolate; "
            f"use voxprop electrode --model {saved.folder.parent}"
        )
    models.refuse_solver_options(args)
    code = [card["model"], *(descriptor["path"] for descriptor in card["descriptors"].values())]
    args.code = digest(fingerprint(code)) if args.output else None
    args.property = "voxprop.prediction.study:estimate"


def _are_electrode_quantities(names: list[str]) -> bool:
    from voxprop.properties.electrode import UNITS  # loads the solvers

    return set(names) <= set(UNITS)
