"""The topologically diverse dataset: five families in turn (stiffness paper, section 2.2)."""

from pathlib import Path

import numpy as np

from voxprop.structures import cubic, diamond, frameworks, spline, voronoi, zeolite
from voxprop.structures.sampling import is_porous_network, require_whole, sample

_MODULES = (voronoi, zeolite, diamond, cubic, spline, voronoi, zeolite, spline)
MEMBERS = tuple(module.__name__.rpartition(".")[2] for module in _MODULES)
"""One round of the families. As in the paper, diamond and cubic have half the others' share."""


def family_of(index: int) -> str:
    """The family of the td or attd structure with this index."""
    require_whole("index", index, 0)
    return MEMBERS[index % len(MEMBERS)]


def number_in_family(index: int) -> int:
    """How many earlier structures are of the same family."""
    rounds, turn = divmod(index, len(MEMBERS))
    return rounds * MEMBERS.count(MEMBERS[turn]) + MEMBERS[:turn].count(MEMBERS[turn])


def generate(*, size: int, seed: int, index: int, cif: str | Path | None = None) -> np.ndarray:
    """A structure of `family_of(index)`, independent of those that the family gives by itself."""
    family = _MODULES[MEMBERS.index(family_of(index))]
    earlier = number_in_family(index)
    with frameworks.chosen(cif if family is zeolite else None, seed, earlier) as net:

        def candidate(rng: np.random.Generator) -> np.ndarray:
            return family.build(family.draw(rng, size, **({"net": net} if net else {})), size)

        return sample("td", candidate, size, seed, index, _is_network_when_elongated)


def elongate(solid: np.ndarray) -> np.ndarray:
    """Halve a cube (solid if any of eight voxels is), double its layers along z, tile it 2×2.

    Blocks are taken around the periodic cell, which extends the paper's rule to odd sizes.
    """
    size = len(solid)
    voxel = np.arange(size)
    for axis, first in enumerate((2 * voxel, 2 * voxel, voxel - voxel % 2)):
        solid = solid.take(first % size, axis) | solid.take((first + 1) % size, axis)
    return solid


def _is_network_when_elongated(solid: np.ndarray) -> bool:
    """Halving can fill every pore, and tiling can part one network into interwoven ones."""
    return is_porous_network(solid) and is_porous_network(elongate(solid))
