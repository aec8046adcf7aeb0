"""How a dataset that may be small is divided."""

import numpy as np

from voxprop.errors import InputError
from voxprop.evaluation import splits

FEWEST_GROUPS = 6


def tuning_part(groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of whole groups. It is empty where too few would be tuned on, or left to score."""
    names = np.unique(groups)
    if len(names) < FEWEST_GROUPS:
        raise InputError(
            f"{len(names)} independent specimens cannot be split into training, validation and "
            f"test parts; give at least {FEWEST_GROUPS}"
        )
    count = round(share * len(names))
    if min(count, len(names) - count) < FEWEST_GROUPS:
        count = 0
    return np.isin(groups, np.random.default_rng([seed, 7]).permutation(names)[:count])


def cross_validation(
    groups: np.ndarray, *, folds: int = 5, validation: float = 0.16, seed: int = 0
) -> list[splits.Split]:
    """With fewer folds where there are not two groups for each."""
    folds = min(folds, len(set(groups)) // 2)
    return splits.cross_validation(groups, folds=folds, validation=validation, seed=seed)
