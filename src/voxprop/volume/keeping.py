"""The keywords `grey`, `directions` and `orientations`, by which a volume gets its fields."""

from dataclasses import replace
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.volume import fields, filters
from voxprop.volume.core import Volume
from voxprop.volume.directions import (
    FINDING_BYTES,
    READING_BYTES,
    binned_directions,
    directions_of,
    find_directions,
)
from voxprop.volume.fields import Directions, Orientations
from voxprop.volume.labels import as_image, value_range
from voxprop.volume.segmentation import Segmentation, Steps, Threshold
from voxprop.volume.spacing import Edges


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


def field_bytes(grey: bool, directions: Directions) -> tuple[float, float]:
    """What the fields take for each of the file's voxels while they are made, and for each of the
    volume's from then on. Grey values take 4 bytes, and 16 more while they become moduli.
    """
    making = 0 if directions is None else FINDING_BYTES if is_auto(directions) else READING_BYTES
    return making + 4 * grey, 20 * grey + 12 * (directions is not None)


def parts_of(
    values: np.ndarray,
    edges: Edges,
    steps: Steps,
    grey: bool,
    directions: Directions,
    place: tuple[tuple[int, ...], tuple[slice, ...]],
    *others: Any,
) -> dict[str, Any]:
    """The keywords of `Volume`, for `values` whose `place` is an image's shape and a box in it.

    `others` are for `Steps.applied`. Values that stay `grey` without a threshold are of label 1.
    """
    if steps.grey or not grey:
        labels, binned, record, filtered = steps.applied(values, edges, *others)
    else:
        value_range(as_image(values))
        filtered = steps.filtered(values, edges, None)[0]
        labels, binned = np.ones(filtered.shape, np.uint8), np.multiply(edges, steps.bin).tolist()
        record = Segmentation(steps.smooth, steps.bin) if steps.smooth or steps.bin > 1 else None
    # Copies, so that the volume never follows later changes to a mapped file.
    labels = labels if labels.flags.owndata else labels.copy()
    parts = {"labels": labels, "voxel_size": binned, "segmentation": record}
    if grey or (steps.grey and is_auto(directions)):
        parts["grey"] = np.array(filtered, np.float32, order="C")
    if directions is not None and not is_auto(directions):
        axes = directions_of(directions, *place)
        if record and steps.bin > 1:
            fine = filters.classes(values, record.thresholds) if steps.grey else values
            axes = binned_directions(axes, fine, labels, steps.bin)
        parts["directions"] = axes
    return parts


def oriented(
    volume: Volume, keep_grey: bool, directions: Directions, orientations: Orientations
) -> Volume:
    """With the directions that are to be found in it, and the orientations that are given."""
    if is_auto(directions):
        found = find_directions(volume.labels, volume.grey, volume.voxel_size)
        grey, origin = volume.grey if keep_grey else None, "found in the image"
        metadata = volume.metadata | {"directions": f"{origin}; no uncertainty covers their error"}
        volume = replace(volume, directions=found, grey=grey, metadata=metadata, segmented=True)
    if orientations is not None:
        volume = replace(volume, orientations=fields.grains_of(orientations), segmented=True)
    return volume


def as_grey(volume: Volume) -> Volume:
    """A volume whose labels are its grey values."""
    if volume.segmentation or "calibration" in volume.metadata:
        raise InputError("this volume has labels, and no grey values; load it with `grey=True`")
    return replace(volume, labels=np.ones_like(volume.labels, np.uint8), grey=volume.labels)
