"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from voxprop.errors import InputError
from voxprop.volume.stored import Choices, Stored, choose, is_image, mapped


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
        with archive.open(f"{name}.npy") as file:
            yield Stored(shape, dtype, "xyz", lambda box: npy.read_array(file)[box], whole=True)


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
