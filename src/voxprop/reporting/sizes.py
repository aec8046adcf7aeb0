"""The figure of size distributions, such as those of pores and grains."""

import numpy as np

from voxprop.morphology.distribution import bin_width
from voxprop.properties.display import Distributions
from voxprop.reporting.measurement import Figure


def size_distributions(picture: Distributions) -> Figure:
    """A column for each kind of size: histograms by volume, over their cumulative curves."""
    figure = Figure(figsize=(5 * len(picture.sizes), 5.6), layout="constrained")
    grid = figure.subplots(2, len(picture.sizes), sharex="col", squeeze=False)
    for (top, bottom), (kind, phases) in zip(grid.T, picture.sizes.items(), strict=True):
        width = bin_width(phases.values(), picture.voxel)
        for number, (name, distribution) in enumerate(phases.items()):
            colour = f"C{number}"
            edges, shares = distribution.histogram(width)
            top.stairs(100 * shares, edges, color=colour, fill=True, alpha=0.2)
            top.stairs(100 * shares, edges, color=colour, label=name)
            below = 100 * np.append(0, distribution.shares.cumsum())
            bottom.step([0, *distribution.sizes], below, where="post", color=colour)
            marks = [distribution.quantile(share) for share in (0.1, 0.5, 0.9)]
            bottom.plot(marks, [10, 50, 90], "o", color=colour, markersize=4)
        top.set_ylabel("share of the phase (%)")
        bottom.set(ylabel="share at or below (%)", ylim=(0, 102), yticks=[0, 10, 50, 90, 100])
        bottom.set(xlabel=f"{kind} ({picture.unit})", xlim=(0, None))
        bottom.grid(axis="y", color="0.9")
    handles, names = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False)
    return figure
