"""`voxprop stiffness`: the effective stiffness tensor, from the solver."""

import argparse
from dataclasses import asdict

from voxprop.cli.options import (
    add_boundary_argument,
    add_json_argument,
    add_volume_arguments,
    load_volume,
    naming,
)
from voxprop.cli.output import print_json, progress_bar, rows, volume_fields, volume_record
from voxprop.cli.phases import add_elastic_phases, elastic_phases
from voxprop.cli.tensors import CONVENTION, constant_fields, material_text, matrix_text
from voxprop.physics.materials import assign
from voxprop.physics.tensors import engineering_constants


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    add_elastic_phases(parser)
    add_boundary_argument(parser)
    parser.add_argument(
        "--element",
        choices=("blended", "hex8"),
        default="blended",
        help="blended (default), or the fully integrated hex8, which is stiffer on thin features",
    )
    parser.add_argument(
        "--scheme",
        choices=("fem", "augmented-lagrangian"),
        default="fem",
        help="finite elements (default), or a spectral scheme as a cross-check",
    )
    parser.add_argument(
        "--tol", type=float, default=1e-3, help="the tensor's relative error (default: 1e-3)"
    )
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    with naming(args.file):
        phases = elastic_phases(args.phase)
    volume = load_volume(args)
    record = volume_record(args.file, volume)
    with naming(args.file):
        materials = assign(record["counts"], phases)

        from voxprop.physics.elasticity import stiffness

        with progress_bar("solving") as progress:
            result = stiffness(
                volume,
                materials,
                boundary=args.boundary,
                element=args.element,
                scheme=args.scheme,
                tol=args.tol,
                threads=args.threads,
                progress=progress,
            )
    constants = engineering_constants(result.matrix)
    notes = [
        *result.notes,
        *(f"label {n} is named but does not occur" for n in phases if n not in materials),
    ]

    if args.json:
        record |= {
            "phases": {label: asdict(material) for label, material in materials.items()},
            "stiffness": result.matrix,
            "convention": CONVENTION,
            "engineering_constants": constants,
            "boundary": result.boundary,
            "boundary_requested": args.boundary,
            "scheme": args.scheme,
            "element": result.element if args.scheme == "fem" else None,
            "tol": args.tol,
            "error": result.error,
            "steps": result.steps,
            "percolates": dict(zip("xyz", result.percolates, strict=True)),
            "notes": notes,
        }
        print_json(record)
        return
    method = f"{result.element} elements" if args.scheme == "fem" else args.scheme
    fields = volume_fields(record, {n: material_text(m) for n, m in materials.items()}) | {
        "boundary": result.boundary + (" (chosen by auto)" if args.boundary == "auto" else ""),
        "solver": f"{method}, {sum(result.steps)} steps",
        "error": f"{result.error:.1e} (the solver's estimate, relative, on this voxel grid)",
        "convention": CONVENTION,
    }
    print(rows(fields), matrix_text(result.matrix), rows(constant_fields(constants)), sep="\n\n")
    if notes:
        print("", *(f"note: {note}" for note in notes), sep="\n")
