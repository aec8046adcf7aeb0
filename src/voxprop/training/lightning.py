"""What the networks share: a quiet Lightning run, and early stopping."""

import logging
import math
import warnings
from abc import abstractmethod
from typing import Any

import pytorch_lightning as pl
import torch


def train(module: pl.LightningModule, steps: int, **options: Any) -> None:
    """Epochs of `steps` calls of `training_step`, which draws its own batches, on one thread.

    `options` are the Trainer's.
    """
    torch.set_num_threads(1)
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        pl.Trainer(devices=1, barebones=True, **options).fit(module, range(steps))


class Watched(pl.LightningModule):
    """Stops after `patience` epochs without a lower validation loss, at its best weights."""

    def __init__(self, network: torch.nn.Module, patience: int) -> None:
        super().__init__()
        self.network, self.patience = network, patience
        self.curves: dict[str, list[float]] = {"train_loss": [], "validation_loss": []}
        self._losses: list[float] = []
        self._least, self._waited = math.inf, 0
        self._keep()

    @abstractmethod
    def validation_loss(self) -> float:
        """Called after each epoch, without gradients and with the network in evaluation mode."""

    def on_train_batch_end(self, outputs: Any, *_: object) -> None:
        self._losses.append(float(outputs["loss"]))

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        self.network.eval()
        loss = self.validation_loss()
        self.network.train()
        self.curves["train_loss"].append(sum(self._losses) / len(self._losses))
        self.curves["validation_loss"].append(loss)
        self._losses.clear()
        self._waited += 1
        if loss < self._least:
            self._least, self._waited = loss, 0
            self._keep()
        self.trainer.should_stop = self._waited >= self.patience

    def on_train_end(self) -> None:
        self.network.load_state_dict(self._best)

    def _keep(self) -> None:
        self._best = {name: value.clone() for name, value in self.network.state_dict().items()}
