"""From an image to what is measured: the sample in it, a box inside that, or a lattice's cell."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.inscribed import Box, bounding_box, core_span, largest_box
from voxprop.physics.boundary import lattice_cell
from voxprop.properties.specimen import (
    Purpose,
    UnclearOutline,
    Use,
    refuse_bath,
    refuse_bypass,
    without_air,
)
from voxprop.volume.core import Volume
from voxprop.volume.region import Region


def find_sample(
    volume: Volume,
    boundary: str | None = None,
    phases: Mapping[int, Any] | None = None,
    use: Use = "mechanics",
    pores: tuple[int, ...] = (),
    axis: str | None = None,
) -> Volume:
    """The sample in an image: cropped to its outline, and with a mask if that is no box.

    Parameters
    ----------
    volume : Volume
        It is searched for air, unless its outline is stated or was found before.
    boundary : str, optional
        With "periodic" the image is a unit cell. With "auto", a lattice that was cut between two
        periods is reduced to one period.
    phases : dict, optional
        The materials. A label that has stiffness is never taken for air.
    use : {"mechanics", "fractions", "conduction", "flow"}
        Mechanics takes all the solid. The others leave out a loose holder, and refuse a bypass.
        The last two also leave out the rough layers of the surface, and refuse a sleeve.
    pores : tuple of int
        The labels that the fluid fills, or that conduct.
    axis : str, optional
        That of a mechanical test. A dense body in air that runs along it is a specimen.

    Returns
    -------
    Volume
        The same one if it fills its image. Otherwise its `region` places it in the image.
    """
    region = volume.region
    if not (region and region.settled):
        purpose = Purpose.of(use, pores, phases or {}, region.outside if region else None, axis)
        source = region.source if region else ""
        if source == "outside" or not (source or volume.mask is not None or boundary == "periodic"):
            volume = without_air(volume, purpose)
            if volume.mask is None:
                refuse_bath(volume, phases or {})
        if volume.mask is not None:
            found = volume.region or Region(volume.labels.shape, source="mask")
            box = bounding_box(volume.mask)
            volume = part(replace(volume, region=found, segmented=True), box, labels=volume.labels)
        if boundary != "periodic" and not (region and region.allow_bypass):
            refuse_bypass(volume, purpose)

    if boundary == "periodic" and volume.mask is not None:
        raise InputError(
            'a sample with a mask is no unit cell; leave out `boundary="periodic"`, or give '
            '`mask="none"` for the whole image'
        )
    whole = volume.mask is None and not (is_box_inside(volume) or volume.has_fields)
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
    arrays = volume.arrays_through(lambda array: array[box])
    return replace(volume, **arrays, mask=mask, region=region, segmented=True)


def with_even_ends(volume: Volume) -> Volume:
    """A core without the uneven slices at its ends, which would seal a part of its pores."""
    if volume.mask is None or (span := core_span(volume.mask)) is None:
        return volume
    axis, kept = span
    if kept == slice(0, volume.labels.shape[axis]):
        return volume
    box = (kept if a == axis else slice(0, size) for a, size in enumerate(volume.labels.shape))
    cut = part(volume, tuple(box))
    return cut if cut.mask is None else part(cut, bounding_box(cut.mask))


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


def box_in_place_of(volume: Volume) -> Volume:
    """`box_inside`, to stand for the whole sample. It must hold half of one that was found."""
    box, region = box_inside(volume), volume.region
    if region and region.source == "found" and 2 * box.labels.size < sum(volume.counts().values()):
        raise UnclearOutline(
            "this needs a box, and the largest inside the specimen holds under half of it; "
            f"give `outside={region.outside}` to measure that box, or choose one with `crop`"
        )
    return box


def is_box_inside(volume: Volume) -> bool:
    """Whether the volume was cut from inside a sample, and so is no unit cell."""
    return volume.region is not None and volume.region.part == "box"
