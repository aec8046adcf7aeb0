"""What the networks share: a quiet Lightning run, early stopping, and weights as arrays."""

import logging
import math
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.plugins.environments import LightningEnvironment


def train(module: pl.LightningModule, steps: int, **options: Any) -> None:
    """Epochs of `steps` calls of `training_step`, which draws its own batches, on one thread.

    `options` are the Trainer's.
    """
    torch.set_num_threads(1)
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        pl.Trainer(
            devices=1,
            plugins=LightningEnvironment(),  # or it takes a SLURM job's tasks for its own ranks
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **options,
        ).fit(module, range(steps))


def one_cycle(optimizer: torch.optim.Optimizer, steps: int) -> Any:
    """For `configure_optimizers`: the learning rate rises to the optimizer's, and falls."""
    peak = optimizer.defaults["lr"]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, peak, steps, pct_start=0.15)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def weights_of(network: torch.nn.Module) -> dict[str, Any]:
    """A network's state, for `numpy.savez`."""
    return {f"w.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def set_weights(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """The inverse of `weights_of`."""
    network.load_state_dict({n: torch.from_numpy(arrays[f"w.{n}"]) for n in network.state_dict()})


class EarlyStopped(pl.LightningModule):
    """Stops after `patience` epochs without a lower validation loss, at its best weights.

    These stay in memory, since Lightning's checkpoints are pickles on disk.
    """

    def __init__(self, network: torch.nn.Module, patience: int) -> None:
        super().__init__()
        self.network, self.patience = network, patience
        self.curves: dict[str, list[float]] = {"train_loss": [], "validation_loss": []}
        self._losses: list[float] = []
        self._least, self._best = math.inf, deepcopy(network.state_dict())

    @abstractmethod
    def validation_loss(self) -> float:
        """Called after each epoch, without gradients and with the network in evaluation mode."""

    def configure_callbacks(self) -> pl.Callback:
        return EarlyStopping("validation_loss", patience=self.patience, check_finite=False)

    def on_train_batch_end(self, outputs: Any, *_: object) -> None:
        self._losses.append(float(outputs["loss"]))

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        self.network.eval()
        self.log("validation_loss", loss := self.validation_loss())
        self.network.train()
        self.curves["train_loss"].append(sum(self._losses) / len(self._losses))
        self.curves["validation_loss"].append(loss)
        self._losses.clear()
        if loss < self._least:
            self._least, self._best = loss, deepcopy(self.network.state_dict())

    def on_train_end(self) -> None:
        self.network.load_state_dict(self._best)
