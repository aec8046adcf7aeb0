"""From a file to a Volume: choose a reader, then orient, crop, calibrate and segment."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from voxprop.errors import InputError
from voxprop.volume import formats
from voxprop.volume.colours import as_palette, without_colour
from voxprop.volume.core import Volume, as_volume
from voxprop.volume.directions import directions_of
from voxprop.volume.fields import Directions, Orientations
from voxprop.volume.keeping import as_grey, field_bytes, is_auto, oriented, parts_of, steps_of
from voxprop.volume.labels import check_layout
from voxprop.volume.layout import Crop, Layout, OfImage, as_axes, crop_box, crop_ranges
from voxprop.volume.masks import Cylinder, Mask, in_cylinder, mask_reader, sample_of, stated
from voxprop.volume.placement import placed
from voxprop.volume.segmentation import Steps, Threshold
from voxprop.volume.spacing import Edges, parse_voxel_size
from voxprop.volume.stored import Choices, Stored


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
    with formats.naming(path):
        axes, palette = as_axes(axes), as_palette(colours)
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
            if isinstance(crop, OfImage) and (moved := placed(stored, crop.image)):
                stored, axes = moved, crop.axes
            layout = Layout(stored, axes)
            edges, unit = spacing or layout.spacing()
            metadata = dict(stored.metadata)
            if stored.orientation and (pointing := stored.orientation.described(layout.names)):
                metadata["orientation"] = pointing
            making, kept = field_bytes(grey, directions)
            values = layout.read(crop, steps, bytes_per_voxel + kept, making)
            named: dict[int, str] = {}
            if stored.channels:
                values, named = without_colour(values, palette, grey=is_grey)
            elif stored.calibration:
                values, metadata["calibration"] = _calibrated(stored, values, is_grey)
            part = OfImage(crop_ranges(":,:,:" if crop is None else crop), stored, axes)
            read = mask_reader(load, path, shape, axes, crop=part, bin=bin, voxel_size=voxel_size)
            inside = sample_of(mask, read)
            counted = _counted(inside, cylinder, values.shape, edges, steps)
            place = layout.shape, crop_box(part, layout.shape)
            others = segmented, counted, stored.calibrated_padding()
            fields = parts_of(values, edges, steps, grey, directions, place, *others)
            del values
            if grey and stored.density:
                fields["grey"] = stored.density.applied(fields["grey"]).astype(np.float32)
                metadata["calibration"] = f"the grey value is {stored.density} mg HA/cm3"
            if stored.grains and orientations is None:
                fields["orientations"] = stored.grains.renamed(layout.names[::-1])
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
