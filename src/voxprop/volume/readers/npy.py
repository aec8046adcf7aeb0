"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from voxprop.errors import InputError
from voxprop.volume.spacing import as_edges, as_unit
from voxprop.volume.stored import (
    Choices,
    Spacing,
    Stored,
    choose,
    free_form_spacing,
    is_image,
    mapped,
    names_a_size,
)


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    if path.suffix.lower() == ".npy":
        yield _single(path)
        return
    with zipfile.ZipFile(path) as archive:
        headers = {
            name.removesuffix(".npy"): _header(archive.open(name))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        name = choose((n for n, h in headers.items() if is_image(h[0], h[2])), choices.dataset)
        shape, _, dtype = headers[name]

        def array(name: str) -> np.ndarray:
            with archive.open(f"{name}.npy") as file:
                return npy.read_array(file)

        def spacing() -> Spacing:
            small = [n for n, h in headers.items() if math.prod(h[0]) * h[2].itemsize <= 64]
            if {"voxel_size", "unit"} <= set(small):  # as a study stores its volumes
                return as_edges(array("voxel_size").tolist()), as_unit(str(array("unit")))
            return free_form_spacing({n: array(n) for n in small if names_a_size(n)})

        yield Stored(shape, dtype, "xyz", lambda box: array(name)[box], spacing, whole=True)


def _single(path: Path) -> Stored:
    with path.open("rb") as file:
        shape, fortran, dtype = _header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise InputError("this is no .npy array of numbers; save the labels with numpy.save")
    read = mapped(path, shape[::-1] if fortran else shape, dtype, offset)
    return Stored(shape, dtype, "xyz", (lambda box: read(box[::-1]).T) if fortran else read)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
