"""Scores against a setting."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from voxprop.reporting.trust import Curves


def curves(panels: Mapping[str, Curves], setting: str, score: str) -> Figure:
    """For each panel's title, named curves on one shared scale."""
    figure = Figure(figsize=(5.5 * len(panels), 4.4), layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, lines) in zip(grid, panels.items(), strict=True):
        for name, (x, y) in lines.items():
            axes.plot(x, y, marker="o", label=name)
            axes.set_xticks(x)
        axes.set(title=title, xlabel=setting)
        axes.grid(color="0.92")
        axes.legend(fontsize=8)
    grid[0].set_ylabel(score)
    return figure
