"""`voxprop stiffness`: the effective stiffness tensor, from the solver."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from voxprop.cli import pictures
from voxprop.cli.options import (
    add_boundary_argument,
    add_device_argument,
    add_json_argument,
    add_volume_arguments,
    device_row,
    load_volume,
    naming,
)
from voxprop.cli.output import print_json, progress_bar, rows, volume_fields, volume_record
from voxprop.cli.phases import add_elastic_phases, elastic_phases
from voxprop.cli.tensors import CONVENTION, constant_fields, material_text, matrix_text
from voxprop.errors import InputError
from voxprop.physics.elasticity.bounds import hashin_shtrikman, voigt_reuss
from voxprop.physics.elasticity.materials import Isotropic, assign
from voxprop.physics.elasticity.tensors import VOIGT, engineering_constants
from voxprop.properties.subvolumes import Values
from voxprop.volume import Volume

if TYPE_CHECKING:
    from voxprop.properties.stiffness import Stiffness

# The least that the solver takes on the host; it makes the exact check itself.
_BYTES_PER_VOXEL, _BESIDE_A_GPU = 140, 24
_MODULI = ("E_x", "E_y", "E_z", "K_hill", "G_hill", "E_hill")
_VTK_ORDER = [0, 1, 2, 5, 3, 4]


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
    add_device_argument(parser)
    pictures.add_arguments(parser, fields="the stress and strain")
    parser.add_argument(
        "--load",
        choices=VOIGT,
        help="the fields are under a unit mean stress in this component (default: the first that "
        "the solid can carry)",
    )
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    with naming(args.file):
        phases = elastic_phases(args.phase)
    pictures.check(args)
    if args.load and not (args.fields or args.report):
        raise InputError("--load serves only --fields and --report; add one, or leave it out")
    with_fields = args.load or args.fields or (args.report and args.scheme == "fem")

    from voxprop.properties.stiffness import device_for, stiffness

    device = device_for(args.scheme, args.device)
    volume = load_volume(args, _BESIDE_A_GPU if device.startswith("cuda") else _BYTES_PER_VOXEL)
    record = volume_record(args.file, volume)
    with naming(args.file):
        materials = assign(record["counts"], phases)
        with progress_bar("solving") as progress:
            result = stiffness(
                volume,
                materials,
                boundary=args.boundary,
                element=args.element,
                scheme=args.scheme,
                tol=args.tol,
                threads=args.threads,
                device=device,
                progress=progress,
                load=(args.load or "auto") if with_fields else None,
            )
        if args.fields and result.fields is None:
            raise InputError("the solid carries no load along an axis; leave out --fields")
    constants = engineering_constants(result.matrix)
    notes = [
        *result.notes,
        *(f"label {n} is named but does not occur" for n in phases if n not in materials),
    ]

    method = f"{result.element} elements" if args.scheme == "fem" else args.scheme
    facts = volume_fields(record, {n: material_text(m) for n, m in materials.items()}) | {
        "boundary": result.boundary + (" (chosen by auto)" if args.boundary == "auto" else ""),
        "solver": f"{method}, {sum(result.steps)} steps",
        **device_row(result.device),
        "error": f"{result.error:.1e} (the solver's estimate, relative, on this voxel grid)",
        "convention": CONVENTION,
    }
    if result.load:
        facts["fields"] = f"under a unit mean stress {result.load}"
    blocks = [rows(facts), matrix_text(result.matrix), rows(constant_fields(constants))]
    text = "\n\n".join(filter(None, [*blocks, "\n".join(f"note: {note}" for note in notes)]))
    if args.report or args.fields:
        _write_pictures(args, volume, materials, result, text)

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
            "device": result.device,
            "tol": args.tol,
            "error": result.error,
            "steps": result.steps,
            "percolates": dict(zip("xyz", result.percolates, strict=True)),
            "load": result.load,
            "notes": notes,
        }
        print_json(record)
        return
    print(text)


def _write_pictures(
    args: argparse.Namespace,
    volume: Volume,
    materials: Mapping[int, Isotropic],
    result: "Stiffness",
    text: str,
) -> None:
    from voxprop.properties.stiffness import stiffness
    from voxprop.reporting.report import of_stiffness

    def moduli(matrix: np.ndarray) -> Values:
        constants = engineering_constants(matrix)
        return {name: constants[name] or 0.0 for name in _MODULI}

    solve = partial(
        stiffness,
        boundary="interior",
        element=args.element,
        threads=args.threads,
        device=args.device,
    )
    wide, narrow = (kind(result.fractions, materials) for kind in (voigt_reuss, hashin_shtrikman))
    fields = {}
    if found := result.fields:
        strain = found.strain[..., _VTK_ORDER]
        strain[..., 3:] /= 2
        stress = found.stress[..., _VTK_ORDER]
        fields = {"von_mises": found.von_mises, "stress": stress, "strain": strain}
    pictures.write(
        args,
        volume,
        title="Effective stiffness",
        text=text,
        values=moduli(result.matrix),
        measure=lambda part: moduli(solve(part, materials, tol=max(args.tol, 3e-3)).matrix),
        bounds={
            "Reuss and Voigt": {name: wide[name[0]] for name in _MODULI},
            "Hashin–Shtrikman, if isotropic": {name: narrow[name[0]] for name in _MODULI[3:]},
        },
        fields=fields,
        caption=f"The von Mises stress under a unit mean stress {result.load}.",
        more=[of_stiffness(result.matrix)] if args.report else [],
    )
