"""Struts on the four-connected net of a zeolite (stiffness paper, section S1.1.2)."""

from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxprop.structures import frameworks
from voxprop.structures.sampling import sample
from voxprop.structures.struts import thicken

# The paper gives 0.04 and 0.12. Its solid fractions are those of 4 and 10 voxels in 80.
SIDES, SHARES = (0.05, 0.125), (281 / 581, 300 / 581)
NODES = (6, 15)  # in an eighth of the cell
STRETCH = 0.2  # the standard deviation of the logarithm of a cell's edge


class Parameters(NamedTuple):
    starts: np.ndarray  # (bonds, 3), in cell edges
    ends: np.ndarray
    side: float  # of a strut


def generate(*, size: int, seed: int, index: int, cif: str | Path | None = None) -> np.ndarray:
    """Struts of side 0.05 or 0.125 on a framework from the folder `cif`, or a zeolite-like net."""
    with frameworks.chosen(cif, seed, index) as net:
        return sample("zeolite", lambda rng: build(draw(rng, size, net), size), size, seed, index)


def draw(rng: np.random.Generator, size: int, net: frameworks.Net | None = None) -> Parameters:
    if net is None:
        count = int(rng.integers(*NODES, endpoint=True))
        net = random_net(rng, count, np.exp(rng.normal(0, STRETCH, 3)))
    return Parameters(*net, rng.choice(SIDES, p=SHARES))


def build(parameters: Parameters, size: int) -> np.ndarray:
    return thicken(*parameters, size)


def random_net(rng: np.random.Generator, count: int, edges: np.ndarray) -> frameworks.Net:
    """A periodic net with three mirror planes, in which every node has four bonds.

    The paper's frameworks have orthogonal cells, whose symmetry makes the couplings vanish, and
    unequal edges, which make them orthotropic once they are scaled to a cube.

    Parameters
    ----------
    rng : numpy.random.Generator
    count : int
        The nodes in an eighth of the cell. The other eighths are its mirror images.
    edges : array of shape (3,)
        The proportions of the cell in which the bonds are of nearly equal length.

    Returns
    -------
    starts, ends : arrays of shape (bonds, 3)
        In fractions of the cell's edges. A bond across a mirror plane is listed from both ends.
    """
    box = edges * (count / edges.prod()) ** (1 / 3)  # the eighth, with one node a unit volume
    for _ in range(20):  # the last nodes to be bonded may find no partner near by
        starts, bonds = _relaxed(rng, count, box)
        lengths = np.linalg.norm(bonds, axis=1)
        if lengths.std() < 0.15 * lengths.mean():
            break
    mirrors = np.array(list(product((1, -1), repeat=3)))[:, None] / (2 * box)
    return (mirrors * starts).reshape(-1, 3), (mirrors * (starts + bonds)).reshape(-1, 3)


def _relaxed(rng: np.random.Generator, count: int, box: np.ndarray) -> frameworks.Net:
    """The start and the vector of each bond of a random net in a box whose faces are mirrors."""
    pairs = None
    while pairs is None:
        nodes = rng.random((count, 3)) * box
        for _ in range(15):
            nodes = np.clip(nodes + 0.3 * _repulsion(_offsets(nodes, box), 1.0), 0.1, box - 0.1)
        pairs = _four_bonds_each(np.linalg.norm(_offsets(nodes, box), axis=2))
    first, second = pairs

    # As in diamond, a bond is 0.87 spacings long; tetrahedral angles part its neighbours by 1.41.
    for _ in range(40):
        offsets = _offsets(nodes, box)
        bond = offsets[first, second]
        pull = bond * (1 - 0.8 / np.linalg.norm(bond, axis=1, keepdims=True))
        force = 0.25 * _repulsion(offsets, 1.41)
        np.add.at(force, first, pull)
        np.add.at(force, second[second < count], -pull[second < count])
        nodes = np.clip(nodes + 0.25 * force, 0.1, box - 0.1)
    return nodes[first], _offsets(nodes, box)[first, second]


def _offsets(nodes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(n, n + 6, 3): from each node to every node, then to its own image in each face of `box`."""
    images = [2 * (face - nodes)[:, None] * np.eye(3) for face in (0, box)]
    return np.concatenate([nodes - nodes[:, None], *images], axis=1)


def _repulsion(offsets: np.ndarray, reach: float) -> np.ndarray:
    """The force on each node from unit springs that push all nodes to `reach` apart."""
    distance = np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
    return -np.einsum("ij,ijk->ik", np.maximum(reach / distance - 1, 0), offsets)


def _four_bonds_each(distance: np.ndarray) -> np.ndarray | None:
    """Bond the closest first, without rings of three. None if a node is left short.

    `distance` and the pairs returned are indexed as `_offsets` is.
    """
    count = len(distance)
    neighbours: list[set[int]] = [set() for _ in distance]
    pairs = np.transpose(np.triu_indices(count, 1, count + 6))
    bonded = []
    for a, b in pairs[np.argsort(distance[tuple(pairs.T)], kind="stable")].tolist():
        if len(neighbours[a]) == 4:
            continue
        if b >= count:
            neighbours[a].add(b + 6 * a)  # its own image, which no other node is bonded to
        elif len(neighbours[b]) < 4 and not neighbours[a] & neighbours[b]:
            neighbours[a].add(b)
            neighbours[b].add(a)
        else:
            continue
        bonded.append((a, b))
    return np.transpose(bonded) if all(len(found) == 4 for found in neighbours) else None
