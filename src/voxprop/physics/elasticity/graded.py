"""Solids whose modulus follows the grey value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.materials import Constants, Isotropic, check_poisson
from voxprop.physics.phases import as_numbers, within

LEVELS_AN_OCTAVE = 4


@dataclass(frozen=True, repr=False)
class PowerLaw(Constants):
    """An isotropic solid whose Young's modulus follows the grey value: E = a + b rho^c.

    Parameters
    ----------
    a, b, c : float
        E is in the unit of `a` and `b`. A voxel with rho <= 0, or with E <= 0, is void.
    nu : float
        Poisson's ratio.
    calibration : two floats
        The slope and the intercept of rho = slope * grey + intercept. The grey values are those
        that `load` gives, so the file's own calibration has been applied to them.
    source : str
        Where a law of `named` was published.
    """

    a: float
    b: float
    c: float
    nu: float
    calibration: tuple[float, float] = (1, 0)
    source: str = ""

    def __post_init__(self) -> None:
        within("a", self.a, -1e30), within("b", self.b, 1e-30), within("c", self.c, 0)
        check_poisson(self.nu)
        self._keep(calibration=as_numbers("calibration", self.calibration, (2,)))

    @staticmethod
    def named(law: str, calibration: tuple[float, float], nu: float = 0.3) -> "PowerLaw":
        """One of `BONE_LAWS`, in MPa. `calibration` must give that law's density in g/cm³."""
        if law not in BONE_LAWS:
            raise InputError(f"there is no law {law!r}; choose one of {', '.join(BONE_LAWS)}")
        b, c, source = BONE_LAWS[law]
        return PowerLaw(0, b, c, nu, calibration, source)

    def young(self, grey: np.ndarray) -> np.ndarray:
        """The modulus at these grey values."""
        slope, intercept = self.calibration
        rho = np.maximum(slope * np.asarray(grey, float) + intercept, 0)
        if self.source and np.mean(rho > 3) > 0.05:
            raise InputError(
                f"the calibration gives densities up to {rho.max():.4g} g/cm³, and bone has about "
                "2; give it the slope and the intercept from the grey value to g/cm³"
            )
        return np.where(rho > 0, np.maximum(self.a + self.b * rho**self.c, 0), 0)

    def __str__(self) -> str:
        law = f"E = {f'{self.a:g} + ' * bool(self.a)}{self.b:g} rho^{self.c:g}, nu={self.nu:g}"
        return f"{law} ({self.source})" if self.source else law


_MORGAN = "wet apparent density; Morgan et al., J Biomech 36 (2003), 897"
_KELLER = "ash density; Keller, J Biomech 27 (1994), 1159"
# b in MPa, c, and the density in g/cm³ that they are for, with their source.
BONE_LAWS = {
    "morgan-vertebra": (4730, 1.56, _MORGAN),
    "morgan-tibia": (15520, 1.93, _MORGAN),
    "morgan-trochanter": (15010, 2.18, _MORGAN),
    "morgan-femoral-neck": (6850, 1.49, _MORGAN),
    "morgan-pooled": (8920, 1.83, _MORGAN),
    "keller-femur": (10500, 2.29, _KELLER),
}


@dataclass(frozen=True, eq=False)
class Grading:
    """Each voxel has a `share`, at most 1, of the stiffness of its phase: shape (x, y, z).

    `typical` has the stiffest level and the mean of each law, and the other solids. The voxels that
    are far softer count as voids do, when the solver judges its error.
    """

    share: np.ndarray
    typical: list[Isotropic]


def is_graded(materials: Iterable[Any]) -> bool:
    return any(isinstance(material, PowerLaw) for material in materials)


def in_levels(
    phase: np.ndarray, solids: Sequence[Any], grey: np.ndarray | None, contrast: float
) -> tuple[np.ndarray, list[Isotropic], Grading]:
    """Part each `PowerLaw` among the `solids` into isotropic phases that bound their voxels.

    Only the preconditioners see those levels. A voxel under `contrast` times the law's stiffest is
    void. Returns the new phases, their solids, and what makes each voxel's modulus exact.
    """
    if grey is None:
        raise InputError("a power law needs the grey values; load the volume with `grey=True`")
    if not all(isinstance(solid, Isotropic | PowerLaw) for solid in solids):
        raise InputError("beside a power law all phases must be isotropic; give them E and nu")
    numbers, share = np.zeros(phase.shape, np.uint16), np.ones(phase.shape, np.float32)
    levels: list[Isotropic] = []
    typical: list[Isotropic] = []
    for number, solid in enumerate(solids, 1):
        own, first = phase == number, len(levels) + 1
        if isinstance(solid, Isotropic):
            numbers[own], levels, typical = first, [*levels, solid], [*typical, solid]
        elif stiffest := float((young := solid.young(grey[own])).max(initial=0)):
            young /= stiffest
            kept = young >= contrast
            level = (-LEVELS_AN_OCTAVE * np.log2(np.where(kept, young, 1))).astype(np.uint8)
            tops = 2 ** (-np.arange(level.max() + 1) / LEVELS_AN_OCTAVE)
            numbers[own], share[own] = kept * (level + np.uint16(first)), young / tops[level]
            levels += [Isotropic(top * stiffest, solid.nu) for top in tops.tolist()]
            typical += [levels[first - 1], Isotropic(young[kept].mean() * stiffest, solid.nu)]
    return numbers.astype(np.min_scalar_type(len(levels))), levels, Grading(share, typical)
