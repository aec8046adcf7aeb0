"""Scanco's AIM files, of version 2 and 3, compressed or not. x runs fastest."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import py_aimio

from voxprop.volume.calibration import Calibration
from voxprop.volume.spacing import as_edges
from voxprop.volume.stored import Box, Choices, Spacing, Stored

_TYPES = {1: np.int8, 2: np.int16, 3: np.float32}
_PLAIN = (0x00010001, 0x00020002, 0x001A0004)
"""The values of `aim_type` for uncompressed char, short and float."""


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    header = py_aimio.aim_info(str(path))
    shape, dtype = tuple(header["dimensions"][::-1]), np.dtype(_TYPES[header["buffer_type"]])
    margins = header["offset"]
    # The library trusts these, and would read and write outside its arrays.
    if not all(0 <= 2 * m < size for m, size in zip(margins, shape[::-1], strict=True)):
        raise ValueError(f"it has the offset {margins} and the shape {shape[::-1]}")

    def read(box: Box) -> np.ndarray:
        length = _data_length(path, header["version"])
        if header["byte_offset"] + length > path.stat().st_size or (
            header["aim_type"] in _PLAIN and length < math.prod(shape) * dtype.itemsize
        ):
            raise ValueError("it holds fewer values than its header announces")
        return py_aimio.read_aim(str(path))[0][box]

    def spacing() -> Spacing:
        edges = [float(f"{edge:.7g}") for edge in header["element_size"][::-1]]
        return (as_edges(edges), "mm") if any(edges) else None

    metadata = {}
    if any(margins):
        inner = ",".join(f"{m}:{size - m}" for m, size in zip(margins, shape[::-1], strict=True))
        metadata["margin"] = f"by the header's offset, only the box {inner} holds valid data"
    if dtype != np.int8:
        with suppress(ValueError):  # the log has no calibration
            line = Calibration(*py_aimio.get_aim_density_equation(header["processing_log"]))
            metadata["calibration"] = f"the stored values count; the density is {line} mg HA/cm3"
    yield Stored(shape, dtype, "zyx", read, spacing, whole=True, metadata=metadata)


def _data_length(path: Path, version: int) -> int:
    """The fourth of the block lengths with which a file starts."""
    dtype, start = ("<i8", 16) if version == 3 else ("<i4", 0)
    return int(np.fromfile(path, dtype, 4, offset=start)[3])
