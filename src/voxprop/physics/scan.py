"""The part of an image that a result describes: its measured axes, and its interior."""

from collections.abc import Sequence

import numpy as np

THINNEST = 8  # voxels; along a thinner axis the window has equal weights


def measured_axes(shape: Sequence[int]) -> list[int]:
    """All but those along which the image has one voxel, such as z of a 2D image."""
    return [axis for axis, count in enumerate(shape) if count > 1] or [0, 1, 2]


def hann_weights(count: int) -> np.ndarray:
    """The interior's weights along an axis of so many voxels. They sum to 1."""
    at_faces = np.sin(np.pi * np.arange(count + 1) / count) ** 2
    weights = at_faces[1:] + at_faces[:-1] if count >= THINNEST else np.ones(count)
    return weights / weights.sum()


def windows(shape: Sequence[int], spanned: Sequence[bool]) -> list[np.ndarray]:
    """Hann's weights along each axis that the solid spans. Along another, no face is loaded."""
    return [hann_weights(n) if on else np.ones(n) for n, on in zip(shape, spanned, strict=True)]


def fractions_under(labels: np.ndarray, window: Sequence[np.ndarray]) -> dict[int, float]:
    """The volume fraction of each label, with each voxel weighted by a window along each axis."""
    x, y, z = (weights / weights.sum() for weights in window)
    present, in_plane = np.unique(labels), np.outer(y, z).ravel()
    shares = np.zeros(len(present))
    for weight, plane in zip(x, labels, strict=True):
        shares += weight * np.bincount(present.searchsorted(plane.ravel()), in_plane, len(present))
    return dict(zip(present.tolist(), shares.tolist(), strict=True))


def blocked_note(subject: str, percolates: Sequence[bool], effect: str) -> tuple[str, ...]:
    """A note on the axes along which a phase does not percolate, if there are any."""
    axes = " or ".join(axis for axis, along in zip("xyz", percolates, strict=True) if not along)
    return (f"{subject} does not percolate along {axes}, so {effect}.",) if axes else ()
