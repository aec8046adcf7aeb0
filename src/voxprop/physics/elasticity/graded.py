"""Solids whose modulus follows the grey value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.materials import Isotropic, PowerLaw

LEVELS_AN_OCTAVE = 4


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
