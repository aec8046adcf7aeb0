"""A phase's conductivity: a number, or a tensor that may follow a field of directions."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.phases import (
    as_numbers,
    phase_mask,
    symmetric_matrix,
    unit_directions,
    unit_vector,
    within,
)
from voxprop.volume.core import Volume

Conductor = float | tuple[tuple[float, ...], ...]
"""A tensor is kept by rows, and is never isotropic."""
ALIKE = 1e-5  # principal values that differ by less than this share are taken as equal


def conductor(
    k: Any = None, k_axial: Any = None, k_transverse: Any = None, axis: Any = None
) -> Conductor:
    """`k` is a number, a 3 × 3 tensor or its diagonal. Or else give the values about an `axis`."""
    if k is None and None not in (k_axial, k_transverse):
        n = unit_vector("axis", (0, 0, 1) if axis is None else axis)
        along, across = (
            within("k_axial", k_axial, 1e-30),
            within("k_transverse", k_transverse, 1e-30),
        )
        k = across * np.eye(3) + (along - across) * np.outer(n, n)
    elif k is None or any(each is not None for each in (k_axial, k_transverse, axis)):
        raise InputError("that is no conductivity; give k alone, or k_axial and k_transverse")
    if np.isscalar(k):
        if not (isinstance(k, Real) and (k == 0 or 1e-30 <= k <= 1e30)):
            raise InputError(f"k={k!s} is no conductivity; give 0, or a number from 1e-30 to 1e30")
        return float(k)
    k = np.array(as_numbers("k", k, (), (3,), (3, 3)))
    tensor = symmetric_matrix("the tensor k", k if k.ndim == 2 else k * np.eye(3), 3)
    least, _, greatest = (within("k", value, 1e-30) for value in np.linalg.eigvalsh(tensor))
    if greatest - least < 1e-12 * greatest:
        return float(tensor[0, 0])
    return tuple(map(tuple, tensor.tolist()))


def conductors(phases: Any) -> dict[Any, Conductor]:
    """Each label's `conductor`. A refusal names the label."""
    found = {}
    for label, k in phases.items():
        try:
            found[label] = conductor(k)
        except InputError as error:
            raise InputError(f"label {label}: {error}") from None
    return found


def has_tensors(materials: Mapping[Any, Any]) -> bool:
    return any(map(np.ndim, materials.values()))


def as_tensor(k: Conductor) -> np.ndarray:
    return np.array(k) if isinstance(k, tuple) else k * np.eye(3)


def as_text(k: Conductor) -> str:
    if isinstance(k, tuple):
        return "principal k " + ", ".join(f"{value:g}" for value in np.linalg.eigvalsh(k)[::-1])
    return f"k={k:g}" if k else "insulator"


def about_axis(k: Conductor) -> tuple[float, float]:
    """The conductivity along a tensor's axis of symmetry, and across it."""
    low, middle, high = np.linalg.eigvalsh(as_tensor(k)).tolist()
    if min(middle - low, high - middle) > ALIKE * high:
        raise InputError(
            f"a direction does not orient a tensor with {as_text(k)}; make two of them equal, or "
            "give the labels `orientations` in place of `directions`"
        )
    return (high, low) if middle - low < high - middle else (low, high)


def wiener_tensors(
    volume: Volume, fractions: Mapping[int, float], materials: Mapping[int, Conductor]
) -> np.ndarray:
    """The inverse of the mean resistivity, and the mean conductivity: shape (2, 3, 3)."""
    means = np.zeros((2, 3, 3))
    for label, share in fractions.items():
        if isinstance(k := materials[label], tuple) and volume.directions is not None:
            n = unit_directions(volume.directions[phase_mask(volume, label)])
            moments, (along, across) = np.einsum("ni,nj", n, n, dtype=float) / len(n), about_axis(k)
            for mean, power in zip(means, (-1, 1), strict=True):
                mean += share * (along**power * moments + across**power * (np.eye(3) - moments))
        elif k:
            means += share * np.array([np.linalg.inv(as_tensor(k)), as_tensor(k)])
    means[0] = np.linalg.inv(means[0]) if all(materials[label] for label in fractions) else 0
    return means
