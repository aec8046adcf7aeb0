"""The electrode paper's scale for a target."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from voxprop.errors import InputError


@dataclass(frozen=True)
class Scale:
    """Yeo-Johnson with this `power`, and then the training part's range as 0 to 1.

    The paper's z-score between the two is linear, so the last step undoes it.
    """

    power: float
    low: float
    high: float

    @classmethod
    def fit(cls, values: np.ndarray) -> "Scale":
        if values.min() < 0 or not np.ptp(values) > 0:
            raise InputError("the target is negative or constant; this scale is for measurements")
        transformed, power = stats.yeojohnson(values.ravel())
        return cls(float(power), float(transformed.min()), float(transformed.max()))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (stats.yeojohnson(values, self.power) - self.low) / (self.high - self.low)

    def invert(self, scaled: np.ndarray) -> np.ndarray:
        """Within the training part's range: a negative power has no inverse far beyond it."""
        transformed = self.low + (self.high - self.low) * scaled.clip(0, 1)
        if abs(self.power) < 1e-12:
            return np.expm1(transformed)
        return np.expm1(np.log1p(self.power * transformed) / self.power)
