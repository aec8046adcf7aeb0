"""A coarse solve, corrected by a regression that turns with the volume."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxprop.prediction import coarse
from voxprop.prediction.symmetry import Symmetry, common_turns
from voxprop.training import held_out, inputs, relative
from voxprop.training.model import Model, Samples, Table, side_by_side
from voxprop.training.ridge import Ridge

_FILE = "corrected.npz"
_ROUNDING = 1e-6


class Corrected(Model):
    """Ridge regression of what the descriptor `coarse` misses, in `relative` coordinates.

    Targets that a turn exchanges, as k_xx, k_yy and k_zz, share one regression. Its inputs for a
    target are the features' parts with that target's symmetry, such as the surface along the axis
    and across it. So a turned or mirrored volume gets the turned prediction. Other descriptors'
    features turn as their names say. The targets are in their units, and may have blanks.
    """

    targets: Symmetry
    positive: np.ndarray
    ridges: dict[int, Ridge]  # by the first target of those that share it

    def __init__(self, *, seed: int = 0) -> None:
        """Nothing is random here; every model takes a seed."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        self.targets = Symmetry(train.targets.names)
        self._project(train.features)
        parts = [coarse.solved(part.features, self.targets.names) for part in (train, validation)]
        estimates, sources = (np.vstack(each) for each in zip(*parts, strict=True))
        matrix, true = inputs.joined(train, validation)
        true[sources != coarse.ESTIMATED] = np.nan
        both = np.vstack([true, np.where(np.isnan(true), np.nan, estimates)])
        positive = relative.are_positive(self.targets, both)
        self.positive = np.array([positive[orbit].all() for orbit in self._orbits])

        start = self._relative(estimates)
        missed, groups = self._relative(true) - start, held_out.groups_of(train, validation)
        rows, self.ridges = self._rows(matrix, start), {}
        for first in np.unique(self._orbits.argmax(axis=1)).tolist():
            members = np.flatnonzero(self._orbits[first])
            x, y = np.vstack([rows[n] for n in members]), missed[:, members].T.reshape(-1, 1)
            group = np.tile(groups, len(members))
            if (self.targets.signs(np.eye(3))[:, first] < 0).any():  # with their mirror images
                x, y, group = np.vstack([x, -x]), np.vstack([y, -y]), np.tile(group, 2)
            known = np.isfinite(y[:, 0]) & np.isfinite(x).all(axis=1)
            if len(set(group[known])) > 1:
                samples = Samples(_table(x), Table(("missed",), y), group).rows(known)
                self.ridges[first] = Ridge()
                self.ridges[first].fit(samples, samples)
        return {}

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        self._project(features)
        estimates, sources = coarse.solved(features, self.targets.names)
        found = self._relative(estimates)
        for place, rows in enumerate(self._rows(side_by_side(features), found)):
            if ridge := self.ridges.get(int(self._orbits[place].argmax())):
                found[:, place] += ridge.predict(_table(rows))[:, 0]
        found = relative.from_relative(self.targets, found, self.positive)
        found = np.where(np.isfinite(found), found, estimates)
        for block in self.targets.tensors():
            definite = ~_negative_part(estimates[:, block], _ROUNDING).any(axis=(1, 2))
            found[:, block] -= np.reshape(definite, (-1, 1, 1)) * _negative_part(found[:, block])
        return np.where(sources == coarse.ESTIMATED, found, estimates)

    def _relative(self, values: np.ndarray) -> np.ndarray:
        return relative.to_relative(self.targets, values, self.positive)

    def _project(self, features: Mapping[str, Table]) -> None:
        """Set, for each target, the matrix that takes the inputs to their parts for it."""
        names = [name for table in features.values() for name in table.names]
        self._plain = ~coarse.of_the_solve(names)
        self._orbits, self._projections = _projections(
            self.targets.names, tuple(np.array(names)[self._plain].tolist())
        )

    def _rows(self, matrix: np.ndarray, start: np.ndarray) -> list[np.ndarray]:
        """For each target, its inputs from the features and from its own coarse value."""
        plain = matrix[:, self._plain]
        pairs = zip(self._projections, start.T, strict=True)
        return [np.column_stack([plain @ projection, own]) for projection, own in pairs]

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {"names": self.targets.names, "positive": self.positive}
        for first, ridge in self.ridges.items():
            arrays |= {f"{first}.{name}": getattr(ridge, name) for name in Ridge.STORED}
        np.savez(folder / _FILE, firsts=np.array(list(self.ridges), int), **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        with np.load(folder / _FILE) as arrays:
            model.targets, model.positive = Symmetry(arrays["names"].tolist()), arrays["positive"]
            model.ridges = {first: Ridge() for first in arrays["firsts"].tolist()}
            for first, ridge in model.ridges.items():
                vars(ridge).update({name: arrays[f"{first}.{name}"] for name in Ridge.STORED})
        return model


@cache
def _projections(
    targets: tuple[str, ...], features: tuple[str, ...]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which targets the turns exchange, as a square mask; and each one's matrix on the features.

    That is the signed mean of the turns that take the target to the first of its kind. Columns that
    it makes zero, or equal to others, are left out.
    """
    of_targets, of_features = common_turns(targets, features)
    orbits, projections = abs(of_targets).sum(axis=0) > 0, []
    for place, first in enumerate(orbits.argmax(axis=1)):
        own, common = (
            np.tensordot(of_targets[:, n, first], of_features, 1) for n in (place, first)
        )
        kept = np.unique(common, axis=1, return_index=True)[1]
        count = np.count_nonzero(of_targets[:, first, first])
        projections.append(own[:, kept[common[:, kept].any(axis=0)]] / count)
    return orbits, projections


def _table(rows: np.ndarray) -> dict[str, Table]:
    return {"inputs": Table(tuple(map(str, range(rows.shape[1]))), rows)}


def _negative_part(matrices: np.ndarray, allowed: float = 0.0) -> np.ndarray:
    """That of the eigenvalues below -`allowed`, which are found relative to the diagonal."""
    root = np.sqrt(abs(matrices.diagonal(axis1=1, axis2=2)))
    size = root[:, :, None] * root[:, None, :]
    values, vectors = np.linalg.eigh(matrices / np.where(size, size, 1))
    return size * ((vectors * (values * (values < -allowed))[:, None]) @ vectors.mT)
