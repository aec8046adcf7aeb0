"""How good a model's answers are, and what they cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

Curves = Mapping[str, tuple[np.ndarray, np.ndarray]]


def style(number: int) -> dict[str, Any]:
    """Keywords for a series. Its marker is hollow, so that one at the same place still shows."""
    return {
        "color": f"C{number}",
        "marker": "osD^vP<>Xh*p"[number % 12],
        "markerfacecolor": "none",
        "markeredgewidth": 1.4,
        "markersize": 7,
        "linestyle": ("-", "--", ":", "-.")[number % 4],
    }


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, the fewer a decade the more decades it spans."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    within = (1,) if decades > 3 else (1, 3) if decades > 1.8 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=within) if decades > 1 else MaxNLocator(5))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def error_against_width(panels: Mapping[str, np.ndarray]) -> Figure:
    """Each panel has three rows: the intervals' relative width, the error, and 1 if answered."""
    figure = Figure(figsize=(4 * len(panels), 4), layout="constrained")
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, (width, error, answered)) in zip(grid, panels.items(), strict=True):
        for name, value, colour in ("left to the solver", 0, "0.65"), ("answered", 1, "C0"):
            shown = answered == value
            label = f"{name} ({shown.sum()})"
            axes.scatter(100 * width[shown], 100 * error[shown], 9, colour, lw=0, label=label)
        axes.axhline(10, color="C3", linewidth=0.8, linestyle="--")
        axes.set(title=title, xscale="log", yscale="log", xlabel="half-width of the intervals (%)")
        axes.legend(loc="lower right")
    grid[0].set_ylabel("the model's error (%)")
    return figure


def error_against(panels: Mapping[str, Curves], quantity: str) -> Figure:
    """For each panel's title, named curves of relative error against a positive quantity."""
    figure = Figure(figsize=(4 * len(panels) + 2, 4), layout="constrained")
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    lines = {}
    for axes, (title, curves) in zip(grid, panels.items(), strict=True):
        for name, (x, error) in curves.items():
            look = style(names.index(name)) | ({"linestyle": "none"} if len(x) == 1 else {})
            (lines[name],) = axes.loglog(x, 100 * error, **look)
        axes.set(title=title, xlabel=quantity)
        axes.grid(color="0.92")
    plain_ticks(grid[0].xaxis)  # the panels share their ticks
    plain_ticks(grid[0].yaxis)
    grid[0].set_ylabel("median Frobenius error (%)")
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    return figure
