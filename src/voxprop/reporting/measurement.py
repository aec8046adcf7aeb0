"""The figures of one measurement: fields, a quantity by direction, bounds and sub-volumes."""

import io
import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure as _Figure

from voxprop.properties.display import Directional
from voxprop.properties.subvolumes import Sampling
from voxprop.volume.core import Volume

Bounds = Mapping[str, Mapping[str, tuple[float, float]]]
_MOST_PIXELS = 1200


class Figure(_Figure):
    """A figure that a notebook shows, although pyplot does not know it."""

    def savefig(self, *args: Any, **options: Any) -> None:
        """The canvas grows to hold every label: a layout of fixed-aspect panels can cut some."""
        super().savefig(*args, **{"bbox_inches": "tight", **options})

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def fields(volume: Volume, named: Mapping[str, np.ndarray]) -> Figure:
    """A row for each field, with its magnitude on the middle planes. Zero is grey."""
    planes = planes_of(volume)
    width, height = (10.5, 3.1) if len(planes) > 1 else (6.8, 4.2)
    figure = Figure(figsize=(width, height * len(named)), layout="compressed")
    grid = figure.subplots(len(named), len(planes), squeeze=False)
    for row, (name, values) in zip(grid, named.items(), strict=True):
        cuts = [
            np.linalg.norm(np.atleast_3d(middle_plane(values, axis)), axis=2) for axis in planes
        ]
        loaded = np.concatenate([cut[cut > 0] for cut in cuts])
        scale = Normalize(0, np.quantile(loaded, 0.995) if loaded.size else 1)
        style = {"cmap": colormaps["inferno"].with_extremes(bad="0.85"), "norm": scale}
        for axes, cut, across in zip(row, cuts, planes, strict=True):
            show_plane(axes, np.where(cut > 0, cut, np.nan), volume, across, style)
        figure.colorbar(
            row[0].images[0],
            ax=list(row),
            label=name.replace("von_mises", "von Mises stress"),
            extend="max",
            shrink=0.85,
        )
    return figure


def directional(picture: Directional) -> Figure:
    """The quantity as the distance from the centre: in each plane, and in space if it has three."""
    panels = len(picture.axes) - 1
    figure = Figure(figsize=(4 + 3 * panels, 4.6), layout="constrained")
    figure.set_layout_engine("constrained", wspace=0.08)
    if panels > 1:
        _surface(figure, picture)
    polar = figure.add_subplot(1, panels, panels, projection="polar")
    angles, reach = np.linspace(0, 2 * np.pi, 181), 0.0
    for i, j in combinations(picture.axes, 2):
        circle = np.outer(np.cos(angles), np.eye(3)[i]) + np.outer(np.sin(angles), np.eye(3)[j])
        polar.plot(angles, values := picture.along(circle), label=f"{'xyz'[i]} to {'xyz'[j]}")
        reach = max(reach, values.max())
    polar.set_ylim(0, 1.05 * reach or 1)
    figure.legend(title="0° to 90°", loc="outside right upper", frameon=False)
    return figure


def _surface(figure: Figure, picture: Directional) -> None:
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 73), np.linspace(0, np.pi, 37))
    units = np.dstack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    moduli = picture.along(units)
    reach = moduli.max() or 1
    shades = ScalarMappable(Normalize(min(moduli.min(), 0.99 * reach), reach), "viridis")
    space = figure.add_subplot(1, 2, 1, projection="3d")
    points = np.moveaxis(units * moduli[..., None], 2, 0)
    space.plot_surface(*points, facecolors=shades.to_rgba(moduli), rstride=1, cstride=1, lw=0)
    space.set(**{f"{a}lim": (-reach, reach) for a in "xyz"}, **{f"{a}label": a for a in "xyz"})
    space.set_box_aspect((1, 1, 1), zoom=0.95)
    space.locator_params(nbins=4)
    figure.colorbar(shades, ax=space, label=picture.quantity, shrink=0.7, pad=0.1)


def within_bounds(values: Mapping[str, float], bounds: Bounds) -> Figure:
    """Each value as a dot, on a bar for each kind of bound. An open bound runs off the edge."""
    names = [name for name in values if any(name in ranges for ranges in bounds.values())]
    ends = [end for ranges in bounds.values() for span in ranges.values() for end in span]
    edge = 1.08 * max(filter(math.isfinite, [*ends, *(values[name] for name in names)])) or 1
    figure = Figure(figsize=(9, 1.2 + 0.42 * len(names)), layout="constrained")
    axes = figure.add_subplot(xlim=(0, edge), ylim=(len(names) - 0.4, -0.6))
    for number, (kind, ranges) in enumerate(bounds.items()):
        rows = [row for row, name in enumerate(names) if name in ranges]
        low, high = np.minimum([ranges[names[row]] for row in rows], edge).T
        shade = colormaps["Blues"](0.25 + 0.25 * number)
        axes.barh(rows, high - low, 0.7 / (1 + number), low, color=shade, label=kind)
    found = [values[name] for name in names]
    axes.plot(found, range(len(names)), "o", color="C3", label="this volume", clip_on=False)
    axes.set_yticks(range(len(names)), names)
    figure.legend(loc="outside lower center", ncols=len(bounds) + 1, frameon=False)
    return figure


def spread(sampling: Sampling, volume: Volume, units: Mapping[str, str]) -> Figure:
    """A panel for each value: a dot for each sub-volume by its size, and the whole as a line."""
    count, thick = len(sampling.whole), np.greater(volume.labels.shape, 1)
    columns = min(count, 4 if count > 6 else 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(3.1 * columns, 2.5 * rows + 0.3), layout="constrained")
    voxels = [*(math.prod(part.shape) for part in sampling.parts), sum(volume.counts().values())]
    *edges, edge = (np.compress(thick, volume.voxel_size).prod() * np.array(voxels)) ** (
        1 / thick.sum()
    )
    for place, (name, whole) in enumerate(sampling.whole.items(), 1):
        label = f"{name} ({units[name]})" if units.get(name) else name
        axes = figure.add_subplot(rows, columns, place, ylabel=label, xlim=(0, 1.08 * edge))
        for at, part in zip(edges, sampling.parts, strict=True):
            axes.plot(
                np.full(len(part.values[name]), at), part.values[name], "o", color="C0", alpha=0.5
            )
        if math.isfinite(whole):
            axes.axhline(whole, color="C3", linewidth=1)
            axes.plot(edge, whole, "o", color="C3")
    same = "cube of the same volume" if thick.all() else "square of the same area"
    figure.supxlabel(
        f"edge of a {same} ({length_unit(volume.voxel_size, volume.unit)})", fontsize=10
    )
    return figure


def length_unit(voxel_size: Sequence[float], unit: str | None) -> str:
    return unit or ("voxels" if tuple(voxel_size) == (1, 1, 1) else "no unit")


def planes_of(volume: Volume) -> list[int]:
    """The axes to cut across: of a 2D image, only its own."""
    return [axis for axis in (2, 1, 0) if volume.labels.shape[axis] == 1][:1] or [2, 1, 0]


def middle_plane(values: np.ndarray, across: int) -> np.ndarray:
    plane = np.moveaxis(values, across, 0)[values.shape[across] // 2]
    step = -(-max(plane.shape[:2]) // _MOST_PIXELS)
    return plane[::step, ::step]


def show_plane(axes: Axes, plane: np.ndarray, volume: Volume, across: int, style: dict) -> None:
    right, up = (axis for axis in range(3) if axis != across)
    width, height = (volume.labels.shape[a] * volume.voxel_size[a] for a in (right, up))
    box = (0, width, 0, height)
    axes.imshow(plane.T, origin="lower", extent=box, interpolation="nearest", **style)
    unit = length_unit(volume.voxel_size, volume.unit)
    axes.set(xlabel=f"{'xyz'[right]} ({unit})", ylabel=f"{'xyz'[up]} ({unit})")
    axes.set_title(f"slice {volume.labels.shape[across] // 2} across {'xyz'[across]}", fontsize=10)
