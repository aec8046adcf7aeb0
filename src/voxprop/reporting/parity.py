"""Predicted against true values."""

from collections.abc import Mapping

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def parity(
    panels: Mapping[tuple[str, str], tuple[np.ndarray, np.ndarray]],
    unit: str,
    floors: Mapping[str, float] | None = None,
) -> Figure:
    """A grid of parity plots from `(row, column): (true, predicted)`. A column shares its scale.

    The columns in `floors` get logarithmic axes, on which a zero is drawn at the given value.
    """
    floors = floors or {}

    def drawn(values: np.ndarray, column: str) -> np.ndarray:
        return np.where(values > 0, values, floors[column]) if column in floors else values

    panels = {key: (drawn(a, key[1]), drawn(b, key[1])) for key, (a, b) in panels.items()}
    rows = list(dict.fromkeys(row for row, _ in panels))
    columns = list(dict.fromkeys(column for _, column in panels))
    figure = Figure(figsize=(2.3 * len(columns) + 0.5, 2.2 * len(rows) + 0.6), layout="constrained")
    grid = figure.subplots(len(rows), len(columns), squeeze=False)
    for j, column in enumerate(columns):
        shown = np.concatenate([np.ravel(v) for (_, c), v in panels.items() if c == column])
        shown = np.log(shown) if column in floors else shown
        margin = 0.04 * (np.ptp(shown) or 1)
        limits = (shown.min() - margin, shown.max() + margin)
        limits = (np.exp(limits[0]), np.exp(limits[1])) if column in floors else limits
        grid[0, j].set_title(column)
        for i, row in enumerate(rows):
            axes = grid[i, j]
            if column in floors:
                _logarithmic(axes, decades=np.ptp(shown) / np.log(10))
            else:
                axes.locator_params(nbins=5)
            axes.set(xlim=limits, ylim=limits, aspect="equal")
            axes.tick_params(labelsize=8)
            axes.plot(limits, limits, color="0.3", linewidth=0.8, linestyle="--")
            if (row, column) in panels:
                true, predicted = panels[row, column]
                bold = np.clip(np.sqrt(1000 / max(np.size(true), 1)), 0.25, 2.4)  # less when dense
                look = {"s": 6 * bold, "alpha": 0.2 + 0.25 * bold, "linewidths": 0}
                axes.scatter(true, predicted, color=f"C{i}", **look)
            else:
                axes.text(0.05, 0.9, "not run", transform=axes.transAxes, color="0.4")
    for i, row in enumerate(rows):
        grid[i, 0].set_ylabel(row, fontsize=12)
    figure.supxlabel(f"true ({unit})")
    figure.supylabel(f"predicted ({unit})")
    return figure


def _logarithmic(axes: Axes, decades: float) -> None:
    """Matplotlib's own labels overlap on a small axis that spans less than two decades."""
    axes.set(xscale="log", yscale="log")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_minor_formatter(ticker.NullFormatter())
        if decades < 2:
            steps = ticker.LogLocator(subs=(1, 3)) if decades > 1 else ticker.MaxNLocator(4)
            axis.set_major_locator(steps)
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
