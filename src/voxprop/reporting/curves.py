"""A result's curves, as a figure and as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from voxprop.properties.display import Curve
from voxprop.reporting.measurement import Figure
from voxprop.reporting.table import write_table
from voxprop.reporting.trust import plain_ticks

KIND = "curves"
"""For `check_table`."""


def curve_figure(curve: Curve) -> Figure:
    """Each panel draws some columns against another. A curve of few points shows them."""
    figure = Figure(figsize=(1 + 4.5 * len(curve.panels), 4), layout="constrained")
    grid = figure.subplots(1, len(curve.panels), squeeze=False)[0]
    for axes, (x, *ys) in zip(grid, curve.panels, strict=True):
        for y in ys:
            values = np.where(np.isfinite(curve.columns[y]), curve.columns[y], np.nan)
            axes.plot(curve.columns[x], values, marker="o" * (len(values) <= 40), label=_words(y))
        axes.set(xlabel=_label(curve, x), ylabel=_label(curve, ys[0]) * (len(ys) == 1))
        for name, axis, scale in (x, axes.xaxis, "xscale"), (ys[0], axes.yaxis, "yscale"):
            if name in curve.logarithmic and len(curve.columns[name]):
                axes.set(**{scale: "log"})
                plain_ticks(axis)
        axes.grid(color="0.92")
        if len(ys) > 1:
            axes.legend(frameon=False)
    return figure


def write_curves(file: Path, curves: Sequence[Curve]) -> None:
    """A row for each point, one curve after another."""
    units = {name: unit for curve in curves for name, unit in curve.units.items() if unit}
    stated = "; ".join(f"{unit}: {name}" for name, unit in units.items())
    names = dict.fromkeys(name for curve in curves for name in curve.columns)
    rows = (
        {"curve": curve.name, **dict(zip(curve.columns, map(float, point), strict=True))}
        | {"units": stated}
        for curve in curves
        for point in zip(*curve.columns.values(), strict=True)
    )
    write_table(file, KIND, ["curve", *names, "units"], rows, file.parent)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _label(curve: Curve, name: str) -> str:
    return f"{_words(name)} ({unit})" if (unit := curve.units.get(name)) else _words(name)
