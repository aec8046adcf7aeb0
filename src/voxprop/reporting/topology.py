"""A filtration, its persistence diagrams and their images, on one sheet."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, PowerNorm
from matplotlib.figure import Figure

Range = tuple[float, float]

_CLASSES = ("pieces", "loops", "cavities")


def overview(
    values: np.ndarray,
    diagrams: Sequence[np.ndarray],
    images: np.ndarray,
    *,
    births: Range,
    lifetimes: Range,
    title: str,
) -> Figure:
    """Two middle slices of the filtration `values` [x, y, z], then a column a dimension.

    `images` is [dimension, birth, lifetime] over the ranges `births` and `lifetimes`.
    """
    figure = Figure(figsize=(15, 6.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    top, bottom = figure.subplots(2, 4)
    _, ny, nz = values.shape
    draw_slice(top[0], values[:, ny // 2, :], births, "z", f"Filtration at y = {ny // 2}")
    draw_slice(bottom[0], values[:, :, nz // 2], births, "y", f"Filtration at z = {nz // 2}")
    for dimension, name in enumerate(_CLASSES):
        draw_diagram(top[dimension + 1], diagrams[dimension], births, f"H{dimension}, {name}")
        draw_image(bottom[dimension + 1], images[dimension], births, lifetimes, f"H{dimension}")
    return figure


def draw_slice(axes: Axes, plane: np.ndarray, limits: Range, upwards: str, title: str) -> None:
    """`plane` is indexed [x, upwards]."""
    shown = axes.imshow(
        plane.T, origin="lower", vmin=limits[0], vmax=limits[1], interpolation="nearest"
    )
    axes.figure.colorbar(shown, ax=axes, label="value")
    axes.set(xlabel="x (voxels)", ylabel=f"{upwards} (voxels)", title=title)


def draw_diagram(axes: Axes, diagram: np.ndarray, limits: Range, title: str) -> None:
    """Bars as points, coloured by how often each occurs. Endless ones lie on a line at the top."""
    low, high = limits
    margin = 0.04 * (high - low)
    endless = high + 2.5 * margin
    bars, repeats = np.unique(diagram, axis=0, return_counts=True)
    order = np.argsort(repeats, kind="stable")
    axes.plot(limits, limits, color="0.7", linewidth=0.8, zorder=0)
    axes.axhline(endless, color="0.7", linewidth=0.8, linestyle="--", zorder=0)
    points = axes.scatter(
        bars[order, 0],
        np.minimum(bars[order, 1], endless),
        c=repeats[order],
        s=9,
        linewidths=0,
        cmap="plasma",
        norm=LogNorm(1, repeats.max(initial=10)),
    )
    axes.figure.colorbar(points, ax=axes, label="bars at the point")
    ticks = np.linspace(low, high, 6 if low == 0 else 5)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks([*ticks, endless], [*(f"{tick:g}" for tick in ticks), "∞"])
    axes.set(xlim=(low - margin, high + margin), ylim=(low - margin, endless + margin))
    axes.set(xlabel="birth", ylabel="death", title=f"{title} (n = {len(diagram):,})")


def draw_image(axes: Axes, image: np.ndarray, births: Range, lifetimes: Range, title: str) -> None:
    """`image` is indexed [birth, lifetime]. The colour scale is a square root."""
    shown = axes.imshow(
        image.T,
        origin="lower",
        extent=(*births, *lifetimes),
        aspect="auto",
        cmap="magma",
        interpolation="nearest",
        norm=PowerNorm(0.5, 0, image.max() or 1),
    )
    axes.figure.colorbar(shown, ax=axes, label="summed lifetime")
    axes.set(xlabel="birth", ylabel="lifetime", title=f"{title} image")
