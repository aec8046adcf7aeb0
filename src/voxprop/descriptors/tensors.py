"""Features that are tensors themselves, so that they are equivariant under rotations.

Each is computed on the smallest repeating cell, and none depends on where that cell begins.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors._common import check_count, solid_of
from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.morphology.sections import by_slice, euler_number, narrow_gaps, smallest_cell
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack, relative_to, to_coordinates
from voxprop.physics.elasticity.estimates.coarse import coarse_solve
from voxprop.physics.elasticity.estimates.layered import Grid, LayeredCell, Solution, Surfaces
from voxprop.physics.elasticity.estimates.spectrum import BANDS, direction_moments, willis
from voxprop.physics.elasticity.materials import Isotropic, assign
from voxprop.physics.elasticity.tensors import MANDEL
from voxprop.volume.core import Volume

BLOCKS = ("isotropic", "layered")
# Of each layered solve: the most blocks an edge, the least gain of a step, and the most steps.
SOLVES = {"coarse": (20, 0.003, 32), "fine": (40, 0.005, 20)}
ENERGIES = ("in_gaps", "in_mixed_blocks", "in_sparse_blocks", "in_rough_blocks", "in_hourglass")
_SIGNS = (*ENERGIES, "unfinished", "steps", "concentration")

# Name and part of each feature: first the Voigt bound, then 21 numbers a tensor, then the scalars.
# Isotropic blocks give the tensors up to `sections`, and layered ones all of them.
TENSORS = {
    "coarse": "coarse",
    "willis": "spectrum",
    **dict.fromkeys(_SIGNS[:2], "coarse"),
    **{f"band{band}": "spectrum" for band in range(BANDS)},
    "sections": "geometry",
    **dict.fromkeys(_SIGNS[2:], "coarse"),
    **dict.fromkeys(["fine", *(f"fine_{sign}" for sign in _SIGNS)], "fine"),
}
SCALARS = {
    **dict.fromkeys(["fraction", "logit_fraction", "nu"], "phases"),
    **dict.fromkeys(["surface", "fineness", "euler", "euler_density", "gaps"], "geometry"),
}


class Blocks(NamedTuple):
    """The features of n structures: shapes (n, 21), (n, tensors, 21) and (n, scalars).

    The tensors are the first so many of `TENSORS`.
    """

    bound: np.ndarray
    tensors: np.ndarray
    scalars: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Blocks":
        bound, tensors, scalars = np.split(values, [21, -len(SCALARS)], axis=1)
        return cls(bound, tensors.reshape(len(values), tensors.shape[1] // 21, 21), scalars)

    @property
    def names(self) -> list[str]:
        return list(TENSORS)[: self.tensors.shape[1]]

    def rows(self, index: np.ndarray | slice) -> "Blocks":
        return Blocks(*(values[index] for values in self))


def compute(
    volume: Volume | ArrayLike,
    *,
    materials: Mapping[str, Mapping[str, float]] | None = None,
    blocks: str = "isotropic",
    least_edge: int = 1,
) -> Features:
    """`materials` gives `E` and `nu` of the solid, "1", and of a soft void, "0", if there is one.

    The default is E = 1 and nu = 0.3, with true voids. With `blocks="layered"` the coarse solve is
    more accurate, and a finer one follows it. Their blocks are at least `least_edge` voxels long.
    """
    check_count("least_edge", least_edge, 1, 16)
    if blocks not in BLOCKS:
        raise InputError(f"`blocks` is {blocks!r}; choose one of {', '.join(BLOCKS)}")
    named = materials or {"1": {"E": 1.0, "nu": 0.3}}
    phases = assign([0, 1], {int(label): Isotropic(**m) for label, m in named.items()})
    cell = smallest_cell(solid_of(volume))
    if cell.size == 1 or phases[0].E >= phases[1].E:
        raise InputError("tensor features need a solid and a softer void; give a porous structure")
    *_, values = by_solve(cell, phases[1], phases[0], blocks, least_edge)
    parts = {"bound": "phases"} | {name: TENSORS[name] for name in Blocks.of(values[None]).names}
    columns = {f"{name}/{c}": part for name, part in parts.items() for c in COMPONENTS}
    return Features.undirected(columns | SCALARS, values)


def by_solve(
    cell: np.ndarray, solid: Isotropic, void: Isotropic, blocks: str, least_edge: int = 1
) -> Iterator[np.ndarray]:
    """The values so far after each solve, for the mask of a smallest cell."""
    fraction = np.count_nonzero(cell) / cell.size
    bound = fraction * solid.matrix + (1 - fraction) * void.matrix
    field, gaps = cell.astype(np.float32), narrow_gaps(cell)
    interfaces, sections = _sections(cell)
    moments = direction_moments(field)
    tensors = {
        "willis": to_coordinates(willis(moments.sum(0), fraction, solid, void), bound),
        **{f"band{band}": values for band, values in enumerate(pack(moments * MANDEL))},
        "sections": pack(sections),
    }
    scalars = _scalars(cell, gaps, interfaces, solid.nu)

    def values() -> np.ndarray:
        known = (tensors[name] for name in TENSORS if name in tensors)
        return np.concatenate([pack(bound), *known, scalars])

    if blocks == "isotropic":
        matrix, *parts = coarse_solve(field, gaps.astype(np.float32), interfaces, solid, void)
        tensors |= zip(_SIGNS, pack(relative_to(np.array(parts), matrix)), strict=False)
        tensors["coarse"] = to_coordinates(matrix, bound)
        yield values()
        return
    surfaces, last = Surfaces.of(cell, gaps, interfaces), None
    for name, (most, least_gain, most_steps) in SOLVES.items():
        grid = LayeredCell(Grid.of(surfaces, most, least_edge), solid, void)
        if last:
            grid.start_from(last)
        solution, last = grid.solve(least_gain, most_steps), grid
        tensors[name] = to_coordinates(solution.matrix, bound)
        tensors |= zip(signs_of(name), _signs(solution, bound), strict=True)
        yield values()


def signs_of(solve: str) -> list[str]:
    """The names of the tensors that tell how far to trust one of `SOLVES`."""
    return [sign if solve == "coarse" else f"{solve}_{sign}" for sign in _SIGNS]


def _signs(solution: Solution, bound: np.ndarray) -> np.ndarray:
    """A number for each load case is a diagonal, which the cube's turns permute as they must."""
    matrix, parts, steps, gain, concentration = solution
    by_case = np.array([np.log1p(steps * gain), np.log1p(steps), np.log(concentration)])
    shares = relative_to(parts, matrix + 1e-5 * bound)
    return pack(np.concatenate([shares, by_case[:, None] * np.eye(6)]))


def _sections(cell: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The interfaces in front of each slice of each axis, and a tensor of the cross-sections."""
    interfaces, sections, voxels = [], np.zeros((6, 6)), np.count_nonzero(cell)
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
    return interfaces, sections


def _scalars(
    cell: np.ndarray, gaps: np.ndarray, interfaces: Sequence[np.ndarray], nu: float
) -> list[float]:
    fraction, faces = np.count_nonzero(cell) / cell.size, sum(each.sum() for each in interfaces)
    surface, mixing, euler = faces / cell.size, fraction * (1 - fraction), euler_number(cell)
    return [
        fraction,
        math.log(fraction / (1 - fraction)),
        nu,
        math.log(surface / fraction),
        math.log(surface / mixing * cell.size ** (1 / 3)),
        math.asinh(euler / 4),
        math.asinh(1000 * euler / cell.size * mixing**2 / surface**3),
        math.sqrt(gaps.sum(dtype=np.int64) / 2 / faces),
    ]
