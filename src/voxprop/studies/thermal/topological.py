"""The thermal paper's chain: diagram, persistence image, principal components, regression."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.decomposition import PCA

from voxprop.errors import InputError
from voxprop.studies.thermal.plate_model import PlateModel
from voxprop.topology.images import persistence_image
from voxprop.training.boosting import CatBoost
from voxprop.training.code2vect import Code2Vect
from voxprop.training.model import Samples, Table

_FITTED = ("centre_", "scale_", "powers_", "coef_", "embedding_", "targets_")


class _OnImages(PlateModel):
    """The images' ranges and components come from the training part alone.

    It predicts from the descriptor `alpha`; `plate` only marks the limits of its use.
    """

    def __init__(
        self, *, seed: int = 0, pixels: int = 20, blur: float = 1.0, modes: int = 3, **settings: Any
    ) -> None:
        self.seed, self.modes, self.settings = seed, modes, settings
        self.arrays = {"pixels": np.array(pixels), "blur": np.array(blur)}

    def images(self, features: Mapping[str, Table]) -> np.ndarray:
        """Shape (samples, pixels, pixels), indexed [birth, lifetime]. Padding weighs nothing."""
        births, lifetimes = ((0.0, float(top)) for top in self.arrays["ranges"])
        size, blur = int(self.arrays["pixels"]), float(self.arrays["blur"])
        diagrams = features["alpha"].values
        return np.array([persistence_image(d, births, lifetimes, size, blur) for d in diagrams])

    def weights(self, features: Mapping[str, Table]) -> np.ndarray:
        images = self.images(features)
        return (images.reshape(len(images), -1) - self.arrays["mean"]) @ self.arrays["modes"].T

    def _reduce(self, train: Samples) -> np.ndarray:
        """Fit the ranges and the components, and return the training part's weights."""
        birth, death = np.moveaxis(train.features["alpha"].values, 2, 0)
        if len(train) < 2 or not death.any():
            raise InputError("the images need two training plates with pores; give more")
        self.arrays["ranges"] = 1.2 * np.array([birth.max(), (death - birth).max()])
        images = self.images(train.features).reshape(len(train), -1)
        pca = PCA(min(self.modes, len(train) - 1), svd_solver="full").fit(images)
        self.arrays |= {"mean": pca.mean_, "modes": pca.components_}
        return pca.transform(images)


class ImageCode2Vect(_OnImages):
    """`settings` are those of `Code2Vect`."""

    def learn(self, train: Samples, validation: Samples) -> dict[str, np.ndarray]:
        fitted = Code2Vect(**self.settings).fit(self._reduce(train), train.targets.values[:, 0])
        kept = (*_FITTED, "n_neighbors", "power", "n_features_in_", "stress_")
        return self.arrays | {f"map.{name}": np.array(getattr(fitted, name)) for name in kept}

    @property
    def regressor(self) -> Code2Vect:
        regressor = Code2Vect()
        for name, values in self.arrays.items():
            if name.startswith("map."):
                setattr(regressor, name.removeprefix("map."), values[()])
        return regressor

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return self.regressor.predict(self.weights(features))[:, None]


class ImageCatBoost(_OnImages):
    """`settings` are CatBoost's. It stops on the validation part."""

    def learn(self, train: Samples, validation: Samples) -> dict[str, np.ndarray]:
        if not len(validation):
            raise InputError("CatBoost stops on a validation part; give its split a share for one")
        parts = (self._reduce(train), train), (self.weights(validation.features), validation)
        self.trees = CatBoost(seed=self.seed, **self.settings)
        self.trees.fit(*(Samples(_named(weights), part.targets) for weights, part in parts))
        return self.arrays

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return self.trees.predict(_named(self.weights(features)))

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.trees.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = super().load(folder)
        model.trees = CatBoost.load(folder)
        return model


def _named(weights: np.ndarray) -> dict[str, Table]:
    return {"weights": Table(tuple(map(str, range(weights.shape[1]))), weights)}
