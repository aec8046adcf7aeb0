"""The figures of a map, and its page."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from voxprop.properties.display import Table
from voxprop.reporting.measurement import Figure, length_unit
from voxprop.reporting.page import Section, page

if TYPE_CHECKING:
    from voxprop.reporting.maps import Map

_MOST_PANELS = 9


def map_page(found: "Map") -> str:
    first = Section("Result", tables=found.tables(), notes=found.notes)
    method = Section("Method", tables=[Table([*found.method.items()], header=False)])
    shown = [first, *(make() for make in sections(found).values()), method]
    return page(f"Map of {found.method['property']}", found.method.get("file", ""), shown)


def sections(found: "Map") -> dict[str, Callable[[], Section]]:
    """By the name of their figure."""
    return {
        "map": partial(_maps, found),
        "profiles": partial(_profiles, found),
        "trend": partial(_trends, found),
    }


def _maps(found: "Map") -> Section:
    names, planes = _names(found), [2] if found.ends[2][-1] == 1 else [2, 1, 0]
    figure = Figure(figsize=(1.5 + 3 * len(planes), 2.7 * len(names)), layout="compressed")
    grid = figure.subplots(len(names), len(planes), squeeze=False)
    ends = [each * edge for each, edge in zip(found.ends, found.voxel_size, strict=True)]
    for row, name in zip(grid, names, strict=True):
        values = np.ma.masked_invalid(found.tiles[name])
        low, high = np.quantile(values.compressed(), [0.01, 0.99]) if values.count() else (0, 1)
        style = {"cmap": colormaps["viridis"].with_extremes(bad="0.85"), "vmin": low, "vmax": high}
        for axes, across in zip(row, planes, strict=True):
            right, up = (axis for axis in range(3) if axis != across)
            layer = values.take(values.shape[across] // 2, across)
            mesh = axes.pcolormesh(ends[right], ends[up], layer.T, **style)
            axes.set(xlabel=_length(found, right), ylabel=_length(found, up), aspect="equal")
        figure.colorbar(mesh, ax=list(row), label=_label(found, name), shrink=0.85)
    words = "The middle layer of tiles across each axis. Grey tiles have no finite value."
    return Section("Tiles", words, figure)


def _profiles(found: "Map") -> Section:
    figure = Figure(layout="constrained")
    for axes, name in _panels(figure, _names(found)):
        for number, (axis, profile) in enumerate(found.profiles.items()):
            if len(profile["position"]) > 1 or found.tiles[name].size == 1:
                values = np.ma.masked_invalid(profile[name])
                axes.plot(
                    profile["position"], values, "o-", color=f"C{number}", label=f"along {axis}"
                )
        axes.set(xlabel=_length(found, None), ylabel=_label(found, name))
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=3, frameon=False)
    words = (
        "Each layer of tiles is joined as the whole is, or averaged, and not corrected for cuts."
    )
    return Section("Profiles", words, figure)


def _trends(found: "Map") -> Section:
    figure, porosity = Figure(layout="constrained"), found.tiles["porosity"].ravel()
    for axes, name in _panels(figure, _names(found)[1:]):
        axes.plot(porosity, np.ma.masked_invalid(found.tiles[name]).ravel(), ".", alpha=0.7)
        axes.set(xlabel="porosity", ylabel=_label(found, name))
        if fit := found.trend.get(name):
            along = np.linspace(porosity.min(), porosity.max(), 50).clip(1e-9, 1 - 1e-9)
            base, symbol = (along, "φ") if found.against == "porosity" else (1 - along, "(1 − φ)")
            axes.set_ylim(axes.get_ylim())
            axes.plot(along, fit.factor * base**fit.exponent, color="C3")
            law = f"{fit.factor:.3g} {symbol}^{fit.exponent:.3g}, R² = {fit.r_squared:.2f}"
            axes.set_title(law, fontsize=10)
    words = "A dot for each tile, and a power law fitted to those that have a positive value."
    return Section("Trend against porosity", words, figure)


def _panels(figure: Figure, names: list[str]) -> Iterator[tuple[Axes, str]]:
    columns = 2 if len(names) == 4 else min(len(names), 3) or 1
    rows = -(-len(names) // columns) or 1
    figure.set_size_inches(3.6 * columns, 2.9 * rows)
    return ((figure.add_subplot(rows, columns, n), name) for n, name in enumerate(names, 1))


def _names(found: "Map") -> list[str]:
    return list(found.tiles)[:_MOST_PANELS]


def _label(found: "Map", name: str) -> str:
    return f"{name} ({unit})" if (unit := found.units.get(name)) else name


def _length(found: "Map", axis: int | None) -> str:
    unit = length_unit(found.voxel_size, found.unit)
    return f"{'position' if axis is None else 'xyz'[axis]} ({unit})"
