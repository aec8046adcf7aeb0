"""Scores against a setting."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from voxprop.reporting.trust import Curves, style


def curves(panels: Mapping[tuple[str, str], Curves], score: str, legend: str) -> Figure:
    """For each panel's title and setting, named curves on one shared scale."""
    figure = Figure(figsize=(5.5 * len(panels), 5.2), layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, ((title, setting), lines) in zip(grid, panels.items(), strict=True):
        for number, (name, (x, y)) in enumerate(lines.items()):
            axes.plot(x, y, label=name, **style(number))
            axes.set_xticks(x)
        axes.set(title=title, xlabel=setting)
        axes.grid(color="0.92")
        axes.legend(
            fontsize=8, title=legend, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15)
        )
    grid[0].set_ylabel(score)
    return figure
