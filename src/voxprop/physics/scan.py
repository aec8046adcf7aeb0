"""A volume that is not periodic: how it is closed into a cell, and what that cannot see."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.fft import next_fast_len

from voxprop.morphology.connectivity import Pieces

# Bonding layers would clamp a thinner scan, so it is wrapped along such an axis, as a 2D image is.
THINNEST = 8
LARGE_PIECE = 0.05  # of the solid


def _bonded(shape: Sequence[int], spanned: Sequence[bool]) -> list[bool]:
    return [n >= THINNEST and along for n, along in zip(shape, spanned, strict=True)]


def _with_layer(size: int) -> int:
    return 2 * next_fast_len(size // 2 + 1, real=True)


def closed_shape(shape: Sequence[int]) -> list[int]:
    """That of `closed`, if the solid spans every axis."""
    return [_with_layer(n) if n >= THINNEST else n for n in shape]


def closed(phase: np.ndarray, spanned: Sequence[bool], bond: int) -> np.ndarray:
    """The scan as a cell of a size that transforms quickly.

    Along each axis that the solid spans, a layer of phase `bond` joins the faces. Along any other,
    a layer of void keeps them apart, since solid would bridge the crack.
    """
    bonded = _bonded(phase.shape, spanned)
    layers = [(axis, bond) for axis in range(3) if bonded[axis]]
    for axis, fill in layers + [(axis, 0) for axis in range(3) if not spanned[axis]]:
        n, widths = phase.shape[axis], [(0, 0)] * 3
        widths[axis] = (0, _with_layer(n) - n)
        phase = np.pad(phase, widths, constant_values=fill)
    return phase


def windows(shape: Sequence[int], spanned: Sequence[bool]) -> list[np.ndarray]:
    """Weights along each axis: Hann's, to keep away from a bonding layer, or else equal ones."""
    return [
        np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 if bonded else np.ones(n)
        for n, bonded in zip(shape, _bonded(shape, spanned), strict=True)
    ]


def fractions_under(labels: np.ndarray, window: Sequence[np.ndarray]) -> dict[int, float]:
    """The volume fraction of each label, with each voxel weighted by a window along each axis."""
    x, y, z = (weights / weights.sum() for weights in window)
    present, in_plane = np.unique(labels), np.outer(y, z).ravel()
    shares = np.zeros(len(present))
    for weight, plane in zip(x, labels, strict=True):
        shares += weight * np.bincount(present.searchsorted(plane.ravel()), in_plane, len(present))
    return dict(zip(present.tolist(), shares.tolist(), strict=True))


def _large_pieces(found: Pieces) -> list[int]:
    """Their labels, the largest first."""
    sizes = sum(np.bincount(plane.ravel(), minlength=found.count + 1) for plane in found.labels)
    sizes = np.asarray(sizes)[1:]
    return [i + 1 for i in np.argsort(-sizes).tolist() if sizes[i] >= LARGE_PIECE * sizes.sum()]


def oblique_crack(found: Pieces, spanned: Sequence[bool]) -> np.ndarray | None:
    """Two directions within a flat gap between the two largest pieces, shape (2, 3), or None.

    Both sides of an oblique crack can touch all six faces, and the bonding layers weld them.
    Interwoven networks are separate pieces too, but the space between them is not flat. A
    gap that lies across a blocked axis is no oblique crack.
    """
    if found.count < 2 or len(large := _large_pieces(found)) < 2:
        return None
    sides = [found.labels == label for label in large[:2]]
    if not all((sides[0] | sides[1]).take(end, axis).any() for axis in range(3) for end in (0, -1)):
        return None
    reach, gap = 1, np.empty((0, 3), np.intp)
    while not len(gap):
        reach *= 2
        near = [ndimage.maximum_filter(side, 2 * reach + 1) for side in sides]
        gap = np.argwhere(near[0] & near[1])
    # A 2D image goes on for ever along its third axis.
    endless = np.diag(np.equal(found.labels.shape, 1) * float(found.labels.size) ** 2)
    spread, directions = np.linalg.eigh(np.cov(gap.T, bias=True) + endless)
    normal = abs(directions[:, 0])
    straight = normal.max() > 0.95 and not spanned[int(normal.argmax())]
    return directions.T[1:] if spread[0] < 0.15 * spread[1] and not straight else None


def blocked_note(subject: str, percolates: Sequence[bool], effect: str) -> tuple[str, ...]:
    """A note on the axes along which a phase does not percolate, if there are any."""
    axes = " or ".join(axis for axis, along in zip("xyz", percolates, strict=True) if not along)
    return (f"{subject} does not percolate along {axes}, so {effect}.",) if axes else ()


def cautions(carrying: np.ndarray, spanned: Sequence[bool]) -> tuple[str, ...]:
    """Notes on what sets this scan apart from a sample of one uniform material."""
    notes = []
    x, y, z = (weights / weights.sum() for weights in windows(carrying.shape, spanned))
    middle = sum(w * y @ plane @ z for w, plane in zip(x, carrying, strict=True))
    if abs(middle - (whole := carrying.mean())) > 0.1 * whole:
        notes.append(
            f"The result describes the middle, of which {middle:.0%} carries the load against "
            f"{whole:.0%} of the whole; if the sample lies in air, crop to its inside."
        )
    for axis, name in enumerate("xyz"):
        sections = np.array([np.count_nonzero(plane) for plane in np.moveaxis(carrying, axis, 0)])
        if not spanned[axis] and len(sections) > 1:
            notes.append(f"Means are over the whole box; crop away any air across {name}.")
        elif sections.min() < 0.1 * np.median(sections):
            notes.append(
                f"Slice {sections.argmin()} across {name} is almost empty, and the result may miss "
                'that weak plane; `boundary="periodic"` loads it.'
            )
        elif 1 < len(sections) < 2 * THINNEST:
            notes.append(f"The scan is too thin along {name} to be reliable.")
    return (*notes, "The error leaves out the treatment of the faces: about 3% on a good scan.")
