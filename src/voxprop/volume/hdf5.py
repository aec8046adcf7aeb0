"""HDF5 files. A dataset's dimensions are z, y, x, as tomography and FANS write them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py

from voxprop.errors import InputError
from voxprop.volume.spacing import as_edges
from voxprop.volume.stored import Choices, Spacing, Stored, choose, is_image


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        images = {
            name: item
            for name in names
            if isinstance(item := file[name], h5py.Dataset) and is_image(item.shape, item.dtype)
            if not name.startswith("#")  # MATLAB's own records
        }
        image = images[choose(images, choices.dataset)]
        if image.is_virtual or image.external:
            raise InputError(
                "its values lie in other files; give those, or copy the values into it"
            )
        yield Stored(image.shape, image.dtype, "zyx", image.__getitem__, partial(_spacing, image))


def _spacing(image: h5py.Dataset) -> Spacing:
    """HDF5 has no voxel size. This attribute is that of Fiji's and ilastik's files."""
    if (edges := image.attrs.get("element_size_um")) is None:
        return None
    return as_edges([float(str(edge)) for edge in (*edges[-1:], *edges)[-3:]]), "µm"
