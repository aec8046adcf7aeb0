"""The stiffness paper's baseline: a DenseNet on the voxels, trained with Lightning."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from voxprop.errors import InputError
from voxprop.studies.stiffness import voxels
from voxprop.studies.stiffness.densenet import densenet
from voxprop.training import lightning
from voxprop.training.model import Model, Samples, Table

# Whether each axis occurs an odd number of times in each Voigt index.
_ODD = np.vstack([np.zeros((3, 3), int), 1 - np.eye(3, dtype=int)])


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's, but for `signs`: its flips leave the targets alone.

    `reduce` averages blocks of so many voxels a side. With `anneal` the learning rate rises and
    falls in one cycle over all the epochs.
    """

    seed: int = 0
    blocks: Sequence[int] = (6, 12, 24, 16)
    growth: int = 32
    bottleneck: int = 4
    stem: int = 64
    kernel: int = 7
    reduce: int = 1
    epochs: int = 200
    patience: int = 10
    batch: int = 24
    learning_rate: float = 1e-3
    anneal: bool = False
    clip: float = 0.5
    signs: bool = True


def flip_signs(components: Sequence[str], flips: np.ndarray) -> np.ndarray:
    """Shape (n, components): the factor, 1 or -1, on each Cij when the axes `flips` (n, 3) turn."""
    if wrong := [name for name in components if not re.fullmatch("C[1-6][1-6]", name)]:
        raise InputError(
            f"the sign of {wrong[0]} under a flip is unknown; "
            "set signs: false if a flip leaves the targets alone"
        )
    odd = np.array([_ODD[int(name[1]) - 1] + _ODD[int(name[2]) - 1] for name in components])
    return 1 - 2 * (flips @ odd.T % 2)


def augmented(
    volumes: np.ndarray, targets: Table, rng: np.random.Generator, *, signs: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each periodic cell shifted and flipped at random, and its targets after that."""
    flips = rng.integers(2, size=(len(volumes), 3))
    moved = [
        np.roll(np.flip(each, tuple(np.flatnonzero(flip))), rng.integers(each.shape), (0, 1, 2))
        for each, flip in zip(volumes, flips, strict=True)
    ]
    return np.array(moved), targets.values * (flip_signs(targets.names, flips) if signs else 1)


class CNN(Model):
    """Takes the descriptor `voxels`. `settings` are those of `Settings`; a GPU is used if found."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        self.mean, self.scale = train.targets.values.mean(0), train.targets.values.std(0) + 1e-12
        self._build()
        module = _Module(self, train, validation)
        options = {"max_epochs": self.settings.epochs, "gradient_clip_val": self.settings.clip}
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
        lightning.train(module, module.steps, accelerator=accelerator, **options)
        return module.curves

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        self.network.eval()
        return self.mean + self.scale * self.standard(self.volumes(features))

    def volumes(self, features: Mapping[str, Table]) -> np.ndarray:
        (table,) = features.values()
        return voxels.unpacked(table.values, self.settings.reduce)

    def forward(self, volumes: np.ndarray) -> torch.Tensor:
        """Standardised targets."""
        counts = torch.from_numpy(volumes).to(next(self.network.parameters()).device)[:, None]
        inputs = counts * (2 / self.settings.reduce**3) - 1
        return self.network(inputs.contiguous(memory_format=torch.channels_last_3d))

    @torch.no_grad()
    def standard(self, volumes: np.ndarray) -> np.ndarray:
        batches = np.array_split(volumes, -(-len(volumes) // self.settings.batch))
        return torch.cat([self.forward(batch) for batch in batches]).cpu().numpy()

    def _build(self) -> None:
        names = "blocks", "growth", "bottleneck", "stem", "kernel"
        with torch.random.fork_rng([]):
            torch.manual_seed(self.settings.seed)
            network = densenet(len(self.mean), **{n: getattr(self.settings, n) for n in names})
        self.network = network.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def save(self, folder: Path) -> None:
        weights = lightning.weights_of(self.network)
        np.savez(folder / "network.npz", mean=self.mean, scale=self.scale, **weights)
        (folder / "settings.json").write_text(json.dumps(asdict(self.settings)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(**json.loads((folder / "settings.json").read_text(encoding="utf-8")))
        with np.load(folder / "network.npz") as arrays:
            model.mean, model.scale = arrays["mean"], arrays["scale"]
            model._build()
            lightning.set_weights(model.network, arrays)
        return model


class _Module(lightning.EarlyStopped):
    def __init__(self, model: CNN, train: Samples, validation: Samples) -> None:
        super().__init__(model.network, model.settings.patience)
        self.model, self.settings = model, model.settings
        self.volumes, self.targets = model.volumes(train.features), train.targets
        self.held_out = model.volumes(validation.features), validation.targets.values
        self.rng = np.random.default_rng(self.settings.seed)
        self.steps = max(1, len(train) // self.settings.batch)

    def on_train_epoch_start(self) -> None:
        self.batches = np.array_split(self.rng.permutation(len(self.volumes)), self.steps)

    def training_step(self, step: int) -> torch.Tensor:
        rows = self.batches[step]
        volumes, targets = augmented(
            self.volumes[rows], self.targets.rows(rows), self.rng, signs=self.settings.signs
        )
        predicted = self.model.forward(volumes)
        wanted = torch.from_numpy((targets - self.model.mean) / self.model.scale).to(predicted)
        return torch.nn.functional.mse_loss(predicted, wanted)

    def validation_loss(self) -> float:
        volumes, targets = self.held_out
        wanted = (targets - self.model.mean) / self.model.scale
        return float(np.mean((self.model.standard(volumes) - wanted) ** 2))

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), self.settings.learning_rate, foreach=True)
        steps = self.steps * self.settings.epochs
        return lightning.one_cycle(optimizer, steps) if self.settings.anneal else optimizer
