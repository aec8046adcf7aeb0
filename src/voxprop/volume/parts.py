"""What `load` reads of a file, a box at a time. It takes the same steps, with the same code."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from voxprop.volume import formats
from voxprop.volume.colours import as_palette, without_colour
from voxprop.volume.layout import Crop, Layout, as_axes, crop_box, crop_ranges
from voxprop.volume.segmentation import Steps
from voxprop.volume.spacing import Edges, parse_voxel_size
from voxprop.volume.stored import Choices, Stored


@dataclass(frozen=True)
class Parts:
    """A file whose boxes are read one by one. They lie in its `crop`, as `load` has them."""

    path: Path
    choices: Choices
    palette: list[int]
    crop: tuple[slice, ...]
    edges: Edges
    unit: str | None
    padding: tuple[float, float] | None
    visit: UUID = field(default_factory=uuid4)

    def __hash__(self) -> int:
        return hash(self.visit)

    @staticmethod
    def of(path: Path, reading: Mapping[str, Any], steps: Steps) -> "Parts | str":
        """From the keywords of `load`. For a file that it must read whole, how to change that."""
        if formats.format_of(path) == "meshes" or formats.extension(path) == ".zip":
            return "a zip or a mesh is read whole, so unpack it, or save it as Zarr, .npy or raw"
        if any(reading.get(key) is not None for key in ("grey", "directions", "orientations")):
            return "grey values, directions and orientations are read whole, so give `crop`"
        with formats.naming(path):
            axes, palette = as_axes(reading.get("axes")), as_palette(reading.get("colours"))
            spacing = parse_voxel_size(size) if (size := reading.get("voxel_size")) else None
            given = {key.name: reading[key.name] for key in fields(Choices) if key.name in reading}
            given |= {"axes": axes, "spacing": spacing, "by_colour": bool(palette)}
            choices = Choices(**given, by_brightness=steps.grey)
            with formats.opened(path, choices) as stored:
                if stored.whole or stored.grains or (stored.calibration and not steps.grey):
                    return "this file is decoded whole, so save it as Zarr, HDF5, .npy or raw"
                if bool(stored.channels) != bool(palette) and not (stored.channels and steps.grey):
                    return "colours are numbered on the whole image, so list them with `colours`"
                layout = Layout(stored, axes)
                edges, unit = spacing or layout.spacing()
                crop = (*crop_box(reading.get("crop") or ":,:,:", layout.shape), slice(0, 1))[:3]
                padding = stored.calibrated_padding()
                return Parts(path.absolute(), choices, palette, crop, edges, unit, padding)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(side.stop - side.start for side in self.crop)

    def read(self, box: tuple[slice, ...], steps: Steps) -> np.ndarray:
        """The calibrated values, indexed [x, y, z]."""
        crop = [
            (at.start + s.start, at.start + s.stop) for at, s in zip(self.crop, box, strict=True)
        ]
        with formats.naming(self.path), ExitStack() as stack:
            if self.path.is_dir():
                stored = _folder(self)
            else:
                stored = stack.enter_context(formats.opened(self.path, self.choices))
            values = Layout(stored, self.choices.axes).read(crop, steps)
            if stored.channels:
                return without_colour(values, self.palette, grey=steps.grey)[0]
            return stored.calibration.applied(values) if stored.calibration else np.array(values)


@lru_cache(1)
def _folder(parts: Parts) -> Stored:
    """Opening a folder reads the header of every slice, and leaves no file open."""
    with formats.opened(parts.path, parts.choices) as stored:
        return stored


def crop_origin(crop: Crop | None) -> list[int]:
    """The first voxel of a crop that `load` has accepted."""
    return [*(int(start or 0) for start, _ in crop_ranges(crop or ":,:,:")), 0][:3]
