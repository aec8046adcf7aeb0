"""What every model returns: named values, each with a prediction interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.prediction.model import COVERAGE
from voxprop.properties import Option, Result
from voxprop.properties.display import Table, number_text
from voxprop.properties.elastic_tensor import matrix_table

MODEL = Option("a model that a study saved, by its folder", Path, metavar="DIR")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """A model's values for one volume.

    Attributes
    ----------
    names : tuple of str
        The targets.
    values, margins : ndarray, shape (targets,)
        Each value and half the width of its conformal interval, in the target's unit. A margin is
        NaN if too few samples were scored to calibrate it.
    ends : ndarray, shape (2, targets)
        The intervals' ends. For a transformed target they are not symmetric about the value.
    lower, upper : dict of str to float, or ndarray of shape (6, 6) for a whole stiffness
        The same by name.
    coverage : float or None
        The share of true values that such intervals hold. None where the solver answered.
    source : {"model", "solver"}
    """

    margins: np.ndarray
    coverage: float | None = COVERAGE
    source: str = "model"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.targets())

    @property
    def values(self) -> np.ndarray:
        return np.array(list(self.targets().values()))

    @property
    def ends(self) -> np.ndarray:
        return self.values + np.outer([-1, 1], self.margins)

    @property
    def lower(self) -> Any:
        return self._arranged(self.ends[0])

    @property
    def upper(self) -> Any:
        return self._arranged(self.ends[1])

    @property
    def uncertainty(self) -> dict[str, float | None]:
        """Where a model answered, its relative `error` stands under `model`, if it has one."""
        shares = super().uncertainty
        if self.source != "model":
            return shares
        return {"model": self.error if np.isfinite(self.error) else None, **shares, "solver": None}

    def _arranged(self, values: np.ndarray) -> Any:
        if self.names == COMPONENTS:
            return unpack(values)
        return dict(zip(self.names, values.tolist(), strict=True))

    def tables(self) -> list[Table]:
        known = self.coverage and np.isfinite(self.margins).any()
        title = f"{self.coverage:.0%} interval, plus or minus" if known else ""
        if self.names == COMPONENTS:
            interval = [matrix_table(unpack(self.margins), title, 3)] if known else []
            return [matrix_table(unpack(self.values)), *interval]
        rows = []
        for name, value, margin in zip(self.names, self.values, self.margins, strict=True):
            interval_text = f" ± {margin:.2g}" if np.isfinite(margin) else ""
            rows.append((name, f"{number_text(value)}{interval_text} {self.units.get(name, '')}"))
        return [Table(rows, header=False, title=title and f"with {self.coverage:.0%} intervals")]

    def details(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("source", "lower", "upper", "coverage")}

    def columns(self) -> dict[str, Any]:
        cells = {**super().columns(), "source": self.source, "interval_coverage": self.coverage}
        return cells | interval_columns(self.names, self.ends)


def interval_columns(names: Sequence[str], ends: np.ndarray) -> dict[str, float]:
    """A table's cells for the `ends` of intervals, shape (2, targets)."""
    return {
        f"{name}_{side}": end
        for name, pair in zip(names, ends.T.tolist(), strict=True)
        for side, end in zip(("lower", "upper"), pair, strict=True)
    }
