"""The ideal lattices that designers name: round struts on a net, and minimal surfaces."""

import math
from collections.abc import Callable, Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.structures import tpms
from voxprop.structures.masks import has_fraction, nearest_to, without_slivers
from voxprop.structures.sampling import is_porous_network, require_whole, sample
from voxprop.structures.struts import bonds

STRUTS = ("octet", "bcc", "kelvin", "reentrant")
SURFACES = {
    "gyroid": "gyroid",
    "schwarz_p": "primitive",
    "schwarz_d": "diamond",
    "iwp": "iwp",
    "neovius": "neovius",
}
"""Each surface's name in `tpms`."""
NAMES = (*STRUTS, *SURFACES)
ANGLE = 25.0
Profile = Callable[[np.ndarray], np.ndarray]
"""A strut's relative radius, from its middle at 0 to its ends at 1."""

# The nodes of a cubic cell, and the length of the struts between them.
_NETS: dict[str, tuple[list[tuple[float, ...]], float]] = {
    "octet": ([(0, 0, 0), *set(permutations((0, 0.5, 0.5)))], 2**0.5 / 2),
    "bcc": ([(0, 0, 0), (0.5, 0.5, 0.5)], 3**0.5 / 2),
    "kelvin": ([*permutations((0, 0.25, 0.5)), *permutations((0, 0.75, 0.5))], 2**0.5 / 4),
}


class Parameters(NamedTuple):
    lattice: str  # one of NAMES
    solid_fraction: float
    cells: int | Sequence[int] = 1  # unit cells along all axes, or along each
    form: str = "sheet"  # of a surface: one of tpms.FORMS
    angle: float = ANGLE  # of the re-entrant cell's oblique struts to the xy plane, in degrees


def options_of(lattice: str) -> tuple[str, ...]:
    """The options of `generate` that mean something for this lattice."""
    own = ("form",) if lattice in SURFACES else ("angle",) if lattice == "reentrant" else ()
    return (*own, "cells", "solid_fraction")


def generate(
    lattice: str,
    *,
    size: int,
    seed: int,
    index: int,
    solid_fraction: float | None = None,
    cells: int | Sequence[int] = 1,
    form: str = "sheet",
    angle: float = ANGLE,
) -> np.ndarray:
    """One of `NAMES`. Only its solid fraction is drawn, unless that is given.

    A fraction at which the grid does not resolve the lattice is redrawn or, if given, refused.
    """
    if form not in tpms.FORMS:
        raise InputError(f"there is no form {form!r}; choose one of {', '.join(tpms.FORMS)}")
    if not 0 < angle <= 35:
        raise InputError(f"`angle` is {angle}; give more than 0 degrees and at most 35")
    if np.shape(cells) not in ((), (3,)):
        raise InputError(f"`cells` is {cells}; give one number, or one for each of x, y and z")
    for count in np.ravel(cells).tolist():
        require_whole("number of cells", count, 1)
    is_sheet = lattice in SURFACES and form == "sheet"

    def is_resolved(solid: np.ndarray) -> bool:
        thick = pieces(without_slivers(solid)).spans.values()
        whole = not is_sheet or pieces(~solid, corners=True).count > 1  # a hole joins its two sides
        return whole and is_porous_network(solid) and any(len(span) == 3 for span in thick)

    def candidate(rng: np.random.Generator) -> np.ndarray:
        parameters = draw(rng, size, lattice)._replace(cells=cells, form=form, angle=angle)
        if solid_fraction is None:
            return build(parameters, size)
        solid = build(parameters._replace(solid_fraction=solid_fraction), size)
        if has_fraction(solid, solid_fraction, int(np.max(cells))) and is_resolved(solid):
            return solid
        raise InputError(
            f"at a `solid_fraction` of {solid_fraction:g} and a `size` of {size}, {lattice} falls "
            "apart, or the voxels are too coarse for it; ask for more solid or a larger size"
        )

    return sample(lattice, candidate, size, seed, index, is_resolved)


def draw(rng: np.random.Generator, size: int, lattice: str) -> Parameters:
    """The re-entrant cell is auxetic only while its struts are slender, so it stays lighter."""
    return Parameters(lattice, rng.uniform(0.08, 0.35 if lattice == "reentrant" else 0.65))


def build(parameters: Parameters, size: int, profile: Profile | None = None) -> np.ndarray:
    """The voxels that lie deepest in the lattice. Those that symmetry makes equal go together."""
    lattice, solid_fraction, cells, form, angle = parameters
    counts = np.broadcast_to(cells, 3)
    centres = counts[:, None] * (np.arange(size) + 0.5) / size
    if lattice in SURFACES:
        values = tpms.field(SURFACES[lattice], *np.ix_(*(2 * np.pi * centres)))
        depth = -np.abs(values) if form == "sheet" else values
    else:
        depth = -_distance(*segments(lattice, angle), centres, 1 / counts, profile)
    return nearest_to(depth.round(9), solid_fraction)


def segments(lattice: str, angle: float = ANGLE) -> tuple[np.ndarray, np.ndarray]:
    """The two ends, each of shape (n, 3), of every strut in a unit cell of one of `STRUTS`."""
    if lattice == "reentrant":
        return _reentrant(angle)
    nodes, length = _NETS[lattice]
    sites = np.array(sorted(nodes), float)
    first, second, cells = bonds(sites, 1.01 * length)
    return sites[first[first < second]], (sites[second] + cells)[first < second]


def _reentrant(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Bow-tie honeycombs in the xz and yz planes, which share their struts along z."""
    drop = math.tan(math.radians(angle)) / 2
    half, struts = np.array([0, 0, (0.5 + drop) / 2]), []
    for i, j in product(range(2), repeat=2):
        middle = np.array([i, j, (i + j) % 2]) / 2
        struts.append((middle - half, top := middle + half))
        steps = (0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)
        struts += [(top, top + np.array([*step, -drop])) for step in steps]
    starts, ends = np.swapaxes(struts, 0, 1)
    return starts, ends


def _distance(
    starts: np.ndarray,
    ends: np.ndarray,
    centres: np.ndarray,
    edges: np.ndarray,
    profile: Profile | None,
) -> np.ndarray:
    """The squared distance from each voxel to the nearest strut, for a unit cell of these edges.

    Whole rows of voxels are equally far from a strut. A slight preference for its ends orders
    them, so that any solid fraction can be met and the symmetry kept.
    """
    nearest = np.full((centres.shape[1],) * 3, np.inf)
    for start, end in zip(starts, ends, strict=True):
        half = (end - start) / 2 * edges
        length = np.linalg.norm(half)
        apart = (centres - (start + end)[:, None] / 2 + 0.5) % 1 - 0.5
        x, y, z = np.ix_(*(apart * edges[:, None]))
        a, b, c = half / length
        along = np.abs(a * x + b * y + c * z)
        foot = np.minimum(along, length)
        squared = x**2 + y**2 + z**2 - foot * (2 * along - foot + 1e-4 * edges.min())
        squared += 1e-4 * edges.min() * length
        if profile:
            squared /= profile(foot / length) ** 2
        np.minimum(nearest, squared, out=nearest)
    return nearest
