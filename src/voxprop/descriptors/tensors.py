"""Features that are tensors themselves, so that they are equivariant under rotations.

Each is computed on the smallest repeating cell, and none depends on where that cell begins.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors._common import solid_of
from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.morphology.sections import by_slice, euler_number, narrow_gaps, smallest_cell
from voxprop.physics.elasticity.coarse import coarse_solve
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, relative_to, to_coordinates
from voxprop.physics.elasticity.materials import Isotropic, assign
from voxprop.physics.elasticity.spectrum import BANDS, direction_moments, willis
from voxprop.physics.elasticity.tensors import MANDEL
from voxprop.volume.core import Volume

# Name and part of each feature: first the Voigt bound, then 21 numbers a tensor, then the scalars.
TENSORS = {
    "coarse": "coarse",
    "willis": "spectrum",
    "in_gaps": "coarse",
    "in_mixed_blocks": "coarse",
    **{f"band{band}": "spectrum" for band in range(BANDS)},
    "sections": "geometry",
}
SCALARS = {
    **dict.fromkeys(["fraction", "logit_fraction", "nu"], "phases"),
    **dict.fromkeys(["surface", "fineness", "euler", "euler_density", "gaps"], "geometry"),
}
_COLUMNS = {
    f"{name}/{component}": part
    for name, part in ({"bound": "phases"} | TENSORS).items()
    for component in COMPONENTS
} | SCALARS


class Blocks(NamedTuple):
    """The features of n structures: shapes (n, 21), (n, tensors, 21) and (n, scalars)."""

    bound: np.ndarray
    tensors: np.ndarray
    scalars: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Blocks":
        bound, tensors, scalars = np.split(values, [21, 21 + 21 * len(TENSORS)], axis=1)
        return cls(bound, tensors.reshape(len(values), -1, 21), scalars)


def compute(
    volume: Volume | ArrayLike, *, materials: Mapping[str, Mapping[str, float]] | None = None
) -> Features:
    """`materials` gives `E` and `nu` of the solid, "1", and of a soft void, "0", if there is one.

    The default is E = 1 and nu = 0.3, with true voids.
    """
    named = materials or {"1": {"E": 1.0, "nu": 0.3}}
    phases = assign([0, 1], {int(label): Isotropic(**m) for label, m in named.items()})
    cell = smallest_cell(solid_of(volume))
    if cell.size == 1 or phases[0].E >= phases[1].E:
        raise InputError("tensor features need a solid and a softer void; give a porous structure")
    return Features.undirected(_COLUMNS, of_cell(cell, phases[1], phases[0]))


def of_cell(cell: np.ndarray, solid: Isotropic, void: Isotropic) -> np.ndarray:
    """The values alone, for the mask of a smallest cell."""
    voxels = np.count_nonzero(cell)
    fraction = voxels / cell.size
    bound = fraction * solid.matrix + (1 - fraction) * void.matrix
    field = cell.astype(np.float32)

    interfaces, sections = [], np.zeros((6, 6))
    for axis, n in enumerate(cell.shape):
        behind = np.roll(cell, 1, axis)
        interfaces.append(by_slice(cell != behind, axis))
        # The solid that crosses each plane, over its mean. Entries xx, yy·zz and yz·yz all rotate
        # as the x axis does, which leaves room for three numbers an axis.
        contact = np.maximum(by_slice(cell & behind, axis), 0.5) * n / voxels
        across = tuple(other for other in range(3) if other != axis)
        sections[axis, axis] = math.log(n)
        sections[across] = math.log((1 / contact).mean())
        sections[3 + axis, 3 + axis] = math.log(contact.min())

    moments = direction_moments(field)
    gaps = narrow_gaps(cell).astype(np.float32)
    coarse = coarse_solve(field, gaps, interfaces, solid, void)
    estimates = np.array([coarse.matrix, willis(moments.sum(0), fraction, solid, void)])
    unresolved = relative_to(np.array([coarse.in_gaps, coarse.in_mixed_blocks]), coarse.matrix)
    tensors = [
        *to_coordinates(estimates, bound),
        *pack(unresolved),
        *pack(moments * MANDEL),
        pack(sections),
    ]

    faces = sum(counts.sum() for counts in interfaces)
    surface, mixing, euler = faces / cell.size, fraction * (1 - fraction), euler_number(cell)
    scalars = [
        fraction,
        math.log(fraction / (1 - fraction)),
        solid.nu,
        math.log(surface / fraction),
        math.log(surface / mixing * cell.size ** (1 / 3)),
        math.asinh(euler / 4),
        math.asinh(1000 * euler / cell.size * mixing**2 / surface**3),
        math.sqrt(gaps.sum(dtype=float) / 2 / faces),
    ]
    return np.concatenate([pack(bound), *tensors, scalars])
