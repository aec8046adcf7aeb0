"""Elastic materials, and their assignment to the labels of a volume."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.phases import assign_materials


@dataclass(frozen=True)
class Isotropic:
    """An isotropic, linear elastic solid.

    Parameters
    ----------
    E : float
        Young's modulus, in any unit. Zero is void.
    nu : float
        Poisson's ratio, above -1 and below 0.5.
    """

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

    def __str__(self) -> str:
        return f"E={self.E:g}, nu={self.nu:g}" if self.E else "void"


VOID = Isotropic(E=0.0, nu=0.0)


def assign(labels: Iterable[int], phases: Mapping[int, Isotropic]) -> dict[int, Isotropic]:
    """The material of each label. Label 0, if not named, is void; any other must be named."""
    for label, material in phases.items():
        if not isinstance(material, Isotropic):
            raise InputError(
                f"label {label} has {material!r}, which is no material; give one as "
                "voxprop.Isotropic(E=70, nu=0.33)"
            )
    return assign_materials(labels, phases, VOID)
