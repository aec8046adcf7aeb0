"""The figures of the electrode study."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch


def pairs(columns: Mapping[str, np.ndarray]) -> Figure:
    """Histograms, scatter plots above them and Pearson's r below. NaN is left out pair by pair."""
    size = 1.4 * len(columns) + 0.6
    figure = Figure(figsize=(size, size))
    layout = {"left": 0.07, "right": 0.98, "bottom": 0.06, "top": 0.95}
    layout |= {"wspace": 0.12, "hspace": 0.12}
    count = len(columns)
    grid = figure.subplots(count, count, sharex="col", squeeze=False, gridspec_kw=layout)
    for i, (row, y) in enumerate(columns.items()):
        for j, (column, x) in enumerate(columns.items()):
            axes, known = grid[i, j], np.isfinite(x + y)
            if i == j:
                axes.hist(x[known], 24, histtype="stepfilled")
            elif i < j:
                axes.plot(x[known], y[known], ".", markersize=2, alpha=0.4)
            elif known.sum() > 2:
                r = np.corrcoef(x[known], y[known])[0, 1]
                place = {"ha": "center", "va": "center", "transform": axes.transAxes}
                axes.text(0.5, 0.5, f"{r:.2f}", size=9 + 9 * abs(r), **place)
            axes.set(yticks=[], ylabel="" if j else row, xlabel=column if i == count - 1 else "")
            axes.tick_params(labelsize=8)
            axes.locator_params("x", nbins=3)
    return figure


def curves(values: Mapping[str, Sequence[float]]) -> Figure:
    """A fit's losses above its learning rate, by epoch."""
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    epochs = 1 + np.arange(len(values["learning_rate"]))
    upper.semilogy(epochs, values["train_loss"], label="training, with dropout")
    upper.semilogy(epochs, values["validation_loss"], label="validation")
    upper.set_ylabel("MSE on the paper's scale")
    upper.legend()
    lower.plot(epochs, values["learning_rate"], color="0.3")
    lower.set(xlabel="epoch", ylabel="learning rate")
    lower.locator_params("x", integer=True)
    return figure


def importances(shares: Mapping[str, float], refined: Collection[str]) -> Figure:
    """Bars on a logarithmic axis, the first on top."""
    figure = Figure(figsize=(7, 0.3 * len(shares) + 1.7), layout="constrained")
    axes = figure.subplots()
    colours = ["C0" if name in refined else "C1" for name in shares]
    axes.barh(list(shares), np.clip([*shares.values()], 1e-4, 1), color=colours, log=True)
    axes.invert_yaxis()
    axes.set_xlabel("share of the variance, by fANOVA")
    kinds = {"C1": "fixed by the random phase", "C0": "searched again by TPE"}
    patches = [Patch(color=colour, label=text) for colour, text in kinds.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=2)
    return figure
