"""ITK's MetaImage: `key = value` lines, and values after them (.mha) or beside them (.mhd).

x runs fastest. The format has a voxel size but no unit.
"""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.spacing import as_edges
from voxprop.volume.stored import Box, Choices, Spacing, Stored, data_file, mapped

_WIDTHS = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8}
_TYPES = {"MET_FLOAT": "f4", "MET_DOUBLE": "f8"} | {
    f"MET_{sign}{name}": f"{code}{width}"
    for name, width in _WIDTHS.items()
    for sign, code in (("", "i"), ("U", "u"))
}


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    header, start = _header(path)
    source, flags = values_file(path), {key for key in header if header[key].lower() == "true"}
    if int(header.get("ElementNumberOfChannels", 1)) > 1:
        raise InputError("it has several channels; save one image of labels")
    shape = tuple(map(int, reversed(header["DimSize"].split())))
    order = ">" if flags & {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"} else "<"
    dtype = np.dtype(order + _TYPES[header["ElementType"]])
    size, skipped = math.prod(shape) * dtype.itemsize, int(header.get("HeaderSize", 0))
    offset = skipped + start * (source == path) if skipped >= 0 else source.stat().st_size - size

    def unpack(box: Box) -> np.ndarray:
        content = zlib.decompressobj().decompress(source.read_bytes()[offset:], size + 1)
        return np.frombuffer(content, dtype).reshape(shape)[box]

    def spacing() -> Spacing:
        if (text := header.get("ElementSpacing", header.get("ElementSize"))) is None:
            return None
        x, y, *z = map(float, text.split())
        return as_edges([*(z[:1] or [x]), y, x]), None

    packed = "CompressedData" in flags
    read = unpack if packed else mapped(source, shape, dtype, offset)
    yield Stored(shape, dtype, "zyx", read, spacing, whole=packed)


def values_file(path: Path) -> Path:
    name = _header(path)[0]["ElementDataFile"]
    if name.upper().startswith("LIST") or "%" in name:
        raise InputError("its values are spread over many files; save it as one .mha file")
    return path if name.upper() == "LOCAL" else data_file(path, name)


def _header(path: Path) -> tuple[dict[str, str], int]:
    """The keys, of which ElementDataFile is the last, and the bytes that they take."""
    header = {}
    with path.open("rb") as file:
        for line in file:
            key, _, value = line.decode("utf-8-sig", "replace").partition("=")
            header[key.strip()] = value.strip()
            if "ElementDataFile" in header:
                break
        return header, file.tell()
