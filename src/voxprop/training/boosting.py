"""Gradient-boosted trees (CatBoost; Prokhorenkova et al., arXiv 1706.09516)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from catboost import CatBoostRegressor

from voxprop.errors import InputError
from voxprop.training.model import ArrayModel, Samples, Table, side_by_side

ROUNDS, BINS = 3, 8  # of the screening
_PILOT = {"iterations": 40, "learning_rate": 0.2, "depth": 4, "border_count": 15, "rsm": 0.2}


class CatBoost(ArrayModel):
    """One ensemble for all targets under the MultiRMSE loss. `settings` are CatBoost's own.

    Targets are standardised, so that small components weigh as much as large ones, and constant
    features and targets are set aside; both by the training part alone. The ensemble is cut at the
    tree with the least validation loss.

    With `max_features`, the training part is first screened for that many features by `screened`.
    """

    FILE, STORED = "scaling.npz", ("columns", "mean", "scale")

    def __init__(self, *, seed: int = 0, max_features: int | None = None, **settings: Any) -> None:
        if max_features is not None and max_features < ROUNDS:
            raise InputError(f"`max_features` is {max_features}; give {ROUNDS} or more, or null")
        self.seed, self.max_features = seed, max_features
        self.trees = _ensemble(seed, settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        self.columns = np.flatnonzero(np.ptp(side_by_side(train.features), axis=0) > 0)
        targets = train.targets.values
        self.mean = targets.mean(axis=0)
        self.scale = np.where(np.ptp(targets, axis=0) > 0, targets.std(axis=0), 0.0)
        if self.max_features and len(self.columns) > self.max_features:
            self.columns = self.columns[screened(*self._pair(train), self.max_features, self.seed)]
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


def screened(matrix: np.ndarray, targets: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """The features that explain most of the targets, by iterated marginal screening.

    A feature's score is the sum of squares that the means of its octiles explain. The first third
    is chosen on the targets. Each further third is chosen on what a small ensemble of the features
    so far leaves, so that they are not all copies of the strongest.

    Parameters
    ----------
    matrix : array of shape (samples, features)
    targets : array of shape (samples, targets)
        Standardised.
    count : int
    seed : int

    Returns
    -------
    array of shape (count,)
        Columns of `matrix`, in ascending order.
    """
    columns = np.ascontiguousarray(matrix.T, np.float32)
    edges = np.sort(columns)[:, np.arange(1, BINS) * (len(matrix) - 1) // BINS]
    bins = np.zeros(columns.shape, np.uint8)
    for edge in edges.T:
        bins += columns > edge[:, None]
    chosen, left = np.zeros(len(columns), bool), targets
    for share in np.array_split(np.arange(count), ROUNDS):
        if chosen.any():
            pilot = _ensemble(seed, _PILOT).fit(matrix[:, chosen], targets)
            left = targets - pilot.predict(matrix[:, chosen], thread_count=1).reshape(targets.shape)
        score = np.zeros(len(columns))
        for inside in (bins == number for number in range(BINS)):
            sums = inside.astype(np.float32) @ left.astype(np.float32)
            score += (sums**2).sum(axis=1) / np.maximum(np.count_nonzero(inside, axis=1), 1)
        chosen[np.argsort(np.where(chosen, np.inf, -score), kind="stable")[: len(share)]] = True
    return np.flatnonzero(chosen)


def _ensemble(seed: int, settings: Mapping[str, Any]) -> CatBoostRegressor:
    return CatBoostRegressor(
        loss_function="MultiRMSE",
        random_seed=seed,
        thread_count=1,
        allow_writing_files=False,
        logging_level="Silent",
        **settings,
    )
