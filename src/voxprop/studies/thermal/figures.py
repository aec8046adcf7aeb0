"""Figures of the thermal study."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

Band = tuple[np.ndarray, np.ndarray, np.ndarray]


def temperatures(plates: Mapping[str, np.ndarray]) -> Figure:
    """Each titled field [x, y], from 0 to 1 and NaN in the pores, under its plate."""
    figure = Figure(figsize=(2.5 * len(plates) + 1, 5.4), layout="constrained")
    grid = figure.subplots(2, len(plates), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for (upper, lower), (title, field) in zip(grid.T, plates.items(), strict=True):
        upper.imshow(np.isfinite(field.T), origin="lower", cmap="Greys", vmin=0, vmax=1.8)
        upper.set_title(title, fontsize=10)
        shown = lower.imshow(field.T, origin="lower", cmap="coolwarm", vmin=0, vmax=1)
        lower.contour(field.T, np.linspace(0.05, 0.95, 19), colors="k", linewidths=0.3)
    figure.colorbar(shown, ax=grid[1], label="temperature")
    return figure


def diagram_and_image(
    nodes: np.ndarray, diagram: np.ndarray, image: np.ndarray, ranges: np.ndarray
) -> Figure:
    """A plate's nodes, its (birth, death) pairs, and its image indexed [birth, lifetime]."""
    figure = Figure(figsize=(11.5, 3.9), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    left.scatter(*nodes.T, s=2, color="0.2", linewidths=0)
    left.set(title="nodes", xlabel="x", ylabel="y", aspect="equal")
    middle.axline((0, 0), slope=1, color="0.5", linewidth=0.8)
    middle.scatter(*diagram.T, s=14)
    limits = 0, 1.1 * diagram.max()
    middle.set(title="diagram", xlabel="birth", ylabel="death", xlim=limits, ylim=limits)
    shown = right.imshow(
        image.T, origin="lower", extent=(0, ranges[0], 0, ranges[1]), aspect="auto"
    )
    right.set(title="image", xlabel="birth", ylabel="lifetime")
    right.locator_params(nbins=5)
    figure.colorbar(shown, ax=right)
    return figure


def embeddings(panels: Mapping[str, tuple[np.ndarray, np.ndarray, int]], label: str) -> Figure:
    """Each panel has points, their values, and how many of the first were trained on."""
    figure = Figure(figsize=(5.6 * len(panels), 4.4), layout="constrained")
    for axes, (title, (points, values, count)) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        scale = {"vmin": values.min(), "vmax": values.max()}
        axes.scatter(*points[count:].T, s=10, c=values[count:], label="test", **scale)
        shown = axes.scatter(
            *points[:count].T, s=55, c=values[:count], edgecolors="k", label="training", **scale
        )
        axes.set(title=title, xlabel="z1", ylabel="z2")
        axes.legend()
        figure.colorbar(shown, ax=axes, label=label)
    return figure


def bands(panels: Mapping[str, Mapping[str, Band]], quantity: str, error: str) -> Figure:
    """Curves of (x, mean, standard deviation) of a relative error, on logarithmic axes."""
    figure = Figure(figsize=(4.6 * len(panels) + 2, 4.2), layout="constrained")
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    lines = {}
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name, (x, mean, spread) in curves.items():
            colour, marker = f"C{names.index(name)}", "osD^vP"[names.index(name) % 6]
            (lines[name],) = axes.loglog(x, 100 * mean, color=colour, marker=marker, markersize=4)
            low, high = 100 * np.maximum(mean - spread, mean / 4), 100 * (mean + spread)
            axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        ticks = np.unique(np.concatenate([x for x, *_ in curves.values()]))
        axes.set(title=title, xlabel=quantity, ylabel=f"{error} (%)")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks], fontsize=9)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(color="0.92")
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    return figure
