"""Struts on the edges of a periodic Voronoi tessellation (stiffness paper, section S1.1.1)."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import Voronoi

from voxprop.structures.sampling import sample
from voxprop.structures.struts import images, thicken

# The paper gives 0.06 to 0.14, with which the cells hold a third less solid than its own do.
SIDES = (0.07, 0.165)


class Parameters(NamedTuple):
    points: np.ndarray  # (n, 3), in [0, 1)
    side: float  # of a strut, in cell edges


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Struts of side U(0.07, 0.165) around the cells of 3 to 12 uniformly random points."""
    return sample("voronoi", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    points = rng.random((rng.integers(3, 12, endpoint=True), 3))
    return Parameters(points, rng.uniform(*SIDES))


def build(parameters: Parameters, size: int) -> np.ndarray:
    return thicken(*edges(parameters.points), parameters.side, size)


def edges(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of every edge of the points' periodic Voronoi cells.

    A cell reaches at most half a period from its point, so one shell of copies bounds it.
    """
    diagram = Voronoi(images(points))
    touches = np.zeros((len(diagram.vertices), diagram.npoints))
    for point, region in enumerate(diagram.point_region):
        touches[[vertex for vertex in diagram.regions[region] if vertex >= 0], point] = 1
    central = touches[:, 13 * len(points) : 14 * len(points)].any(axis=1)
    vertices, touches = diagram.vertices[central], touches[central]
    # An edge is where three cells meet.
    first, second = np.nonzero(np.triu(touches @ touches.T >= 3, 1))
    return vertices[first], vertices[second]
