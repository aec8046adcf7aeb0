"""The figures of the electrode study."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch


def pairs(columns: Mapping[str, np.ndarray]) -> Figure:
    """Histograms, scatter plots above them and Pearson's r below. NaN is left out pair by pair."""
    size = 1.4 * len(columns) + 0.6
    figure = Figure(figsize=(size, size))
    layout = {
        "left": 0.07,
        "right": 0.98,
        "bottom": 0.06,
        "top": 0.95,
        "wspace": 0.1,
        "hspace": 0.1,
    }
    grid = figure.subplots(len(columns), len(columns), squeeze=False, gridspec_kw=layout)
    for i, (row, y) in enumerate(columns.items()):
        for j, (column, x) in enumerate(columns.items()):
            axes, known = grid[i, j], np.isfinite(x + y)
            if i == j:
                axes.hist(x[known], 24, histtype="stepfilled")
            elif i < j:
                axes.plot(x[known], y[known], ".", markersize=2, alpha=0.4)
            elif known.sum() > 2:
                r = np.corrcoef(x[known], y[known])[0, 1]
                axes.text(0.5, 0.5, f"{r:.2f}", ha="center", va="center", size=9 + 9 * abs(r))
            axes.set(yticks=[], ylabel="" if j else row)
            axes.tick_params(labelsize=7, direction="in", pad=3)
            if i != j:
                axes.set_xticks([])
            if i == len(columns) - 1:
                axes.set_xlabel(column, labelpad=3 if i == j else 13)
    return figure


def importances(shares: Mapping[str, float], refined: Collection[str]) -> Figure:
    """Bars on a logarithmic axis, the first on top."""
    figure = Figure(figsize=(7, 0.3 * len(shares) + 1.4), layout="constrained")
    axes = figure.subplots()
    colours = ["C0" if name in refined else "C1" for name in shares]
    axes.barh(list(shares), np.clip([*shares.values()], 1e-4, 1), color=colours, log=True)
    axes.invert_yaxis()
    axes.set_xlabel("share of the variance, by fANOVA")
    kinds = {"C1": "fixed by the random phase", "C0": "searched again by TPE"}
    axes.legend(
        handles=[Patch(color=c, label=text) for c, text in kinds.items()], loc="lower right"
    )
    return figure
