"""From the labels of a volume to the materials that a solver sees."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.threads import SERIAL, ThreadPool
from voxprop.volume.core import Volume

Material = TypeVar("Material")
Labels = int | tuple[int, ...]  # one label, or several for their union


def listed(labels: Iterable[int]) -> str:
    """The first few labels, for a message."""
    names = list(map(str, labels))
    return ", ".join(names[:8] + ["..."] * (len(names) > 8))


def each_label(label: Labels) -> tuple[int, ...]:
    return label if isinstance(label, tuple) else (label,)


def phase_name(label: Labels) -> str:
    """As in "label 0" or "the union of labels 0, 2"."""
    return f"the union of labels {listed(label)}" if isinstance(label, tuple) else f"label {label}"


def phase_mask(volume: Volume, label: Labels, pool: ThreadPool = SERIAL) -> np.ndarray:
    """The voxels of the phase, shape (x, y, z). A phase without any is refused."""
    first, *others = each_label(label)

    def select(labels: np.ndarray, *inside: np.ndarray) -> np.ndarray:
        if len(others) > 8:
            return reduce(np.logical_and, inside, np.isin(labels, label))
        chosen = reduce(np.logical_or, (labels == other for other in others), labels == first)
        return reduce(np.logical_and, inside, chosen)

    mask = pool.image(select, volume.labels, *([] if volume.mask is None else [volume.mask]))
    if not mask.any():
        raise InputError(
            f"{phase_name(label)} does not occur; choose one of {listed(volume.counts())}"
        )
    return mask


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


def within(name: str, value: float, least: float) -> float:
    """A material's constant, which is refused by its name unless it is from `least` to 1e30."""
    if not least <= as_numbers(name, value, ()) <= 1e30:
        raise InputError(f"{name}={value:g} is out of range; give {least:g} to 1e30")
    return value


def as_numbers(name: str, values: Any, *shapes: tuple[int, ...]) -> Any:
    """Finite numbers in one of the `shapes`, as a float or as tuples of floats."""
    with suppress(ValueError):  # rows of unequal length
        array = np.asarray(values)
        if array.dtype.kind in "iuf" and array.shape in shapes and np.isfinite(array).all():
            return _tuples(array.astype(float).tolist())
    wanted = (" × ".join(map(str, shape)) + " numbers" if shape else "a number" for shape in shapes)
    raise InputError(f"{name} must be {' or '.join(wanted)}, and finite")


def _tuples(values: Any) -> Any:
    return tuple(map(_tuples, values)) if isinstance(values, list) else values


def unit_vector(name: str, values: Any) -> np.ndarray:
    vector = np.array(as_numbers(name, values, (3,)))
    if not (length := np.linalg.norm(vector)):
        raise InputError(f"{name} has no length; give a direction, such as (0, 0, 1)")
    return vector / length


def symmetric_matrix(name: str, values: Any, size: int, definite: bool = True) -> np.ndarray:
    """A read-only copy. Rounding in the sixth digit of the largest entry is averaged away."""
    matrix = np.array(as_numbers(name, values, (size, size)))
    if (skew := abs(matrix - matrix.T)).max() > 1e-5 * abs(matrix).max():
        i, j = divmod(int(skew.argmax()), size)
        raise InputError(
            f"{name} is not symmetric: entry {i + 1}{j + 1} is {matrix[i, j]:g} and entry "
            f"{j + 1}{i + 1} is {matrix[j, i]:g}; correct one of them"
        )
    matrix = (matrix + matrix.T) / 2
    if definite and (least := np.linalg.eigvalsh(matrix)[0]) <= 1e-12 * abs(matrix).max():
        raise InputError(
            f"{name} is not positive definite: it has the eigenvalue {least:.3g}; check its "
            "entries and their order"
        )
    matrix.flags.writeable = False
    return matrix


def unit_directions(directions: np.ndarray, needed: np.ndarray | bool = True) -> np.ndarray:
    """float32: vectors, shape (..., 3), at unit length where they are `needed`, and else zero."""
    lengths = np.sqrt(np.einsum("...i,...i", directions, directions, dtype=float))
    if lacking := np.count_nonzero(needed & ~((lengths > 0) & (lengths < np.inf))):
        raise InputError(
            f"`directions` is zero or not finite in {lacking:,} voxels of a fibre's phase; give "
            "each of them an axis"
        )
    found = np.zeros(directions.shape, np.float32)
    return np.divide(directions, lengths[..., None], out=found, where=np.expand_dims(needed, -1))
