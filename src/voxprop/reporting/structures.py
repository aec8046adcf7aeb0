"""Shaded three-dimensional views of segmented volumes."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy import ndimage

_EYE = np.array([0.74, -0.52, 0.43]) / np.linalg.norm([0.74, -0.52, 0.43])
_RIGHT = np.cross([0, 0, 1], _EYE) / np.linalg.norm(np.cross([0, 0, 1], _EYE))
_UP = np.cross(_EYE, _RIGHT)
_LIGHT = np.array([0.6, -0.25, 0.76])


def gallery(volumes: Mapping[str, np.ndarray], columns: int = 5) -> Figure:
    """A titled view of each volume, with z upwards. Label 0 is transparent."""
    columns = min(columns, len(volumes))
    rows = -(-len(volumes) // columns)
    figure = Figure(figsize=(2.4 * columns, 2.7 * rows), layout="constrained")
    for place, (title, labels) in enumerate(volumes.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(render(labels))
        axes.set_title(title, fontsize=9, parse_math=False)
        axes.set_axis_off()
    return figure


def render(labels: np.ndarray, pixels: int = 280, colours: np.ndarray | None = None) -> np.ndarray:
    """An RGBA image, shape (pixels, pixels, 4): parallel rays, each stopped by the first solid.

    `colours`, shape (labels, 3), are those of the labels from 1 on.
    """
    padded = np.pad(labels, 2)
    solid = (padded != 0).astype(np.float32)
    shape = np.array(padded.shape)
    radius = np.linalg.norm(shape) / 2
    across = np.linspace(-radius, radius, pixels)
    starts = (shape - 1) / 2 + across[None, :, None] * _RIGHT - across[:, None, None] * _UP
    starts = starts.reshape(-1, 3)

    # Each ray runs from where it enters the box to where it leaves it.
    faces = (np.array([np.zeros(3), shape - 1.0])[:, None] - starts) / _EYE
    depth, end = faces.max(0).min(1), faces.min(0).max(1)
    hits, flying = np.full_like(starts, np.nan), np.arange(len(starts))
    while len(flying := flying[depth[flying] > end[flying]]):
        points = starts[flying] + depth[flying, None] * _EYE
        stopped = ndimage.map_coordinates(solid, points.T, order=1) > 0.5
        hits[flying[stopped]] = points[stopped]
        flying = flying[~stopped]
        depth[flying] -= radius / 150
    seen = ~np.isnan(hits[:, 0])
    points = hits[seen]

    slopes = np.gradient(ndimage.gaussian_filter(solid, 0.9))
    normals = -np.stack([ndimage.map_coordinates(s, points.T, order=1) for s in slopes], axis=1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    # Light fades with the depth below the nearest face, which sets the pores off from the cuts.
    below = np.minimum(points - 1.5, shape - 2.5 - points).min(axis=1).clip(0)
    light = (0.45 + 0.55 * (normals @ _LIGHT).clip(0)) * (0.4 + 0.6 * np.exp(-10 * below / radius))

    filled = np.where(padded != 0, padded, ndimage.maximum_filter(padded, 3))
    nearest = ndimage.map_coordinates(filled, points.T, order=0)
    if colours is None:
        phase = np.searchsorted(np.unique(labels[labels != 0]), nearest)
        colours = 0.3 + 0.7 * colormaps["tab10"](phase % 10)[:, :3]
    else:
        colours = 0.15 + 0.85 * colours[nearest - 1]
    image = np.zeros((pixels * pixels, 4))
    image[seen] = np.column_stack(
        [(1.2 * light[:, None] * colours).clip(0, 1), np.ones(len(light))]
    )
    return image.reshape(pixels, pixels, 4)
