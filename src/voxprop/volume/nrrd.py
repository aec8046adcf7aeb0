"""NRRD files, with the values attached (.nrrd) or beside the header (.nhdr). x runs fastest."""

import bz2
import gzip
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import nrrd
import numpy as np

from voxprop.errors import InputError
from voxprop.volume.spacing import in_one_unit
from voxprop.volume.stored import Box, Choices, Spacing, Stored, data_file

_PACKED: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}
_SPATIAL = ("domain", "space", "???", "none")


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with path.open("rb") as file:
        header = _header(file)
        start = file.tell()
    source, sizes = values_file(path), header["sizes"].tolist()
    kinds = header.get("kinds", ["domain"] * len(sizes))
    if any(kind not in _SPATIAL and size > 1 for kind, size in zip(kinds, sizes, strict=True)):
        raise InputError("it has several channels or layers; save one image of labels")
    spatial = [axis for axis, kind in enumerate(kinds) if kind in _SPATIAL]
    shape = tuple(sizes[axis] for axis in reversed(spatial))
    attached = {key: value for key, value in header.items() if key.replace(" ", "") != "datafile"}
    one_value = {"dimension": 1, "sizes": np.ones(1, int), "encoding": "raw"}
    typed = {"type": header["type"], "endian": header.get("endian", "little")}
    dtype = nrrd.read_data(typed | one_value, io.BytesIO(bytes(8))).dtype

    def read(box: Box) -> np.ndarray:
        with source.open("rb") as file:
            file.seek(start if source == path else 0)
            if unpack := _PACKED.get(header["encoding"]):  # pynrrd would unpack without a bound
                values = np.frombuffer(
                    unpack(file).read(math.prod(shape) * dtype.itemsize + 1), dtype
                )
            else:
                values = nrrd.read_data(attached, file, index_order="C")
        return values.reshape(shape)[box]

    yield Stored(shape, dtype, "zyx", read, partial(_spacing, header, spatial), whole=True)


def values_file(path: Path) -> Path:
    with path.open("rb") as file:
        header = _header(file)
    name = header.get("data file", header.get("datafile"))
    return path if name is None else data_file(path, name)


def _header(file: IO[bytes]) -> dict[str, Any]:
    """Given bytes, pynrrd drops all that is not ASCII, which turns µm into m."""
    return nrrd.read_header(line.decode(errors="replace") for line in file)


def _spacing(header: dict[str, Any], spatial: list[int]) -> Spacing:
    if "space directions" in header:
        edges = [float(np.linalg.norm(header["space directions"][axis])) for axis in spatial]
        units = header.get("space units", [None] * len(edges))
    elif "spacings" in header:
        edges = [abs(float(header["spacings"][axis])) for axis in spatial]
        units = [header["units"][axis] if "units" in header else None for axis in spatial]
    else:
        return None
    x, y, *z = zip(edges, units, strict=False)
    return in_one_unit([*(z or [x]), y, x])
