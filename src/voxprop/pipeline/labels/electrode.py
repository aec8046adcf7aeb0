"""The eight measurements of an electrode."""

from typing import Any, NamedTuple

import numpy as np

from voxprop.properties.electrode import electrode
from voxprop.volume.core import Volume


class Measurements(NamedTuple):
    """Labels with gaps: a NaN leaves the structure out of that target's fits and scores."""

    names: tuple[str, ...]
    values: np.ndarray
    gaps: bool = True


def compute(volume: Volume, **options: Any) -> Measurements:
    """A blocked phase has no tortuosity. `options` are those of `voxprop.electrode`."""
    found = electrode(volume, threads=1, **options).quantities
    values = np.array([*found.values()])
    return Measurements(tuple(found), np.where(np.isfinite(values), values, np.nan))
