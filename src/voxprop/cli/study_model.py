"""`voxprop predict --model DIR`: the targets of a study, from the model that it saved."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.cli.options import reading_options
from voxprop.cli.output import print_json
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.prediction.saved import StudyModel
from voxprop.properties.base import naming
from voxprop.properties.electrode import UNITS
from voxprop.properties.stiffness import CONVENTION, ELASTIC, matrix_table
from voxprop.reporting.record import volume_record
from voxprop.reporting.text import rows, table_text, volume_fields
from voxprop.volume import load

_BYTES_PER_VOXEL = 64


def _states_size(file: str, reading: dict[str, Any]) -> bool:
    """A file's own voxel size counts for more than the one that its study was given."""
    options: dict[str, Any] = reading | {"voxel_size": None}
    try:
        return load(file, **options).unit is not None
    except InputError:  # as for a stack without a slice distance; any other fault comes up again
        return False


def run(args: argparse.Namespace) -> None:
    model = StudyModel.load(args.model)
    card = model.card
    if "morphology" in card["descriptors"] and set(card["targets"]) <= set(UNITS):
        raise InputError(
            f"{model.folder} is a model of electrodes, whose phases may be blocked; "
            f"use voxprop electrode --model {model.folder.parent}"
        )
    given = {str(label): asdict(m) for label, m in ELASTIC(args.phase or []).items()}
    if args.boundary != "auto" or any(card["materials"].get(n) != m for n, m in given.items()):
        raise InputError(
            f"{model.folder}: the model knows only its study's materials and boundary; "
            "leave out --phase and --boundary"
        )
    inherited = model.reading(Path(args.file))
    reading = inherited | reading_options(args)
    if "voxel_size" in inherited and not args.voxel_size and _states_size(args.file, reading):
        del reading["voxel_size"]
    volume = load(args.file, **reading, bytes_per_voxel=_BYTES_PER_VOXEL)
    with naming(args.file):
        found = model.predict(volume)

    record = volume_record(args.file, volume)
    tensor = found.names == COMPONENTS
    if args.json:

        def shaped(values: np.ndarray) -> object:
            return unpack(values) if tensor else dict(zip(found.names, values, strict=True))

        record |= {"source": "model", "model": str(model.folder), "reading": reading}
        record |= {"values": dict(zip(found.names, found.values, strict=True))}
        record |= {"stiffness": unpack(found.values), "convention": CONVENTION} if tensor else {}
        ends = {"lower": found.values - found.margins, "upper": found.values + found.margins}
        print_json(record | {key: shaped(values) for key, values in ends.items()})
        return
    remarks = {label: f"{count} voxels" for label, count in record["counts"].items()}
    fields = volume_fields(record, remarks)
    if inherited:
        fields["read with"] = ", ".join(f"{key} {value}" for key, value in reading.items())
    samples = card["n_train"] + card["n_validation"]
    fields |= {"model": f"{model.folder}, from {samples} volumes", "unit": card["unit"]}
    print(rows(fields), end="\n\n")
    if tensor:
        print(table_text(matrix_table(unpack(found.values))))
        if np.isfinite(found.margins).all():
            print(
                "",
                table_text(matrix_table(unpack(found.margins), "90% interval, plus or minus", 3)),
                sep="\n",
            )
        return
    margins = (f" ± {m:.2g} (90% interval)" if np.isfinite(m) else "" for m in found.margins)
    cells = (f"{value:.5g}{margin}" for value, margin in zip(found.values, margins, strict=True))
    print(rows(dict(zip(found.names, cells, strict=True))))
