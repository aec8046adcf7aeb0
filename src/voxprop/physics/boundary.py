"""Whether a volume is a periodic cell, or a scan of one uniform material."""

from itertools import pairwise

import numpy as np

# How much more opposite faces differ than any two neighbouring slices. In a periodic cell the seam
# is a plane like any other, so it passes the first limit only by chance, on one axis and not by
# much. A crop passes it on most axes.
SEAM_LIMIT = 1.2
LONE_SEAM_LIMIT = 2.0


def rough_seams(labels: np.ndarray, limit: float = SEAM_LIMIT) -> list[int]:
    """The axes whose opposite faces differ by over `limit` times the most that neighbours do."""
    rough = []
    for axis in range(3):
        slices = np.moveaxis(labels, axis, 0)
        seam = np.count_nonzero(slices[0] != slices[-1])
        steps = (np.count_nonzero(a != b) for a, b in pairwise(slices))
        if seam and not any(seam <= limit * step for step in steps):
            rough.append(axis)
    return rough


def choose_boundary(labels: np.ndarray, boundary: str) -> tuple[str, tuple[str, ...]]:
    """`boundary`, with `auto` resolved, and a note if that was a close decision."""
    if boundary != "auto":
        return boundary, ()
    if not (rough := rough_seams(labels)):
        return "periodic", ()
    if len(rough) > 1 or rough_seams(labels, LONE_SEAM_LIMIT):
        return "mixed", ()
    return "periodic", (
        f"The faces across {'xyz'[rough[0]]} barely match, but the volume was taken as periodic; "
        'if it is a scan, use `boundary="mixed"`.',
    )


def without_repeats(labels: np.ndarray) -> np.ndarray:
    """The volume cut to one slice along each axis on which it does not vary."""
    for axis in range(3):
        slices = np.moveaxis(labels, axis, 0)
        if all(np.array_equal(slices[0], other) for other in slices[1:]):
            labels = np.moveaxis(slices[:1], 0, axis)
    return labels
