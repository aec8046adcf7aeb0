"""Whether a volume continues across its opposite faces, and whether it repeats within itself."""

from typing import NamedTuple

import numpy as np

_PROBES = 12  # along each edge of a slice


class Seam(NamedTuple):
    """How the change from the last slice to the first compares with the changes inside.

    In a periodic cell the seam is a plane like any other, so both ratios are about 1 or less.

    Attributes
    ----------
    size : float
        The number of voxels that change at the seam, over the most between any two slices.
    abruptness : float
        That number over the larger of the two changes next to the seam. A flat wall is abrupt too,
        so this is divided by the largest such ratio inside the volume.
    """

    size: float = 0.0
    abruptness: float = 0.0

    @property
    def rough(self) -> bool:
        """True of most seams of a crop, and by chance of about one in a hundred of a cell."""
        return self.size > 1.2 or self.abruptness > 1.4

    @property
    def broken(self) -> bool:
        """Rougher than chance makes a cell's."""
        return self.size > (1.6 if self.abruptness > 1.4 else 2)


def seam_across(labels: np.ndarray, axis: int) -> Seam:
    """The seam across `axis`. It is all 0 if it is no rougher than the slices next to it."""
    slices = np.moveaxis(labels, axis, 0)
    n = len(slices)
    seam, *beside = (np.count_nonzero(slices[i % n] != slices[(i - 1) % n]) for i in (0, 1, -1))
    if seam <= max(beside):
        return Seam()
    steps = np.append(_steps(labels, axis), seam)
    abrupt = steps / np.maximum(np.roll(steps, 1), np.roll(steps, -1)).clip(1)
    return Seam(float(seam / steps[:-1].max()), float(abrupt[-1] / max(abrupt[:-1].max(), 1)))


def _steps(labels: np.ndarray, axis: int) -> np.ndarray:
    """The number of voxels that differ between each slice and the next."""
    rows = np.moveaxis(labels, 1, 0) if axis == 0 else labels
    total, count = np.zeros(labels.shape[axis] - 1, np.int64), max(2**20 // rows[0].size, 1)
    for start in range(0, len(rows), count):
        block = np.moveaxis(rows[start : start + count], max(axis, 1), 0)
        total += (block[1:] != block[:-1]).sum((1, 2), np.int32)
    return total


def period(labels: np.ndarray, axis: int) -> int:
    """The shortest shift along `axis` that maps the volume exactly onto itself, or its edge.

    The two ends of a symmetric or layered cell can match by design. So the overlap must hold a
    whole period, or else several different slices that are not their own mirror image.
    """
    slices = np.moveaxis(labels, axis, 0)
    edge, *steps = len(slices), *(-(-size // _PROBES) for size in slices.shape[1:])
    probes = slices[:, :: steps[0], :: steps[1]]
    for shift in np.flatnonzero((probes == probes[0]).all((1, 2)))[1:].tolist():
        overlap = slices[shift:]
        if not (probes[shift:] == probes[:-shift]).all() or not _same(overlap, slices):
            continue
        if 2 * shift <= edge:
            return shift
        if np.count_nonzero(_steps(overlap, 0)) > 2 and not _same(overlap, overlap[::-1]):
            return shift
    return edge


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return all(map(np.array_equal, first, second))
