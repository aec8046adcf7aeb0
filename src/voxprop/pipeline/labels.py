"""What a labeller returns that is no property: `compute(volume, **options) -> Labels`."""

from typing import NamedTuple

import numpy as np


class Labels(NamedTuple):
    """The targets of one structure."""

    names: tuple[str, ...]
    values: np.ndarray
