"""Figures of the thermal study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

Band = tuple[np.ndarray, np.ndarray, np.ndarray]  # x, a mean, and its standard deviation
_EDGES = " (plate edges)"


def temperatures(plates: Mapping[str, np.ndarray]) -> Figure:
    """Each titled field [x, y], from 0 to 1 and NaN in the pores, under its plate."""
    figure = Figure(figsize=(2.5 * len(plates) + 1, 5.4), layout="constrained")
    grid = figure.subplots(2, len(plates), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for (upper, lower), (title, field) in zip(grid.T, plates.items(), strict=True):
        upper.imshow(np.isfinite(field.T), origin="lower", cmap="Greys", vmin=0, vmax=1.8)
        upper.set_title(title, fontsize=10)
        shown = lower.imshow(field.T, origin="lower", cmap="coolwarm", vmin=0, vmax=1)
        lower.contour(field.T, np.linspace(0.05, 0.95, 19), colors="k", linewidths=0.3)
    figure.colorbar(shown, ax=grid[1], label="relative temperature")
    return figure


def diagram_and_image(
    nodes: np.ndarray, diagram: np.ndarray, image: np.ndarray, ranges: np.ndarray
) -> Figure:
    """A plate's nodes, its (birth, death) pairs, and its image indexed [birth, lifetime]."""
    figure = Figure(figsize=(11.5, 3.9), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    left.scatter(*nodes.T, s=2, color="0.2", linewidths=0)
    left.set(title="nodes", xlabel=f"x{_EDGES}", ylabel=f"y{_EDGES}", aspect="equal")
    middle.axline((0, 0), slope=1, color="0.5", linewidth=0.8)
    middle.scatter(*diagram.T, s=14)
    limits = 0, 1.1 * diagram.max()
    middle.set(title="persistence diagram", xlim=limits, ylim=limits)
    middle.set(xlabel=f"birth{_EDGES}", ylabel=f"death{_EDGES}")
    shown = right.imshow(
        image.T, origin="lower", extent=(0, ranges[0], 0, ranges[1]), aspect="auto"
    )
    right.set(title="persistence image", xlabel=f"birth{_EDGES}", ylabel=f"lifetime{_EDGES}")
    right.locator_params(nbins=5)
    figure.colorbar(shown, ax=right, label=f"sum of lifetimes{_EDGES}")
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
        axes.set(title=title, xlabel="z1 (√(W/(m K)))", ylabel="z2 (√(W/(m K)))")
        figure.colorbar(shown, ax=axes, label=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def learning_curves(panels: Mapping[tuple[bool, str], Mapping[str, Band]]) -> Figure:
    """Relative errors by (row, title) and method. Methods stand side by side at each size."""
    rows, titles = sorted({row for row, _ in panels}), list(dict.fromkeys(t for _, t in panels))
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    sizes = np.unique([n for curves in panels.values() for x, *_ in curves.values() for n in x])
    figure = Figure(figsize=(4.6 * len(titles) + 2.4, 3.2 * len(rows) + 0.6), layout="constrained")
    grid, lines = figure.subplots(len(rows), len(titles), sharex=True, squeeze=False), {}
    for (row, title), curves in panels.items():
        axes = grid[rows.index(row), titles.index(title)]
        for place, (name, (x, mean, spread)) in enumerate(curves.items()):
            shifted = np.searchsorted(sizes, x) + 0.1 * (place - (len(curves) - 1) / 2)
            style = _style(names.index(name))
            lines[name] = axes.errorbar(shifted, 100 * mean, 100 * spread, linewidth=1, **style)
        axes.set(title=title, ylabel="mean relative error (%)")
        axes.set_xticks(range(len(sizes)), [f"{size:g}" for size in sizes])
        axes.grid(axis="y", color="0.92")
    for axes in grid[-1]:
        axes.set_xlabel("training plates")
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    return figure


def convergence(curves: Mapping[str, Band]) -> Figure:
    """Each dataset's relative error by the number of pixels, on logarithmic axes."""
    figure = Figure(figsize=(6.6, 4.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log", "yscale": "log"})
    for place, (name, (x, mean, spread)) in enumerate(curves.items()):
        shifted = x * 1.04 ** (place - (len(curves) - 1) / 2)
        axes.errorbar(shifted, 100 * mean, 100 * spread, linewidth=1, label=name, **_style(place))
    ticks = np.unique(np.concatenate([x for x, *_ in curves.values()]))
    axes.set(xlabel="pixels along an edge", ylabel="error of K22 (%)")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.92")
    axes.legend()
    return figure


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number}", "marker": "osD^vP"[number % 6], "markersize": 4}
