"""The work on one structure, as a worker does it. Every cache key includes this module."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.code import resolve
from voxprop.volume.core import Volume

TAGS = ("parts", "directions")


def structure(path: str, options: dict[str, Any], seed: int, index: int) -> dict[str, Any]:
    return {"labels": np.ascontiguousarray(resolve(path)(seed=seed, index=index, **options))}


def measurement(path: str, options: dict[str, Any], file: Path) -> dict[str, Any]:
    """The named values that a labeller or a descriptor gives for the structure in a file.

    `columns` is JSON: the `names` along the values' last axis, and their tags if they have any.
    """
    function = resolve(path)
    with np.load(file) as arrays:
        size, unit = arrays.get("voxel_size", (1, 1, 1)), str(arrays.get("unit", ""))
        volume = Volume(arrays["labels"], size, unit)
    start = time.process_time()
    result = function(volume, **options)
    seconds = time.process_time() - start
    if not np.isfinite(result.values).all():
        raise InputError(f"{path} gave a value that is not finite; check its options")
    tags = {tag: getattr(result, tag).tolist() for tag in TAGS if hasattr(result, tag)}
    columns = json.dumps({"names": result.names, **tags}).encode()
    return {"columns": columns, "values": result.values, "seconds": seconds}
