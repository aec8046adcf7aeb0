"""Gradient-boosted trees (CatBoost; Prokhorenkova et al., arXiv 1706.09516)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from catboost import CatBoostRegressor

from voxprop.training.model import ArrayModel, Samples, Table, side_by_side


class CatBoost(ArrayModel):
    """One ensemble for all targets under the MultiRMSE loss. `settings` are CatBoost's own.

    Targets are standardised, so that small components weigh as much as large ones, and constant
    features and targets are set aside; both by the training part alone. The ensemble is cut at the
    tree with the least validation loss.
    """

    FILE, STORED = "scaling.npz", ("columns", "mean", "scale")

    def __init__(self, *, seed: int = 0, **settings: Any) -> None:
        self.trees = CatBoostRegressor(
            loss_function="MultiRMSE",
            random_seed=seed,
            thread_count=1,
            allow_writing_files=False,
            logging_level="Silent",
            **settings,
        )

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        self.columns = np.flatnonzero(np.ptp(side_by_side(train.features), axis=0) > 0)
        targets = train.targets.values
        self.mean = targets.mean(axis=0)
        self.scale = np.where(np.ptp(targets, axis=0) > 0, targets.std(axis=0), 0.0)
        self.trees.fit(*self._pair(train), eval_set=self._pair(validation), use_best_model=True)
        for key in ("model_guid", "train_finish_time", "training"):  # equal fits, equal files
            del self.trees.get_metadata()[key]
        curves = self.trees.get_evals_result()
        return {
            "train_loss": curves["learn"]["MultiRMSE"],
            "validation_loss": curves["validation"]["MultiRMSE"],
        }

    def _pair(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        varies = self.scale > 0
        standard = (samples.targets.values - self.mean)[:, varies] / self.scale[varies]
        return side_by_side(samples.features)[:, self.columns], standard

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        matrix = side_by_side(features)[:, self.columns]
        standard = np.zeros((len(matrix), len(self.mean)))
        standard[:, self.scale > 0] = self.trees.predict(matrix, thread_count=1).reshape(
            len(matrix), -1
        )
        return self.mean + self.scale * standard

    def save(self, folder: Path) -> None:
        self.trees.save_model(str(folder / "trees.cbm"))
        super().save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = super().load(folder)
        model.trees = CatBoostRegressor().load_model(str(folder / "trees.cbm"))
        return model
