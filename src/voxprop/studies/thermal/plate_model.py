"""Models of a plate's K22 and their use on a new image."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from voxprop.descriptors.plate import solid_plate
from voxprop.errors import InputError
from voxprop.prediction.applicability import NotApplicable, Tolerance
from voxprop.prediction.estimate import Estimate
from voxprop.prediction.saved import StudyModel
from voxprop.training.model import Model, Samples
from voxprop.volume import Volume

TOLERANCE = Tolerance(of_range=0.25, of_size=0.01)
FOLDS = 5


class PlateModel(Model):
    """Its state is `arrays`. Once saved, they include its mean relative `error`."""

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
        self.arrays = self.learn(train, validation)
        self._fitted_on = train, validation
        return {}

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


def estimate(saved: StudyModel, volume: Volume, materials: Mapping[int, float]) -> Estimate:
    """Estimate K_xx and K_yy under uniform-gradient Dirichlet conditions, in the unit of k.

    Parameters
    ----------
    saved : StudyModel
        A model of the thermal study. K_xx is its K22 of the transposed image.
    volume : Volume
        A square image, one voxel thick.
    materials : mapping of int to float
        Each label's conductivity. The result is proportional to the solid's, which therefore need
        not be that of the training plates.
    """
    if not isinstance(saved.model, PlateModel):
        raise InputError(
            f"{saved.folder} is no model of a plate's conductivity; "
            "give one from models/PROFILE/thermal"
        )
    conductivities = set(materials.values())
    if len(conductivities) != 2 or 0 not in conductivities:
        raise NotApplicable("the model knows one conductor with insulating pores; use the solver")
    solid = np.isin(volume.labels, [label for label, k in materials.items() if k])
    ratio = max(conductivities) / saved.card["materials"]["1"]["k"]
    plate = solid_plate(Volume(solid, volume.voxel_size))
    # Conductivity does not depend on scale, so the plate gets the training plates' pixel.
    pixel = saved.card["survey"]["voxel_size"], saved.card["survey"]["unit"]
    images = Volume(plate, *pixel), Volume(plate.T, *pixel)
    yy, xx = (saved.estimate(saved.features(image, TOLERANCE)) for image in images)
    values, margins = ratio * np.hstack([[k.values, k.margins] for k in (xx, yy)])
    return Estimate(("K_xx", "K_yy"), values, margins, yy.coverage)
