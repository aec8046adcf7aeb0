"""From a mesh to a coarser one, and nodal values between the two.

Cells merge in pairs along each axis, and displacements are interpolated trilinearly. A coarse node
gets one copy for each connected piece of its support, so that no coarse function ties two struts
together across a gap.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from voxprop.physics.elasticity.sparse.colouring import tabulated
from voxprop.physics.elasticity.sparse.mesh import CORNERS, Mesh, coloured_mesh
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import plus, read, repeat, write
from voxprop.runtime.threads import ThreadPool

NONE = np.iinfo(np.uint32).max
SLENDER = 1.5  # an axis whose cells are this much longer than the shortest waits


class Interpolation(NamedTuple):
    """A CSR matrix from coarse nodes to fine ones. Each of its entries is a *link*."""

    first: np.ndarray
    parents: np.ndarray
    weights: np.ndarray


class Coarsened(NamedTuple):
    """The coarser mesh, and each fine element's coarse one.

    `shares`, shape (3, planes), is how far each fine plane lies into its coarse cell, from 0 to 1.
    """

    mesh: Mesh
    interpolation: Interpolation
    merged_into: np.ndarray
    shares: np.ndarray


def coarsen(mesh: Mesh, pool: ThreadPool) -> Coarsened:
    below, shares, widths = coarse_planes(mesh.widths)
    between = (shares > 0).astype(np.uint8)

    first, bounds = np.zeros(len(mesh.places) + 1, np.uint32), mesh.nodes.bounds
    links = np.cumsum([0, *mesh.nodes.run(_count_links, mesh.places, between, first)]).tolist()

    def shift(start: int, stop: int) -> None:
        first[start + 1 : stop + 1] += links[bounds.index(start)]

    mesh.nodes.run(shift)
    parents = tabulated((links[-1],), np.uint32, partial(np.arange, dtype=np.uint32), pool)
    mesh.elements.run(_join_links, mesh.corners, mesh.places, between, first, JOINS, parents)
    sizes = np.array([len(along) + (not mesh.periodic) for along in widths])
    weights = np.empty(len(parents), np.float32)
    found = mesh.nodes.run(_find_roots, mesh.places, below, shares, sizes, first, parents, weights)
    places, faces = _number_nodes(mesh, found, sizes, first, parents, pool)

    corners, twin = np.empty_like(mesh.corners), np.empty(len(mesh.corners), np.uint32)
    lists = np.full(len(places), NONE, np.uint32), np.empty_like(twin)
    arrays = mesh.corners, mesh.places, between, first, OWN, parents, *lists, corners, twin
    mesh.elements.run(_find_twins, *arrays)
    own = mesh.elements.run(lambda a, b: a + np.flatnonzero(twin[a:b] == np.arange(a, b)))
    distinct, number = np.concatenate(own), np.empty_like(twin)

    def number_elements(start: int, stop: int) -> np.ndarray:
        number[distinct[start:stop]] = np.arange(start, stop)
        return corners.take(distinct[start:stop], 0)

    kept_corners = tabulated((len(distinct), 8), np.uint32, number_elements, pool)
    merged_into = tabulated(twin.shape, np.uint32, lambda a, b: number.take(twin[a:b]), pool)
    coarse = coloured_mesh(kept_corners, places, faces, widths, mesh.periodic, pool)
    return Coarsened(coarse, Interpolation(first, parents, weights), merged_into, shares)


def coarse_planes(fine: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """From a mesh's widths: each plane's coarse cell, its `shares`, and the coarse widths."""
    below = np.zeros((3, max(map(len, fine)) + 1), np.uint32)
    shares, widths = np.zeros(below.shape), []
    for axis, planes in enumerate(_kept_planes(fine)):
        at = np.cumsum([0, *fine[axis]])
        position = np.interp(at, at[planes], np.arange(len(planes)))
        shares[axis, : len(at)], below[axis, : len(at)] = np.modf(position)
        widths.append(np.diff(at[planes]))
    return below, shares, widths


def _number_nodes(
    mesh: Mesh,
    found: Sequence[np.ndarray],
    sizes: np.ndarray,
    first: np.ndarray,
    parents: np.ndarray,
    pool: ThreadPool,
) -> tuple[np.ndarray, np.ndarray]:
    """The coarse nodes' places and faces, from each slab's roots. `parents` get their numbers."""
    by_slab = dict(zip(mesh.nodes.bounds, found, strict=False))

    def sort(start: int, _: int) -> np.ndarray:
        return by_slab[start][np.argsort(by_slab[start][:, 1], kind="stable")]

    roots, keys = np.concatenate(mesh.nodes.run(sort)).T
    order = np.argsort(keys, kind="stable")  # which only merges the sorted slabs
    numbers, faces = np.empty_like(parents), np.zeros(len(order), np.uint8)

    def number(start: int, stop: int) -> np.ndarray:
        numbers[roots[order[start:stop]]] = np.arange(start, stop)
        return np.stack(np.unravel_index(keys[order[start:stop]], sizes), 1)

    places = tabulated((len(order), 3), np.uint32, number, pool)
    mesh.nodes.run(_renumber, first, numbers, mesh.faces, parents, faces)
    return places, faces


def _kept_planes(widths: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Both faces are kept. Of an odd number of cells, the widest that can stays single."""
    shortest = min((along.mean() for along in widths if len(along) > 1), default=0)
    kept = []
    for along in widths:
        planes = np.arange(len(along) + 1)
        if along.mean() < SLENDER * shortest:
            single = 2 * along[::2].argmax() if len(along) % 2 else len(along)
            planes = np.concatenate([planes[: single + 1 : 2], planes[single + 1 :: 2]])
        kept.append(planes)
    return kept


def _link_tables() -> tuple[np.ndarray, np.ndarray]:
    """Which links of an element's nodes lead to the same corner of its coarse cell.

    Along an axis an element is of kind 0 if it fills that cell, 1 if its far plane lies inside the
    cell, and 2 if its near plane does. A node has one link for each side of each axis on which it
    lies inside, x slowest. For each of the 27 kinds of element, `own` has the link of each corner
    to the coarse corner of that number, and `joins` has rows of two corners, each with its link.
    """
    own, joins = np.zeros((27, 8), np.uint8), np.zeros((27, 19, 4), np.uint8)
    for number, kind in enumerate(product(range(3), repeat=3)):
        links = {}
        for corner, sides in enumerate(CORNERS.tolist()):
            reach = [
                (0, 1) if k == 2 - side else (side,) for k, side in zip(kind, sides, strict=True)
            ]
            for link, (i, j, k) in enumerate(product(*reach)):
                links[corner, 4 * i + 2 * j + k] = link
        own[number] = [links[corner, corner] for corner in range(8)]
        rows = [(a, link, c, links[c, c]) for (a, c), link in links.items() if a != c]
        joins[number, : len(rows)] = np.reshape(rows, (-1, 4))
    return own, joins


OWN, JOINS = _link_tables()


@inlined
def kind_of(between: np.ndarray, places: np.ndarray, node: int) -> int:
    kind = 0
    for axis in range(3):
        plane = places[node, axis]
        kind = 3 * kind + 2 * between[axis, plane] + between[axis, plane + 1]
    return kind


@inlined
def _root(parents: np.ndarray, link: int) -> int:
    while parents[link] != link:
        parents[link] = parents[parents[link]]
        link = parents[link]
    return link


@kernel
def _count_links(
    start: int, stop: int, places: np.ndarray, between: np.ndarray, first: np.ndarray
) -> int:
    """The slab's links. `first[node + 1]` gets those up to and with the node's."""
    count = 0
    for node in range(start, stop):
        x, y, z = places[node, 0], places[node, 1], places[node, 2]
        count += 1 << (between[0, x] + between[1, y] + between[2, z])
        first[node + 1] = count
    return count


@kernel
def _join_links(
    start: int,
    stop: int,
    corners: np.ndarray,
    places: np.ndarray,
    between: np.ndarray,
    first: np.ndarray,
    joins: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Union-find over the links. Each set becomes a coarse node; its lowest link is its root."""
    for element in range(start, stop):
        kind = kind_of(between, places, corners[element, 0])
        for row in range(joins.shape[1]):
            a = parents[first[corners[element, joins[kind, row, 0]]] + joins[kind, row, 1]]
            b = parents[first[corners[element, joins[kind, row, 2]]] + joins[kind, row, 3]]
            if a != b:
                a, b = _root(parents, a), _root(parents, b)
                parents[max(a, b)] = min(a, b)


@kernel
def _find_roots(
    start: int,
    stop: int,
    places: np.ndarray,
    below: np.ndarray,
    shares: np.ndarray,
    sizes: np.ndarray,
    first: np.ndarray,
    parents: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Weigh each link and point it at its root. Returns the roots, each with its flat place."""
    count, link = 0, np.int64(first[start])
    for other in range(first[start], first[stop]):
        parents[other] = _root(parents, parents[other])
        count += parents[other] == other
    roots = np.empty((count, 2), np.int64)
    count = 0
    for node in range(start, stop):
        x, y, z = places[node, 0], places[node, 1], places[node, 2]
        a, b, c = shares[0, x], shares[1, y], shares[2, z]
        for i in range(1 + (a > 0)):
            for j in range(1 + (b > 0)):
                for k in range(1 + (c > 0)):
                    weights[link] = (a if i else 1 - a) * (b if j else 1 - b) * (c if k else 1 - c)
                    if parents[link] == link:
                        row = (below[0, x] + i) % sizes[0] * sizes[1] + (below[1, y] + j) % sizes[1]
                        roots[count, 0] = link
                        roots[count, 1] = row * sizes[2] + (below[2, z] + k) % sizes[2]
                        count += 1
                    link += 1
    return roots


@kernel
def _renumber(
    start: int,
    stop: int,
    first: np.ndarray,
    numbers: np.ndarray,
    faces: np.ndarray,
    parents: np.ndarray,
    coarse_faces: np.ndarray,
) -> None:
    """Turn `parents` from roots into their `numbers`, and hand the nodes' faces on to those."""
    for node in range(start, stop):
        for link in range(np.uint64(first[node]), np.uint64(first[node + 1])):
            parents[link] = numbers[parents[link]]
            coarse_faces[parents[link]] |= faces[node]


@kernel
def _find_twins(
    start: int,
    stop: int,
    corners: np.ndarray,
    places: np.ndarray,
    between: np.ndarray,
    first: np.ndarray,
    own: np.ndarray,
    parents: np.ndarray,
    latest: np.ndarray,
    earlier: np.ndarray,
    coarse: np.ndarray,
    twin: np.ndarray,
) -> None:
    """Each element's `coarse` corners, and as its `twin` the first element that had the same.

    `latest` and `earlier` chain the distinct ones that share their first corner.
    """
    for element in range(start, stop):
        kind = kind_of(between, places, corners[element, 0])
        for c in range(8):
            coarse[element, c] = parents[first[corners[element, c]] + own[kind, c]]
        other = latest[coarse[element, 0]]
        while other != NONE:
            differences = 0
            for c in range(8):
                differences += coarse[element, c] != coarse[other, c]
            if not differences:
                break
            other = earlier[other]
        if other == NONE:
            earlier[element], latest[coarse[element, 0]] = latest[coarse[element, 0]], element
        twin[element] = element if other == NONE else other


@kernel
def restrict(
    start: int,
    stop: int,
    first: np.ndarray,
    parents: np.ndarray,
    weights: np.ndarray,
    fine: np.ndarray,
    coarse: np.ndarray,
) -> None:
    """Add the `fine` forces to the `coarse` ones."""
    for node in range(start, stop):
        force = read(fine, 4 * node)
        for link in range(np.uint64(first[node]), np.uint64(first[node + 1])):
            at = 4 * parents[link]
            write(coarse, at, plus(read(coarse, at), weights[link], force))


@kernel
def prolong(
    start: int,
    stop: int,
    first: np.ndarray,
    parents: np.ndarray,
    weights: np.ndarray,
    factor: float,
    coarse: np.ndarray,
    fine: np.ndarray,
) -> None:
    """Add `factor` times the `coarse` displacement to the `fine` one."""
    for node in range(start, stop):
        moved = repeat(0)
        for link in range(np.uint64(first[node]), np.uint64(first[node + 1])):
            moved = plus(moved, weights[link], read(coarse, 4 * parents[link]))
        write(fine, 4 * node, plus(read(fine, 4 * node), factor, moved))
