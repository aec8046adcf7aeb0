"""MATLAB's .mat files. A(i, j, k) is the voxel [x, y, z], whatever the file's version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from voxprop.volume.readers import hdf5
from voxprop.volume.stored import (
    Box,
    Choices,
    Spacing,
    Stored,
    choose,
    free_form_spacing,
    is_image,
    names_a_size,
)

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
    variables = matlab.whosmat(path)
    images = {
        name: (shape, np.dtype(_TYPES[kind]))
        for name, shape, kind in variables
        if kind in _TYPES and is_image(shape, np.dtype(_TYPES[kind]))
    }
    wanted = choices.dataset and choices.dataset.replace(".", "/")
    beside = [name for name, shape, _ in variables if names_a_size(name) and max(shape) <= 3]
    if not images or (wanted and wanted not in images):  # a struct shows its fields only when read
        beside += [name for name, _, kind in variables if kind == "struct"]
    loaded = dict(_fields(matlab.loadmat(path, variable_names=beside))) if beside else {}
    images |= {n: (a.shape, a.dtype) for n, a in loaded.items() if is_image(a.shape, a.dtype)}
    chosen = choose(images, wanted)

    def read(box: Box) -> np.ndarray:
        found = loaded if chosen in loaded else matlab.loadmat(path, variable_names=[chosen])
        return found[chosen][box]

    def spacing() -> Spacing:
        return free_form_spacing({n: a for n, a in loaded.items() if names_a_size(Path(n).name)})

    yield Stored(*images[chosen], "xyz", read, spacing, whole=True)


def _fields(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays among variables, and within their structs as struct/field."""
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            inner = {field: value[field].item() for field in value.dtype.names}
            yield from _fields(inner, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray):
            yield prefix + name, value
