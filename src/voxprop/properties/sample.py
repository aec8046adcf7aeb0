"""From an image to what is measured: the sample in it, a box inside that, or a lattice's cell."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology import outline
from voxprop.morphology.inscribed import Box, bounding_box, largest_box
from voxprop.physics.boundary import lattice_cell
from voxprop.volume.core import Volume
from voxprop.volume.region import Region


class UnclearOutline(InputError):
    """The image may show a sample in air, or a unit cell."""


def find_sample(
    volume: Volume, boundary: str | None = None, phases: Mapping[int, Any] | None = None
) -> Volume:
    """The sample in an image: cropped to its outline, and with a mask if that is no box.

    Parameters
    ----------
    volume : Volume
        Unless it has a `mask` or a `region`, it is searched for air.
    boundary : str, optional
        With "periodic" the image is a unit cell. With "auto", a lattice that was cut between two
        periods is reduced to one period.
    phases : dict, optional
        The materials. A layer of label 0 is not taken for air if that label has one.

    Returns
    -------
    Volume
        The same one if it fills its image. Otherwise its `region` places it in the image.
    """
    if volume.region and volume.region.source == "outside" and not volume.region.settled:
        volume = _without_label(volume, volume.region)
    elif volume.mask is not None and not (volume.region and volume.region.settled):
        volume = part(volume, bounding_box(volume.mask), source="mask")
    elif volume.region is None and boundary != "periodic":
        volume = _without_air(volume, _is_material((phases or {}).get(0)))

    if boundary == "periodic" and volume.mask is not None:
        raise InputError(
            'a sample with a mask is no unit cell; leave out `boundary="periodic"`, or give '
            '`mask="none"` for the whole image'
        )
    whole = volume.mask is None and not is_box_inside(volume)
    if boundary == "auto" and whole and (cell := lattice_cell(volume.labels)):
        return part(volume, tuple(slice(0, size) for size in cell), part="cell")
    return volume


def settled(volume: Volume, mask: np.ndarray) -> Volume:
    """A sample that was found before. A `mask` without dimensions says that it fills its box."""
    region = Region(volume.labels.shape, settled=True)
    return replace(volume, mask=mask if mask.ndim else None, region=region)


def part(volume: Volume, box: Box, **changes: Any) -> Volume:
    """A box of a volume, which is not searched for air again. `changes` are to its region."""
    region = volume.region or Region(volume.labels.shape)
    start = tuple(at + side.start for at, side in zip(region.start, box, strict=True))
    region = replace(region, start=start, settled=True, across=None, **changes)
    mask = None if volume.mask is None or volume.mask[box].all() else volume.mask[box]
    return replace(volume, labels=volume.labels[box], mask=mask, region=region, segmented=True)


def box_inside(volume: Volume) -> Volume:
    """The largest box inside the sample, or the volume itself if it has no mask."""
    if volume.mask is None or (volume := find_sample(volume)).mask is None:
        return volume
    assert volume.mask is not None
    box = part(volume, largest_box(volume.mask), part="box")
    if box.labels.size < 0.05 * np.count_nonzero(volume.mask):
        raise InputError(
            "the largest box inside the mask holds under 5% of the sample; the mask must cover the "
            "pores too, and be 0 only outside the sample"
        )
    return box


def is_box_inside(volume: Volume) -> bool:
    """Whether the volume was cut from inside a sample, and so is no unit cell."""
    return volume.region is not None and volume.region.part == "box"


def _is_material(material: Any) -> bool:
    return bool(getattr(material, "E", material))


def _without_air(volume: Volume, named: bool) -> Volume:
    """`named` says that label 0 has a material."""
    for label in outline.surrounding_labels(volume.labels):
        verdict, found = outline.judge(volume.labels, label)
        if found and not (named and not found.is_enclosed(volume.labels.shape)):
            return _within(volume, found, source="found", outside=label)
        if verdict != "cell":
            raise UnclearOutline(
                f"label {label} lies around the rest, so this may be a sample in air or a unit "
                f'cell; give `outside={label}` for a sample, or `mask="none"` for the whole image'
            )
    return volume


def _without_label(volume: Volume, region: Region) -> Volume:
    """Leave out the label that is `outside`: all of it, unless the pores have it too."""
    assert volume.mask is not None and region.outside is not None
    labels, label, phases = volume.labels, region.outside, len(volume.counts())
    box = bounding_box(volume.mask)
    if phases == 1 or outline.features_per_slice(labels[box], label) >= outline.SOME_FEATURES:
        if (found := outline.find_outline(labels, label)) is None:
            raise InputError(
                f"label {label} may be pore too, and the sample is no box or core along an axis; "
                "give its outline with `mask`, or a box inside it with `crop`"
            )
        if phases == 1 or found.section is not None or labels[found.box].size < labels.size:
            return _within(volume, found)
    return part(volume, box)


def _within(volume: Volume, found: outline.Outline, **changes: Any) -> Volume:
    boxed = part(replace(volume, mask=None, segmented=True), found.box, **changes)
    if found.section is None:
        return boxed
    masked = replace(boxed, mask=found.section)
    assert masked.mask is not None
    return part(masked, bounding_box(masked.mask))
