"""A corrected coarse solve turns with its volume, so its domain and its intervals must too."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxprop.prediction import coarse
from voxprop.prediction.applicability import Tolerance
from voxprop.prediction.model import Table
from voxprop.prediction.symmetry import common_turns
from voxprop.prediction.transform import Transform

TOLERANCE = Tolerance(of_range=0.5, of_size=1e-6, absolute=1e-12, share=0.1)


class Counterpart(NamedTuple):
    """The target whose errors calibrate an interval, and the sign with which it stands in."""

    name: str
    sign: float = 1.0

    def interval(
        self, value: float, margins: Mapping[str, float], transforms: Mapping[str, Transform]
    ) -> list[float]:
        """The lower and the upper end about a value. They are NaN without a margin."""
        value, margin = self.sign * value, margins.get(self.name, np.nan)
        ends = np.array([value - margin, value + margin])
        if transform := transforms.get(self.name):
            ends = np.array(transform.interval(np.array(value), margin))
        return sorted((self.sign * ends).tolist())


def check_features(
    row: Table, ranges: np.ndarray, targets: Sequence[str], tolerance: Tolerance = TOLERANCE
) -> None:
    """Refuse a volume's `row` of a descriptor that is unlike those in training.

    Beside a coarse solve, which holds for any volume, they are compared in every orientation.
    """
    if coarse.of_the_solve(row.names).any():
        row, ranges = _geometry(row, ranges)
        if not row.names:
            return
        turned = ranges @ common_turns(tuple(targets), row.names)[1]
        ranges = np.array([turned.min(axis=(0, 1)), turned.max(axis=(0, 1))])
    tolerance.check(row.names, row.values[0], ranges)


def counterparts(
    features: Mapping[str, Table], ranges: Mapping[str, np.ndarray], targets: Sequence[str]
) -> dict[str, Counterpart]:
    """For one row of `features`, what each target is in the training volumes' orientation.

    A model may err far more across layers than along them. So a volume that lies otherwise than
    those in training gets the intervals of the turn that brings it nearest to them.
    """
    turn = np.eye(len(targets))
    for name, table in features.items():
        if coarse.of_the_solve(table.names).any():
            row, (low, high) = _geometry(table, ranges[name])
            if TOLERANCE.outside(row.values, low, high).any():
                of_targets, of_features = common_turns(tuple(targets), row.names)
                offsets = row.values[0] @ of_features - (low + high) / 2
                distances = np.linalg.norm(offsets / (high - low + TOLERANCE.absolute), axis=1)
                turn = of_targets[distances.argmin()]
    pairs = zip(targets, turn, strict=True)
    return {name: Counterpart(targets[int(abs(to).argmax())], to.sum()) for name, to in pairs}


def _geometry(row: Table, ranges: np.ndarray) -> tuple[Table, np.ndarray]:
    """Without the coarse solve's own values."""
    kept = ~coarse.of_the_solve(row.names)
    return row.columns(np.array(row.names)[kept].tolist()), ranges[:, kept]
