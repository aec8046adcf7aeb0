"""Volumes and results as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from voxprop.properties import Result
from voxprop.reporting.region import sample_record
from voxprop.volume import Volume


def plain(record: Mapping[str, Any]) -> dict[str, Any]:
    """In the types of strict JSON: arrays are lists, keys are text, and NaN and infinity None."""
    loose = json.dumps(record, default=lambda array: array.tolist())
    return json.loads(loose, parse_constant=lambda _: None)


def volume_record(file: str | None, volume: Volume) -> dict[str, Any]:
    """The JSON keys that describe a volume."""
    total = sum((counts := volume.counts()).values())
    steps = volume.segmentation and volume.segmentation.steps()
    optional = {"colours": volume.colours, "metadata": volume.metadata, "segmentation": steps}
    return {
        "file": file,
        "shape": dict(zip("xyz", volume.labels.shape, strict=True)),
        "voxel_size": list(volume.voxel_size),
        "unit": volume.unit,
        "counts": counts,
        "fractions": {label: count / total for label, count in counts.items()},
        **sample_record(volume),
    } | {key: value for key, value in optional.items() if value}


def region_record(result: Result) -> dict[str, Any]:
    """The `volume_record` of a result, with the fractions of the region that it describes."""
    fractions = dict(result.label_fractions())
    return volume_record(result.origin.file, result.volume) | {"fractions": fractions}


def result_record(result: Result) -> dict[str, Any]:
    record = region_record(result)
    record |= {"error": result.error, "uncertainty": result.uncertainty}
    record["total_uncertainty"] = result.total_uncertainty
    if (found := result.resolution).voxels:
        parts = {"voxels": found.voxels, "threshold": found.threshold}
        record["resolution"] = parts | {"remark": found.remark}
    if result.sampling:
        record["sampling_by_quantity"] = result.sampling.uncertainty()
        record["sub_volumes"] = result.sampling.record(result.volume.voxel_size)
    return plain(record | result.details() | {"notes": result.notes})
