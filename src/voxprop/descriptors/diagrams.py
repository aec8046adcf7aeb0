"""Persistence diagrams of each phase's signed distance, in dimensions 0, 1 and 2."""

from collections.abc import Mapping

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.topology.distance import signed_distance
from voxprop.topology.persistence import persistence
from voxprop.volume.core import Volume
from voxprop.volume.spacing import METRES


def compute(volume: Volume, *, labels: Mapping[str, int]) -> Features:
    """Shape (bars, 3, diagrams): birth and death in µm, and how often the bar occurs.

    `labels` names the phases, and each is a part. The distance is negative within the phase, so a
    grain is born at minus its inner radius. Essential classes are left out, and the shorter
    diagrams are filled up with zeros.
    """
    edges = micrometres(volume)
    longest, found = edges.max(), {}
    for phase, label in labels.items():
        spacing = np.round(edges / longest, 9).tolist()
        distance = signed_distance(volume.labels != label, (False,) * 3, spacing)
        for dimension, bars in enumerate(persistence(distance)):
            finite = np.ascontiguousarray(bars[np.isfinite(bars).all(axis=1)])
            ends, counts = np.unique(finite.view(np.complex128), return_counts=True)
            found[phase, dimension] = np.c_[longest * ends.real, longest * ends.imag, counts]
    values = np.zeros((max(map(len, found.values())), 3, len(found)), np.float32)
    for column, bars in enumerate(found.values()):
        values[: len(bars), :, column] = bars
    return Features.undirected({f"{phase}/{degree}": phase for phase, degree in found}, values)


def micrometres(volume: Volume) -> np.ndarray:
    """The voxel's edges."""
    if volume.unit is None:
        raise InputError('the voxel size has no unit; give it as in `voxel_size="36nm"`')
    return np.multiply(volume.voxel_size, METRES[volume.unit] / METRES["µm"])
