"""Training the tensor model with Lightning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from voxprop.descriptors.tensors import TENSORS, Blocks
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import (
    COLUMNS,
    FRAMES,
    ROWS,
    from_coordinates,
    pack,
    to_coordinates,
    unpack,
)
from voxprop.prediction.network import ESTIMATES, PARTS, STEP, Network, Scaling, forward
from voxprop.training import lightning

EPOCHS = 10
_IS_COUPLING = (COLUMNS > 2) & (ROWS != COLUMNS)

Examples = tuple[Blocks, np.ndarray]
"""The features of n structures, and their Voigt stiffness, shape (n, 6, 6)."""


@dataclass(frozen=True)
class Settings:
    """`couplings` weighs those components in the loss. `relative` is the power of the tensor's
    norm by which its error is divided: 1 for relative error, 0 for absolute. A structure is
    drawn in proportion to its edge to the power `by_size`."""

    seed: int = 0
    parts: Sequence[str] = PARTS
    symmetry: bool = True
    members: int = 1
    width: int = 96
    steps: int = 1500
    batch: int = 96
    learning_rate: float = 4e-3
    weight_decay: float = 0.3
    couplings: float = 1.0
    relative: float = 1.0
    by_size: float = 0.0


def fit(
    train: Examples, validation: Examples, settings: Settings
) -> tuple[Network, dict[str, list[float]]]:
    """The network after a fixed number of steps, and its losses. `validation` is only scored."""
    blocks, matrices = train
    estimates = {TENSORS[name] for name in blocks.names if name in ESTIMATES}
    if not set(settings.parts) <= set(PARTS) or estimates.isdisjoint(settings.parts):
        raise InputError(
            f"the tensor model cannot use the parts {list(settings.parts)}; "
            f"choose from {', '.join(PARTS)}, with one of {', '.join(sorted(estimates))}"
        )
    scaling = Scaling.fit(blocks, to_coordinates(matrices, unpack(blocks.bound)), settings.parts)
    module = _Module(
        _tensors(train, scaling, settings), _tensors(validation, scaling, settings), settings
    )
    lightning.train(module, -(-settings.steps // EPOCHS), accelerator="cpu", max_epochs=EPOCHS)
    weights = {name: value.detach().numpy() for name, value in module.weights.items()}
    return Network(scaling, weights, len(module.frames)), module.curves


def importance(blocks: Blocks, by_size: float) -> np.ndarray:
    """Each structure's mean edge to the power `by_size`, shape (n,)."""
    log_edges = np.diagonal(unpack(blocks.tensors[:, blocks.names.index("sections")]), 0, 1, 2)
    return np.exp(by_size * log_edges[:, :3].mean(1))


def _tensors(examples: Examples, scaling: Scaling, settings: Settings) -> list[torch.Tensor]:
    """Inputs, the wanted correction, the matrix that turns its error into the tensor's, and odds.

    With that Jacobian the loss is the Frobenius error, to first order, and needs no eigenvectors.
    """
    blocks, matrices = examples
    estimate, invariants, anisotropy = scaling(blocks)
    bound = unpack(blocks.bound)
    coordinates = to_coordinates(matrices, bound)
    moved = from_coordinates(coordinates[:, None] + 1e-5 * np.eye(22, 21), bound[:, None])
    jacobian = pack(moved[:, :21] - moved[:, 21:]) / 1e-5 * STEP
    jacobian *= np.sqrt(1 + (ROWS != COLUMNS)) * np.where(_IS_COUPLING, settings.couplings, 1)
    norms = np.linalg.norm(matrices, axis=(1, 2))
    jacobian /= (norms**settings.relative * norms.mean() ** (1 - settings.relative))[:, None, None]
    arrays = invariants, anisotropy, (coordinates - estimate) / STEP, jacobian
    odds = importance(blocks, settings.by_size)
    return [
        torch.tensor(array, dtype=torch.float32) for array in (*arrays, odds.cumsum() / odds.sum())
    ]


class _Module(pl.LightningModule):
    """All members at once. Each draws its own batches, with each structure in a random frame."""

    def __init__(
        self, train: list[torch.Tensor], validation: list[torch.Tensor], settings: Settings
    ) -> None:
        super().__init__()
        self.examples, self.settings = {"train": train, "validation": validation}, settings
        self.frames = torch.tensor(FRAMES[: None if settings.symmetry else 1], dtype=torch.float32)
        self.random = torch.Generator().manual_seed(settings.seed)
        self.curves: dict[str, list[float]] = {f"{part}_loss": [] for part in self.examples}
        self.weights = torch.nn.ParameterDict()
        inputs, width = train[0].shape[1] + train[1][0].numel(), settings.width
        layers = (inputs, width, 0.5), (width, width, 0.6), (width, 21, 0.06)
        for layer, (rows, columns, gain) in enumerate([*layers, (width, len(train[1][0]), 0.0)], 1):
            shape = settings.members, rows, columns
            values = torch.randn(shape, generator=self.random) * gain / shape[1] ** 0.5
            self.weights[f"w{layer}"] = torch.nn.Parameter(values)
            self.weights[f"b{layer}"] = torch.nn.Parameter(torch.zeros(shape[0], 1, shape[2]))

    def loss(self, part: str, batch: int) -> torch.Tensor:
        shape = self.settings.members, batch
        *examples, odds = self.examples[part]
        rows = torch.searchsorted(odds, torch.rand(shape, generator=self.random))
        frames = self.frames[torch.randint(len(self.frames), shape, generator=self.random)]
        invariants, anisotropy, wanted, jacobian = (each[rows] for each in examples)
        inputs = torch.cat([invariants, (anisotropy @ frames).flatten(2)], 2)
        steps = forward(dict(self.weights), inputs, torch.nn.functional.silu)
        error = (frames * steps[:, :, None]).sum(3) - wanted
        return (error[..., None] * jacobian).sum(2).norm(dim=2).mean()

    def training_step(self, batch: int) -> torch.Tensor:
        return self.loss("train", self.settings.batch)

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        # With a generator of its own, scoring leaves the training untouched.
        training, self.random = self.random, torch.Generator().manual_seed(0)
        for part in self.examples:
            self.curves[f"{part}_loss"].append(float(self.loss(part, 512)))
        self.random = training

    def configure_optimizers(self) -> Any:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        optimizer = torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=True)
        return lightning.one_cycle(optimizer, int(self.trainer.estimated_stepping_batches))
