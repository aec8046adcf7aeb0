"""What a screening ranks by."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.tensors import engineering_constants, relative_error, young_modulus

_MODULI = ("E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy", "K_hill", "G_hill", "E_hill")


@dataclass(frozen=True)
class Objective:
    """`value` maps a Voigt stiffness to a number, of which the highest or the `lowest` is best.

    With `per_mass` it is given the stiffness divided by the structure's density. With
    `orthotropic`, a scan's couplings are left out of it, as they are of the printed moduli.
    """

    value: Callable[[np.ndarray], float]
    lowest: bool = False
    per_mass: bool = False
    orthotropic: bool = False

    @classmethod
    def named(cls, name: str, *, lowest: bool = False, per_mass: bool = False) -> "Objective":
        """A component (`C11`), a modulus (`E_x`, `K_hill`), or Young's along a line (`E:1,1,0`)."""
        text = name.strip().lower()
        if match := re.fullmatch(r"c([1-6])([1-6])", text):
            i, j = (int(digit) - 1 for digit in match.groups())
            return cls(lambda matrix: float(matrix[i, j]), lowest, per_mass)
        if key := {modulus.lower(): modulus for modulus in _MODULI}.get(text):
            return cls(
                lambda matrix: engineering_constants(matrix)[key] or 0.0, lowest, per_mass, True
            )
        try:
            x, y, z = map(float, text.removeprefix("e:").split(","))
        except ValueError:
            x = y = z = 0.0
        if not (text.startswith("e:") and 0 < math.hypot(x, y, z) < math.inf):
            raise InputError(
                f"the objective {name!r} is not understood; give a component from C11 to C66, a "
                f"direction as in E:1,1,0, or one of {', '.join(_MODULI)}"
            )
        return cls(lambda matrix: young_modulus(matrix, np.array([x, y, z])), lowest, per_mass)

    @classmethod
    def closest_to(cls, target: np.ndarray) -> "Objective":
        """The relative Frobenius distance to a Voigt matrix."""
        if np.shape(target) != (6, 6) or not 0 < np.linalg.norm(target) < math.inf:
            raise InputError("the target is no stiffness; give six rows of six numbers, not all 0")
        if relative_error(target.T, target) > 1e-3:
            raise InputError("the target is not symmetric; give the whole Voigt matrix")
        return cls(lambda matrix: float(relative_error(matrix, target)), lowest=True)


def read_target(file: Path) -> np.ndarray:
    """A matrix from .npy, from JSON as `voxprop stiffness --json` prints it, or from text."""
    try:
        if file.suffix.lower() == ".npy":
            return np.load(file).astype(float)
        if file.suffix.lower() == ".json":
            values = json.loads(file.read_bytes())
            return np.array(values["stiffness"] if isinstance(values, dict) else values, float)
        delimiter = "," if file.suffix.lower() == ".csv" else None
        return np.loadtxt(file, delimiter=delimiter, encoding="utf-8-sig")
    except (EOFError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{file} holds no matrix; give the output of `voxprop stiffness --json`, or six rows "
            "of six numbers with decimal points, between spaces or, in a .csv file, commas"
        ) from None
