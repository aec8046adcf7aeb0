"""Tests between methods."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pingouin
from scipy import stats


def wilcoxon(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    """One-sided Wilcoxon signed-rank tests that the first errors of each pair are the smaller.

    A pair holds two methods' errors on the same samples in the same order. The result has a row
    for each: `p`, `p_bonferroni` (corrected for the number of pairs) and `median_difference`.
    """
    p = [
        pingouin.wilcoxon(ours, theirs, alternative="less")["p_val"].item()
        if np.any(ours != theirs)
        else 1.0
        for ours, theirs in pairs
    ]
    return pd.DataFrame(
        {
            "p": p,
            "p_bonferroni": pingouin.multicomp(p, method="bonf")[1],
            "median_difference": [np.median(ours - theirs) for ours, theirs in pairs],
        }
    )


def welch(variant: np.ndarray, base: np.ndarray) -> dict[str, float]:
    """Welch's two-sided test between the scores of independent runs.

    `difference` is the variant's mean less the base's, and `low` to `high` its 95% interval.
    Cohen's `d` has the same sign. All but the difference need two runs of each, and some spread.
    """
    found = {"difference": float(variant.mean() - base.mean())}
    if (
        min(len(variant), len(base)) < 2
        or not np.ptp(variant) + np.ptp(base) > 1e-12 * abs(base).max()
    ):
        return found | dict.fromkeys(("low", "high", "p", "d"), math.nan)
    with warnings.catch_warnings():  # that one side does not vary, which the test allows
        warnings.filterwarnings("ignore", "Precision loss")
        test = stats.ttest_ind(variant, base, equal_var=False)
    low, high = test.confidence_interval(0.95)
    d = pingouin.compute_effsize(variant, base, eftype="cohen")
    return found | {"low": low, "high": high, "p": test.pvalue, "d": d}
