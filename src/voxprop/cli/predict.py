"""`voxprop predict`: the stiffness from the shipped model, or from the solver where it must be."""

import argparse
from dataclasses import asdict

from voxprop.cli.options import (
    add_boundary_argument,
    add_json_argument,
    add_volume_arguments,
    load_volume,
)
from voxprop.cli.output import print_json, progress_bar
from voxprop.errors import InputError
from voxprop.physics.elasticity.materials import assign
from voxprop.physics.elasticity.tensors import engineering_constants
from voxprop.properties.base import naming
from voxprop.properties.stiffness import CONVENTION, ELASTIC, matrix_table
from voxprop.reporting.record import volume_record
from voxprop.reporting.text import rows, table_text, volume_fields, with_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    parser.add_argument(
        "--phase",
        action="append",
        metavar="LABEL:E=..,nu=..",
        help="a label's material, as in 1:E=70,nu=0.33 or 2:void; repeat it for each label",
    )
    parser.add_argument(
        "--model",
        metavar="DIR",
        help="predict a study's targets with the model that it saved, in place of --phase",
    )
    add_boundary_argument(parser)
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    if args.model:
        from voxprop.cli import study_model

        return study_model.run(args)
    if not args.phase:
        raise InputError("the materials are missing; give --phase 1:E=70,nu=0.33, or --model DIR")
    with naming(args.file):
        phases = ELASTIC(args.phase)
    volume = load_volume(args)
    record = volume_record(args.file, volume)
    with naming(args.file):
        materials = assign(record["counts"], phases)

        from voxprop.prediction.stiffness import predict

        with progress_bar("predicting") as progress:
            options = {"boundary": args.boundary, "threads": args.threads, "progress": progress}
            result = predict(volume, materials, **options)
    constants = engineering_constants(result.matrix)

    if args.json:
        record |= {
            "phases": {label: asdict(material) for label, material in materials.items()},
            "stiffness": result.matrix,
            "convention": CONVENTION,
            "engineering_constants": constants,
        }
        keys = "lower", "upper", "source", "reason", "error", "boundary", "notes"
        print_json(record | {key: getattr(result, key) for key in keys})
        return
    modelled = result.source == "model"
    measure = "the 90% intervals' half-width" if modelled else "the solver's estimate"
    fields = volume_fields(record, {n: str(m) for n, m in materials.items()}) | {
        "boundary": result.boundary + (" (chosen by auto)" if args.boundary == "auto" else ""),
        "source": "model" if modelled else f"solver: {result.reason}",
        "error": f"{result.error:.1e} ({measure}, relative, on this voxel grid)",
        "convention": CONVENTION,
    }
    tables = [matrix_table(result.matrix)]
    tables += [
        matrix_table(result.upper - result.matrix, "90% interval, plus or minus", 3)
    ] * modelled
    moduli = rows({name: f"{value or 0:.5g}" for name, value in constants.items()})
    print(with_notes([rows(fields), *map(table_text, tables), moduli], result.notes))
