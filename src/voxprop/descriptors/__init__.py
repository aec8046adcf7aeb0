"""Named feature sets: a structure in, a labelled vector out.

A descriptor is a module of this package with `compute(volume, **options) -> Features`.
"""

import importlib
import inspect
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.properties.sample import box_inside
from voxprop.volume import Volume, as_volume, load
from voxprop.volume.stored import listed

__all__ = ["DESCRIPTORS", "Features", "describe"]

DESCRIPTORS = ("porosity", "tpc", "fabric", "tda", "tda_undirected", "tensors")
BYTES_PER_VOXEL = 64


def describe(volume: Volume | ArrayLike | str | PathLike, name: str, **options: Any) -> Features:
    """Named features of a periodic microstructure, whose solid is every non-zero label.

    Parameters
    ----------
    volume
        A Volume, a file, or an array of labels indexed [x, y, z]. Voxels must be cubic.
    name
        One of `DESCRIPTORS`.
    **options
        The descriptor's own, such as `directions`. Lengths are in voxels.

    Returns
    -------
    Features
        Values of shape (n,), where n depends on the descriptor and its options alone.

    References
    ----------
    All but "tensors" are from "Direction-aware topological descriptors for elastic stiffness
    tensor prediction in porous materials". docs/descriptors.md defines each.
    """
    if name not in DESCRIPTORS:
        raise InputError(f"there is no descriptor {name!r}; choose from {', '.join(DESCRIPTORS)}")
    compute = importlib.import_module(f"{__name__}.{name}").compute
    known = list(inspect.signature(compute).parameters)[1:]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"{name} has no option {unknown[0]}; its options are {', '.join(known)}")
    if isinstance(volume, str | PathLike):
        volume = load(Path(volume), bytes_per_voxel=BYTES_PER_VOXEL)
    present = (volume := box_inside(as_volume(volume))).counts()
    if 0 not in present and len(present) > 1:
        raise InputError(
            f"label 0 is the pores, and this volume has only {listed([*present])}; which is solid? "
            f"If it is {max(present)}, give `threshold={max(present)}`, and else relabel the pores"
        )
    return compute(volume, **options)
