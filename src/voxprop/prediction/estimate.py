"""What every model returns: named values, each with a prediction interval."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Estimate:
    """A model's values for one volume.

    Attributes
    ----------
    names : tuple of str
        The targets.
    values, margins : ndarray, shape (targets,)
        Each value and the half-width of its conformal interval, in the target's unit. A margin is
        NaN if too few samples were scored to calibrate it.
    coverage : float
        The share of true values that such intervals hold.
    """

    names: tuple[str, ...]
    values: np.ndarray
    margins: np.ndarray
    coverage: float = COVERAGE
