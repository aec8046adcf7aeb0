"""Cubical persistence by gudhi: the reference for our kernel, and the vertex construction."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from voxprop.errors import InputError


def require_gudhi(purpose: str) -> ModuleType:
    """gudhi, which is optional since it has no wheel for Linux on ARM."""
    try:
        import gudhi
    except ImportError:
        raise InputError(
            f"{purpose} needs gudhi; install voxprop's topology extra: pip install '.[topology]'"
        ) from None
    return gudhi


def gudhi_persistence(
    values: np.ndarray, periodic: Sequence[bool], *, vertices: bool = False
) -> list[np.ndarray]:
    """One (n, 2) array of (birth, death) for each dimension from 0 to `values.ndim`, unsorted."""
    gudhi = require_gudhi('`construction="vertices"`')
    cells = {"vertices" if vertices else "top_dimensional_cells": np.asfortranarray(values, float)}
    cubes = gudhi.PeriodicCubicalComplex(**cells, periodic_dimensions=list(periodic))
    cubes.compute_persistence(homology_coeff_field=2)
    return [
        cubes.persistence_intervals_in_dimension(dimension).reshape(-1, 2)
        for dimension in range(values.ndim + 1)
    ]
