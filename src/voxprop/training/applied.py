"""A study's saved model applied to a volume, if that is like the ones it learnt from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.training import saved
from voxprop.training.model import Model, Table
from voxprop.volume import survey
from voxprop.volume.core import Volume, as_volume
from voxprop.volume.stored import listed

RANGES = "ranges.npz"
# A volume is unfamiliar if over this share of a descriptor's features lie beyond their range in
# training by more than this part of that range.
MOST_OUTSIDE, SLACK = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class Estimate:
    """`margins` hold 90% of the study's errors on its test folds; NaN if it scored too few."""

    names: tuple[str, ...]
    values: np.ndarray
    margins: np.ndarray


def write_ranges(folder: Path, features: Mapping[str, Table]) -> None:
    """Each feature's lowest and highest value. Diagrams and images have no columns to bound."""
    ranges: dict[str, Any] = {
        name: [table.values.min(0), table.values.max(0)]
        for name, table in features.items()
        if table.values.ndim == 2
    }
    np.savez_compressed(folder / RANGES, **ranges)


@dataclass(frozen=True, eq=False)
class StudyModel:
    """What the train stage saved."""

    folder: Path
    model: Model
    card: dict[str, Any]
    ranges: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "StudyModel":
        """From the model's folder, or from any above it that holds no other."""
        folders = sorted(card.parent for card in Path(path).rglob("model.json"))
        if len(folders) > 1:
            raise InputError(f"{path} holds {len(folders)} models; choose from {listed(folders)}")
        folder = folders[0] if folders else Path(path)
        model, card = saved.load(folder)
        try:
            for descriptor in card["descriptors"].values():
                saved.named(descriptor["path"], "descriptor", folder)
            needed = "survey", "reading", "suffixes", "select", "targets", "margins", "materials"
            card = card | {key: card[key] for key in (*needed, "unit", "n_train", "n_validation")}
            with np.load(folder / RANGES) as ranges:
                return cls(folder, model, card, dict(ranges))
        except InputError:
            raise
        except Exception as error:
            raise saved.unusable(folder, error) from None

    def reading(self, file: Path) -> dict[str, Any]:
        """The options of `load` with which the study read files of this kind."""
        return self.card["reading"] if survey.kind_of(file) in self.card["suffixes"] else {}

    def predict(self, volume: Volume | ArrayLike) -> Estimate:
        """Raises an InputError for a volume unlike the training data."""
        return self.estimate(self.features(volume))

    def features(self, volume: Volume | ArrayLike) -> dict[str, Table]:
        known = self.card["survey"]
        volume = survey.as_zeros_and_ones(as_volume(volume), known["fractions"])
        survey.require_alike(known, volume)
        return {name: self._described(name, volume) for name in self.card["descriptors"]}

    def estimate(self, features: Mapping[str, Table]) -> Estimate:
        margins = np.array([self.card["margins"].get(n) for n in self.card["targets"]], float)
        return Estimate(tuple(self.card["targets"]), self.model.predict(features)[0], margins)

    def _described(self, name: str, volume: Volume) -> Table:
        descriptor = self.card["descriptors"][name]
        compute = saved.named(descriptor["path"], "descriptor", self.folder)
        found = compute(volume, **descriptor["options"])
        if isinstance(found, Features):
            found = found.select(**self.card["select"])
        if name in self.ranges:
            low, high = self.ranges[name]
            if low.shape != found.values.shape:
                raise InputError(f"the descriptor {name} has changed; train the model again")
            slack = SLACK * (high - low) + 1e-6 * abs(high) + 1e-12
            outside = np.mean((found.values < low - slack) | (found.values > high + slack))
            if outside > MOST_OUTSIDE:
                raise InputError(
                    f"the structure is unlike those that the model learnt from, in {outside:.0%} "
                    f"of the features of {name}; use a solver, or train on such volumes too"
                )
        return Table(tuple(found.names), np.asarray(found.values)[None])
