"""Predicted against true values."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure


def parity(panels: Mapping[tuple[str, str], tuple[np.ndarray, np.ndarray]], unit: str) -> Figure:
    """A grid of parity plots from `(row, column): (true, predicted)`. A column shares its scale."""
    rows = list(dict.fromkeys(row for row, _ in panels))
    columns = list(dict.fromkeys(column for _, column in panels))
    figure = Figure(figsize=(2.3 * len(columns) + 0.5, 2.2 * len(rows) + 0.6), layout="constrained")
    grid = figure.subplots(len(rows), len(columns), squeeze=False)
    for j, column in enumerate(columns):
        shown = np.concatenate([np.ravel(v) for (_, c), v in panels.items() if c == column])
        margin = 0.04 * (np.ptp(shown) or 1)
        limits = (shown.min() - margin, shown.max() + margin)
        grid[0, j].set_title(column)
        for i, row in enumerate(rows):
            axes = grid[i, j]
            axes.set(xlim=limits, ylim=limits, aspect="equal")
            axes.tick_params(labelsize=8)
            axes.locator_params(nbins=5)
            axes.plot(limits, limits, color="0.3", linewidth=0.8, linestyle="--")
            if (row, column) in panels:
                true, predicted = panels[row, column]
                axes.scatter(true, predicted, s=6, alpha=0.45, linewidths=0, color=f"C{i}")
            else:
                axes.text(0.05, 0.9, "not run", transform=axes.transAxes, color="0.4")
    for i, row in enumerate(rows):
        grid[i, 0].set_ylabel(row, fontsize=12)
    figure.supxlabel(f"true ({unit})")
    figure.supylabel(f"predicted ({unit})")
    return figure
