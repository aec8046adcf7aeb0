"""Square plates with separate pores: circles, and regular polygons of five to eight sides."""

from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.jit import kernel
from voxprop.structures.sampling import MAX_DRAWS, require_whole, stream

GAP = 0.012  # of the edge: the least solid between two pores, or between a pore and the boundary
MIN_SIZE = 128  # the gap is then wider than a pixel's diagonal
PORES = (12, 48)
ROWS = (4, 6)  # of evenly spread pores
SIDES = (0, 5, 6, 7, 8)  # 0 is a circle

_JAMMED = f"the pores of {MAX_DRAWS} draws did not fit in a plate; use another seed"
_ANGLES = np.arange(64) * np.pi / 32
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


class Pore(NamedTuple):
    """The image under `frame` of the unit disc, or of the polygon that is drawn around it."""

    sides: int
    frame: np.ndarray

    def reach(self) -> np.ndarray:
        """How far it extends from its centre along each of `_DIRECTIONS`."""
        along = _DIRECTIONS @ self.frame
        if not self.sides:
            return np.linalg.norm(along, axis=1)
        return (along @ _star(self.sides, 0.5)).max(axis=1) / np.cos(np.pi / self.sides)

    def contains(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each point of a grid, given relative to the centre, is inside."""
        normals = _star(self.sides, 0.0).T if self.sides else np.eye(2)
        heights = [np.add.outer(a * x, b * y) for a, b in normals @ np.linalg.inv(self.frame)]
        return (np.max(heights, axis=0) if self.sides else np.hypot(*heights)) < 1


class Parameters(NamedTuple):
    pores: list[Pore]
    centres: np.ndarray  # (pores, 2), in plate edges


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """The thermal paper's plates, at porosity 0.5: uint8 (size, size), with 1 for solid.

    The geometry does not depend on `size`, which only sets how finely it is drawn.
    """
    return build(draw(stream("plates", seed, index), size), size)


def varied(*, size: int, seed: int, index: int) -> np.ndarray:
    """Porosity 0.2 to 0.5, and pores up to three times as long as wide around one direction."""
    rng = stream("plates_varied", seed, index)
    porosity, elongation, angle, scatter = rng.uniform([0.2, 1, 0, 0], [0.5, 3, np.pi, 0.6])
    return build(draw(rng, size, porosity, elongation, angle, scatter), size)


def even(*, size: int, seed: int, index: int) -> np.ndarray:
    """Porosity 0.5 in almost evenly spread pores, as in the thermal paper's section 3.2."""
    return build(draw_even(stream("plates_even", seed, index)), size)


def draw_even(rng: np.random.Generator) -> Parameters:
    """Pores of one area and one or two shapes, each near a node of a square grid."""
    rows, shapes = int(rng.integers(*ROWS, endpoint=True)), rng.choice(SIDES, 2)
    nodes = (np.argwhere(np.ones((rows, rows))) + 0.5) / rows
    for _ in range(MAX_DRAWS):
        pores = [
            Pore(sides, _scale(sides, 0.5 / rows**2) * _rotation(rng.uniform(0, 2 * np.pi)))
            for sides in rng.choice(shapes, len(nodes)).tolist()
        ]
        centres = nodes + rng.uniform(-0.1, 0.1, nodes.shape) / rows
        if _push_apart(centres, np.array([pore.reach() for pore in pores]), _DIRECTIONS):
            return Parameters(pores, centres)
    raise InputError(_JAMMED)


def draw(
    rng: np.random.Generator,
    size: int,
    porosity: float = 0.5,
    elongation: float = 1.0,
    angle: float = 0.0,
    scatter: float = 0.0,
) -> Parameters:
    """Pores that do not touch, stretched along `angle`, give or take `scatter` radians."""
    stretch = np.diag([elongation**0.5, elongation**-0.5])
    for _ in range(MAX_DRAWS):
        count = int(rng.integers(*PORES, endpoint=True))
        radii = rng.uniform(0.5, 1.5, count) if rng.random() < 0.5 else rng.gamma(6, size=count)
        pores = []
        for area in porosity * radii**2 / (radii**2).sum():
            sides = int(rng.choice(SIDES))
            tilt, spin = _rotation(rng.normal(angle, scatter)), _rotation(rng.uniform(0, 2 * np.pi))
            pores.append(Pore(sides, _scale(sides, area) * tilt @ stretch @ spin))
        centres, reach = rng.random((count, 2)), np.array([pore.reach() for pore in pores])
        if _push_apart(centres, reach, _DIRECTIONS):
            return Parameters(pores, centres)
    raise InputError(_JAMMED)


def build(parameters: Parameters, size: int) -> np.ndarray:
    require_whole("size", size, MIN_SIZE)
    solid, points = np.ones((size, size), np.uint8), (np.arange(size) + 0.5) / size
    for pore, centre in zip(*parameters, strict=True):
        radius = 1.01 * pore.reach().max()
        x, y = (slice(*np.searchsorted(points, [c - radius, c + radius])) for c in centre)
        solid[x, y][pore.contains(points[x] - centre[0], points[y] - centre[1])] = 0
    return solid


def _scale(sides: int, area: float) -> float:
    """The inner radius of a regular pore of this area."""
    return np.sqrt(area / (sides * np.tan(np.pi / sides) if sides else np.pi))


def _star(count: int, shift: float) -> np.ndarray:
    angles = (np.arange(count) + shift) * 2 * np.pi / count
    return np.array([np.cos(angles), np.sin(angles)])


def _rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@kernel
def _push_apart(centres: np.ndarray, reach: np.ndarray, directions: np.ndarray) -> bool:
    """Move the pores until a strip of width GAP separates any two. False if they jam."""
    count, angles = reach.shape
    for _ in range(400):
        separated = True
        for i in range(count):
            for axis in range(2):
                up, down = reach[i, axis * angles // 4], reach[i, (axis + 2) * angles // 4]
                separated &= down + GAP <= centres[i, axis] <= 1 - up - GAP
                centres[i, axis] = min(max(centres[i, axis], down + 1.1 * GAP), 1 - up - 1.1 * GAP)
            for j in range(i):
                dx, dy = centres[j, 0] - centres[i, 0], centres[j, 1] - centres[i, 1]
                widest, best = -np.inf, 0
                for step in range(angles):
                    k = step * 19 % angles  # far apart first: most pairs then stop early
                    width = dx * directions[k, 0] + dy * directions[k, 1]
                    width -= reach[i, k] + reach[j, (k + angles // 2) % angles]
                    if width > widest:
                        widest, best = width, k
                    if widest >= GAP:
                        break
                if widest < GAP:
                    separated = False
                    for axis in range(2):
                        push = (1.2 * GAP - widest) / 2 * directions[best, axis]
                        centres[i, axis] -= push
                        centres[j, axis] += push
        if separated:
            return True
    return False
