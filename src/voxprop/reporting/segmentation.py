"""The page's section on a grey image: its histogram, and its slices with the labels drawn on."""

import numpy as np
from matplotlib.axes import Axes

from voxprop.reporting.measurement import Figure, planes_of, show_plane
from voxprop.reporting.page import Section
from voxprop.volume import Volume

_TEXT = (
    "The grey values that were thresholded, with the outlines of the labels, and their histogram. "
    "The outlines should follow the edges that you see, and a threshold should lie in a valley."
)


def of_segmentation(volume: Volume) -> list[Section]:
    """One section if the volume was segmented from grey values, and else none."""
    steps = volume.segmentation
    if steps is None or steps.histogram is None:
        return []
    if volume.region:  # the slices are those of the whole image
        whole = np.zeros(volume.region.image, np.uint8)
        volume = Volume(whole, volume.voxel_size, volume.unit)
    normals = planes_of(volume)
    figure = Figure(figsize=(3.4 * max(len(normals), 2), 6), layout="constrained")
    grid = figure.add_gridspec(2, len(normals), height_ratios=(3, 2))
    counts, edges = steps.histogram
    low, high = np.interp([0.001, 0.999], np.cumsum([0, *counts]) / counts.sum(), edges)
    for column, normal in enumerate(normals):
        axes, (grey, labels) = figure.add_subplot(grid[0, column]), steps.slices["xyz"[normal]]
        show_plane(axes, grey, volume, normal, {"cmap": "gray", "vmin": low, "vmax": high})
        _outline(axes, labels, len(steps.thresholds))
    axes = figure.add_subplot(grid[1, :], xlabel="grey value", ylabel="voxels", yscale="log")
    axes.stairs(counts, edges, fill=True, color="0.6")
    for number, value in enumerate(steps.thresholds):
        axes.axvline(value, color=f"C{number + 1}", label=f"label {number + 1} from {value:g}")
    axes.legend(frameon=False)
    return [Section("Segmentation", _TEXT, figure)]


def _outline(axes: Axes, labels: np.ndarray, thresholds: int) -> None:
    """Each threshold's line, in its colour in the histogram."""
    for number in range(1, thresholds + 1):
        above = number <= labels.T
        if min(above.shape) > 1 and above.any() and not above.all():
            box, colour = axes.images[0].get_extent(), f"C{number}"
            axes.contour(above, [0.5], colors=colour, linewidths=0.7, origin="lower", extent=box)
