"""`--model DIR` of `conductivity` and `electrode`: a study's model in place of the solver."""

import argparse

import numpy as np

from voxprop.cli import measure
from voxprop.cli.options import load_volume
from voxprop.cli.output import print_json
from voxprop.errors import InputError
from voxprop.properties.base import naming
from voxprop.reporting.record import volume_record
from voxprop.reporting.text import rows, volume_fields, with_notes

HELP = {
    "conductivity": "estimate K_xx and K_yy of a 2D plate with a model of the thermal study",
    "electrode": "estimate the eight quantities with a method that the electrode study trained",
}


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    if command in HELP:
        parser.add_argument("--model", metavar="DIR", help=HELP[command])
        parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if not args.model:
        return measure.run(args)
    if args.device not in (None, "cpu"):
        raise InputError("--model runs only on the cpu; leave out --model or --device")
    boundary, passes = vars(args).get("boundary"), vars(args).get("line_passes")
    if args.report or args.fields or boundary in ("periodic", "mixed", "interior") or passes:
        raise InputError(
            "--model measures nothing, and gives no fields; leave out --model, or leave out "
            "--boundary, --line-passes, --report and --fields"
        )
    (args.file,) = args.files
    with naming(args.file):
        volume = load_volume(args)
        record = volume_record(args.file, volume)
        if args.property == "property.electrode":
            from voxprop.properties.electrode import PHASES, UNITS
            from voxprop.studies.electrode.estimates import estimate

            labels = {name: getattr(args, name) for name in PHASES}
            found = estimate(args.model, volume, labels)
            values = dict(zip(UNITS, found.values, strict=True))
            more = values | {"labels": labels, "units": UNITS}
            more |= {"margins": dict(zip(UNITS, found.margins, strict=True))}
        else:
            from voxprop.prediction.saved import StudyModel
            from voxprop.properties.conductivity import CONDUCTING, assign_conductivities
            from voxprop.studies.thermal import plate_model

            materials = assign_conductivities(record["counts"], CONDUCTING(args.phase))
            xx, yy = plate_model.estimate(StudyModel.load(args.model), volume, materials).values
            matrix = np.full((3, 3), np.nan)
            matrix[0, 0], matrix[1, 1] = xx, yy
            values, more = {"K_xx": xx, "K_yy": yy}, {"conductivity": matrix, "boundary": "uniform"}
    if args.json:
        return print_json(record | more | {"source": "model", "model": args.model, "notes": []})
    lines = {name: f"{value:.4g}" for name, value in values.items()}
    print(with_notes([rows(volume_fields(record, {})), rows(lines)], []))
