"""`voxprop conductivity`: the effective conductivity tensor."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from voxprop.cli import pictures
from voxprop.cli.options import (
    add_device_argument,
    add_json_argument,
    add_volume_arguments,
    device_row,
    load_volume,
    naming,
)
from voxprop.cli.output import print_json, progress_bar, rows, volume_fields, volume_record
from voxprop.cli.phases import add_phases, parse_phases
from voxprop.cli.transport import (
    add_tolerance,
    check_device,
    error_text,
    kept_axes,
    named_fields,
    table,
    with_notes,
)
from voxprop.errors import InputError
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.properties import conductivity as conduction
from voxprop.volume import Volume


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
    add_device_argument(parser)
    parser.add_argument(
        "--model",
        metavar="DIR",
        help="estimate K_xx and K_yy of a 2D plate with a model that the thermal study trained",
    )
    pictures.add_arguments(parser, fields="the potential and the flux")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    with naming(args.file):
        phases = parse_phases(args.phase, conduction.conductor, 0.0, {"k": 80})
    pictures.check(args)
    if args.model and (args.report or args.fields or args.boundary not in ("auto", "uniform")):
        raise InputError(
            "--model knows only the uniform boundary, and gives no fields; leave out --model, "
            "or leave out --boundary, --report and --fields"
        )
    check_device(args.device, args.model)
    volume = load_volume(args, BYTES_A_VOXEL)
    record = volume_record(args.file, volume)
    with naming(args.file):
        materials = conduction.assign_conductivities(record["counts"], phases)
    remarks = {label: f"k={k:g}" if k else "insulator" for label, k in materials.items()}
    head = volume_fields(record, remarks) | {"convention": conduction.CONVENTION}
    notes = [f"label {n} is named but does not occur" for n in phases if n not in materials]
    text, found = (_predict if args.model else _solve)(args, volume, materials, head, notes)
    if args.json:
        record["phases"] = {label: {"k": k} for label, k in materials.items()}
        asked = {"convention": conduction.CONVENTION, "boundary_requested": args.boundary}
        print_json(record | asked | found)
    else:
        print(text)


def _solve(
    args: argparse.Namespace,
    volume: Volume,
    materials: dict[int, float],
    head: dict[str, str],
    notes: list[str],
) -> tuple[str, dict[str, Any]]:
    """The text to print, and the JSON keys."""
    solve = partial(
        conduction.conductivity,
        phases=materials,
        tol=args.tol,
        threads=args.threads,
        device=args.device,
    )
    with naming(args.file), progress_bar("solving") as progress:
        kept = kept_axes(
            args, "".join(a for a, n in zip("xyz", volume.labels.shape, strict=True) if n > 1)
        )
        result = solve(volume, boundary=args.boundary, fields=kept, progress=progress)
    notes = [*result.notes, *notes]
    principal = np.linalg.eigvalsh(result.matrix).clip(0)[::-1]
    head |= {
        "boundary": result.boundary + (" (chosen by auto)" if args.boundary == "auto" else ""),
        "solver": f"finite volumes, {sum(result.steps)} steps",
        **device_row(result.device),
        "error": error_text(result.error),
    }
    tail = {"principal values": "  ".join(f"{value:.5g}" for value in principal)}
    text = with_notes([rows(head), _matrix_text(result.matrix), rows(tail)], notes)
    of_parts = "uniform" if result.boundary == "uniform" else "interior"
    limits = conduction.wiener_bounds(result.fractions, materials)
    pictures.write(
        args,
        volume,
        title="Effective conductivity",
        text=text,
        values=_diagonal(result.matrix),
        measure=lambda part: _diagonal(solve(part, boundary=of_parts).matrix),
        bounds={"Wiener": dict.fromkeys(_diagonal(result.matrix), limits)},
        fields=named_fields(args, result.fields),
        caption="Each flux is under a unit fall of the potential per length along its axis.",
    )
    return text, {
        "conductivity": result.matrix,
        "principal_values": principal,
        "source": "solver",
        "boundary": result.boundary,
        "device": result.device,
        "tol": args.tol,
        "error": result.error,
        "steps": result.steps,
        "percolates": dict(zip("xyz", result.percolates, strict=True)),
        "notes": notes,
    }


def _predict(
    args: argparse.Namespace,
    volume: Volume,
    materials: dict[int, float],
    head: dict[str, str],
    notes: list[str],
) -> tuple[str, dict[str, Any]]:
    from voxprop.prediction.saved import StudyModel
    from voxprop.studies.thermal.plate_model import estimate

    with naming(args.file):
        found = estimate(saved := StudyModel.load(args.model), volume, materials)
    (xx, yy), error = found.values, float(saved.model.arrays["error"])  # type: ignore[attr-defined]
    matrix = np.full((3, 3), np.nan)
    matrix[0, 0], matrix[1, 1] = xx, yy
    head |= {
        "boundary": "uniform",
        "model": f"{args.model}, trained on {saved.card['n_train']} plates",
        "error": f"{error:.1e} (the model's mean on plates left out of a fit, relative)",
    }
    text = with_notes([rows(head), rows({"K_xx": f"{xx:.4g}", "K_yy": f"{yy:.4g}"})], notes)
    facts = {"source": "model", "model": args.model, "boundary": "uniform", "error": error}
    return text, {"conductivity": matrix, **facts, "notes": notes}


def _diagonal(matrix: np.ndarray) -> dict[str, float]:
    return dict(zip(("K_xx", "K_yy", "K_zz"), matrix.diagonal().tolist(), strict=True))


def _matrix_text(matrix: np.ndarray) -> str:
    """Couplings far below their row's and column's diagonal are rounding, and are shown as 0."""
    noise = 1e-6 * np.sqrt(abs(np.outer(matrix.diagonal(), matrix.diagonal())))
    cells = [[f"{value:z.5g}" for value in row] for row in matrix * (abs(matrix) > noise)]
    lines = [[name, *row] for name, row in zip("xyz", cells, strict=True)]
    return table([["conductivity", *"xyz"], *lines])
