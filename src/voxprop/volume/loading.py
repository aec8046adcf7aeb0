"""From a file to a Volume: choose a reader, then orient, crop and segment."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from voxprop.errors import InputError
from voxprop.runtime.memory import free_memory, require_memory
from voxprop.volume import formats
from voxprop.volume.colours import as_palette, without_colour
from voxprop.volume.core import Volume
from voxprop.volume.labels import as_labels, check_layout, segment
from voxprop.volume.masks import Mask, mask_reader, stated
from voxprop.volume.spacing import Edges, as_edges, parse_voxel_size
from voxprop.volume.stored import Choices, Stored

Crop = str | Sequence[tuple[int | None, int | None]]


def load(
    path: str | PathLike[str],
    *,
    shape: str | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    axes: str | None = None,
    voxel_size: str | float | Sequence[float] | None = None,
    threshold: float | None = None,
    crop: Crop | None = None,
    dataset: str | None = None,
    colours: str | Sequence[str] | None = None,
    allow_gaps: bool = False,
    mask: Mask = None,
    outside: int | None = None,
    bytes_per_voxel: float = 0,
) -> Volume:
    """Read a file, or a folder or zip of slices. Bad input raises an InputError that names it.

    shape, dtype: for raw files, the voxels along x, y and z, and their type (default uint8).
    axes: the file's dimensions, slowest first. The default is "xyz" for NumPy and MATLAB arrays,
        else "zyx".
    voxel_size: one or three edges along x, y and z, or text such as "36nm". Overrides the file's.
    threshold: label 1 where the value is at least this, else 0.
    crop: a (start, stop) pair an axis, along x, y and z, or text such as "0:100,:,20:".
    dataset: which of several arrays in a file, or a pattern for the slices of a folder or zip.
    colours: the colours of labels 0, 1, 2 and so on, as in "black,ff0000,00ff00".
    allow_gaps: stack slices although their numbers leave some out.
    mask: an image or array that is 0 outside the sample, or "none" if the sample fills the image.
    outside: the label around the sample. With neither, a measurement looks for air itself.
    bytes_per_voxel: what the work on the volume will take. If that cannot fit, nothing is decoded.
    """
    try:
        axes, palette = _as_axes(axes), as_palette(colours)
        spacing = None if voxel_size is None else parse_voxel_size(voxel_size)
        choices = Choices(
            shape, dtype, axes, dataset, allow_gaps, bool(palette), threshold is not None
        )
        with formats.opened(Path(path), choices) as stored:
            if palette and not stored.channels:
                raise InputError("this image has no colours; drop --colours")
            dimensions = _dimensions(stored)
            order = _order(axes or stored.axes, len(dimensions))
            edges, unit = spacing or _file_spacing(stored, order, len(dimensions))
            values = _read(stored, dimensions, order, crop, bytes_per_voxel)
            named: dict[int, str] = {}
            if stored.channels:
                values, named = without_colour(values, palette, grey=threshold is not None)
            labels = as_labels(values if threshold is None else segment(values, threshold))
            # A copy, so that the volume never follows later changes to a mapped file.
            labels, values = labels if labels.flags.owndata else labels.copy(), np.empty(0)
        volume = Volume(labels, edges, unit, colours=named)
        return stated(volume, mask, outside, mask_reader(load, path, shape, axes, crop=crop))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: the image does not fit in memory; save a part of it") from None
    except Exception as error:  # each of the many decoders fails in its own way
        raise InputError(f"{path}: {formats.damage(Path(path), error)}") from None


def _dimensions(stored: Stored) -> list[int]:
    """Those of the stored array that are the image's. Spare ones of length 1 are not."""
    kept = list(range(len(stored.shape)))
    while len(kept) > 3 and (spare := [d for d in kept if stored.shape[d] == 1]):
        kept.remove(spare[-1])
    check_layout(tuple(stored.shape[d] for d in kept), stored.dtype)
    return kept


def _read(
    stored: Stored, dimensions: list[int], order: str, crop: Crop | None, bytes_per_voxel: float
) -> np.ndarray:
    """The cropped values, indexed [x, y, z] and then by channel, if they and the work can fit."""
    along = dict(zip(order, dimensions, strict=False))
    shape = tuple(stored.shape[along[axis]] if axis in along else 1 for axis in "xyz")
    box = dict(zip("xyz", _box(":,:,:" if crop is None else crop, shape), strict=False))
    size = {axis: box[axis].stop - box[axis].start if axis in box else 1 for axis in "xyz"}

    each = stored.dtype.itemsize * max(stored.channels, 1)
    needed = max(2 * each + (10 if stored.channels else 1), bytes_per_voxel)
    held = math.prod(shape) * each if stored.whole else 0
    if 2 * held > free_memory():
        remedy = "this file is decoded whole, so save a part of it, or as .npy or raw for --crop"
        require_memory(shape, needed, remedy)
    require_memory(list(size.values()), needed, "take a part of it with --crop")

    by_dimension = {dimension: box[axis] for axis, dimension in along.items() if axis in box}
    values = stored.read(tuple(by_dimension.get(d, slice(0, 1)) for d in range(len(stored.shape))))
    channels = [stored.channels] if stored.channels else []
    values = np.asarray(values).reshape([size[axis] for axis in order] + channels)
    return np.moveaxis(values, [order.index(axis) for axis in "xyz"], [0, 1, 2])


def _as_axes(axes: str | None) -> str | None:
    if axes is None:
        return None
    order = axes.lower().replace(",", "")
    if len(order) not in (2, 3) or len(set(order) & set("xyz")) != len(order):
        raise InputError(
            f"the axes {axes!r} are not understood; name the file's dimensions, slowest first, "
            "as in --axes zyx"
        )
    return order


def _order(axes: str, ndim: int) -> str:
    """The axis of each dimension. A 2D image gains a last one: z, unless two others are named."""
    if ndim == 3 and len(axes) == 2:
        raise InputError(f"the image has three dimensions and --axes {axes} two; name all three")
    if ndim == 2:
        axes = axes.replace("z", "") if len(axes) == 3 else axes
        return axes + next(axis for axis in "xyz" if axis not in axes)
    return axes


def _file_spacing(stored: Stored, order: str, ndim: int) -> tuple[Edges, str | None]:
    """The file's voxel size along x, y and z. Each edge stays with its dimension of the array."""
    edges, unit = stored.spacing() or ((1.0, 1.0, 1.0), None)
    by_dimension = [edges[stored.axes.index(a)] for a in _order(stored.axes, ndim)]
    return as_edges([by_dimension[order.index(axis)] for axis in "xyz"]), unit


def _box(crop: Crop, shape: tuple[int, ...]) -> tuple[slice, ...]:
    ranges = [part.split(":") for part in crop.split(",")] if isinstance(crop, str) else crop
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
            "as in --crop 0:100,:,20:"
        ) from None
    for axis, part, size in zip("xyz", box, shape, strict=False):
        if not 0 <= part.start < part.stop <= size:
            raise InputError(
                f"the crop {part.start}:{part.stop} along {axis} is empty or reaches outside the "
                f"image; keep it within 0:{size}"
            )
    return box
