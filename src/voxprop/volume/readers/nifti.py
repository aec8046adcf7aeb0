"""NIfTI-1 and NIfTI-2 files, plain or gzipped. The dimensions i, j, k are x, y, z."""

import gzip
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from voxprop.errors import InputError
from voxprop.volume.calibration import calibration
from voxprop.volume.formats import extension
from voxprop.volume.orientation import orientation
from voxprop.volume.spacing import as_edges
from voxprop.volume.stored import (
    Box,
    Choices,
    Spacing,
    Stored,
    as_array,
    inflated,
    mapped,
    one_layer,
)

_UNITS = {1: "m", 2: "mm", 3: "µm"}
_LONGEST_HEADER = 2**27


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Stored]:
    packed = extension(path) == ".nii.gz"
    with gzip.open(path) if packed else path.open("rb") as file:
        header = _header(file.read(nibabel.Nifti2Header.sizeof_hdr))
    shape, dtype = header.get_data_shape()[::-1], header.get_data_dtype()
    offset = max(header.get_data_offset(), header.single_vox_offset)
    if offset > _LONGEST_HEADER:
        raise ValueError(f"its values start only at byte {offset}")
    if dtype.names:
        raise InputError("its voxels are colours; save one channel of labels")

    def unpack(box: Box) -> np.ndarray:
        with path.open("rb") as file:
            content = inflated(file, offset + math.prod(shape) * dtype.itemsize + 1)
        return as_array(memoryview(content)[offset:], shape, dtype)[box]

    # Readers take the sform before the qform. Without either, the axes point nowhere.
    affine = header.get_best_affine() if header["sform_code"] or header["qform_code"] else None
    ndim = min(len(shape), 3)

    def spacing() -> Spacing:
        edges = [abs(float(str(edge))) for edge in header["pixdim"][1 : ndim + 1]]
        if affine is not None:
            steps = np.linalg.norm(affine[:3, :ndim], axis=0)
            if np.allclose(edges, 1) or not all(edges):  # a writer has filled in only the affine
                edges = [float(f"{step:.7g}") for step in steps]
            elif not np.allclose(edges, steps, rtol=1e-3, atol=0) and not np.allclose(steps, 1):
                raise InputError(
                    f"its header gives two voxel sizes, {edges} and {steps.round(9).tolist()}; "
                    "choose with `voxel_size`"
                )
        if not any(edges):
            return None
        return as_edges([*edges[::-1], edges[0]][:3]), _UNITS.get(header["xyzt_units"] % 8)

    stored = Stored(
        shape,
        dtype,
        "xyz"[:ndim].ljust(len(shape), "t")[::-1],
        unpack if packed else mapped(path, shape, dtype, offset, last=False),
        spacing,
        whole=packed,
        calibration=calibration(header["scl_slope"], np.nan_to_num(header["scl_inter"])),
        orientation=None if affine is None else orientation(affine[:3, :ndim].T[::-1], "RAS"),
    )
    yield one_layer(stored, choices.layer)


def _header(start: bytes) -> Any:
    """Not `nibabel.load`, which also unpacks the header's extensions, of any length."""
    for kind in (nibabel.Nifti2Header, nibabel.Nifti1Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            if header["pixdim"][0] not in (-1, 1):  # the standard says to read 0 as 1
                header["pixdim"][0] = 1
            return header
    raise ValueError("it has no NIfTI header")
