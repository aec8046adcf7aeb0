"""Persistence diagrams of images."""

from collections.abc import Sequence

import numpy as np

from voxprop.topology.reference import gudhi_persistence


def persistence(
    values: np.ndarray, periodic: Sequence[bool], *, construction: str = "voxels"
) -> list[np.ndarray]:
    """One (n, 2) array of (birth, death) a dimension."""
    return gudhi_persistence(values, periodic, vertices=construction == "vertices")
