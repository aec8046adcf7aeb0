"""TIFF files: a page is z, its rows are y and its columns x."""

import logging
import math
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from voxprop.errors import InputError
from voxprop.volume.spacing import in_one_unit
from voxprop.volume.stored import Box, Choices, Spacing, Stored


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    """The stored values. A palette or an inverted grey scale does not change them."""
    with _no_logged_errors(), tifffile.TiffFile(path) as file:
        _require_all_pages(file)
        yield _stored(file)


@contextmanager
def opened_slice(path: Path) -> Iterator[Stored]:
    """A file's one page, whatever its metadata says of the stack that it belongs to."""
    with _no_logged_errors(), tifffile.TiffFile(path) as file:
        _require_all_pages(file)
        if sum(not page.aspage().is_reduced for page in file.pages) > 1:
            raise InputError(
                f"it is a stack and no slice; read it alone, with --dataset {path.name}"
            )
        page = file.pages.first
        yield Stored(
            (page.imagelength, page.imagewidth),
            np.dtype(page.dtype),
            "zyx",
            lambda box: _pixels(page)[box],
            _spacing_of(file, stack=True),
            _channels(page),
        )


def is_stack(path: Path) -> bool:
    with tifffile.TiffFile(path) as file:
        return file.pages.is_multipage


@contextmanager
def _no_logged_errors() -> Iterator[None]:
    """Raise the damage that tifffile only logs as it reads on."""
    errors: list[str] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(keep)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(keep)
    if errors:
        raise ValueError(errors[0])


def _require_all_pages(file: tifffile.TiffFile) -> None:
    """The chain of pages must end in a null link, and every page's data lie in the file."""
    handle, layout = file.filehandle, file.tiff
    if not len(file.pages):
        raise ValueError("it has no page")
    handle.seek(file.pages.next_page_offset or 0)
    if struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))[0]:
        raise ValueError(f"it breaks off after page {len(file.pages)}")
    for number, page in enumerate(file.pages, 1):
        ends = [a + b for a, b in zip(page.dataoffsets, page.databytecounts, strict=True)]
        if not ends or max(ends) > handle.size or 0 in page.dataoffsets:
            raise ValueError(f"page {number} is incomplete")


def _stored(file: tifffile.TiffFile) -> Stored:
    images = [series for series in file.series if not series.keyframe.is_reduced]
    first, page = images[0], images[0].keyframe
    sizes = [(a, n) for a, n in zip(first.axes, first.shape, strict=False) if a != "S"]
    # A long "channel" axis is a stack: tifffile gives that name to a 3D array saved for ImageJ.
    if 1 < dict(sizes).get("C", 1) <= 4:
        raise InputError(
            "this image has several colour channels; save one channel of labels, or an RGB image"
        )
    channels, pages = _channels(page), [each for image in images for each in image.pages]
    plane = (page.imagelength, page.imagewidth)
    if len(images) > 1 and any(len(i.pages) > 1 or i.shape != first.shape for i in images):
        shapes = ", ".join(dict.fromkeys(str(image.shape) for image in images))
        raise InputError(
            f"the file holds {len(images)} images, of shapes {shapes}; "
            "save one stack whose pages all have one size"
        )
    count = len(images) * first.size // page.size
    if None in pages or count < (file.imagej_metadata or {}).get("images", 1):
        raise ValueError("pages that its header announces are missing")

    shape: tuple[int, ...]
    if len(images) > 1 or channels:  # pages that were appended one at a time, or coloured ones
        shape = (count, *plane) if count > 1 else plane
    else:
        shape = first.shape
        while len(shape) > 3 and 1 in shape:
            shape = (*shape[: shape.index(1)], *shape[shape.index(1) + 1 :])
    by_page = shape == (len(pages), *plane) and len(pages) > 1
    # ImageJ gives a stack of over 4 GB one header, which all the values follow.
    start = first.dataoffset if first.is_truncated and not channels else None

    def read(box: Box) -> np.ndarray:
        if start is not None:
            dtype = np.dtype(first.dtype).newbyteorder(file.byteorder)
            return np.memmap(file.filehandle.path, dtype, "r", start, shape)[box]
        if by_page:
            return np.stack([_pixels(each)[box[1:]].copy() for each in pages[box[0]]])
        values = first.asarray(maxworkers=1)
        if channels:
            values = np.moveaxis(values, first.axes.index("S"), -1)
        return values.reshape((*shape, channels) if channels else shape)[box]

    spacing = _spacing_of(file, stack=len(shape) == 3)
    whole = not by_page and start is None
    return Stored(shape, np.dtype(first.dtype), "zyx", read, spacing, channels, whole)


def _channels(page: Any) -> int:
    coloured = page.photometric == tifffile.PHOTOMETRIC.RGB
    if page.samplesperpixel > (4 if coloured else 2):
        raise InputError("its colours are not RGB; save it as RGB, or with one channel of labels")
    return page.samplesperpixel if page.samplesperpixel > 1 else 0


def _pixels(page: Any) -> np.ndarray:
    """Shape (rows, columns), or (rows, columns, channels)."""
    values, axes = page.asarray(maxworkers=1), page.keyframe.axes
    if "S" in axes:
        return np.moveaxis(values, axes.index("S"), -1)
    return values.reshape(page.keyframe.imagelength, page.keyframe.imagewidth)


def _spacing_of(file: tifffile.TiffFile, stack: bool) -> Callable[[], Spacing]:
    pixel = tuple(1 / per_unit if per_unit else 1.0 for per_unit in file.pages.first.resolution)
    return partial(_spacing, pixel, file.imagej_metadata, file.ome_metadata, stack)


def _spacing(
    pixel: tuple[float, ...], imagej: dict[str, Any] | None, ome: str | None, stack: bool
) -> Spacing:
    """The distances between pages, rows and columns, from OME or ImageJ metadata.

    A plain TIFF's resolution is a print setting, such as 72 dots an inch, and is not a voxel size.
    """
    depth: tuple[float, str | None] | None = None
    if ome:
        sizes = _ome_sizes(ome)
        if "X" not in sizes:
            return None
        width, height, depth = sizes["X"], sizes.get("Y", sizes["X"]), sizes.get("Z")
    elif imagej and ("spacing" in imagej or imagej.get("unit", "inch") != "inch"):
        x, y, z = (_imagej_unit(imagej, key) for key in ("unit", "yunit", "zunit"))
        width, height = (pixel[0], x), (pixel[1], y)
        # ImageJ leaves out a spacing of 1, but so do programs that know of none.
        if "spacing" in imagej or math.isclose(pixel[0], 1, rel_tol=1e-4):
            depth = (abs(_number(imagej.get("spacing", 1))), z)
    elif math.isclose(*pixel, rel_tol=1e-4):
        return None
    else:
        width, height = (pixel[0] / pixel[1], None), (1.0, None)
    if depth is None and stack:
        raise InputError(
            f"the file gives a pixel of {width[0]:g} x {height[0]:g} {width[1] or 'units'} but no "
            "distance between slices; give --voxel-size"
        )
    return in_one_unit([depth or width, height, width])


def _ome_sizes(xml: str) -> dict[str, tuple[float, str | None]]:
    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    given = {} if pixels is None else pixels.attrib
    return {
        axis: (_number(given[key]), given.get(f"{key}Unit", "µm").replace("pixel", ""))
        for axis in "XYZ"
        if (key := f"PhysicalSize{axis}") in given
    }


def _imagej_unit(metadata: dict[str, Any], key: str) -> str | None:
    unit = str(metadata.get(key, metadata.get("unit", "pixel")))
    unit = unit.replace("\\u00B5", "µ").replace("\\u00b5", "µ").replace("\\u00C5", "Å")
    return None if unit in ("pixel", "pixels") else unit


def _number(text: Any) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the file gives {text!r} as a voxel's edge; give --voxel-size") from None
