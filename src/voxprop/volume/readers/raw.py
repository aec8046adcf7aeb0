"""Raw files: values without a header, plain or gzipped."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from voxprop.errors import InputError
from voxprop.volume.stored import Box, Choices, Stored, as_array, inflated, mapped

AXES = "zyx"


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    """A file of X × Y × Z values whose dimensions run in the order `axes`, slowest first."""
    shape, axes = choices.shape, choices.axes or AXES
    found, kind = path.stat().st_size, _as_dtype(choices.dtype)
    packed = path.suffix.lower() == ".gz"
    if shape is None:
        side = round((found / kind.itemsize) ** (1 / 3))
        cube = side**3 * kind.itemsize == found and not packed
        hint = f" ({side},{side},{side} would fit its {found} bytes)" if cube else ""
        raise InputError(
            "a raw file does not state its shape; give its voxels along x, y and z with "
            f"`shape`{hint}, and `dtype` unless it is uint8"
        )
    sizes = _as_sizes(shape)
    if any(size > 1 and axis not in axes for axis, size in sizes.items()):
        raise InputError(f'`axes="{axes}"` leaves out an axis of the shape; name all three')
    voxels, stored = math.prod(sizes.values()), tuple(sizes[axis] for axis in axes)

    def unpack(box: Box) -> np.ndarray:
        with path.open("rb") as file:
            return as_array(inflated(file, voxels * kind.itemsize + 1), stored, kind)[box]

    if found != voxels * kind.itemsize and not packed:
        fits = found % voxels == 0 and found // voxels in (1, 2, 4, 8)
        hint = f" (the shape fits a type of {8 * found // voxels} bits)" if fits else ""
        raise InputError(
            f"the file has {found} bytes, but {' x '.join(map(str, sizes.values()))} voxels of "
            f"{kind.name} take {voxels * kind.itemsize}; correct `shape` or `dtype`{hint}, "
            "or copy the file again if it is truncated"
        )
    yield Stored(stored, kind, AXES, unpack if packed else mapped(path, stored, kind), whole=packed)


def _as_sizes(shape: str | Sequence[int]) -> dict[str, int]:
    parts = shape.lower().replace("x", ",").split(",") if isinstance(shape, str) else shape
    texts = [str(part).strip() for part in parts]
    if len(texts) not in (2, 3) or not all(text.isdecimal() and int(text) for text in texts):
        raise InputError(
            f"the shape {shape!r} is not understood; give the voxels along x, y and z, "
            'as in `shape="100,100,50"`'
        )
    return dict(zip("xyz", [*map(int, texts), 1], strict=False))


def _as_dtype(dtype: DTypeLike | None) -> np.dtype:
    try:
        kind = np.dtype("uint8" if dtype is None else dtype)
    except (TypeError, ValueError, SyntaxError):
        kind = np.dtype(object)
    if kind.kind not in "biuf":
        raise InputError(
            f"{dtype!r} is no type of real numbers; give `dtype` as uint8, int16, float32 or the "
            "like, or as '>u2' for big-endian uint16"
        )
    return kind
