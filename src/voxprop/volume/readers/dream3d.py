"""DREAM.3D's HDF5 files: the cell arrays of an image geometry, stored as z, y, x, component.

Up to version 6 the geometry is a group beside the cell data. In DREAM3D-NX it is their parent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from voxprop.errors import InputError
from voxprop.volume.fields import Grains
from voxprop.volume.readers import hdf5
from voxprop.volume.spacing import as_edges
from voxprop.volume.stored import Choices, Spacing, Stored, choose, one_layer


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    with h5py.File(path, "r", locking=False) as file:
        cells = {name: a for name, a in hdf5.images(file).items() if a.shape[3:] == (1,)}
        image = hdf5.checked(cells[choose(cells, choices.dataset)])

        def spacing() -> Spacing:
            container = image.parent.parent
            edges = container.get("_SIMPL_GEOMETRY/SPACING", container.attrs.get("_SPACING"))
            if edges is None:
                raise InputError(
                    "its geometry is no uniform grid; resample it, or give `voxel_size`"
                )
            return as_edges([float(str(edge)) for edge in np.ravel(edges)[::-1]]), None

        stored = Stored(image.shape, image.dtype, "zyxc", image.__getitem__, spacing)
        yield replace(one_layer(stored, None), grains=_grains(image))


def _grains(image: h5py.Dataset) -> Grains | None:
    """Feature IDs have a row of Euler angles each, in a group beside that of the cells."""
    if not image.name.lower().endswith(("featureids", "grainids")):
        return None
    groups = [group for group in image.parent.parent.values() if isinstance(group, h5py.Group)]
    tables = [
        (group, group[name])
        for name in ("AvgEulerAngles", "EulerAngles")
        for group in groups
        if name in group and group[name].shape[1:] == (3,)
    ]
    if not tables:
        return None
    group, angles = tables[0]
    rows = hdf5.checked(angles)[:]
    labels = np.flatnonzero(np.isfinite(rows[1:]).all(1)) + 1  # feature 0 is no grain
    phases = hdf5.checked(group["Phases"])[:][labels] if "Phases" in group else None
    return Grains.of(labels, rows[labels], phases) if len(labels) else None
