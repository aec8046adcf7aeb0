"""The topologically diverse dataset: five families in turn (stiffness paper, section 2.2)."""

from functools import partial
from pathlib import Path

import numpy as np

from voxprop.structures import cubic, diamond, frameworks, spline, voronoi, zeolite
from voxprop.structures.sampling import Draw, is_porous_network, require_whole, sample

_DRAWS: dict[str, Draw] = {
    "voronoi": voronoi.draw,
    "zeolite": zeolite.draw,
    "diamond": diamond.draw,
    "cubic": cubic.draw,
    "spline": spline.draw,
}
MEMBERS = tuple(_DRAWS)


def family_of(index: int) -> str:
    """The family of the td or attd structure with this index."""
    require_whole("index", index, 0)
    return MEMBERS[index % len(MEMBERS)]


def generate(*, size: int, seed: int, index: int, cif: str | Path | None = None) -> np.ndarray:
    """A structure of `family_of(index)`, independent of those that the family gives by itself."""
    family = family_of(index)
    if family != "zeolite" or cif is None:
        return sample("td", _DRAWS[family], size, seed, index, _holds_when_elongated)
    with frameworks.chosen(cif, seed, index // len(MEMBERS)) as net:
        draw = partial(zeolite.draw, net=net)
        return sample("td", draw, size, seed, index, _holds_when_elongated)


def elongate(solid: np.ndarray) -> np.ndarray:
    """Halve a cube (solid if any of eight voxels is), double its layers along z, tile it 2×2.

    Blocks are taken around the periodic cell, which extends the paper's rule to odd sizes.
    """
    size = len(solid)
    voxel = np.arange(size)
    for axis, first in enumerate((2 * voxel, 2 * voxel, voxel - voxel % 2)):
        solid = solid.take(first % size, axis) | solid.take((first + 1) % size, axis)
    return solid


def _holds_when_elongated(solid: np.ndarray) -> bool:
    """Halving can fill every pore, and tiling can part one network into interwoven ones."""
    return is_porous_network(solid) and is_porous_network(elongate(solid))
