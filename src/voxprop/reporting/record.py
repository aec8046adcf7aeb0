"""Volumes and results as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from voxprop.properties import Result
from voxprop.volume import Volume


def plain(record: Mapping[str, Any]) -> dict[str, Any]:
    """In the types of strict JSON: arrays are lists, keys are text, and NaN and infinity None."""
    loose = json.dumps(record, default=lambda array: array.tolist())
    return json.loads(loose, parse_constant=lambda _: None)


def volume_record(file: str | None, volume: Volume) -> dict[str, Any]:
    """The JSON keys that describe a volume."""
    counts = volume.counts()
    steps = volume.segmentation and volume.segmentation.steps()
    optional = {"colours": volume.colours, "metadata": volume.metadata, "segmentation": steps}
    return {
        "file": file,
        "shape": dict(zip("xyz", volume.labels.shape, strict=True)),
        "voxel_size": list(volume.voxel_size),
        "unit": volume.unit,
        "counts": counts,
        "fractions": {label: count / volume.labels.size for label, count in counts.items()},
    } | {key: value for key, value in optional.items() if value}


def result_record(result: Result) -> dict[str, Any]:
    record = volume_record(result.origin.file, result.volume)
    return plain(record | {"error": result.error} | result.details() | {"notes": result.notes})
