"""NINDEN, the electrode paper's network on nine persistence images, trained with Lightning."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from voxprop.errors import InputError
from voxprop.runtime.cache import digest
from voxprop.studies.electrode.branches import DIMENSIONS, Branches
from voxprop.studies.electrode.scaling import Scale
from voxprop.topology.weighted import arctan_images, extent
from voxprop.training import lightning
from voxprop.training.model import Model, Samples, Table

_ARRAYS = ("limits", "centre", "brightness")
_FAINT = 1e-3  # of a diagram's brightest pixel
_KEPT = 9  # sets of images: the three parts of three splits
_latest: dict[str, tuple[np.ndarray, np.ndarray]] = {}


@dataclass(frozen=True)
class Settings:
    """`c`, `power` and `sigma` are those of `arctan_images`. Widths are exponents of two.

    The learning rate follows a cosine that restarts after `cycle` epochs, and each cycle is
    `t_mult` times as long as the last. Training stops at the end of a cycle whose last `patience`
    epochs brought no lower validation loss, or else after `epochs`. An epoch has so many `batches`
    whatever the number of samples, so that settings found on a few serve for many. With `bfloat16`
    a processor that has that type uses it for the matrix products of training.
    """

    seed: int = 0
    pixels: int = 32
    c: float = 10.0
    power: int = 1
    sigma: float = 0.03
    image_width: int = 7
    phase_width: int = 7
    main_width: int = 7
    encoding: int = 5
    image_dropout: float = 0.2
    phase_dropout: float = 0.2
    main_dropout: float = 0.2
    activation: str = "selu"
    learning_rate: float = 1.2e-3
    weight_decay: float = 0.172
    cycle: int = 25
    t_mult: int = 2
    epochs: int = 200
    patience: int = 4
    batches: int = 24
    bfloat16: bool = False


class Ninden(Model):
    """One target from the descriptor `diagrams`. `settings` are those of `Settings`.

    The images' ranges, mean and brightness, and the target's scale come from the training part.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        if len(train.targets.names) != 1 or len(train) < 2 or not len(validation):
            raise InputError(
                "NINDEN fits one target, and needs two samples and a validation part; "
                "give each target a group of its own, and the split a share for validation"
            )
        self.scale = Scale.fit(train.targets.values)
        self.limits, drawn = _drawn(train.features, None, self.settings)
        self.brightness = drawn.max(axis=(0, 2)).clip(1e-20)
        self.centre = drawn.mean(axis=0)
        lit = _lit_pixels(drawn.max(axis=0) / self.brightness[:, None])
        images, held_out = (
            each.take_along_dim(lit[None], dim=2)
            for each in (self._standard(drawn), self.images(validation.features))
        )
        wanted = [
            torch.from_numpy(self.scale.apply(part.targets.values[:, 0])).float()
            for part in (train, validation)
        ]
        with torch.random.fork_rng([]), _matmul_precision(self.settings.bfloat16):
            torch.manual_seed(self.settings.seed)
            self._build(lit.shape[1])
            parts = (images, wanted[0]), (held_out, wanted[1])
            module = _Module(self.network, self.settings, *parts)
            lightning.train(
                module, module.steps, accelerator="cpu", max_epochs=self.settings.epochs
            )
        self.network.widen(lit, self.settings.pixels**2)
        return module.curves

    @torch.no_grad()
    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        scaled = self.network.eval()(self.images(features)).double().numpy()
        return self.scale.invert(scaled)[:, None]

    def images(self, features: Mapping[str, Table]) -> torch.Tensor:
        """Shape (samples, diagrams, pixels)."""
        return self._standard(_drawn(features, self.limits, self.settings)[1])

    def _standard(self, images: np.ndarray) -> torch.Tensor:
        """Centred, so that the first normalisations' means do not drift with the weights."""
        centred = torch.from_numpy(images) - torch.from_numpy(self.centre)
        return centred.div_(torch.from_numpy(self.brightness)[:, None])

    def _build(self, pixels: int) -> None:
        s = self.settings
        self.network = Branches(
            len(self.limits) // DIMENSIONS,
            pixels,
            (2**s.image_width, 2**s.phase_width, 2**s.main_width),
            2**s.encoding,
            (s.image_dropout, s.phase_dropout, s.main_dropout),
            s.activation,
        )

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        np.savez(folder / "network.npz", **arrays, **lightning.weights_of(self.network))
        facts = {"settings": asdict(self.settings), "scale": asdict(self.scale)}
        (folder / "settings.json").write_text(json.dumps(facts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "settings.json").read_text(encoding="utf-8"))
        model = cls(**facts["settings"])
        model.scale = Scale(**facts["scale"])
        with np.load(folder / "network.npz") as arrays:
            vars(model).update({name: arrays[name] for name in _ARRAYS})
            model._build(model.settings.pixels**2)
            lightning.set_weights(model.network, arrays)
        return model


def _drawn(
    features: Mapping[str, Table], limits: np.ndarray | None, s: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Each diagram's limits, its own unless given, and the images within them.

    The latest are kept, as the fits of all seeds and most targets need the same.
    """
    if "diagrams" not in features:
        raise InputError("NINDEN reads diagrams; add them to its method's descriptors")
    values, options = features["diagrams"].values, (s.pixels, s.c, s.power, s.sigma)
    if (key := digest([values, limits, options])) not in _latest:
        diagrams = np.ascontiguousarray(np.moveaxis(values, 3, 0))
        if limits is None:
            limits = np.array([extent(bars) for bars in diagrams])
        images = [arctan_images(*pair, *options) for pair in zip(diagrams, limits, strict=True)]
        _latest[key] = limits, np.stack(images, axis=1).reshape(len(values), len(diagrams), -1)
        if len(_latest) > _KEPT:
            del _latest[next(iter(_latest))]
    return _latest[key]


def _lit_pixels(brightest: np.ndarray) -> torch.Tensor:
    """From each pixel's brightest value, shape (diagrams, pixels), the pixels worth a weight.

    About half are dark in every training image. All diagrams keep as many as the fullest needs.
    """
    count = (brightest > _FAINT).sum(axis=1).max(initial=1)
    return torch.from_numpy(np.argsort(-brightest, axis=1, kind="stable")[:, :count])


@contextmanager
def _matmul_precision(bfloat16: bool) -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium" if bfloat16 else "highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


Pair = tuple[torch.Tensor, torch.Tensor]


class _Module(lightning.EarlyStopped):
    network: Branches

    def __init__(self, network: Branches, settings: Settings, train: Pair, held_out: Pair) -> None:
        super().__init__(network, settings.patience)
        self.settings, (images, self.wanted), self.held_out = settings, train, held_out
        self.images = images.transpose(0, 1).contiguous()  # as the first layer reads them
        self.steps = max(1, min(settings.batches, len(images) // 2))
        self.curves["learning_rate"] = []

    def on_train_epoch_start(self) -> None:
        self.network.reset_running_stats()
        self.batches = torch.randperm(len(self.wanted)).tensor_split(self.steps)
        self.curves["learning_rate"].append(float(self.schedule.get_last_lr()[0]))
        self.ends_cycle = self.schedule.T_cur + 1 == self.schedule.T_i

    def configure_callbacks(self) -> Any:
        """Not the usual early stopping, which the rise in loss after a restart would trigger."""
        return []

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        losses = self.curves["validation_loss"]
        if self.ends_cycle and np.argmin(losses) < len(losses) - self.patience:
            self.trainer.should_stop = True

    def training_step(self, step: int) -> torch.Tensor:
        rows = self.batches[step]
        predicted = self.network(self.images.index_select(1, rows).transpose(0, 1))
        return torch.nn.functional.mse_loss(predicted, self.wanted[rows])

    def validation_loss(self) -> float:
        images, wanted = self.held_out
        return float(torch.nn.functional.mse_loss(self.network(images), wanted))

    def configure_optimizers(self) -> Any:
        s = self.settings
        optimizer = torch.optim.AdamW(
            self.parameters(), s.learning_rate, weight_decay=s.weight_decay, fused=True
        )
        restarts = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts
        self.schedule = restarts(optimizer, s.cycle, s.t_mult)
        return [optimizer], [self.schedule]
