"""The sample itself: a 3D view, and its middle slices, with the phases named."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.patches import Patch
from scipy import ndimage

from voxprop.reporting.measurement import Figure, middle_plane, planes_of, show_plane
from voxprop.reporting.structures import render
from voxprop.volume import Volume

_LEGEND_ENTRIES = 8
_VIEW_VOXELS = 110  # along the longest edge


def sample(volume: Volume, roles: Mapping[int, str]) -> Figure:
    """`roles` says what each label was taken for. Void and pores are clear in the 3D view."""
    counts, planes = volume.counts(), planes_of(volume)
    labels, total = list(counts), sum(counts.values())
    clear = [n for n in labels if roles.get(n) in ("void", "pore")] or [0]
    shades = iter(range(len(labels)))
    colours = [
        f"#{volume.colours[n]}"
        if volume.colours
        else "0.88"
        if n == clear[0]
        else f"C{next(shades)}"
        for n in labels
    ]
    style = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(labels) - 0.5}
    solid = len(planes) > 1
    figure = Figure(figsize=(11, 3.5) if solid else (6.8, 4.6), layout="constrained")
    panels = list(figure.subplots(1, len(planes) + solid, squeeze=False)[0])
    if solid:
        view = panels.pop(0)
        view.imshow(_view(volume, labels, clear, to_rgba_array(colours)))
        view.set_axis_off()
        view.set_title("z upwards", fontsize=10)
    for axes, across in zip(panels, planes, strict=True):
        places = np.searchsorted(labels, middle_plane(volume.labels, across))
        if volume.mask is not None:
            places = np.ma.masked_array(places, ~middle_plane(volume.mask, across))
        show_plane(axes, places, volume, across, style)
    if len(labels) <= _LEGEND_ENTRIES:
        names = [f"label {n}: {roles[n]}" if n in roles else f"label {n}" for n in labels]
        patches = [
            Patch(facecolor=colour, edgecolor="0.5", label=f"{name} ({counts[n] / total:.1%})")
            for n, name, colour in zip(labels, names, colours, strict=True)
        ]
        columns = min(len(labels), 3 if solid else 2)
        figure.legend(handles=patches, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _view(volume: Volume, labels: list[int], clear: list[int], colours: np.ndarray) -> np.ndarray:
    """Resampled to cubic voxels, and to no more of them than the picture can show."""
    extent = np.multiply(volume.labels.shape, volume.voxel_size)
    edge = max(min(volume.voxel_size), extent.max() / _VIEW_VOXELS)
    counts = np.maximum(np.rint(extent / edge), 1).astype(int)
    picks = ((np.arange(m) + 0.5) * n / m for m, n in zip(counts, volume.labels.shape, strict=True))
    small = volume.labels[index := np.ix_(*(pick.astype(int) for pick in picks))]
    phases = np.where(np.isin(small, clear), 0, 1 + np.searchsorted(labels, small))
    if volume.mask is not None:
        phases *= volume.mask[index]
    image = render(phases, 400, colours[:, :3])
    drawn = ndimage.find_objects((image[..., 3] > 0).astype(int))
    return image[drawn[0]] if drawn else image
