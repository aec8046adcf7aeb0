"""How a file's array lies in the volume: its axes, its voxel size, and the box of a crop."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.memory import free_memory, require_memory
from voxprop.volume.labels import check_layout
from voxprop.volume.segmentation import Steps
from voxprop.volume.spacing import Edges, as_edges
from voxprop.volume.stored import Stored

Crop = str | Sequence[tuple[int | None, int | None]]


class Layout:
    """A `stored` array whose dimensions are these `axes`, or else those that it states.

    `shape` is along x, y and z. `names` are what the volume calls each of the file's three axes,
    which stay with their dimensions.
    """

    def __init__(self, stored: Stored, axes: str | None) -> None:
        self._stored, dimensions = stored, _dimensions(stored)
        self._order, own = (_order(a, len(dimensions)) for a in (axes or stored.axes, stored.axes))
        self._along = along = dict(zip(self._order, dimensions, strict=False))
        self.shape = tuple(stored.shape[along[axis]] if axis in along else 1 for axis in "xyz")
        stated = stored.axes if len(stored.axes) == 3 else own
        self.names = "".join(self._order[own.index(axis)] for axis in stated)

    def spacing(self) -> tuple[Edges, str | None]:
        """The file's voxel size along x, y and z."""
        if self._stored.orientation:
            self._stored.orientation.require_right_angles()
        edges, unit = self._stored.spacing() or ((1.0, 1.0, 1.0), None)
        return as_edges([edges[self.names.index(axis)] for axis in "xyz"]), unit

    def read(
        self, crop: Crop | None, steps: Steps, work: float = 0, fields: float = 0
    ) -> np.ndarray:
        """The cropped values, indexed [x, y, z] and then by channel, if they and the work fit."""
        stored, order, shape = self._stored, self._order, self.shape
        box = dict(zip("xyz", crop_box(":,:,:" if crop is None else crop, shape), strict=False))
        size = {axis: box[axis].stop - box[axis].start if axis in box else 1 for axis in "xyz"}

        each = stored.dtype.itemsize * max(stored.channels, 1)
        reading = 2 * each + (10 if stored.channels else 9 if stored.calibration else 1)
        needed = steps.bytes_per_voxel(reading + fields, work, sum(n > 1 for n in size.values()))
        held = math.prod(shape) * each if stored.whole else 0
        if 2 * held > free_memory():
            remedy = "save a part of it, or as .npy or raw for `crop`"
            require_memory(shape, needed, f"this file is decoded whole, so {remedy}")
        require_memory(list(size.values()), needed, "take a part of it with `crop`")

        sides = {dimension: box[axis] for axis, dimension in self._along.items() if axis in box}
        values = stored.read(tuple(sides.get(d, slice(0, 1)) for d in range(len(stored.shape))))
        channels = [stored.channels] if stored.channels else []
        values = np.asarray(values).reshape([size[axis] for axis in order] + channels)
        return np.moveaxis(values, [order.index(axis) for axis in "xyz"], [0, 1, 2])


def _dimensions(stored: Stored) -> list[int]:
    """Those of the stored array that are the image's. Spare ones of length 1 are not."""
    kept = list(range(len(stored.shape)))
    while len(kept) > 3 and (spare := [d for d in kept if stored.shape[d] == 1]):
        kept.remove(spare[-1])
    check_layout(tuple(stored.shape[d] for d in kept), stored.dtype)
    return kept


def as_axes(axes: str | None) -> str | None:
    if axes is None:
        return None
    order = axes.lower().replace(",", "")
    if len(order) not in (2, 3) or len(set(order) & set("xyz")) != len(order):
        raise InputError(
            f"the axes {axes!r} are not understood; name the file's dimensions, slowest first, "
            'as in `axes="zyx"`'
        )
    return order


def _order(axes: str, ndim: int) -> str:
    """The axis of each dimension. A 2D image gains a last one: z, unless two others are named."""
    if ndim == 3 and len(axes) == 2:
        raise InputError(f'the image has three dimensions and `axes="{axes}"` two; name all three')
    if ndim == 2:
        axes = axes.replace("z", "") if len(axes) == 3 else axes
        return axes + next(axis for axis in "xyz" if axis not in axes)
    return axes


class OfImage(list[Any]):
    """The crop of a mask: the ranges of the `image` that it is placed on, read with these `axes`.

    A single slice holds for every slice of the image.
    """

    def __init__(self, ranges: Sequence[Any], image: Stored, axes: str | None) -> None:
        super().__init__(ranges)
        self.image, self.axes = image, axes


def crop_ranges(crop: Crop) -> Sequence[Any]:
    return [part.split(":") for part in crop.split(",")] if isinstance(crop, str) else crop


def crop_box(crop: Crop, shape: tuple[int, ...]) -> tuple[slice, ...]:
    ranges = crop_ranges(crop)
    if isinstance(crop, OfImage):
        ranges = [(0, 1) if size == 1 else part for part, size in zip(crop, shape, strict=False)]
    try:
        if len(ranges) != 3 and (len(ranges), shape[2]) != (2, 1):
            raise ValueError
        box = tuple(
            slice(int(start or 0), size if stop in (None, "") else int(str(stop)))
            for (start, stop), size in zip(ranges, shape, strict=False)
        )
    except (TypeError, ValueError):
        raise InputError(
            f"the crop {crop!r} is not understood; give start:stop along x, y and z, "
            'as in `crop="0:100,:,20:"`'
        ) from None
    for axis, part, size in zip("xyz", box, shape, strict=False):
        if not 0 <= part.start < part.stop <= size:
            raise InputError(
                f"the crop {part.start}:{part.stop} along {axis} is empty or reaches outside the "
                f"image; keep it within 0:{size}"
            )
    return box
