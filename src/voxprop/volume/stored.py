"""What a reader returns, and the limit on what it may allocate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import psutil

from voxprop.errors import InputError
from voxprop.volume.spacing import Edges


@dataclass(frozen=True, eq=False)
class Stored:
    """An image as its file holds it.

    `values` has two or three dimensions and may be mapped from the file. `axes` is the format's
    own order of three dimensions, the slowest first. `spacing`, called only if the user gives no
    voxel size, returns the file's edges in that order and their unit, or None if it has none.
    """

    values: np.ndarray
    axes: str
    spacing: Callable[[], tuple[Edges, str | None] | None] = lambda: None


def require_memory(shape: tuple[int, ...], bytes_per_voxel: int, remedy: str) -> None:
    """Refuse to work on an image for which the free memory is too small."""
    needed, free = math.prod(shape) * bytes_per_voxel, psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{' x '.join(map(str, shape))} voxels need {needed / 1e9:,.1f} GB of memory and "
            f"{free / 1e9:,.1f} GB is free, enough for {int((free / bytes_per_voxel) ** (1 / 3))} "
            f"voxels cubed; {remedy}"
        )
