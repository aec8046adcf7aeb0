"""Writes the files beside it with VTK 9.7 (`pip install vtk`), which the tests do not need."""

from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOImage import vtkMetaImageWriter
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

FOLDER = Path(__file__).parent
MARKED = np.zeros((7, 6, 5), np.int16)
MARKED[5, 1, 2] = 1


def image(cells, more=()):
    found = vtkImageData()
    found.SetDimensions(*(size + cells for size in MARKED.shape))
    found.SetSpacing(0.5, 0.25, 3)
    for name, values in {"phase": MARKED, **dict(more)}.items():
        array = numpy_to_vtk(values.ravel("F"), deep=True)
        array.SetName(name)
        (found.GetCellData() if cells else found.GetPointData()).AddArray(array)
    found.GetPointData().SetActiveScalars("phase")
    return found


def write(name, writer, data, *settings):
    writer.SetFileName(str(FOLDER / name))
    writer.SetInputData(data)
    for setting in settings:
        getattr(writer, setting)()
    if name.endswith(".vti"):
        writer.SetBlockSize(128)
    writer.Write()


NONE, RAW = "SetCompressorTypeToNone", "EncodeAppendedDataOff"
for name, (cells, *settings) in {
    "default": [False],
    "ascii": [True, "SetDataModeToAscii"],
    "inline": [False, "SetDataModeToBinary", NONE],
    "inline_zlib": [True, "SetDataModeToBinary", "SetHeaderTypeToUInt64"],
    "raw_big_endian": [True, RAW, NONE, "SetByteOrderToBigEndian"],
    "raw_lz4": [False, RAW, "SetCompressorTypeToLZ4"],
    "lzma": [False, "SetCompressorTypeToLZMA"],
}.items():
    write(f"{name}.vti", vtkXMLImageDataWriter(), image(cells), *settings)
write("two_arrays.vti", vtkXMLImageDataWriter(), image(True, {"other": 1 - MARKED}), NONE)
write("attached.mha", vtkMetaImageWriter(), image(False))
write("detached.mhd", vtkMetaImageWriter(), image(False))
