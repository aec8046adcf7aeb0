"""A stack of 2D images, one file a slice: its rows are y and its columns x."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, PngImagePlugin

from voxprop.errors import InputError
from voxprop.volume import formats, tiff
from voxprop.volume.stored import Box, Choices, Stored

# Not Image.open, whose fixed limit on the pixels is below what memory allows.
_DECODERS = {".png": PngImagePlugin.PngImageFile, ".bmp": BmpImagePlugin.BmpImageFile}
_TYPES = {"1": bool, "I": np.int32, "I;16": np.uint16}
_SHOWN = "RGBA"


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with _picture(path, _as_shown([header(path)], choices)) as (stored, _):
        yield replace(stored, whole=True)


def stacked(files: Sequence[Path], choices: Choices) -> Stored:
    """The files as slices along z. Only those within a box are decoded.

    Where the slices differ in kind or palette, as after compressing each, their colours count.
    """
    headers = [header(file) for file in files]
    if as_shown := _as_shown(headers, choices):
        headers = [header(file, as_shown) for file in files]
    layouts = [_layout(stored) for stored, _ in headers]
    usual = max(set(layouts), key=lambda layout: (layouts.count(layout), -layouts.index(layout)))
    for file, layout in zip(files, layouts, strict=True):
        if layout != usual:
            raise InputError(
                f"{file.name} has {layout} and the other slices {usual}; export it again or, if "
                "it is no slice, remove it or pick the slices with --dataset PATTERN"
            )

    def read(box: Box) -> np.ndarray:
        planes = []
        for file in files[box[0]]:
            with _slice(file, as_shown) as (stored, _):
                planes.append(stored.read(box[1:]).copy())
        return np.stack(planes)

    first = headers[0][0]
    return replace(first, shape=(len(files), *first.shape), read=read)


def _as_shown(headers: Sequence[tuple[Stored, object]], choices: Choices) -> bool:
    """Whether colours count in place of stored values. A palette's index is no brightness."""
    kinds = {kind for _, kind in headers}
    indexed = any(isinstance(kind, tuple) and kind[0] == "P" for kind in kinds)
    return choices.by_colour or len(kinds) > 1 or (choices.by_brightness and indexed)


def header(file: Path, as_shown: bool = False) -> tuple[Stored, object]:
    """A slice that can no longer be read, and what its stored values mean."""
    with _slice(file, as_shown) as found:
        return found


def is_stack(file: Path) -> bool:
    with suppress(Exception):  # reading it will say what is wrong
        return file.suffix.lower() not in _DECODERS and tiff.is_stack(file)
    return False


def _layout(stored: Stored) -> str:
    height, width = stored.shape
    return f"{width} x {height} {'colour' if stored.channels else stored.dtype.name} pixels"


@contextmanager
def _slice(file: Path, as_shown: bool) -> Iterator[tuple[Stored, object]]:
    try:
        if file.suffix.lower() in _DECODERS:
            with _picture(file, as_shown) as found:
                yield found
        else:
            with tiff.opened_slice(file) as stored:
                yield stored, None
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{file.name}: {formats.damage(file, error)}") from None


@contextmanager
def _picture(file: Path, as_shown: bool) -> Iterator[tuple[Stored, object]]:
    with _DECODERS[file.suffix.lower()](file) as image:
        if getattr(image, "n_frames", 1) > 1:
            raise InputError("this is an animation; save its frames as numbered slices")
        coloured = len(image.getbands()) > 1 or (as_shown and not image.mode.startswith("I"))
        dtype = np.dtype(np.uint8 if coloured else _TYPES.get(image.mode, np.uint8))

        def read(box: Box) -> np.ndarray:
            return np.asarray(image.convert(_SHOWN) if coloured else image)[box]

        stored = Stored(image.size[::-1], dtype, "zyx", read, channels=len(_SHOWN) * coloured)
        yield stored, (image.mode, image.palette and bytes(image.palette.palette))
