"""The figure of two fluids in the pores."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from voxprop.physics.phases import each_label
from voxprop.properties.display import Fluids
from voxprop.reporting.measurement import Figure, middle_plane, planes_of, show_plane
from voxprop.volume import Volume

_COLOURS = {"solid": "0.85", "wetting fluid": "C0", "non-wetting fluid": "C1"}


def fluids(volume: Volume, picture: Fluids) -> Figure:
    """A panel for each stage, on a middle plane that runs from the inlet to the outlet."""
    across = next(axis for axis in planes_of(volume) if axis != picture.axis)
    figure = Figure(figsize=(3.5 * len(picture.stages), 3.9), layout="constrained")
    pore = np.isin(middle_plane(volume.labels, across), each_label(picture.label))
    outside = False if volume.mask is None else ~middle_plane(volume.mask, across)
    style = {"cmap": ListedColormap([*_COLOURS.values()]), "vmin": -0.5, "vmax": 2.5}
    grid = figure.subplots(1, len(picture.stages), squeeze=False)[0]
    for axes, (title, diameter) in zip(grid, picture.stages.items(), strict=True):
        phases = pore * (1 + (middle_plane(picture.entry, across) >= diameter))
        show_plane(axes, np.ma.masked_array(phases, outside), volume, across, style)
        axes.set_title(title, fontsize=10)
    patches = [Patch(facecolor=colour, label=name) for name, colour in _COLOURS.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    return figure
