"""What a reader is asked, and what it answers before it decodes anything."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from voxprop.errors import InputError
from voxprop.runtime.memory import require_memory
from voxprop.volume.spacing import Edges

__all__ = ["Box", "Choices", "Spacing", "Stored", "require_memory"]

Box = tuple[slice, ...]
Spacing = tuple[Edges, str | None] | None


@dataclass(frozen=True)
class Choices:
    """The options of `load` that a reader needs."""

    shape: str | Sequence[int] | None = None
    dtype: DTypeLike | None = None
    axes: str | None = None
    dataset: str | None = None
    allow_gaps: bool = False
    by_colour: bool = False
    by_brightness: bool = False


@dataclass(frozen=True, eq=False)
class Stored:
    """An image as its file's header describes it.

    `axes` is the format's own order of three dimensions, the slowest first. `read` takes a slice
    for each dimension of `shape`; with `channels`, its result has them along a further, last one.
    A `whole` image is decoded entirely, whatever the box. `spacing`, called only if the user gives
    no voxel size, returns the file's edges in the order of `axes` and their unit, or None.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    axes: str
    read: Callable[[Box], np.ndarray]
    spacing: Callable[[], Spacing] = lambda: None
    channels: int = 0
    whole: bool = False


def is_image(shape: Sequence[int] | None, dtype: np.dtype) -> bool:
    """Whether an array could be an image, rather than a number, a list or text stored beside it."""
    return dtype.kind in "biuf" and sum(size > 1 for size in shape or ()) >= 2


def choose(names: Iterable[str], wanted: str | None) -> str:
    """The only one of a file's images, or the one that --dataset names."""
    names = list(names)
    if not names:
        raise InputError("it holds no image; save a 2D or 3D array of numbers in it")
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is not None and wanted.lstrip("/") in names:
        return wanted.lstrip("/")
    cause = f"it holds {len(names)} images" if wanted is None else f"it holds no image {wanted!r}"
    raise InputError(f"{cause}; choose with --dataset from {listed(names)}")


def listed(names: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def mapped(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, offset: int = 0
) -> Callable[[Box], np.ndarray]:
    """A `read` for C-ordered values that fill a file from `offset` on. It reads only the box."""
    found, needed = path.stat().st_size - offset, math.prod(shape) * dtype.itemsize
    if found != needed or offset < 0:
        raise InputError(
            f"its header announces {needed} bytes of values and there are {found}, so it is "
            f"{'truncated' if found < needed else 'damaged'}; copy or export it again, with one "
            "array a file"
        )
    return lambda box: np.memmap(path, dtype, "r", offset, shape)[box]


def data_file(header: Path, name: str) -> Path:
    """The file in which a detached header says that its values are."""
    if not (file := header.parent / name).is_file():
        raise InputError(f"its values are in {name}, which is no file here; keep the two together")
    return file
