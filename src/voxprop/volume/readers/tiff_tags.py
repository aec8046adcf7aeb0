"""What a TIFF file states beside its values: voxel size, calibration, palette and orientation."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self
from xml.etree import ElementTree

import numpy as np
import tifffile

from voxprop.errors import InputError
from voxprop.volume.calibration import calibration
from voxprop.volume.orientation import of_picture
from voxprop.volume.spacing import METRES, as_unit, from_bounding_box
from voxprop.volume.stored import Length, Spacing, free_form_spacing, in_order, names_a_size

_MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0, 5: 1e-3}
"""Of each value of the tag ResolutionUnit."""
_FINEST_PRINT = 25.4 / 601


@dataclass(frozen=True)
class Palette:
    """How a page's stored values are shown: on a grey scale, an inverted one, or in `colours`."""

    bits: int
    inverted: bool
    colours: bytes | None

    @classmethod
    def of(cls, page: Any) -> Self:
        colours = None
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            wide = page.colormap.max() > 255  # some programs fill only the low byte
            colours = (page.colormap.T >> 8 * int(wide)).astype(np.uint8).tobytes()
        return cls(page.bitspersample, page.photometric == tifffile.PHOTOMETRIC.MINISWHITE, colours)

    def table(self) -> np.ndarray:
        """uint8 (values, 3)."""
        if self.colours:
            return np.frombuffer(self.colours, np.uint8).reshape(-1, 3)
        grey = np.linspace(0, 255, 2**self.bits).round().astype(np.uint8)
        return np.repeat(grey[:: -1 if self.inverted else 1, None], 3, axis=1)

    def translated(self, values: np.ndarray, usual: "Palette") -> np.ndarray:
        """The values that show the same picture in the palette of the stack's other slices."""
        if self == usual:
            return values
        unsigned = values.dtype.kind in "bu" and self.bits == usual.bits
        if unsigned and not (self.colours or usual.colours):
            return values ^ np.array(2**self.bits - 1).astype(values.dtype)
        if unsigned and self.bits <= 8:
            same = (self.table()[:, None] == usual.table()).all(2)
            indices = values.astype(np.uint8)
            if same.any(1)[indices].all():
                return same.argmax(1).astype(values.dtype)[indices]
        raise InputError(
            "its slices differ in their palettes or bit depths, so a value has no one meaning; "
            "list the phases with `colours`, or export all slices alike"
        )

    def remark(self) -> dict[str, str]:
        if self.colours and not np.array_equal(self.table().T, [np.arange(2**self.bits)] * 3):
            return {"palette": "the stored values count, not the colours in which they are shown"}
        return {"palette": "the stored values count; 0 is shown white"} if self.inverted else {}


def stated(file: tifffile.TiffFile, axes: str, voxel_size_given: bool) -> dict[str, Any]:
    """The fields of a Stored that the tags fill, for an image with these two or three axes."""
    page, imagej = file.pages.first, file.imagej_metadata or {}
    metadata, line = {}, None
    if imagej.get("cf") == 0:
        line = calibration(imagej.get("c1", 1), imagej.get("c0", 0), str(imagej.get("vunit", "")))
    elif "cf" in imagej:
        metadata["calibration"] = "the stored values count, not ImageJ's calibration curve"
    described = imagej or _shaped(file)
    pixel = tuple(1 / per_unit if per_unit else 1.0 for per_unit in page.resolution)
    spacing: Callable[[], Spacing]
    if file.is_ome:
        spacing = partial(_ome, file.ome_metadata, axes)
    elif page.description.lstrip().startswith("BoundingBox"):  # Amira's and Avizo's
        shape = page.imagewidth, page.imagelength, len(file.pages)
        spacing = partial(_bounding_box, page.description, shape, axes)
    elif np.ndim(described.get("spacing", 1)) == 0 and (
        "spacing" in described or described.get("unit", "inch") != "inch"
    ):
        per_cm = page.resolutionunit == tifffile.RESUNIT.CENTIMETER
        spacing = partial(_imagej, described, pixel, per_cm, axes)
    else:
        spacing = partial(_plain, described, pixel, axes)
        millimetres = pixel[0] * _MILLIMETRES.get(page.resolutionunit, np.inf)
        if millimetres < _FINEST_PRINT and not voxel_size_given:
            metadata["resolution"] = (
                f"{1000 * millimetres:.6g} um a pixel, which is taken for a print setting"
            )
    orientation = of_picture(page.tags.valueof("Orientation"))
    return {
        "spacing": spacing,
        "calibration": line,
        "orientation": orientation if len(axes) == 2 or axes == "zyx" else None,
        "metadata": metadata,
    }


def _shaped(file: tifffile.TiffFile) -> dict[str, Any]:
    """The `metadata` that was given to tifffile."""
    found = file.shaped_metadata if file.is_shaped else None
    return found[0] if found else {}


def _edges(lengths: dict[str, Length], axes: str) -> Spacing:
    """In the order of a Stored's axes, which are zyx for a single page too."""
    if len(axes) == 2 and lengths:
        return in_order({"z": lengths.get("z", lengths["x"])} | lengths, "zyx")
    return in_order(lengths, axes)


def _ome(xml: str | None, axes: str) -> Spacing:
    pixels = ElementTree.fromstring(xml or "<OME/>").find(".//{*}Pixels")
    given = {} if pixels is None else pixels.attrib
    sizes: dict[str, Length] = {
        axis: (_number(given[key]), given.get(f"{key}Unit", "µm").replace("pixel", ""))
        for axis in "xyz"
        if (key := f"PhysicalSize{axis.upper()}") in given
    }
    return _edges({"y": sizes["x"]} | sizes, axes) if "x" in sizes else None


def _bounding_box(text: str, shape: tuple[int, int, int], axes: str) -> Spacing:
    edges = from_bounding_box([_number(word.strip(",")) for word in text.split()[1:7]], shape)
    if len(axes) == 3 and shape[2] == 1:
        edges.pop("z", None)
    return _edges({axis: (edge, None) for axis, edge in edges.items()}, axes)


def _imagej(given: dict[str, Any], pixel: tuple[float, ...], per_cm: bool, axes: str) -> Spacing:
    """The tags count pixels per the description's unit, unless they name centimetres."""
    units = {axis: _imagej_unit(given, axis) for axis in "xyz"}
    sizes: dict[str, Length] = {}
    for axis, edge in zip("xy", pixel, strict=True):
        unit = as_unit(units[axis])
        sizes[axis] = (edge * METRES["cm"] / METRES[unit] if per_cm and unit else edge, unit)
    # ImageJ leaves out a spacing of 1, but so do programs that know of none.
    if "spacing" in given or math.isclose(sizes["x"][0], 1, rel_tol=1e-4):
        sizes["z"] = (abs(_number(given.get("spacing", 1))), units["z"])
    return _edges(sizes, axes)


def _plain(given: dict[str, Any], pixel: tuple[float, ...], axes: str) -> Spacing:
    """A resolution is a print setting, such as 72 dots an inch, and gives only the proportions."""
    if cubic := free_form_spacing({key: given[key] for key in given if names_a_size(key)}):
        return cubic[0], as_unit(_imagej_unit(given, "x"))
    if math.isclose(*pixel, rel_tol=1e-4):
        return None
    return _edges({"x": (pixel[0] / pixel[1], None), "y": (1.0, None)}, axes)


def _imagej_unit(metadata: dict[str, Any], axis: str) -> str | None:
    unit = str(metadata.get(f"{axis}unit", metadata.get("unit", "pixel")))
    unit = unit.replace("\\u00B5", "µ").replace("\\u00b5", "µ").replace("\\u00C5", "Å")
    return None if unit in ("pixel", "pixels") else unit


def _number(text: Any) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the file gives {text!r} as a voxel's edge; give `voxel_size`") from None
