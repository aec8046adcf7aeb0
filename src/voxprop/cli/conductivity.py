"""`voxprop conductivity`: the effective conductivity tensor."""

import argparse

import numpy as np

from voxprop.cli.options import add_json_argument, add_volume_arguments, load_volume, naming
from voxprop.cli.output import print_json, progress_bar, rows, volume_fields, volume_record
from voxprop.cli.phases import add_phases, parse_phases
from voxprop.cli.transport import add_tolerance, error_text, table, with_notes
from voxprop.physics import conduction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    add_phases(parser, "k=..", "k=80")
    parser.add_argument(
        "--boundary",
        choices=conduction.BOUNDARIES,
        default="auto",
        help="periodic for a unit cell, interior for a scan; auto (default) compares the faces; "
        "uniform holds the whole boundary at a linear potential",
    )
    add_tolerance(parser)
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    with naming(args.file):
        phases = parse_phases(args.phase, conduction.conductor, 0.0, {"k": 80})
    volume = load_volume(args)
    record = volume_record(args.file, volume)
    with naming(args.file), progress_bar("solving") as progress:
        materials = conduction.assign_conductivities(record["counts"], phases)
        options = {"tol": args.tol, "threads": args.threads}
        result = conduction.conductivity(
            volume, materials, boundary=args.boundary, progress=progress, **options
        )
    unused = (f"label {n} is named but does not occur" for n in phases if n not in materials)
    notes = [*result.notes, *unused]
    principal = np.linalg.eigvalsh(result.matrix).clip(0)[::-1]

    remarks = {label: f"k={k:g}" if k else "insulator" for label, k in materials.items()}
    head = volume_fields(record, remarks) | {
        "boundary": result.boundary + (" (chosen by auto)" if args.boundary == "auto" else ""),
        "solver": f"finite volumes, {sum(result.steps)} steps",
        "error": error_text(result.error),
        "convention": conduction.CONVENTION,
    }
    tail = {"principal values": "  ".join(f"{value:.5g}" for value in principal)}
    text = with_notes([rows(head), _matrix_text(result.matrix), rows(tail)], notes)
    if not args.json:
        print(text)
        return
    record |= {
        "phases": {label: {"k": k} for label, k in materials.items()},
        "conductivity": result.matrix,
        "principal_values": principal,
        "convention": conduction.CONVENTION,
        "source": "solver",
        "boundary": result.boundary,
        "boundary_requested": args.boundary,
        "tol": args.tol,
        "error": result.error,
        "steps": result.steps,
        "percolates": dict(zip("xyz", result.percolates, strict=True)),
        "notes": notes,
    }
    print_json(record)


def _matrix_text(matrix: np.ndarray) -> str:
    """Couplings far below their row's and column's diagonal are rounding, and are shown as 0."""
    noise = 1e-6 * np.sqrt(abs(np.outer(matrix.diagonal(), matrix.diagonal())))
    cells = [[f"{value:z.5g}" for value in row] for row in matrix * (abs(matrix) > noise)]
    lines = [[name, *row] for name, row in zip("xyz", cells, strict=True)]
    return table([["conductivity", *"xyz"], *lines])
