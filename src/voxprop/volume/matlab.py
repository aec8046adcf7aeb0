"""MATLAB's .mat files. A(i, j, k) is the voxel [x, y, z], whatever the file's version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.io import matlab

from voxprop.volume import hdf5
from voxprop.volume.stored import Box, Choices, Stored, choose, is_image

_TYPES = {"logical": "uint8", "single": "float32", "double": "float64"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    if matlab.matfile_version(path)[0] == 2:  # -v7.3 is HDF5, with the dimensions reversed
        with hdf5.opened(path, choices) as stored:
            shape = stored.shape[::-1]
            yield Stored(shape, stored.dtype, "xyz", lambda box: stored.read(box[::-1]).T)
        return
    images = {
        name: (shape, np.dtype(_TYPES[kind]))
        for name, shape, kind in matlab.whosmat(path)
        if kind in _TYPES and is_image(shape, np.dtype(_TYPES[kind]))
    }
    chosen = choose(images, choices.dataset)

    def read(box: Box) -> np.ndarray:
        return matlab.loadmat(path, variable_names=[chosen])[chosen][box]

    yield Stored(*images[chosen], "xyz", read, whole=True)
