"""From a file to a Volume: choose a reader, then orient, crop and segment."""

from collections.abc import Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from voxprop.errors import InputError
from voxprop.volume import raw
from voxprop.volume.core import Volume
from voxprop.volume.labels import as_image, segment
from voxprop.volume.spacing import Edges, as_edges, parse_voxel_size
from voxprop.volume.stored import Stored, require_memory

READERS = {".npy": "npy", ".tif": "tiff", ".tiff": "tiff"}
"""For each extension, the module of this package whose `read(path)` returns a Stored."""
EXTENSIONS = (*READERS, ".raw")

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
) -> Volume:
    """Read a .npy, TIFF or raw file. Bad input raises an InputError that names the file.

    shape, dtype: for raw files, the voxels along x, y and z, and their type (default uint8).
    axes: the file's dimensions, slowest first. The default is "xyz" for .npy, else "zyx".
    voxel_size: one or three edges along x, y and z, or text such as "36nm". Overrides the file's.
    threshold: label 1 where the value is at least this, else 0.
    crop: a (start, stop) pair an axis, along x, y and z, or text such as "0:100,:,20:".
    """
    try:
        axes = _as_axes(axes)
        spacing = None if voxel_size is None else parse_voxel_size(voxel_size)
        stored = _read(Path(path), shape, dtype, axes)
        values = as_image(stored.values)
        order = _order(axes or stored.axes, values.ndim)
        edges, unit = spacing or _file_spacing(stored, order)
        values = np.atleast_3d(values).transpose([order.index(axis) for axis in "xyz"])
        if crop is not None:
            values = values[_box(crop, values.shape)]
        require_memory(values.shape, values.itemsize + 1, "read a part of it with --crop")
        if threshold is not None:
            values = segment(values, threshold)
        # A copy, so that the volume never follows later changes to a mapped file.
        return Volume(np.array(values, order="C"), edges, unit)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from None
    except MemoryError:
        raise InputError(f"{path}: the image does not fit in memory; save a part of it") from None


def _read(
    path: Path, shape: str | Sequence[int] | None, dtype: DTypeLike | None, axes: str | None
) -> Stored:
    size, extension = path.stat().st_size, path.suffix.lower()
    formats = f"give a file that ends in {', '.join(EXTENSIONS)}"
    if not path.is_file():
        raise InputError(f"this is {'a folder' if path.is_dir() else 'no plain file'}; {formats}")
    if size == 0:
        raise InputError("the file is empty; copy or export it again")
    if extension in READERS:
        if shape is not None or dtype is not None:
            raise InputError("this file states its own shape and type; drop --shape and --dtype")
        return import_module(f"{__package__}.{READERS[extension]}").read(path)
    if extension != ".raw" and shape is None:
        raise InputError(f"the extension is not known; {formats}, or --shape to read it as raw")
    return raw.read(path, shape, dtype, axes or raw.AXES)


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


def _file_spacing(stored: Stored, order: str) -> tuple[Edges, str | None]:
    """The file's voxel size along x, y and z. Each edge stays with its dimension of the array."""
    edges, unit = stored.spacing() or ((1.0, 1.0, 1.0), None)
    by_dimension = [edges[stored.axes.index(a)] for a in _order(stored.axes, stored.values.ndim)]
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
