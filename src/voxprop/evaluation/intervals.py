"""Conformal prediction intervals, calibrated on the errors of the test folds."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from voxprop.prediction.model import COVERAGE
from voxprop.prediction.transform import Transform


def margins(
    tables: Iterable[Mapping[str, np.ndarray]], transforms: Mapping[str, Transform]
) -> dict[str, float]:
    """For each component, the conformal quantile of a method's absolute errors.

    Parameters
    ----------
    tables
        For each target group its `components`, and their `true` and `predicted` values, shape
        (samples, components). Of the groups that have a component, the largest counts.
    transforms
        A component that has one gets its margin on that scale.

    Returns
    -------
    dict of str to float
        Without the components that have too few samples for a quantile of `COVERAGE`.
    """
    found = {}
    for table in sorted(tables, key=lambda table: len(table["true"])):
        if (rank := math.ceil(COVERAGE * (len(table["true"]) + 1))) > len(table["true"]):
            continue
        for column, name in enumerate(table["components"].tolist()):
            pair = np.array([table[key][:, column] for key in ("predicted", "true")])
            predicted, true = transforms[name].apply(pair) if name in transforms else pair
            found[name] = float(np.sort(abs(predicted - true))[rank - 1])
    return found
