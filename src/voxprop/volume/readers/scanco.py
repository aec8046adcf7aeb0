"""Scanco's AIM files, of version 2 and 3, compressed or not. x runs fastest."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import py_aimio

from voxprop.errors import InputError
from voxprop.volume.calibration import Calibration
from voxprop.volume.spacing import as_edges
from voxprop.volume.stored import Box, Choices, Spacing, Stored

_TYPES = {1: np.int8, 2: np.int16, 3: np.float32}
_BITS = {0x00010001: 8, 0x00020002: 16, 0x00040004: 32, 0x00060001: 1, 0x00080002: 0, 0x00150001: 0}
"""The types that the library reads, and the least that a value takes: char, short, float, bit8, and
two kinds of run lengths."""
_OTHERS = {3: "int", 20: "double", 22: "unsigned char", 23: "unsigned short", 26: "IEEE float"}
"""By the upper half of the type's code."""


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    code, length = _type_and_length(path)
    if code is not None and code not in _BITS:  # the library would print the code
        raise InputError(
            f"AIM files of the type {_OTHERS.get(code >> 16, hex(code))} are not supported; "
            "convert it to short or char, or export it as DICOM or TIFF"
        )
    header = py_aimio.aim_info(str(path))
    shape, dtype = tuple(header["dimensions"][::-1]), np.dtype(_TYPES[header["buffer_type"]])
    margins = header["offset"]
    # The library trusts these, and would read and write outside its arrays.
    if not all(0 <= 2 * m < size for m, size in zip(margins, shape[::-1], strict=True)):
        raise ValueError(f"it has the offset {margins} and the shape {shape[::-1]}")

    def read(box: Box) -> np.ndarray:
        needed = math.prod(shape) * _BITS[header["aim_type"]] / 8
        if header["byte_offset"] + length > path.stat().st_size or length < needed:
            raise ValueError("it holds fewer values than its header announces")
        return py_aimio.read_aim(str(path))[0][box]

    def spacing() -> Spacing:
        edges = [float(f"{edge:.7g}") for edge in header["element_size"][::-1]]
        return (as_edges(edges), "mm") if any(edges) else None

    metadata, line = {}, None
    if any(margins):
        inner = ",".join(f"{m}:{size - m}" for m, size in zip(margins, shape[::-1], strict=True))
        metadata["margin"] = f"by the header's offset, only the box {inner} holds valid data"
    if dtype != np.int8:
        with suppress(ValueError):  # the log has no calibration
            line = Calibration(*py_aimio.get_aim_density_equation(header["processing_log"]))
            metadata["calibration"] = f"the stored values count; the density is {line} mg HA/cm3"
    yield Stored(shape, dtype, "zyx", read, spacing, whole=True, metadata=metadata, density=line)


def _type_and_length(path: Path) -> tuple[int | None, int]:
    """The values' type, if the version is 2 or 3, and their bytes.

    A file starts with the lengths of its blocks, of which the header is the second.
    """
    with path.open("rb") as file:
        start = file.read(72)
    if start.startswith(b"AIMDATA_V030"):
        length, code = struct.unpack_from("<q20xi", start, 40)
        return code, length
    header, length, code = struct.unpack_from("<4xi4xi24xi", start)
    return code if header == 140 else None, length
