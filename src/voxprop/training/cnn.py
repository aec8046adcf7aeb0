"""A DenseNet on the voxels, trained with Lightning. It is the stiffness paper's baseline."""

import json
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch

from voxprop.descriptors import voxels
from voxprop.errors import InputError
from voxprop.prediction.symmetry import Symmetry
from voxprop.runtime.code import fingerprint
from voxprop.training import checkpoints, lightning, relative
from voxprop.training.densenet import densenet
from voxprop.training.model import Model, Samples, Table


@dataclass(frozen=True)
class Settings:
    """The network and its training. The defaults are DenseNet-121 with voxprop's augmentation.

    Attributes
    ----------
    blocks, growth, bottleneck, stem, kernel, stride
        The architecture, as `densenet` takes it.
    reduce : int
        The input is averaged over blocks of so many voxels a side: 1, 2 or 4.
    epochs, patience : int
        Training ends after `epochs`, or after `patience` without a lower validation loss.
    anneal : bool
        The learning rate rises and falls in one cycle over all the epochs.
    loss : {"mean", "sum"}
        Of a batch's squared errors. Its gradient is clipped to the norm `clip`.
    flip : float
        The probability that each axis of a training volume is flipped.
    signs : bool
        Whether a flip changes the signs of a tensor's terms, which `Symmetry` knows by name.
    shift : three floats
        The largest periodic shift along x, y and z, as a share of the edge.
    standardise : bool
        Targets get mean 0 and variance 1, and voxels are -1 or 1 in place of 0 or 1.
    relative : bool
        Positive targets are learnt as logarithms, and a tensor's other terms over its diagonal.
    bfloat16 : bool
        Mixed precision, on a GPU or a processor that has bfloat16 instructions.
    checkpoint : bool
        Keep each epoch's state in the cache folder, and continue from it.
    """

    seed: int = 0
    blocks: Sequence[int] = (6, 12, 24, 16)
    growth: int = 32
    bottleneck: int = 4
    stem: int = 64
    kernel: int = 7
    stride: Sequence[int] = (2, 2, 2)
    reduce: int = 1
    epochs: int = 200
    patience: int = 10
    batch: int = 24
    learning_rate: float = 1e-3
    anneal: bool = False
    loss: Literal["mean", "sum"] = "mean"
    clip: float = 0.5
    flip: float = 0.5
    signs: bool = True
    shift: Sequence[float] = (0.5, 0.5, 0.5)
    standardise: bool = True
    relative: bool = False
    bfloat16: bool = False
    checkpoint: bool = False


def augmented(
    volumes: np.ndarray, targets: Table, rng: np.random.Generator, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Each volume flipped at random and shifted as a periodic cell, and its targets after that."""
    flips = (rng.random((len(volumes), 3)) < settings.flip).astype(int)
    reach = np.multiply(settings.shift, volumes.shape[-3:]).astype(int)
    shifts = rng.integers(-reach, np.maximum(reach, 1), flips.shape)
    moved = [
        np.roll(np.flip(each, tuple(np.flatnonzero(flip) - 3)), shift, (-3, -2, -1))
        for each, flip, shift in zip(volumes, flips, shifts, strict=True)
    ]
    signs = Symmetry(targets.names).signs(flips) if settings.signs else 1
    return np.array(moved), targets.values * signs


def _processor_has_bfloat16() -> bool:
    """Without the instructions, mixed precision is many times slower than float32."""
    has = torch.cpu.get_capabilities()
    return any(has.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


class CNN(Model):
    """Takes the descriptor `voxels`. `settings` are those of `Settings`; a GPU is used if found."""

    channels = 1
    names: tuple[str, ...] = ()
    positive = np.zeros(0, bool)  # of the targets that are learnt in relative coordinates

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        if len(train.features) != 1:
            raise InputError("the network takes only the descriptor voxels; give it no features")
        if (packed := next(iter(train.features.values())).values).ndim == 5:
            self.channels = packed.shape[1]
        if self.settings.relative:
            self.names = train.targets.names
            self.positive = relative.are_positive(Symmetry(self.names), train.targets.values)
            train, validation = map(self._relative, (train, validation))
        values = np.ma.masked_invalid(train.targets.values)  # a blank counts in no loss
        self.mean, self.scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if self.settings.standardise:
            self.mean, self.scale = values.mean(0).filled(0), values.std(0).filled(0)
            self.scale[self.scale == 0] = 1e-12
        self._build()
        module = _Module(self, train, validation)
        if epochs := self.settings.epochs - len(module.curves["train_loss"]):
            accelerator = "cuda" if torch.cuda.is_available() else "cpu"
            options = {"max_epochs": epochs, "gradient_clip_val": self.settings.clip}
            lightning.train(module, module.steps, accelerator=accelerator, **options)
        else:
            module.on_train_end()
        if module.checkpoint and module.waited >= self.settings.patience:
            module.checkpoint.unlink(missing_ok=True)  # more epochs would change nothing
        return module.curves

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        self.network.eval()
        found = self.mean + self.scale * self.standard(self.volumes(features))
        if not self.settings.relative:
            return found
        return relative.from_relative(Symmetry(self.names), found, self.positive)

    def _relative(self, part: Samples) -> Samples:
        values = relative.to_relative(Symmetry(self.names), part.targets.values, self.positive)
        return replace(part, targets=Table(self.names, values))

    def volumes(self, features: Mapping[str, Table]) -> np.ndarray:
        (table,) = features.values()
        return voxels.unpacked(table.values, self.settings.reduce)

    def forward(self, volumes: np.ndarray) -> torch.Tensor:
        """The targets, less `mean` and over `scale`."""
        counts = torch.from_numpy(volumes).to(next(self.network.parameters()).device)
        solid = counts.reshape(len(counts), -1, *counts.shape[-3:]) / self.settings.reduce**3
        inputs = 2 * solid - 1 if self.settings.standardise else solid
        mixed = self.settings.bfloat16 and (inputs.is_cuda or _processor_has_bfloat16())
        with torch.autocast(inputs.device.type, torch.bfloat16) if mixed else nullcontext():
            pooled = self.network[:-1](inputs.contiguous(memory_format=torch.channels_last_3d))
        return self.network[-1](pooled.float())  # bfloat16 would leave the targets two digits

    @torch.no_grad()
    def standard(self, volumes: np.ndarray) -> np.ndarray:
        batches = np.array_split(volumes, -(-len(volumes) // self.settings.batch))
        return torch.cat([self.forward(batch) for batch in batches]).cpu().numpy()

    def _build(self) -> None:
        names = "blocks", "growth", "bottleneck", "stem", "kernel", "stride"
        with torch.random.fork_rng([]):
            torch.manual_seed(self.settings.seed)
            layers = {name: getattr(self.settings, name) for name in names}
            network = densenet(len(self.mean), inputs=self.channels, **layers)
        self.network = network.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def save(self, folder: Path) -> None:
        weights = lightning.weights_of(self.network)
        if self.settings.relative:
            weights |= {"names": self.names, "positive": self.positive}
        np.savez(folder / "network.npz", mean=self.mean, scale=self.scale, **weights)
        (folder / "settings.json").write_text(json.dumps(asdict(self.settings)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(**json.loads((folder / "settings.json").read_text(encoding="utf-8")))
        with np.load(folder / "network.npz") as arrays:
            model.mean, model.scale = arrays["mean"], arrays["scale"]
            model.channels = arrays["w.0.weight"].shape[1]
            if model.settings.relative:
                model.names, model.positive = tuple(arrays["names"].tolist()), arrays["positive"]
            model._build()
            lightning.set_weights(model.network, arrays)
        return model


class _Module(lightning.EarlyStopped):
    """Each epoch has a generator of its own, so that a continued fit repeats an unbroken one."""

    def __init__(self, model: CNN, train: Samples, validation: Samples) -> None:
        super().__init__(model.network, model.settings.patience)
        self.model, self.settings = model, model.settings
        self.volumes, self.targets = model.volumes(train.features), train.targets
        self.held_out = model.volumes(validation.features), validation.targets.values
        self.steps = max(1, len(train) // self.settings.batch)
        self.checkpoint: Path | None = None
        self.moments: dict[int, checkpoints.Tensors] = {}
        if self.settings.checkpoint:
            self._resume(train, validation)

    def _resume(self, train: Samples, validation: Samples) -> None:
        decisive = asdict(self.settings) | ({} if self.settings.anneal else {"epochs": None})
        file = checkpoints.path([fingerprint([__name__]), decisive, train, validation])
        if (state := checkpoints.read(file)) is not None:
            if len(state.curves["train_loss"]) > self.settings.epochs:
                return  # a shorter fit starts afresh, and leaves the longer one's state alone
            self.network.load_state_dict(state.weights)
            self.curves, self.moments = state.curves, state.optimizer
            self._least, self._best = min(self.curves["validation_loss"]), state.best
        self.checkpoint = file

    @property
    def waited(self) -> int:
        """The epochs since the lowest validation loss."""
        losses = self.curves["validation_loss"]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0

    def configure_callbacks(self) -> Any:
        return []  # Lightning's early stopping would not know the epochs before a checkpoint

    def on_train_epoch_start(self) -> None:
        self.rng = np.random.default_rng([self.settings.seed, len(self.curves["train_loss"])])
        self.batches = np.array_split(self.rng.permutation(len(self.volumes)), self.steps)

    def training_step(self, step: int) -> torch.Tensor:
        rows = self.batches[step]
        volumes, targets = augmented(
            self.volumes[rows], self.targets.rows(rows), self.rng, self.settings
        )
        predicted = self.model.forward(volumes)
        wanted = torch.from_numpy((targets - self.model.mean) / self.model.scale).to(predicted)
        wanted = torch.where(wanted.isnan(), predicted.detach(), wanted)
        return torch.nn.functional.mse_loss(predicted, wanted, reduction=self.settings.loss)

    def validation_loss(self) -> float:
        volumes, targets = self.held_out
        wanted = (targets - self.model.mean) / self.model.scale
        return float(
            np.mean(np.where(np.isnan(wanted), 0, self.model.standard(volumes) - wanted) ** 2)
        )

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        if self.waited >= self.settings.patience:
            self.trainer.should_stop = True
        elif self.checkpoint:
            moments = self.trainer.optimizers[0].state_dict()["state"]
            state = checkpoints.State(self.network.state_dict(), self._best, moments, self.curves)
            checkpoints.write(self.checkpoint, state)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": self.moments})
        if not self.settings.anneal:
            return optimizer
        both = lightning.one_cycle(optimizer, self.steps * self.settings.epochs)
        optimizer.step()  # without gradients it does nothing, but a scheduler warns if it is first
        for _ in range(self.steps * len(self.curves["train_loss"])):
            both["lr_scheduler"]["scheduler"].step()
        return both
