"""Intervals for the engineering constants, from the expected relative error of the moduli.

A modulus's interval is one factor either way. That of nu_ij is in proportion to the root of
E_i / E_j, which bounds it.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from voxprop.physics.elasticity.engineering import AXIS_MODULI, constants_of_many

NAMES = tuple(constants_of_many(np.eye(6)[None]))
KINDS = np.array([name if name.endswith("hill") else name.partition("_")[0] for name in NAMES])
"""Constants that the cube's turns exchange are of one kind."""
_HINGES = 1e-12 * np.eye(6)  # makes a tensor definite if they leave a mode without stiffness


def worst_modulus_error(matrices: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The largest |log ratio| of the three Young's and three shear moduli, shape (n,)."""
    return distances(matrices, true)[:, : len(AXIS_MODULI)].max(1)


def distances(matrices: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The half-widths, shape (n, constants), at which the intervals would just hold the truth."""
    ours, theirs = constants_of_many(matrices), constants_of_many(true + _HINGES)
    by_name = [
        (ours[name] - theirs[name]) / _scale(name, ours)
        if name.startswith("nu")
        else np.log(ours[name] / theirs[name].clip(1e-30))
        for name in NAMES
    ]
    return np.abs(by_name).T


def intervals(values: Mapping[str, Any], widths: np.ndarray) -> dict[str, tuple[float, float]]:
    """The ends for each of the constants that has a value and a finite half-width."""
    found = {}
    for name, width in zip(NAMES, widths.tolist(), strict=True):
        if (value := values[name]) is None or not math.isfinite(width):
            continue
        if name.startswith("nu"):
            margin = width * float(_scale(name, values))
            found[name] = value - margin, value + margin
        else:
            found[name] = value * math.exp(-width), value * math.exp(width)
    return found


def _scale(name: str, values: Mapping[str, Any]) -> Any:
    return 1 if name == "nu_hill" else np.sqrt(values[f"E_{name[3]}"] / values[f"E_{name[4]}"])
