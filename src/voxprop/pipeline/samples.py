"""The work on one structure, as a worker does it. Every cache key includes this module."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.properties import Property
from voxprop.properties.sample import box_inside, settled
from voxprop.runtime.code import resolve
from voxprop.runtime.memory import require_memory
from voxprop.volume.core import Volume

TAGS = ("parts", "directions")
_BYTES_PER_VOXEL = 64


def structure(path: str, options: dict[str, Any], seed: int, index: int) -> dict[str, Any]:
    """What a generator gives: an array of labels, or a Volume that has a voxel size too."""
    made = resolve(path)(seed=seed, index=index, **options)
    if isinstance(made, Volume):
        return {"labels": made.labels, "voxel_size": made.voxel_size, "unit": made.unit or ""}
    return {"labels": np.ascontiguousarray(made)}


def volume(arrays: Mapping[str, Any]) -> Volume:
    size, unit = arrays.get("voxel_size", (1, 1, 1)), str(arrays.get("unit", ""))
    whole = Volume(arrays["labels"], size, unit, segmented="mask" in arrays)
    return settled(whole, arrays["mask"]) if "mask" in arrays else whole


def measuring_function(path: str) -> Any:
    """A labeller or a descriptor. A property labels with its targets."""
    function = resolve(path)
    measured = getattr(function, "property", None)
    return measured.label if isinstance(measured, Property) else function


def measurement(path: str, options: dict[str, Any], file: Path) -> dict[str, Any]:
    """The named values that a labeller or a descriptor gives for the structure in a file.

    `columns` is JSON: the `names` along the values' last axis, and their tags if they have any.
    Only a result that says it has `gaps` may hold NaN.
    """
    function = measuring_function(path)
    with np.load(file) as arrays:
        given = volume(arrays)
    whole = path == "descriptor.coarse" or hasattr(resolve(path), "property")
    given = given if whole else box_inside(given)
    require_memory(given.labels.shape, _BYTES_PER_VOXEL, "use smaller volumes")
    start = time.process_time()
    result = function(given, **options)
    seconds = time.process_time() - start
    gaps = np.isnan(result.values) & getattr(result, "gaps", False)
    if not (np.isfinite(result.values) | gaps).all():
        raise InputError(f"{path} gave a value that is not finite; check its options")
    tags = {tag: getattr(result, tag).tolist() for tag in TAGS if hasattr(result, tag)}
    columns = json.dumps({"names": result.names, **tags}).encode()
    return {"columns": columns, "values": result.values, "seconds": seconds}
