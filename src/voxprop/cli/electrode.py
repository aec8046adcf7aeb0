"""`voxprop electrode`: the eight measurements of a three-phase electrode."""

import argparse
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
from voxprop.cli.transport import (
    add_tolerance,
    check_device,
    error_text,
    kept_axes,
    named_fields,
    number_text,
    table,
    with_notes,
)
from voxprop.errors import InputError
from voxprop.morphology.triple_lines import LINE_PASSES
from voxprop.physics.conduction.network import Fields
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.properties.electrode import ESTIMATORS, PHASES, UNITS, Electrode, electrode
from voxprop.properties.tortuosity import BOUNDARY
from voxprop.volume.core import Volume

_ROLES = "the electronic conductor", "the ionic conductor", "the pores"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    for name, role in zip(PHASES, _ROLES, strict=True):
        parser.add_argument(f"--{name}", type=int, required=True, metavar="LABEL", help=role)
    parser.add_argument(
        "--line-passes",
        type=int,
        default=LINE_PASSES,
        metavar="N",
        help="smoothing passes along the triple lines (default: %(default)s)",
    )
    add_tolerance(parser)
    add_device_argument(parser)
    parser.add_argument(
        "--model",
        metavar="DIR",
        help="estimate the eight quantities with a method that the electrode study trained",
    )
    pictures.add_arguments(parser, fields="the potential and the flux")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    pictures.check(args)
    if args.model and (args.report or args.fields or args.line_passes != LINE_PASSES):
        raise InputError(
            "--model measures nothing, and gives no fields; leave out --model, "
            "or leave out --line-passes, --report and --fields"
        )
    check_device(args.device, args.model)
    volume = load_volume(args, BYTES_A_VOXEL)
    labels = {name: getattr(args, name) for name in PHASES}
    record = volume_record(args.file, volume)
    if args.model:
        return _predict(args, volume, labels, record)
    options = {**labels, "line_passes": args.line_passes, "tol": args.tol, "threads": args.threads}
    options["device"] = args.device
    with naming(args.file), progress_bar("measuring") as progress:
        result = electrode(volume, fields=kept_axes(args, "x"), progress=progress, **options)

    head = volume_fields(record, {label: name for name, label in labels.items()}) | {
        "boundary": BOUNDARY,
        **device_row(result.device),
        "error of tau": error_text(result.error),
    }
    lines = {name: f"{result.quantities[name]:.5g} {UNITS[name]}" for name in ("tpb", "tpb_active")}
    text = with_notes([rows(head), _by_phase(result), rows(lines), rows(ESTIMATORS)], result.notes)
    pictures.write(
        args,
        volume,
        title="Electrode",
        text=text,
        values=result.quantities,
        measure=lambda part: electrode(part, **options).quantities,
        fields=named_fields(args, _together(result)),
        caption="Each phase's own flux for D = 1, with its potential falling from 1 to 0 along x.",
    )
    if not args.json:
        print(text)
        return
    record |= result.quantities | {
        "source": "solver",
        "labels": labels,
        "phase_fractions": result.fractions,
        "connected_fractions": result.connected,
        "tortuosity": {name: _factors(result, name) for name in PHASES},
        "units": UNITS,
        "estimators": ESTIMATORS,
        "line_passes": args.line_passes,
        "boundary": BOUNDARY,
        "device": result.device,
        "tol": args.tol,
        "error": result.error,
        "notes": result.notes,
    }
    print_json(record)


def _predict(
    args: argparse.Namespace, volume: Volume, labels: dict[str, int], record: dict[str, Any]
) -> None:
    from voxprop.studies.electrode.estimates import estimate

    with naming(args.file):
        found = estimate(args.model, volume, labels)
    values, margins = (dict(zip(UNITS, v, strict=True)) for v in (found.values, found.margins))
    notes = [
        f"The phase {name} is blocked along an axis, so its tortuosity is infinite."
        for name in PHASES
        if np.isinf(values[f"tau_{name}"])
    ]
    if args.json:
        facts = {"source": "model", "model": args.model, "labels": labels, "units": UNITS}
        print_json(record | values | facts | {"margins": margins, "notes": notes})
        return
    head = volume_fields(record, {label: name for name, label in labels.items()})
    head["model"] = f"{args.model}; ± held 90% of its errors on the study's test part"
    spreads = {name: f" ± {m:.2g}" if np.isfinite(m) else "" for name, m in margins.items()}
    lines = {name: f"{values[name]:.4g}{spreads[name]} {UNITS[name]}".strip() for name in UNITS}
    print(with_notes([rows(head), rows(lines)], notes))


def _together(result: Electrode) -> dict[str, Fields]:
    """The phases' fields along x as one, since no two share a voxel."""
    if not (found := [t.fields["x"] for t in result.tortuosity.values() if t.fields]):
        return {}
    potential = np.fmax.reduce([each.potential for each in found])
    return {"x": Fields(potential, np.sum([each.flux for each in found], axis=0))}


def _factors(result: Electrode, phase: str) -> dict[str, float]:
    solved = result.tortuosity.get(phase)
    return solved.factors if solved else dict.fromkeys("xyz", float("inf"))


def _by_phase(result: Electrode) -> str:
    lines = {
        "fraction": [*result.fractions.values()],
        "connected": [*result.connected.values()],
        "d (µm)": [result.quantities[f"d_{name}"] for name in PHASES],
        "tau": [result.quantities[f"tau_{name}"] for name in PHASES],
        **{f"  along {a}": [_factors(result, name)[a] for name in PHASES] for a in "xyz"},
    }
    return table([["", *PHASES], *([name, *map(number_text, row)] for name, row in lines.items())])
