"""Struts on the four-connected net of a zeolite (stiffness paper, section S1.1.2)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxprop.structures import frameworks
from voxprop.structures.sampling import sample
from voxprop.structures.struts import thicken

SIDES = (0.04, 0.12)


class Parameters(NamedTuple):
    starts: np.ndarray  # (bonds, 3), in cell edges
    ends: np.ndarray
    side: float  # of a strut


def generate(*, size: int, seed: int, index: int, cif: str | Path | None = None) -> np.ndarray:
    """Struts of side 0.04 or 0.12 on a framework from the folder `cif`, or a zeolite-like net."""
    with frameworks.chosen(cif, seed, index) as net:
        return sample("zeolite", lambda rng: build(draw(rng, size, net), size), size, seed, index)


def draw(rng: np.random.Generator, size: int, net: frameworks.Net | None = None) -> Parameters:
    if net is None:
        nodes, first, second, cells = random_net(rng, int(rng.integers(24, 72, endpoint=True)))
        net = nodes[first], nodes[second] + cells
    return Parameters(*net, rng.choice(SIDES))


def build(parameters: Parameters, size: int) -> np.ndarray:
    return thicken(*parameters, size)


def random_net(
    rng: np.random.Generator, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A periodic net in which every node has four bonds, of nearly equal length and well spread.

    Returns nodes, first, second and cells: bond k runs from `nodes[first[k]]` to
    `nodes[second[k]] + cells[k]`.
    """
    spacing = count ** (-1 / 3)
    pairs = None
    while pairs is None:
        nodes = rng.random((count, 3))
        for _ in range(15):
            nodes += 0.3 * _repulsion(nodes, spacing)
        pairs = _four_bonds_each(np.linalg.norm(_separations(nodes), axis=2))
    first, second = pairs
    cells = -np.rint(nodes[second] - nodes[first])

    # As in diamond, a bond is 0.87 spacings long; tetrahedral angles part its neighbours by 1.41.
    for _ in range(40):
        bond = nodes[second] + cells - nodes[first]
        pull = bond * (1 - 0.8 * spacing / np.linalg.norm(bond, axis=1, keepdims=True))
        force = 0.25 * _repulsion(nodes, 1.41 * spacing)
        np.add.at(force, first, pull)
        np.add.at(force, second, -pull)
        nodes += 0.25 * force
    return nodes, first, second, cells


def _separations(nodes: np.ndarray) -> np.ndarray:
    """The vector to node i from the nearest copy of node j, shape (n, n, 3)."""
    apart = nodes[:, None] - nodes
    return apart - np.rint(apart)


def _repulsion(nodes: np.ndarray, reach: float) -> np.ndarray:
    """The force on each node from unit springs that push all nodes to `reach` apart."""
    apart = _separations(nodes)
    distance = np.sqrt(np.einsum("ijk,ijk->ij", apart, apart)) + np.eye(len(nodes))
    return np.einsum("ij,ijk->ik", np.maximum(reach / distance - 1, 0), apart)


def _four_bonds_each(distance: np.ndarray) -> np.ndarray | None:
    """Bond the closest nodes first, without rings of three. None if a node is left short."""
    neighbours: list[set[int]] = [set() for _ in distance]
    pairs = np.transpose(np.triu_indices(len(distance), 1))
    bonded = []
    for a, b in pairs[np.argsort(distance[tuple(pairs.T)], kind="stable")].tolist():
        if len(neighbours[a]) < 4 and len(neighbours[b]) < 4 and not neighbours[a] & neighbours[b]:
            neighbours[a].add(b)
            neighbours[b].add(a)
            bonded.append((a, b))
    return np.transpose(bonded) if len(bonded) == 2 * len(distance) else None
