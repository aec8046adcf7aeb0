"""Named feature sets: a structure in, a labelled vector out.

A descriptor is a module of this package with `compute(volume, **options) -> Features`.
"""

import importlib
import inspect
from typing import Any

from numpy.typing import ArrayLike

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.volume import Volume

__all__ = ["DESCRIPTORS", "Features", "describe"]

DESCRIPTORS = ("porosity", "tpc", "fabric", "tda", "tda_undirected", "tensors")


def describe(volume: Volume | ArrayLike, name: str, **options: Any) -> Features:
    """The descriptor `name` of a periodic structure, whose solid is every non-zero label."""
    if name not in DESCRIPTORS:
        raise InputError(f"there is no descriptor {name!r}; choose from {', '.join(DESCRIPTORS)}")
    compute = importlib.import_module(f"{__name__}.{name}").compute
    known = list(inspect.signature(compute).parameters)[1:]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"{name} has no option {unknown[0]}; its options are {', '.join(known)}")
    return compute(volume, **options)
