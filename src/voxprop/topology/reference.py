"""Cubical persistence by gudhi: the reference for our kernel, and the vertex construction."""

from collections.abc import Sequence

import gudhi
import numpy as np


def gudhi_persistence(
    values: np.ndarray, periodic: Sequence[bool], *, vertices: bool = False
) -> list[np.ndarray]:
    """One (n, 2) array of (birth, death) for each dimension from 0 to `values.ndim`, unsorted."""
    cells = {"vertices" if vertices else "top_dimensional_cells": np.asfortranarray(values, float)}
    cubes = gudhi.PeriodicCubicalComplex(**cells, periodic_dimensions=list(periodic))
    cubes.compute_persistence(homology_coeff_field=2)
    return [
        cubes.persistence_intervals_in_dimension(dimension).reshape(-1, 2)
        for dimension in range(values.ndim + 1)
    ]
