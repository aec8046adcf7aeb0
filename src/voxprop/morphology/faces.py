"""The parts of a phase that are open to the outside."""

from collections.abc import Iterable

import numpy as np

from voxprop.morphology.connectivity import Pieces


def reaching_faces(found: Pieces, axes: Iterable[int] = (0, 1, 2)) -> np.ndarray:
    """The mask of the pieces that touch either outer face across any of `axes`."""
    keep = np.zeros(found.count + 1, bool)
    for axis in axes:
        keep[found.labels.take([0, -1], axis)] = True
    keep[0] = False
    return keep[found.labels]
