"""The straight line from a file's stored values to the values that they stand for."""

from dataclasses import dataclass

import numpy as np

from voxprop.volume.labels import blocks, count_labels

_WHOLE = 0.02
"""How far from a whole number a label may lie, after a writer has scaled it to fill its type."""


@dataclass(frozen=True)
class Calibration:
    """value = slope × stored + intercept, in `unit`."""

    slope: float
    intercept: float
    unit: str = ""

    def __str__(self) -> str:
        unit = f" ({self.unit})" if self.unit else ""
        sign = "-" if self.intercept < 0 else "+"
        return f"{self.slope:g} x stored value {sign} {abs(self.intercept):g}{unit}"

    def applied(self, stored: np.ndarray) -> np.ndarray:
        """Whole numbers stay integers where the line keeps them whole."""
        small = stored.dtype.itemsize <= 2 and stored.dtype.kind in "biu"
        whole = small and self.slope == 1 and self.intercept % 1 == 0
        values: np.ndarray = stored.astype(np.float32 if small else np.float64)
        values *= self.slope
        values += self.intercept
        return values.astype(np.int32) if whole and abs(self.intercept) < 2**23 else values

    def keeps_labels(self, stored: np.ndarray) -> bool:
        """False for a mask that only inherited the calibration of its scan."""
        if stored.dtype.kind == "f":
            return all((self.applied(block) % 1 == 0).all() for block in blocks(stored))
        found = np.array(list(count_labels(stored)), float)
        values = self.slope * found + self.intercept
        labels = np.rint(values)
        return bool(abs(values - labels).max() < _WHOLE) and len(set(labels)) == len(set(found))


def calibration(slope: object, intercept: object, unit: str = "") -> Calibration | None:
    """None for the identity, and for a slope of 0 or NaN, which in a header means none."""
    line = float(str(slope)), float(str(intercept))
    if line == (1, 0) or line[0] == 0 or not np.isfinite(line).all():
        return None
    return Calibration(*line, unit)
