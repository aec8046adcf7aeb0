"""TIFF files: a page is z, its rows are y and its columns x."""

import logging
import struct
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from voxprop.errors import InputError
from voxprop.volume.readers.tiff_tags import Palette, stated
from voxprop.volume.stored import Box, Choices, Stored, one_layer


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    """The stored values. A palette or an inverted grey scale does not change them."""
    with _no_logged_errors(), tifffile.TiffFile(path) as file:
        yield _stored(file, _palettes_of_whole_pages(file), choices)


@contextmanager
def opened_slice(path: Path, choices: Choices) -> Iterator[tuple[Stored, Palette]]:
    """A file's one page, whatever its metadata says of the stack that it belongs to."""
    with _no_logged_errors(), tifffile.TiffFile(path) as file:
        palette, *others = _palettes_of_whole_pages(file)
        if others:
            raise InputError(
                f'it is a stack and no slice; read it alone, with `dataset="{path.name}"`'
            )
        page = file.pages.first
        shown = _is_shown(page, choices)

        def read(box: Box) -> np.ndarray:
            return _shown(_pixels(page)[box], palette) if shown else _pixels(page)[box]

        stored = Stored(
            (page.imagelength, page.imagewidth),
            np.dtype(np.uint8 if shown else page.dtype),
            "zyx",
            read,
            channels=3 if shown else _channels(page),
            **stated(file, "zyx", bool(choices.spacing)),
        )
        yield stored if shown else _remarked(stored, palette), palette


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


def _palettes_of_whole_pages(file: tifffile.TiffFile) -> list[Palette]:
    """The chain of pages must end in a null link, and every page's data lie in the file.

    Previews are left out.
    """
    handle, layout = file.filehandle, file.tiff
    if not len(file.pages):
        raise ValueError("it has no page")
    handle.seek(file.pages.next_page_offset or 0)
    if struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))[0]:
        raise ValueError(f"it breaks off after page {len(file.pages)}")
    palettes = []
    for number, page in enumerate(file.pages, 1):
        ends = [a + b for a, b in zip(page.dataoffsets, page.databytecounts, strict=True)]
        if not ends or max(ends) > handle.size or 0 in page.dataoffsets:
            raise ValueError(f"page {number} is incomplete")
        if not page.aspage().is_reduced:
            palettes.append(Palette.of(page.aspage()))
    return palettes


def _stored(file: tifffile.TiffFile, palettes: list[Palette], choices: Choices) -> Stored:
    images = [series for series in file.series if not series.keyframe.is_reduced]
    first, page = images[0], images[0].keyframe
    if len(images) == 1 and (layered := _with_named_axes(file, first, choices)):
        return layered
    channels, pages = _channels(page), [each for image in images for each in image.pages]
    plane = (page.imagelength, page.imagewidth)
    if len(images) > 1:
        # tifffile parts pages by their grey scale too, whatever their place in the file.
        mixed = len(set(palettes)) > 1 and len({i.keyframe.shape for i in images}) == 1
        if not mixed and any(len(i.pages) > 1 or i.shape != first.shape for i in images):
            shapes = ", ".join(dict.fromkeys(str(image.shape) for image in images))
            raise InputError(
                f"the file holds {len(images)} images, of shapes {shapes}; "
                "save one stack whose pages all have one size"
            )
        pages.sort(key=attrgetter("treeindex"))
    count = sum(image.size for image in images) // page.size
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
    usual, shown = Counter(palettes).most_common(1)[0][0], _is_shown(page, choices)
    if len(palettes) != len(pages) or channels:
        palettes = [usual] * len(pages)

    def meant(values: np.ndarray, palette: Palette) -> np.ndarray:
        return _shown(values, palette) if shown else palette.translated(values, usual)

    def read(box: Box) -> np.ndarray:
        if start is not None:
            dtype = np.dtype(first.dtype).newbyteorder(file.byteorder)
            return meant(np.memmap(file.filehandle.path, dtype, "r", start, shape)[box], usual)
        if by_page:
            chosen = zip(pages[box[0]], palettes[box[0]], strict=True)
            return np.stack([meant(_pixels(each)[box[1:]].copy(), own) for each, own in chosen])
        values = first.asarray(maxworkers=1)
        if channels:
            values = np.moveaxis(values, first.axes.index("S"), -1)
        return meant(values.reshape((*shape, channels) if channels else shape)[box], usual)

    stored = Stored(
        shape,
        np.dtype(np.uint8 if shown else first.dtype),
        "zyx",
        read,
        channels=3 if shown else channels,
        whole=not by_page and start is None,
        **stated(file, "zyx" if len(shape) == 3 else "yx", bool(choices.spacing)),
    )
    return stored if shown else _remarked(stored, usual)


def _with_named_axes(file: tifffile.TiffFile, image: Any, choices: Choices) -> Stored | None:
    """An image whose metadata makes it other than pages along z. It is decoded whole."""
    sizes, axes = dict(zip(image.axes, image.shape, strict=True)), image.axes.lower()
    if axes == "syx" and file.is_shaped and not (choices.by_colour or choices.axes in ("yx", "xy")):
        if not choices.axes:
            raise InputError(
                f"its {sizes['S']} planes are marked as colours, as tifffile marks any stack of 3 "
                'or 4 slices; give `axes="zyx"` if they are slices, or `axes="yx"` if colours'
            )
        axes = "zyx"
    elif axes == "cyx" and len(choices.axes or "") == 3:
        axes = "zyx"
    # A long "channel" axis is a stack: tifffile gives that name to a 3D array saved for ImageJ.
    elif not (
        1 < sizes.get("C", 1) <= 4
        or ("Z" in sizes and sizes.keys() & {"C", "T"} and "S" not in sizes)
        or (sorted(axes) == ["x", "y", "z"] and axes != "zyx")
    ):
        return None
    spatial = "".join(axis for axis in axes if axis in "xyz")
    stored = Stored(
        image.shape,
        np.dtype(image.dtype),
        axes,
        lambda box: image.asarray(maxworkers=1)[box],
        whole=True,
        **stated(file, spatial, bool(choices.spacing)),
    )
    found = one_layer(stored, choices.layer)
    return found if len(spatial) == 3 else replace(found, axes="zyx")


def _is_shown(page: Any, choices: Choices) -> bool:
    """Whether the palette's colours count, as they do once the user lists colours."""
    return choices.by_colour and page.photometric == tifffile.PHOTOMETRIC.PALETTE


def _shown(values: np.ndarray, palette: Palette) -> np.ndarray:
    return palette.table()[values.astype(np.uint16)]


def _remarked(stored: Stored, palette: Palette) -> Stored:
    return replace(stored, metadata={**stored.metadata, **palette.remark()})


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
