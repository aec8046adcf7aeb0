"""The keywords `grey`, `directions` and `orientations`, by which a volume gets its fields."""

from dataclasses import replace
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.volume import fields
from voxprop.volume.core import Volume
from voxprop.volume.fields import Directions, Orientations
from voxprop.volume.segmentation import Segmentation, Steps, Threshold
from voxprop.volume.spacing import Edges, as_edges


def is_auto(directions: Directions) -> bool:
    return isinstance(directions, str) and directions == "auto"


def steps_of(
    smooth: float | None,
    bin: int | None,
    threshold: Threshold | None,
    min_size: int | None,
    skins: str | None,
    grey: bool,
    denoise: float | str | None,
    cupping: bool,
) -> Steps:
    """`Steps.of`. Values that stay `grey` may be smoothed without a threshold."""
    if not grey or threshold is not None or denoise or cupping:
        return Steps.of(smooth, bin, threshold, min_size, skins, denoise, cupping)
    if min_size or skins:
        raise InputError("`min_size` and `skins` are for labels; give `threshold` too")
    return replace(Steps.of(smooth, bin, 0, None, None), thresholds=())


def labels_of(
    values: np.ndarray, edges: Edges, steps: Steps, grey: bool, *others: Any
) -> tuple[np.ndarray, Edges, Segmentation | None]:
    """`Steps.applied`. Values that stay `grey`, and have no threshold, are all of label 1."""
    if steps.grey or not grey:
        return steps.applied(values, edges, *others)
    labels = np.ones([max(size // steps.bin, 1) for size in values.shape], np.uint8)
    record = Segmentation(steps.smooth, steps.bin) if steps.smooth or steps.bin > 1 else None
    return labels, as_edges([edge * steps.bin for edge in edges]), record


def fields_of(
    values: np.ndarray,
    edges: Edges,
    steps: Steps,
    grey: bool,
    directions: Directions,
    shape: tuple[int, ...],
    box: tuple[slice, ...] = (),
) -> dict[str, Any]:
    """The keywords of `Volume`, for the `values` in a `box` of an image of `shape`."""
    found = {}
    if grey or (steps.grey and is_auto(directions)):
        found["grey"] = fields.grey_of(values, edges, steps.smooth, steps.bin)
    if directions is not None and not is_auto(directions):
        found["directions"] = fields.directions_of(directions, shape, box, steps.bin)
    return found


def oriented(
    volume: Volume, keep_grey: bool, directions: Directions, orientations: Orientations
) -> Volume:
    """With the directions that are to be found in it, and the orientations that are given."""
    if is_auto(directions):
        found = fields.find_directions(volume.labels, volume.grey, volume.voxel_size)
        grey, metadata = volume.grey if keep_grey else None, {"directions": "found in the image"}
        metadata = volume.metadata | metadata
        volume = replace(volume, directions=found, grey=grey, metadata=metadata, segmented=True)
    if orientations is not None:
        volume = replace(volume, orientations=fields.grains_of(orientations), segmented=True)
    return volume


def as_grey(volume: Volume) -> Volume:
    """A volume whose labels are its grey values."""
    if volume.segmentation or "calibration" in volume.metadata:
        raise InputError("this volume has labels, and no grey values; load it with `grey=True`")
    return replace(volume, labels=np.ones_like(volume.labels, np.uint8), grey=volume.labels)
