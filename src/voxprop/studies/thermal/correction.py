"""Physical estimates of a plate's conductivity: as they are, and with a learnt correction."""

from collections.abc import Mapping, Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.studies.thermal.plate_model import PlateModel
from voxprop.training.model import Samples, Table, standardisation


class Formula(PlateModel):
    """One of the descriptor's estimates. Nothing is learnt."""

    def __init__(self, *, seed: int = 0, estimate: str = "maxwell") -> None:
        self.estimate = estimate

    def learn(self, train: Samples, validation: Samples) -> dict[str, np.ndarray]:
        return {"base": _columns(train.features["plate"], [f"estimate/{self.estimate}"])}

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return features["plate"].values[:, self.arrays["base"]]


class Correction(Formula):
    """The estimate times the exponential of a ridge regression, which keeps it positive.

    The regression sees the `features` whose names start as given, with other estimates as
    logarithms of their ratio to this one. Its penalty is chosen by leaving one out in training.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        estimate: str = "coarse",
        features: Sequence[str] = ("estimate", "spectrum", "geometry"),
    ) -> None:
        self.estimate, self.features = estimate, features

    def learn(self, train: Samples, validation: Samples) -> dict[str, np.ndarray]:
        from sklearn.linear_model import RidgeCV  # predicting needs only the base install

        plate = train.features["plate"]
        self.arrays = super().learn(train, validation) | {"used": _columns(plate, self.features)}
        inputs = self._inputs(plate)
        centre, scale = standardisation(inputs)
        wanted = np.log(train.targets.values / super().predict(train.features)).ravel()
        ridge = RidgeCV(np.logspace(-1, 3, 9)).fit((inputs - centre) / scale, wanted)
        fitted = {"slopes": ridge.coef_, "intercept": np.array(ridge.intercept_)}
        return self.arrays | fitted | {"centre": centre, "scale": scale}

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        fitted = self.arrays
        standard = (self._inputs(features["plate"]) - fitted["centre"]) / fitted["scale"]
        exponent = standard.clip(-4, 4) @ fitted["slopes"] + fitted["intercept"]
        return super().predict(features) * np.exp(exponent)[:, None]

    def _inputs(self, plate: Table) -> np.ndarray:
        values, estimates = plate.values.copy(), _columns(plate, ["estimate"])
        values[:, estimates] = np.log(values[:, estimates] / values[:, self.arrays["base"]])
        return values[:, self.arrays["used"]]


def _columns(plate: Table, starts: Sequence[str]) -> np.ndarray:
    for start in starts:
        if not any(name.startswith(start) for name in plate.names):
            raise InputError(f"a plate has no feature {start}; use {', '.join(plate.names)}")
    return np.flatnonzero([name.startswith(tuple(starts)) for name in plate.names])
