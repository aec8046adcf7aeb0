"""From the labels of a volume to the materials that a solver sees."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from voxprop.errors import InputError

Material = TypeVar("Material")


def listed(labels: Iterable[int]) -> str:
    """The first few labels, for a message."""
    names = list(map(str, labels))
    return ", ".join(names[:8] + ["..."] * (len(names) > 8))


def assign_materials(
    labels: Iterable[int], phases: Mapping[int, Material], void: Material
) -> dict[int, Material]:
    """The material of each label. Label 0, if not named, is void; any other must be named."""
    named, labels = {0: void, **phases}, list(labels)
    if unnamed := [label for label in labels if label not in named]:
        raise InputError(
            f"no material is given for label {listed(unnamed)}; name every label but 0 in "
            "`phases`, or segment a grey image with `threshold`"
        )
    return {label: named[label] for label in labels}


def phase_numbers(labels: np.ndarray, numbers: Mapping[int, int]) -> np.ndarray:
    """Each voxel's phase, from the phase of each label, in the smallest type that holds them."""
    known = sorted(numbers)
    table = np.array([numbers[label] for label in known], np.min_scalar_type(max(numbers.values())))
    return table[np.searchsorted(known, labels)]
