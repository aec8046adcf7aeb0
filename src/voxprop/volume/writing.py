"""Volumes as .npy, TIFF and VTI files, which `load` reads back as they were, and as STL."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import tifffile
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.runtime.files import MARK, check_target, replacing
from voxprop.runtime.memory import require_memory
from voxprop.volume.core import Volume, as_volume
from voxprop.volume.readers.vti import UNIT
from voxprop.volume.spacing import METRES
from voxprop.volume.stored import listed

WRITTEN = (".npy", ".tif", ".tiff", ".vti", ".stl")
_IMAGEJ_UNITS = {None: "pixel", "µm": "um", "Å": "angstrom"}
_BYTES_PER_FACE = 800
_COMPONENTS = {3: ("X", "Y", "Z"), 6: ("XX", "YY", "ZZ", "XY", "YZ", "XZ")}


def save(volume: Volume | ArrayLike, path: str | PathLike[str]) -> None:
    """Write a volume in the format that the extension names.

    Parameters
    ----------
    volume : Volume or array of labels, shape (nx, ny, nz)
    path : str or path
        A .npy file, which has no voxel size; a .tif or .vti file; or a .stl file, which gets the
        closed surface of all labels but 0, in millimetres if the volume has a unit.
    """
    volume, target = as_volume(volume), Path(path)
    check_target(target, WRITTEN)
    with replacing(target) as part:
        if target.suffix.lower() == ".npy":
            with part.open("wb") as file:
                np.save(file, volume.labels)
        elif target.suffix.lower() == ".vti":
            write_vti(part, volume, {})
        elif target.suffix.lower() == ".stl":
            _write_stl(part, volume)
        else:
            _write_tiff(part, volume)


def _write_stl(path: Path, volume: Volume) -> None:
    """By marching cubes, so the surface passes midway between the centres of solid and void.

    A periodic cell is cut flat at its faces, where opposite ones match, so that copies join.
    """
    from skimage.measure import marching_cubes
    from trimesh import Trimesh

    counts = volume.counts()
    if set(counts) == {0} or (0 not in counts and len(counts) > 1):
        raise InputError(
            f"an STL file gets all labels but 0, and this volume has {listed([*counts])}; choose "
            "the solid ones with `label`"
        )
    is_cell = bool(volume.region and volume.region.part == "cell")
    solid = np.pad(_with_seams(volume.labels != 0) if is_cell else volume.labels != 0, 1)
    faces = sum(np.count_nonzero(np.diff(solid, axis=axis)) for axis in range(3))
    each = 5 + _BYTES_PER_FACE * faces / volume.labels.size
    require_memory(volume.labels.shape, each, "take a part of it with `crop`, or use `bin`")
    # Just above one half, voxels that share only an edge or a corner stay apart.
    corners, triangles, *_ = marching_cubes(solid, 0.501, gradient_direction="ascent")
    halves = np.rint(2 * corners) / 2
    corners = np.where(abs(corners - halves) < 0.01, halves, corners) - 0.5
    if is_cell:  # the seams move onto the faces, and so does what closes the surface beyond them
        for at, size in zip(corners.T, volume.labels.shape, strict=True):
            at[:] = np.interp(
                at - 1, [-0.5, 0.5, size - 0.5, size + 0.5], [0, 0.5, size - 0.5, size]
            )
        corners, merged = np.unique(corners, axis=0, return_inverse=True)
        triangles = merged.ravel()[triangles]
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    edges = np.array(volume.voxel_size) * METRES[volume.unit or "mm"] / METRES["mm"]
    Trimesh(corners * edges, triangles, process=False).export(path, "stl")


def _with_seams(solid: np.ndarray) -> np.ndarray:
    """With a slice before and after each axis, which is solid where the first and the last are."""
    for axis in range(3):
        seam = solid.take([0], axis) & solid.take([-1], axis)
        solid = np.concatenate([seam, solid, seam], axis)
    return solid


def _write_tiff(path: Path, volume: Volume) -> None:
    """As ImageJ writes it, since most programs take the voxel size from there."""
    labels, (x, y, z) = volume.labels, volume.voxel_size
    dtype = next((t for t in ("u1", "u2", "i2") if np.can_cast(labels.dtype, t)), "f4")
    if (
        max(-int(labels.min()), int(labels.max())) > 2**24
        or not 1e-9 < min(x, y) <= max(x, y) < 1e9
    ):
        raise InputError("a TIFF cannot hold these labels or this voxel size; write a .vti file")
    unit = _IMAGEJ_UNITS.get(volume.unit, volume.unit)
    tifffile.imwrite(
        path,
        (np.ascontiguousarray(page, dtype) for page in labels.T),
        shape=(*labels.shape[::-1], 1),
        dtype=dtype,
        imagej=True,
        photometric="minisblack",
        compression="zlib",
        resolution=(1 / x, 1 / y),
        metadata={"axes": "ZYXS", "spacing": z, "unit": unit},
    )


def write_vti(path: Path, volume: Volume, fields: Mapping[str, np.ndarray]) -> None:
    """`label` and the fields as cell data. Only a file with fields is marked as replaceable.

    A field has the volume's shape, and a last axis if it is a vector or a symmetric tensor, the
    latter in VTK's order xx, yy, zz, xy, yz, xz.
    """
    inside = {} if volume.mask is None or not fields else {"sample": volume.mask.view(np.uint8)}
    arrays = {"label": volume.labels, **inside, **fields}
    corner = np.multiply(volume.region.start if volume.region else 0, volume.voxel_size)
    origin = " ".join(f"{at:.17g}" for at in corner)
    extent = " ".join(f"0 {size}" for size in volume.labels.shape)
    lines = [
        '<?xml version="1.0"?>' + f"<!-- {MARK} -->" * bool(fields),
        '<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">',
        f'<ImageData WholeExtent="{extent}" Origin="{origin}" '
        f'Spacing="{" ".join(map(repr, volume.voxel_size))}">',
    ]
    if volume.unit:
        lines.append(
            f'<FieldData><DataArray type="Float64" Name="{UNIT}" NumberOfTuples="1" '
            f'format="ascii">{METRES[volume.unit]!r}</DataArray></FieldData>'
        )
    lines.append(f'<Piece Extent="{extent}"><CellData Scalars="label">')
    offset = 0
    for name, values in arrays.items():
        components = _COMPONENTS[values.shape[3]] if values.ndim > 3 else ()
        kind = values.dtype.name.capitalize().replace("Uint", "UInt")
        names = "".join(f' ComponentName{i}="{text}"' for i, text in enumerate(components))
        lines.append(
            f'<DataArray type="{kind}" Name={quoteattr(name)} format="appended" offset="{offset}" '
            f'NumberOfComponents="{len(components) or 1}"{names}/>'
        )
        offset += 8 + values.nbytes
    lines += ["</CellData></Piece></ImageData>", '<AppendedData encoding="raw">', "_"]
    with path.open("wb") as file:
        file.write("\n".join(lines).encode())
        for values in arrays.values():
            file.write(values.nbytes.to_bytes(8, "little"))
            for plane in values.swapaxes(0, 2):
                file.write(plane.astype(values.dtype.newbyteorder("<")).tobytes())
        file.write(b"\n</AppendedData>\n</VTKFile>\n")
