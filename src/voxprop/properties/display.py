"""What a result has to show. `reporting` turns these into text, HTML and figures."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxprop.morphology.distribution import Distribution


class Table(NamedTuple):
    """Cells of text, a name first in each row. Under a `header` row the cells are numbers."""

    rows: Sequence[Sequence[str]]
    header: bool = True
    title: str = ""


class Directional(NamedTuple):
    """A quantity that depends on direction: `along` takes unit vectors, shape (..., 3).

    With two `axes`, only their plane is shown.
    """

    quantity: str
    caption: str
    along: Callable[[np.ndarray], np.ndarray]
    axes: Sequence[int] = (0, 1, 2)


class FieldSlices(NamedTuple):
    """Scalars of shape (x, y, z) or vectors of shape (x, y, z, 3), by name."""

    fields: Mapping[str, np.ndarray]
    caption: str


class Bounds(NamedTuple):
    """For each kind of bound, the lowest and highest value of some of the quantities."""

    ranges: Mapping[str, Mapping[str, tuple[float, float]]]


class Distributions(NamedTuple):
    """For each kind of size, each phase's distribution in `unit`. Bins are multiples of `voxel`."""

    sizes: Mapping[str, Mapping[str, Distribution]]
    unit: str
    voxel: float
    caption: str


class Curve(NamedTuple):
    """Columns of equal length, by name. Each of `panels` names an abscissa, then its ordinates.

    A result that has a method `curves()`, which lists them, gets `--curve` on the command line.
    """

    name: str
    title: str
    caption: str
    columns: Mapping[str, np.ndarray]
    units: Mapping[str, str]
    panels: Sequence[Sequence[str]]
    logarithmic: Sequence[str] = ()


class Fluids(NamedTuple):
    """Drainage along `axis`: at each of `stages`, the pores whose `entry` reaches that diameter."""

    stages: Mapping[str, float]
    entry: np.ndarray
    label: int | tuple[int, ...]
    axis: int


Picture = Directional | FieldSlices | Bounds | Distributions | Curve | Fluids


def number_text(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "none"
    return "blocked" if math.isinf(value) else f"{value:z.5g}"
