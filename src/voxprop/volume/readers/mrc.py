"""MRC2014 files. `mapc`, `mapr` and `maps` name the axes of columns, rows and sections."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mrcfile
import numpy as np
from mrcfile.utils import data_dtype_from_header

from voxprop.errors import InputError
from voxprop.volume.stored import Choices, Spacing, Stored, in_order, mapped, one_layer

_IMOD, _IMOD_STAMP = 1146047817, slice(152, 160)
"""IMOD stamps its files, and says in the flags after the stamp whether bytes are signed."""


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with warnings.catch_warnings():  # older programs leave out the machine stamp or the word MAP
        warnings.simplefilter("ignore", RuntimeWarning)
        with mrcfile.mrcfile.MrcFile(path, permissive=True, header_only=True) as file:
            header = file.header
    dtype, shape = data_dtype_from_header(header), (int(header.nz), int(header.ny), int(header.nx))
    stamp, flags = np.frombuffer(header.tobytes()[_IMOD_STAMP], header.nx.dtype)
    if dtype == np.int8 and (not flags & 1 if stamp == _IMOD else header.dmax > 127):
        dtype = np.dtype(np.uint8)
    numbers = [int(header.maps), int(header.mapr), int(header.mapc)]
    axes = "".join("xyz"[n - 1] for n in numbers) if sorted(numbers) == [1, 2, 3] else "zyx"

    def spacing() -> Spacing:
        if any(angle and abs(angle - 90) > 0.5 for angle in header.cellb.tolist()):
            raise InputError(
                "its cell is oblique; resample it, or give `voxel_size` to take voxels for boxes"
            )
        counts = header.mx, header.my, header.mz
        lengths = {
            axis: (float(f"{side / count:.7g}"), "Å")
            for axis, side, count in zip("xyz", header.cella.tolist(), counts, strict=True)
            if side > 0 and count > 0
        }
        return in_order(lengths, axes)

    read = mapped(path, shape, dtype, header.nbytes + int(header.nsymbt), last=False)
    if header.ispg > 400 and 0 < header.mz < shape[0]:  # a stack of volumes, each of mz sections
        layers = (shape[0] // int(header.mz), int(header.mz), *shape[1:])
        read = mapped(path, layers, dtype, header.nbytes + int(header.nsymbt), last=False)
        yield one_layer(Stored(layers, dtype, f"t{axes}", read, spacing), choices.layer)
    else:
        yield Stored(shape, dtype, axes, read, spacing)
