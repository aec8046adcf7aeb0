"""The keywords `mask` and `outside`, which state where a sample ends."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.volume.core import Volume
from voxprop.volume.formats import files_of
from voxprop.volume.region import Region

Mask: TypeAlias = "ArrayLike | str | PathLike[str] | None"


def stated(volume: Volume, mask: Mask, outside: int | None, read: Callable[..., Volume]) -> Volume:
    """The whole image, with what is said of the sample in it. `read` loads a mask's file."""
    if mask is None and outside is None:
        return volume
    if mask is not None and outside is not None:
        raise InputError("`mask` and `outside` both say where the sample ends; give one of them")
    shape, inside = volume.labels.shape, None
    if outside is not None:
        inside = volume.labels != outside
        if inside.all() or not inside.any():
            fault = "does not occur" if inside.all() else "is the only one"
            raise InputError(f"label {outside} {fault}; give `outside` the label around the sample")
        region = Region(shape, source="outside", outside=int(outside))
    else:
        inside = sample_of(mask, read)
        region = Region(shape, source="" if inside is None else "mask")
    return replace(volume, mask=inside, region=region, segmented=True)


def sample_of(mask: Mask, read: Callable[..., Volume]) -> np.ndarray | None:
    """The array that the keyword `mask` gives or names, if any."""
    if mask is None or (isinstance(mask, str) and mask == "none"):
        return None
    return _from_file(read(mask)) if isinstance(mask, str | PathLike) else np.asarray(mask)


def mask_reader(
    load: Callable[..., Volume], image: str | PathLike[str], shape: Any, axes: Any, **grid: Any
) -> Callable[..., Volume]:
    """`load` for the mask of an image. A file of the image's own format is laid out as that is.

    `grid` has the keywords that choose the image's voxels, which hold for any mask.
    """

    def read(file: str | PathLike[str]) -> Volume:
        alike = Path(file).suffix.lower() == Path(image).suffix.lower()
        return load(file, **grid, **({"shape": shape, "axes": axes} if alike else {}))

    return read


def mask_files(mask: Mask) -> list[Path]:
    """The files that the keyword `mask` names, if it names any that exist."""
    named = isinstance(mask, str | PathLike) and mask != "none" and Path(mask).exists()
    return list(files_of(Path(mask))) if named else []  # type: ignore[arg-type]


def _from_file(image: Volume) -> np.ndarray:
    if len(values := image.counts().keys() - {0}) > 1:
        raise InputError(
            f"the mask has {len(values)} values beside 0; give `mask` an image that is 0 outside "
            "the sample, with one other value inside"
        )
    return image.labels != 0
