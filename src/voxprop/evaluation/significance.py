"""Paired tests between methods."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pingouin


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
