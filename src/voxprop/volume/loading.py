"""From a file to a Volume: choose a reader, then orient, crop, calibrate and segment."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from voxprop.errors import InputError
from voxprop.runtime.memory import free_memory, require_memory
from voxprop.volume import formats
from voxprop.volume.colours import as_palette, without_colour
from voxprop.volume.core import Volume, as_volume
from voxprop.volume.directions import directions_of
from voxprop.volume.fields import Directions, Orientations
from voxprop.volume.keeping import as_grey, field_bytes, is_auto, oriented, parts_of, steps_of
from voxprop.volume.labels import check_layout
from voxprop.volume.masks import Cylinder, Mask, in_cylinder, mask_reader, sample_of, stated
from voxprop.volume.placement import placed
from voxprop.volume.segmentation import Steps, Threshold
from voxprop.volume.spacing import Edges, as_edges, parse_voxel_size
from voxprop.volume.stored import Choices, Stored

Crop = str | Sequence[tuple[int | None, int | None]]


def load(
    path: str | PathLike[str],
    *,
    shape: str | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    axes: str | None = None,
    voxel_size: str | float | Sequence[float] | None = None,
    crop: Crop | None = None,
    dataset: str | None = None,
    layer: int | None = None,
    size: int | None = None,
    cell: str | float | Sequence[float] | None = None,
    colours: str | Sequence[str] | None = None,
    allow_gaps: bool = False,
    denoise: float | str | None = None,
    smooth: float | None = None,
    bin: int | None = None,
    cupping: bool = False,
    threshold: Threshold | None = None,
    skins: str | None = None,
    min_size: int | None = None,
    segmented: bool = False,
    mask: Mask = None,
    outside: int | None = None,
    cylinder: Cylinder | None = None,
    allow_bypass: bool = False,
    grey: bool = False,
    directions: Directions = None,
    orientations: Orientations = None,
    bytes_per_voxel: float = 0,
) -> Volume:
    """Read an image, a mesh, or a folder or zip of slices, and segment it if it is grey.

    The steps run in the order `crop`, `denoise`, `smooth`, `bin`, `cupping`, `threshold`, `skins`,
    `min_size`.

    Parameters
    ----------
    path : str or path
        A file in one of the formats of docs/files.md, or a folder.
    shape : str or sequence of int, optional
        The voxels of a raw file along x, y and z.
    dtype : dtype, optional
        The type of a raw file's values; uint8 by default.
    axes : str, optional
        The file's dimensions, slowest first, as in "zyx". By default those that the file states,
        or else its format's.
    voxel_size : float, three floats or str, optional
        The edges along x, y and z of the file's voxel, before `bin`, as in "36nm" or "1,1,2.5um".
        It overrides the file's. A mesh without `size` is voxelised at it.
    crop : str or three (start, stop) pairs, optional
        A box in the file's voxels, along x, y and z, as in "0:100,:,20:".
    dataset : str, optional
        Which of several arrays in a file, or a pattern for the slices of a folder or zip.
    layer : int, optional
        Which of several layers, channels or time steps, counted from 0.
    size : int, optional
        The voxels along the longest side of a mesh, or of its `cell`.
    cell : float, three floats or "none", optional
        The edges of the unit cell of a mesh whose struts jut out of it, in the mesh's own lengths.
        With "none" such a mesh is read whole, as a specimen.
    colours : str or sequence of str, optional
        The colours of labels 0, 1, 2 and so on, as in "black,ff0000,00ff00".
    allow_gaps : bool
        Stack slices although some are missing.
    denoise : float or "auto", optional
        Filter out noise of this standard deviation, in grey values, and keep the edges.
    smooth : float, optional
        The standard deviation of a Gaussian filter on the grey values, in the file's voxels.
    bin : int, optional
        Merge blocks of this edge into one voxel: grey values by their mean, labels by majority.
    cupping : bool
        Remove the rise of the greys from the specimen's axis, along z, to its rim.
    threshold : float, sequence of float or str, optional
        A voxel's label is the number of thresholds that its value reaches. "otsu" chooses one by
        Otsu's method, and "otsu:3" two, for three phases.
    skins : {"keep", "remove"}, optional
        With several thresholds, blur paints a middle phase on the edges between the others. By
        default a watershed removes these skins, and an image where they may be real is refused.
    min_size : int, optional
        Give connected pieces of fewer voxels, of any label, the label that surrounds them.
    segmented : bool
        Take the values for labels although they look like a grey image.
    mask : path, array or "none", optional
        An image that is 0 outside the sample, or "none" if the sample fills the image.
    outside : int, optional
        The label around the sample. With no outline stated, a measurement looks for air.
    cylinder : str or three floats, optional
        The outline of a core along z: the x and y of its centre and its radius, in voxels after
        `crop` and `bin`, as in "99.5,99.5,90". A fourth item, "x" or "y", names another axis.
    allow_bypass : bool
        Straight channels through the sample, such as a fracture, belong to it. Else they are
        refused.
    grey : bool
        Keep the calibrated values, after all steps before `threshold`, for a `PowerLaw`. Without
        a `threshold` every voxel has label 1.
    directions : array of shape (x, y, z, 3), path of a .npy file, or "auto", optional
        The fibre axis in each voxel of the file, or "auto" to find them in the image.
    orientations : path, dict of int to Rotation, or "none", optional
        Each label's rotation. A CSV table has the columns label, phi1, Phi and phi2, which are
        Bunge's angles in degrees. The default is those of a DREAM.3D file's features.
    bytes_per_voxel : float
        The memory that the work on the volume will take. If that cannot fit, nothing is decoded.

    Returns
    -------
    Volume
        Labels of shape (nx, ny, nz), with the voxel size after `bin` and a record of the steps.

    Raises
    ------
    InputError
        For a file or an option that cannot be used. The message names the file and a remedy.
    """
    with _naming(path):
        axes, palette = _as_axes(axes), as_palette(colours)
        steps = steps_of(smooth, bin, threshold, min_size, skins, grey, denoise, cupping)
        is_grey = steps.grey or grey
        spacing = None if voxel_size is None else parse_voxel_size(voxel_size)
        choices = Choices(
            shape, dtype, axes, dataset, layer, size, spacing, allow_gaps, bool(palette), is_grey
        )
        with formats.opened(Path(path), replace(choices, cell=cell)) as stored:
            if palette and not stored.channels:
                raise InputError("this image has no colours; drop `colours`")
            if layer and stored.layers == 1:
                raise InputError("this image has one layer; drop `layer`")
            if isinstance(crop, _OfImage) and (moved := placed(stored, crop.image)):
                stored, axes = moved, crop.axes
            dimensions = _dimensions(stored)
            order = _order(axes or stored.axes, len(dimensions))
            names = _renamed(stored, order, len(dimensions))
            edges, unit = spacing or _file_spacing(stored, names)
            metadata = dict(stored.metadata)
            if stored.orientation and (pointing := stored.orientation.described(names)):
                metadata["orientation"] = pointing
            making, kept = field_bytes(grey, directions)
            values = _read(stored, dimensions, order, crop, steps, bytes_per_voxel + kept, making)
            named: dict[int, str] = {}
            if stored.channels:
                values, named = without_colour(values, palette, grey=is_grey)
            elif stored.calibration:
                values, metadata["calibration"] = _calibrated(stored, values, is_grey)
            part = _OfImage(_ranges(":,:,:" if crop is None else crop), stored, axes)
            read = mask_reader(load, path, shape, axes, crop=part, bin=bin, voxel_size=voxel_size)
            inside = sample_of(mask, read)
            counted = _counted(inside, cylinder, values.shape, edges, steps)
            place = (whole := _shape(stored, dimensions, order)), _box(part, whole)
            others = segmented, counted, _padding(stored)
            fields = parts_of(values, edges, steps, grey, directions, place, *others)
            del values
            if grey and stored.density:
                fields["grey"] = stored.density.applied(fields["grey"]).astype(np.float32)
                metadata["calibration"] = f"the grey value is {stored.density} mg HA/cm3"
            if stored.grains and orientations is None:
                fields["orientations"] = stored.grains.renamed(names[::-1])
                metadata["grains"] = "each has the file's Euler angles"
        segmented = segmented or fields["segmentation"] is not None
        volume = Volume(**fields, unit=unit, segmented=segmented, colours=named, metadata=metadata)
        volume = oriented(volume, grey, directions, orientations)
        return stated(
            volume, mask if inside is None else inside, outside, read, cylinder, allow_bypass
        )


def in_memory(
    source: Volume | ArrayLike,
    *,
    voxel_size: str | float | Sequence[float] | None = None,
    denoise: float | str | None = None,
    smooth: float | None = None,
    bin: int | None = None,
    cupping: bool = False,
    threshold: Threshold | None = None,
    skins: str | None = None,
    min_size: int | None = None,
    segmented: bool = False,
    mask: Mask = None,
    outside: int | None = None,
    cylinder: Cylinder | None = None,
    allow_bypass: bool = False,
    grey: bool = False,
    directions: Directions = None,
    orientations: Orientations = None,
) -> Volume:
    """A volume or an array [x, y, z], under those keywords of `load` that need no file."""
    stepped = (smooth, bin, threshold, skins, min_size, denoise) != (None,) * 6
    stepped = stepped or segmented or cupping
    if isinstance(source, Volume) and stepped:
        raise InputError("a Volume is segmented already; give a path or an array of values")
    if stepped or (grey and not isinstance(source, Volume)):
        check_layout((values := np.asarray(source)).shape, values.dtype)
        values = np.atleast_3d(values)
        edges, unit = parse_voxel_size(1 if voxel_size is None else voxel_size)
        steps = steps_of(smooth, bin, threshold, min_size, skins, grey, denoise, cupping)
        counted = _counted(sample_of(mask, load), cylinder, values.shape, edges, steps)
        place = values.shape, ()
        fields = parts_of(values, edges, steps, grey, directions, place, segmented, counted)
        volume = Volume(**fields, unit=unit, segmented=True)
    else:
        volume = as_volume(source)
        if voxel_size is not None:
            edges, unit = parse_voxel_size(voxel_size)
            volume = replace(volume, voxel_size=edges, unit=unit, segmented=True)
        if grey and volume.grey is None:
            volume = as_grey(volume)
        if directions is not None and not is_auto(directions):
            field = directions_of(directions, volume.labels.shape)
            volume = replace(volume, directions=field, segmented=True)
    volume = oriented(volume, grey or not stepped, directions, orientations)
    return stated(volume, mask, outside, load, cylinder, allow_bypass)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    """Turn whatever fails in reading a file into a refusal that names it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: the image does not fit in memory; save a part of it") from None
    except Exception as error:  # each of the many decoders fails in its own way
        raise InputError(f"{path}: {formats.failure(Path(path), error)}") from None


def _counted(
    inside: np.ndarray | None,
    cylinder: Cylinder | None,
    shape: tuple[int, ...],
    edges: Edges,
    steps: Steps,
) -> np.ndarray | None:
    """The voxels, after `bin`, that bear on a threshold: those in a stated outline."""
    if cylinder is None:
        return inside
    return in_cylinder(cylinder, [max(size // steps.bin, 1) for size in shape], edges)


def _shape(stored: Stored, dimensions: list[int], order: str) -> tuple[int, ...]:
    along = dict(zip(order, dimensions, strict=False))
    return tuple(stored.shape[along[axis]] if axis in along else 1 for axis in "xyz")


def _dimensions(stored: Stored) -> list[int]:
    """Those of the stored array that are the image's. Spare ones of length 1 are not."""
    kept = list(range(len(stored.shape)))
    while len(kept) > 3 and (spare := [d for d in kept if stored.shape[d] == 1]):
        kept.remove(spare[-1])
    check_layout(tuple(stored.shape[d] for d in kept), stored.dtype)
    return kept


def _read(
    stored: Stored,
    dimensions: list[int],
    order: str,
    crop: Crop | None,
    steps: Steps,
    work: float,
    fields: float = 0,
) -> np.ndarray:
    """The cropped values, indexed [x, y, z] and then by channel, if they and the work can fit."""
    along, shape = dict(zip(order, dimensions, strict=False)), _shape(stored, dimensions, order)
    box = dict(zip("xyz", _box(":,:,:" if crop is None else crop, shape), strict=False))
    size = {axis: box[axis].stop - box[axis].start if axis in box else 1 for axis in "xyz"}

    each = stored.dtype.itemsize * max(stored.channels, 1)
    reading = 2 * each + (10 if stored.channels else 9 if stored.calibration else 1)
    needed = steps.bytes_per_voxel(reading + fields, work, sum(n > 1 for n in size.values()))
    held = math.prod(shape) * each if stored.whole else 0
    if 2 * held > free_memory():
        remedy = "this file is decoded whole, so save a part of it, or as .npy or raw for `crop`"
        require_memory(shape, needed, remedy)
    require_memory(list(size.values()), needed, "take a part of it with `crop`")

    by_dimension = {dimension: box[axis] for axis, dimension in along.items() if axis in box}
    values = stored.read(tuple(by_dimension.get(d, slice(0, 1)) for d in range(len(stored.shape))))
    channels = [stored.channels] if stored.channels else []
    values = np.asarray(values).reshape([size[axis] for axis in order] + channels)
    return np.moveaxis(values, [order.index(axis) for axis in "xyz"], [0, 1, 2])


def _calibrated(stored: Stored, values: np.ndarray, grey: bool) -> tuple[np.ndarray, str]:
    """The values that the stored ones stand for, and what was done."""
    assert stored.calibration
    if grey:
        return stored.calibration.applied(values), f"value = {stored.calibration}"
    if not stored.calibration.keeps_labels(values):
        return values, f"the labels are the stored values, not {stored.calibration}"
    values = stored.calibration.applied(values)
    labels = np.rint(values, out=values) if values.dtype.kind == "f" else values
    return labels, f"label = {stored.calibration}"


def _padding(stored: Stored) -> tuple[float, float] | None:
    """The range of calibrated values that the header calls padding."""
    if stored.padding is None:
        return None
    ends = np.array(stored.padding).astype(stored.dtype)
    ends = stored.calibration.applied(ends) if stored.calibration else ends
    return ends.min(), ends.max()


def _as_axes(axes: str | None) -> str | None:
    if axes is None:
        return None
    order = axes.lower().replace(",", "")
    if len(order) not in (2, 3) or len(set(order) & set("xyz")) != len(order):
        raise InputError(
            f"the axes {axes!r} are not understood; name the file's dimensions, slowest first, "
            'as in `axes="zyx"`'
        )
    return order


def _order(axes: str, ndim: int) -> str:
    """The axis of each dimension. A 2D image gains a last one: z, unless two others are named."""
    if ndim == 3 and len(axes) == 2:
        raise InputError(f'the image has three dimensions and `axes="{axes}"` two; name all three')
    if ndim == 2:
        axes = axes.replace("z", "") if len(axes) == 3 else axes
        return axes + next(axis for axis in "xyz" if axis not in axes)
    return axes


def _renamed(stored: Stored, order: str, ndim: int) -> str:
    """What the volume calls each of the file's three axes. They stay with their dimensions."""
    own = _order(stored.axes, ndim)
    return "".join(order[own.index(a)] for a in (stored.axes if len(stored.axes) == 3 else own))


def _file_spacing(stored: Stored, names: str) -> tuple[Edges, str | None]:
    """The file's voxel size along x, y and z."""
    if stored.orientation:
        stored.orientation.require_right_angles()
    edges, unit = stored.spacing() or ((1.0, 1.0, 1.0), None)
    return as_edges([edges[names.index(axis)] for axis in "xyz"]), unit


class _OfImage(list[Any]):
    """The crop of a mask: the ranges of the `image` that it is placed on, read with these `axes`.

    A single slice holds for every slice of the image.
    """

    def __init__(self, ranges: Sequence[Any], image: Stored, axes: str | None) -> None:
        super().__init__(ranges)
        self.image, self.axes = image, axes


def _ranges(crop: Crop) -> Sequence[Any]:
    return [part.split(":") for part in crop.split(",")] if isinstance(crop, str) else crop


def _box(crop: Crop, shape: tuple[int, ...]) -> tuple[slice, ...]:
    ranges = _ranges(crop)
    if isinstance(crop, _OfImage):
        ranges = [(0, 1) if size == 1 else part for part, size in zip(crop, shape, strict=False)]
    try:
        if len(ranges) != 3 and (len(ranges), shape[2]) != (2, 1):
            raise ValueError
        box = tuple(
            slice(int(start or 0), size if stop in (None, "") else int(str(stop)))
            for (start, stop), size in zip(ranges, shape, strict=False)
        )
    except (TypeError, ValueError):
        raise InputError(
            f"the crop {crop!r} is not understood; give start:stop along x, y and z, "
            'as in `crop="0:100,:,20:"`'
        ) from None
    for axis, part, size in zip("xyz", box, shape, strict=False):
        if not 0 <= part.start < part.stop <= size:
            raise InputError(
                f"the crop {part.start}:{part.stop} along {axis} is empty or reaches outside the "
                f"image; keep it within 0:{size}"
            )
    return box
