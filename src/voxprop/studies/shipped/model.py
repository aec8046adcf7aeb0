"""The model behind `voxprop predict`: the tensor model, calibrated on the validation part."""

from pathlib import Path
from typing import Self

from voxprop.prediction.surrogate import Surrogate
from voxprop.training.model import Samples
from voxprop.training.tensor_model import TensorModel, examples

FILE = "stiffness.npz"


class Shipped(TensorModel):
    """It takes one descriptor, the tensor features."""

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        curves = super().fit(train, validation)
        learnt, _ = examples(train)
        self.surrogate = Surrogate.calibrated(self.network, learnt, *examples(validation))
        return curves

    def save(self, folder: Path) -> None:
        self.surrogate.save(folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.surrogate = Surrogate.load(folder / FILE)
        model.network = model.surrogate.network
        return model
