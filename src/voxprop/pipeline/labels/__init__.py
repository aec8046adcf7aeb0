"""Labellers: modules with `compute(volume, **options) -> Labels`."""

from typing import NamedTuple

import numpy as np


class Labels(NamedTuple):
    """The targets of one structure."""

    names: tuple[str, ...]
    values: np.ndarray
