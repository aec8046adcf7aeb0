"""Elastic materials, and their assignment to the labels of a volume."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from voxprop.errors import InputError


@dataclass(frozen=True)
class Isotropic:
    """An isotropic solid with Young's modulus `E` and Poisson's ratio `nu`. `E = 0` is void."""

    E: float
    nu: float

    def __post_init__(self) -> None:
        if not (self.E == 0 or 1e-30 <= self.E <= 1e30):
            raise InputError(f"E={self.E:g} is no Young's modulus; give 0, or 1e-30 to 1e30")
        if not -1 < self.nu < 0.5:
            raise InputError(
                f"nu={self.nu:g} is no Poisson's ratio of a compressible solid; "
                "give a nu above -1 and below 0.5, such as 0.49 for rubber"
            )

    @property
    def lame(self) -> tuple[float, float]:
        """Lamé's constants, lambda and mu."""
        mu = self.E / (2 * (1 + self.nu))
        return 2 * mu * self.nu / (1 - 2 * self.nu), mu

    @property
    def matrix(self) -> np.ndarray:
        """The Voigt stiffness, shape (6, 6)."""
        lam, mu = self.lame
        matrix = np.diag([2.0 * mu] * 3 + [mu] * 3)
        matrix[:3, :3] += lam
        return matrix


VOID = Isotropic(E=0.0, nu=0.0)


def assign(labels: Iterable[int], phases: Mapping[int, Isotropic]) -> dict[int, Isotropic]:
    """The material of each label. Label 0, if not named, is void; any other must be named."""
    named = {0: VOID, **phases}
    for label, material in named.items():
        if not isinstance(material, Isotropic):
            raise InputError(
                f"label {label} has {material!r}, which is no material; give one as "
                "voxprop.Isotropic(E=70, nu=0.33)"
            )
    labels = list(labels)
    if unnamed := [label for label in labels if label not in named]:
        listed = ", ".join(map(str, unnamed[:8])) + (", ..." if len(unnamed) > 8 else "")
        raise InputError(
            f"no material is given for label {listed}; name every label but 0, as in "
            f"--phase {unnamed[0]}:E=70,nu=0.33, or segment a grey image with --threshold"
        )
    return {label: named[label] for label in labels}
