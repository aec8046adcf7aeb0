"""VTK's XML image data, in each of its encodings. x runs fastest.

VTK itself takes over 500 MB to install, so the format is read here, for the base install.
"""

import base64
import math
import mmap
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import imagecodecs
import numpy as np

from voxprop.errors import InputError
from voxprop.volume.orientation import Orientation, orientation
from voxprop.volume.spacing import METRES, as_edges
from voxprop.volume.stored import Box, Choices, Spacing, Stored, choose

UNIT = "metres_per_unit"
"""The field data in which voxprop keeps the unit, which the format lacks."""
NO_IMAGES = ("vtkGhostType", "vtkValidPointMask")
_CODECS = {
    "vtkZLibDataCompressor": "zlib_decode",
    "vtkLZ4DataCompressor": "lz4_decode",
    "vtkLZMADataCompressor": "lzma_decode",
}


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        document = _Document(content)
        (image,), pieces = document.root.findall("ImageData"), document.root.findall("*/Piece")
        if len(pieces) != 1:
            raise InputError(f"the image is in {len(pieces)} pieces; save it as one")
        extent = [int(end) for end in pieces[0].attrib["Extent"].split()]
        cells = [extent[i + 1] - extent[i] for i in (4, 2, 0)]
        shapes = {"PointData": [n + 1 for n in cells], "CellData": [max(n, 1) for n in cells]}
        arrays = {
            array.get("Name", ""): (array, tuple(shape))
            for kind, shape in shapes.items()
            for array in pieces[0].findall(f"{kind}/DataArray")
            if array.get("NumberOfComponents", "1") == "1" and array.get("Name") not in NO_IMAGES
        }
        array, shape = arrays[choose(arrays, choices.dataset)]

        def read(box: Box) -> np.ndarray:
            return document.values(array, math.prod(shape)).reshape(shape)[box]

        field = image.find(f"FieldData/DataArray[@Name='{UNIT}']")
        metres = None if field is None else document.values(field, 1).item()
        spacing, turned = geometry(
            [float(edge) for edge in image.get("Spacing", "1 1 1").split()],
            [float(cosine) for cosine in image.get("Direction", "1 0 0 0 1 0 0 0 1").split()],
            {length: unit for unit, length in METRES.items()}.get(metres or 0),
        )
        dtype = document.dtype(array.attrib["type"])
        yield Stored(shape, dtype, "zyx", read, spacing, whole=True, orientation=turned)


def geometry(
    steps: Sequence[float], directions: Sequence[float], unit: str | None
) -> tuple[Callable[[], Spacing], Orientation | None]:
    """From VTK's spacing, which may be negative, and its matrix, whose columns are the axes."""
    vectors = np.reshape(directions, (3, 3)).T * np.copysign(1, steps)[:, None]
    edges = [abs(step or steps[0]) for step in steps[::-1]]  # a flat image may have no thickness
    return lambda: (as_edges(edges), unit), orientation(vectors[::-1])


class _Document:
    """The XML part of a file, and the appended data after it, which need not be XML."""

    def __init__(self, content: mmap.mmap) -> None:
        self.content, tag = content, content.find(b"<AppendedData")
        self.start = content.find(b"_", content.find(b">", tag)) + 1
        text = content[:] if tag < 0 else content[: self.start] + b"</AppendedData></VTKFile>"
        self.root = ElementTree.fromstring(text)

    def dtype(self, name: str) -> np.dtype:
        order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        return np.dtype(name.lower()).newbyteorder(order)  # type: ignore[arg-type]

    def values(self, array: ElementTree.Element, count: int) -> np.ndarray:
        dtype = self.dtype(array.attrib["type"])
        if array.get("format") == "ascii":
            return np.fromstring(array.text or "", dtype.newbyteorder("="), sep=" ")
        content, size = self._bytes(array), count * dtype.itemsize
        counter = self.dtype(self.root.get("header_type", "UInt32"))
        first = int(np.frombuffer(content, counter, 1)[0])
        if not (compressor := self.root.get("compressor")):
            return np.frombuffer(content, dtype, first // dtype.itemsize, counter.itemsize)
        _, block, _, *lengths = np.frombuffer(content, counter, 3 + first).tolist()
        if not (first - 1) * block < size <= first * block:
            raise ValueError("its blocks do not fit its extent")
        decode, values = getattr(imagecodecs, _CODECS[compressor]), bytearray()
        at = (3 + first) * counter.itemsize
        for length in lengths:
            values += decode(content[at : at + length], out=min(block, size - len(values)))
            at += length
        return np.frombuffer(values, dtype)

    def _bytes(self, array: ElementTree.Element) -> bytes:
        if array.get("format") != "appended":
            return _from_base64((array.text or "").encode())
        offset = int(array.attrib["offset"])
        later = (int(other.attrib["offset"]) for other in self.root.iterfind(".//*[@offset]"))
        last = self.content.rfind(b"</AppendedData") - self.start
        end = min((other for other in later if other > offset), default=last)
        content = self.content[self.start + offset : self.start + end]
        raw = self.root.find("AppendedData[@encoding='raw']") is not None
        return content if raw else _from_base64(content)


def _from_base64(text: bytes) -> bytes:
    """A header and its values may each end in padding of their own."""
    return b"".join(map(base64.b64decode, re.findall(rb"[^=]+=*", text)))
