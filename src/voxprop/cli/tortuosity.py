"""`voxprop tortuosity`: the tortuosity factor of one phase."""

import argparse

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
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.properties.tortuosity import BOUNDARY, CONVENTION, Tortuosity, tortuosity


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume_arguments(parser)
    parser.add_argument("--label", type=int, required=True, help="the phase that conducts")
    parser.add_argument(
        "--axis",
        action="append",
        choices=tuple("xyz"),
        help="solve along this axis only; may be repeated (default: all three)",
    )
    add_tolerance(parser)
    add_device_argument(parser)
    pictures.add_arguments(parser, fields="the potential and the flux")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    pictures.check(args)
    check_device(args.device)
    volume, axes = load_volume(args, BYTES_A_VOXEL), "".join(sorted(set(args.axis or "xyz")))
    record = volume_record(args.file, volume)
    options = {"axes": axes, "tol": args.tol, "threads": args.threads, "device": args.device}
    with naming(args.file), progress_bar("solving") as progress:
        result = tortuosity(
            volume, args.label, fields=kept_axes(args, axes), progress=progress, **options
        )

    remarks = {n: "conducts" if n == args.label else "insulator" for n in record["counts"]}
    head = volume_fields(record, remarks) | {
        "boundary": BOUNDARY,
        "solver": f"finite volumes, {sum(result.steps.values())} steps",
        **device_row(result.device),
        "error": error_text(result.error),
        "convention": CONVENTION,
    }
    lines = {
        "tortuosity": result.factors,
        "D_eff / D": result.diffusivity,
        "percolating share": result.percolating,
    }
    cells = [[name, *map(number_text, values.values())] for name, values in lines.items()]
    text = with_notes([rows(head), table([["", *axes], *cells])], result.notes)
    pictures.write(
        args,
        volume,
        title=f"Tortuosity of label {args.label}",
        text=text,
        values=_values(result),
        measure=lambda part: _values(tortuosity(part, args.label, **options)),
        fields=named_fields(args, result.fields),
        caption="Each flux is for D = 1, with the potential falling from 1 to 0 along its axis.",
    )
    if not args.json:
        print(text)
        return
    record |= {
        "label": args.label,
        "tortuosity": result.factors,
        "relative_diffusivity": result.diffusivity,
        "percolating_share": result.percolating,
        "convention": CONVENTION,
        "boundary": BOUNDARY,
        "device": result.device,
        "tol": args.tol,
        "error": result.error,
        "steps": result.steps,
        "notes": result.notes,
    }
    print_json(record)


def _values(result: Tortuosity) -> dict[str, float]:
    return {f"tau_{axis}": factor for axis, factor in result.factors.items()}
