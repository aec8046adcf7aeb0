"""How good a model's answers are, and what they cost."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

Curves = Mapping[str, tuple[np.ndarray, np.ndarray]]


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
            style = {"color": f"C{names.index(name)}", "marker": "osD^vPX*"[names.index(name) % 8]}
            (lines[name],) = axes.loglog(x, 100 * error, **style)
        axes.set(title=title, xlabel=quantity)
        axes.grid(which="both", color="0.92")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    grid[0].set_ylabel("median Frobenius error (%)")
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    return figure
