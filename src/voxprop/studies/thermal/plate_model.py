"""Models of a plate's K22 that know what they were trained on, and their use on a new image."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.code import resolve
from voxprop.training import saved
from voxprop.training.model import Model, Samples, Table
from voxprop.volume import Volume

MARGIN = 0.25  # of a feature's range in training, on either side
FOLDS = 5


class PlateModel(Model):
    """Its state is `arrays`, among them the range of the descriptor `plate` in training."""

    arrays: dict[str, np.ndarray]
    _fitted_on: tuple[Samples, Samples] | None = None

    @abstractmethod
    def learn(self, train: Samples, validation: Samples) -> dict[str, np.ndarray]:
        """The arrays that `predict` needs."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        if "plate" not in train.features or train.targets.names != ("K22",):
            raise InputError(
                f"{type(self).__name__} learns K22 of plates; give it that target alone, "
                "and the descriptor plate"
            )
        seen = train.features["plate"].values
        self.arrays = self.learn(train, validation) | {"low": seen.min(0), "high": seen.max(0)}
        self._fitted_on = train, validation
        return {}

    def check(self, plate: Table) -> None:
        """Refuse a plate with a feature well outside its range in training."""
        low, high, (values,) = self.arrays["low"], self.arrays["high"], plate.values
        slack = MARGIN * (high - low) + 0.01 * np.maximum(abs(low), abs(high))
        # The geometry comes last, and is the easiest to read.
        for i in np.flatnonzero((values < low - slack) | (values > high + slack))[::-1]:
            raise InputError(
                f"the image is unlike the model's training plates: its {plate.names[i]} is "
                f"{values[i]:.4g}, and theirs {low[i]:.4g} to {high[i]:.4g}; leave out --model"
            )

    def save(self, folder: Path) -> None:
        """With the `error` of a cross-validation, which only a model that is kept is worth."""
        if self._fitted_on:
            self.arrays["error"] = np.array(self._cross_validate(*self._fitted_on))
        np.savez(folder / "arrays.npz", allow_pickle=False, **self.arrays)

    def _cross_validate(self, train: Samples, validation: Samples) -> float:
        errors, folds = [], np.arange(len(train)) % FOLDS
        for fold in np.unique(folds):
            twin, left_out = copy.deepcopy(self), train.rows(folds == fold)
            twin.fit(train.rows(folds != fold), validation)
            errors.append(twin.predict(left_out.features) / left_out.targets.values - 1)
        return float(abs(np.concatenate(errors)).mean())

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        with np.load(folder / "arrays.npz") as arrays:
            model.arrays = dict(arrays)
        return model


@dataclass(frozen=True)
class Estimate:
    """K_xx and K_yy under the `uniform` boundary condition, in the unit of `k`.

    `error` is the model's mean relative error in a cross-validation on its `n_train` plates.
    """

    xx: float
    yy: float
    error: float
    n_train: int


def estimate(folder: str | Path, volume: Volume, materials: Mapping[int, float]) -> Estimate:
    """Apply a model that the thermal study saved. K_xx is K_yy of the transposed image.

    `materials` has the conductivity of each label in the image. The result is proportional to the
    solid's, which therefore need not be that of the training plates.
    """
    model, card = saved.load(folder)
    if not isinstance(model, PlateModel) or not {*card["descriptors"]} <= {"plate", "alpha"}:
        raise InputError(
            f"{folder} is no model of a plate's conductivity; give one from models/PROFILE/thermal"
        )
    conductivities = set(materials.values())
    if len(conductivities) != 2 or 0 not in conductivities:
        raise InputError("the model knows one conductor with insulating pores; leave out --model")
    solid = np.isin(volume.labels, [label for label, k in materials.items() if k])
    calls = card["descriptors"]
    ratio = max(conductivities) / calls["plate"]["options"]["materials"]["1"]["k"]

    def table(name: str, image: np.ndarray) -> Table:
        describe = resolve(f"voxprop.descriptors.{name}:compute")
        found = describe(Volume(image, volume.voxel_size), **calls[name]["options"])
        return Table(found.names, found.values[None])

    def along_y(image: np.ndarray) -> float:
        model.check(plate := table("plate", image))
        features = {name: plate if name == "plate" else table(name, image) for name in calls}
        return ratio * model.predict(features).item()

    yy, xx = along_y(solid), along_y(solid.swapaxes(0, 1))
    return Estimate(xx, yy, float(model.arrays["error"]), card["n_train"])
