"""Baselines for a model that corrects a physical estimate: the estimate, and a multiple of it."""

from collections.abc import Mapping

import numpy as np

from voxprop.errors import InputError
from voxprop.training.model import ArrayModel, Samples, Table, side_by_side


class Multiple(ArrayModel):
    """Each target as one feature times one constant.

    Parameters
    ----------
    estimates : mapping
        The name of the feature that estimates each target.
    prefix : str
        For a target that is not among these, that name is the target's after this prefix.
    fitted : bool
        Whether the constant is the training part's median of target / estimate. Otherwise it is 1,
        and nothing is learnt.
    """

    FILE, STORED = "multiple.npz", ("columns", "factors")

    def __init__(
        self,
        *,
        seed: int = 0,
        estimates: Mapping[str, str] | None = None,
        prefix: str = "",
        fitted: bool = True,
    ) -> None:
        self.estimates, self.prefix, self.fitted = estimates or {}, prefix, fitted

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        names = [name for table in train.features.values() for name in table.names]
        chosen = {t: self.estimates.get(t, self.prefix + t) for t in train.targets.names}
        for target, name in chosen.items():
            if name not in names:
                raise InputError(f"no feature estimates {target}; name one in `estimates`")
        self.columns = np.array([names.index(name) for name in chosen.values()])
        self.factors = np.ones(len(self.columns))
        if self.fitted:
            estimates = np.ma.masked_equal(self.predict(train.features), 0)
            ratios = np.ma.masked_invalid(train.targets.values) / estimates
            self.factors = np.ma.median(ratios, axis=0).filled(1)
        return {}

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        return self.factors * side_by_side(features)[:, self.columns]
