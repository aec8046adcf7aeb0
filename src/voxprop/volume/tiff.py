"""TIFF files: a page is z, its rows are y and its columns x."""

import logging
import math
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from voxprop.errors import InputError
from voxprop.volume.spacing import Edges, in_one_unit
from voxprop.volume.stored import Stored, require_memory


def read(path: Path) -> Stored:
    """Read the stored values. A palette or an inverted grey scale does not change them."""
    try:
        with _no_logged_errors(), tifffile.TiffFile(path) as file:
            _require_all_pages(file)
            values = _read_values(file)
            first = file.pages.first
            pixel = tuple(1 / per_unit if per_unit else 1.0 for per_unit in first.resolution)
            spacing = partial(
                _spacing, pixel, file.imagej_metadata, file.ome_metadata, values.ndim == 3
            )
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each of the many decoders fails in its own way
        raise InputError(
            f"the file is truncated, damaged or no TIFF ({error}); copy or export it again"
        ) from None
    return Stored(values, "zyx", spacing)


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


def _read_values(file: tifffile.TiffFile) -> np.ndarray:
    images = [series for series in file.series if not series.keyframe.is_reduced]
    first = images[0]
    sizes = dict(zip(first.axes, first.shape, strict=False))
    # A long "channel" axis is a stack: tifffile gives that name to a 3D array saved for ImageJ.
    if first.keyframe.samplesperpixel > 1 or 1 < sizes.get("C", 1) <= 4:
        raise InputError(
            "this is a colour image, with several channels; save it with one channel of labels "
            "or grey values (in tifffile, with photometric='minisblack')"
        )
    if len(images) > 1 and any(i.ndim != 2 or i.shape != first.shape for i in images):
        shapes = ", ".join(dict.fromkeys(str(image.shape) for image in images))
        raise InputError(
            f"the file holds {len(images)} images, of shapes {shapes}; "
            "save one stack whose pages all have one size"
        )
    stated = (file.imagej_metadata or {}).get("images", 1)
    if None in first.pages or math.prod(first.shape[:-2]) * len(images) < stated:
        raise ValueError("pages that its header announces are missing")

    shape = first.shape if len(images) == 1 else (len(images), *first.shape)
    remedy = "save a part of it, or convert it to .npy or raw and use --crop"
    require_memory(shape, 2 * first.dtype.itemsize + 1, remedy)
    if len(images) > 1:  # pages that were appended one at a time
        return np.stack([image.asarray(maxworkers=1) for image in images])
    values = first.asarray(maxworkers=1)
    if values.shape != shape:
        raise ValueError(f"it holds {values.shape} values where its header announces {shape}")
    while values.ndim > 3 and 1 in values.shape:
        values = values.squeeze(values.shape.index(1))
    return values


def _spacing(
    pixel: tuple[float, ...], imagej: dict[str, Any] | None, ome: str | None, stack: bool
) -> tuple[Edges, str | None] | None:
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
        axis: (_number(given[key]), given.get(f"{key}Unit", "µm"))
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
