"""The meshes of `elasticity.sparse`, built on the card: of the solid voxels, and coarser ones."""

from typing import Any, NamedTuple

import numpy as np

from voxprop.physics.elasticity.sparse.coarsening import JOINS, OWN, coarse_planes, kind_of
from voxprop.physics.elasticity.sparse.galerkin import moment_shifts
from voxprop.physics.elasticity.sparse.mesh import node_mask
from voxprop.physics.gpu.device import Array, Kernel, cuda, each, f32, xp
from voxprop.runtime.jit import inlined

i32 = np.int32
_UNCLAIMED = np.iinfo(i32).max


class Mesh(NamedTuple):
    """As on the CPU, in int32 and in no order. `corners` has the shape (8, elements).

    `moments`, shape (2, 27, rows), has those of the element whose entry of `rows` names them.
    """

    corners: Array
    places: Array
    faces: Array
    widths: list[np.ndarray]
    periodic: bool
    moments: Array
    rows: Array


class Interpolation(NamedTuple):
    """As on the CPU."""

    first: Array
    parents: Array
    weights: Array


def voxel_mesh(phase: Array, edges: np.ndarray, periodic: bool, moments: np.ndarray) -> Mesh:
    """An element for each voxel whose phase is not 0, in C order. `moments` are by phase."""
    solid = xp.ascontiguousarray(phase > 0)
    used = xp.ascontiguousarray(node_mask(solid, periodic))
    numbers = xp.cumsum(used.ravel(), dtype=i32).reshape(used.shape)
    voxels, nodes = xp.flatnonzero(solid), int(numbers[-1, -1, -1])
    corners = xp.empty((8, len(voxels)), i32)
    places, faces = xp.empty((nodes, 3), i32), xp.empty(nodes, i32)
    each(_number, len(voxels), voxels, numbers, corners, places, faces, *solid.shape)()
    widths = [np.full(n, float(edge)) for n, edge in zip(solid.shape, edges, strict=True)]
    table = np.ascontiguousarray(moments[..., :3].reshape(-1, 2, 27).transpose(1, 2, 0))
    return Mesh(corners, places, faces, widths, periodic, xp.asarray(table), phase[solid])


@Kernel
def _number(
    voxels: Array,
    numbers: Array,
    corners: Array,
    places: Array,
    faces: Array,
    nx: int,
    ny: int,
    nz: int,
) -> None:
    """The elements at a node all write the same place and faces."""
    e = cuda.grid(1)
    if e >= len(voxels):
        return
    (mx, my, mz), row, k = numbers.shape, voxels[e] // nz, voxels[e] % nz
    for c in range(8):
        x, y, z = (row // ny + (c >> 2)) % mx, (row % ny + (c >> 1 & 1)) % my, (k + (c & 1)) % mz
        corners[c, e] = node = numbers[x, y, z] - 1
        places[node, 0], places[node, 1], places[node, 2] = x, y, z
        faces[node] = (x == 0 or x == nx) + 2 * (y == 0 or y == ny) + 4 * (z == 0 or z == nz)


def coarsen(mesh: Mesh) -> tuple[Mesh, Interpolation]:
    """As `sparse.coarsening` does it: each set of links that elements join is a coarse node."""
    below, shares, widths = coarse_planes(mesh.widths)
    (_, elements), nodes = mesh.corners.shape, len(mesh.places)
    between, first = xp.asarray((shares > 0).astype(np.uint8)), xp.zeros(nodes + 1, i32)
    each(_count_links, nodes, mesh.places, between, first)()
    first = xp.cumsum(first, dtype=i32)
    sets, fine = xp.arange(int(first[-1]), dtype=i32), (mesh.corners, mesh.places, between, first)
    each(_join_links, elements, *fine, xp.asarray(JOINS), sets)()
    numbers = xp.cumsum(sets == xp.arange(len(sets), dtype=i32), dtype=i32)
    count = int(numbers[-1])
    links = Interpolation(first, xp.empty(len(sets), i32), xp.empty(len(sets), f32))
    places, faces = xp.empty((count, 3), i32), xp.zeros(count, i32)
    sizes = np.array([len(along) + (not mesh.periodic) for along in widths])
    planes = xp.asarray(below, i32), xp.asarray(shares, f32), xp.asarray(sizes, i32)
    each(_link, nodes, mesh.places, mesh.faces, *planes, sets, numbers, *links, places, faces)()
    del sets, numbers

    corners = xp.empty((8, elements), i32)
    each(_coarse_corners, elements, *fine, xp.asarray(OWN), links.parents, corners)()
    twin, claims = xp.full(elements, -1, i32), xp.empty(count, i32)
    while int(twin.min()) < 0:  # a round settles one coarse element at each first corner
        claims.fill(_UNCLAIMED)
        each(_claim, elements, corners, twin, claims)()
        each(_find_twins, elements, corners, claims, twin)()
    distinct = twin == xp.arange(elements, dtype=i32)
    merged_into = (xp.cumsum(distinct, dtype=i32) - 1)[twin]
    corners = xp.ascontiguousarray(corners[:, xp.flatnonzero(distinct)])

    merged, shifts = xp.zeros((2, 27, corners.shape[1]), f32), xp.asarray(moment_shifts(shares))
    arrays = mesh.corners, mesh.places, shifts, mesh.moments, mesh.rows.astype(i32), merged_into
    each(_add_moments, elements, *arrays, merged)()
    rows = xp.arange(corners.shape[1], dtype=i32)
    return Mesh(corners, places, faces, widths, mesh.periodic, merged, rows), links


@Kernel
def _count_links(places: Array, between: Array, counts: Array) -> None:
    node = cuda.grid(1)
    if node < len(places):
        x, y, z = places[node, 0], places[node, 1], places[node, 2]
        counts[node + 1] = 1 << (between[0, x] + between[1, y] + between[2, z])


@inlined
def _root(sets: Array, link: Any) -> Any:
    while sets[link] != link:
        link = sets[link]
    return link


@Kernel
def _join_links(
    corners: Array, places: Array, between: Array, first: Array, joins: Array, sets: Array
) -> None:
    """Union-find without locks: a link only ever points lower, and a lost race is run again."""
    e = cuda.grid(1)
    if e >= corners.shape[1]:
        return
    kind = kind_of(between, places, corners[0, e])
    for row in range(joins.shape[1]):
        a = i32(first[corners[joins[kind, row, 0], e]] + joins[kind, row, 1])
        b = i32(first[corners[joins[kind, row, 2], e]] + joins[kind, row, 3])
        while a != b:
            a, b = _root(sets, a), _root(sets, b)
            high, b = max(a, b), min(a, b)
            a = b if high == b else cuda.atomic.min(sets, high, b)
            if a == high:
                break


@Kernel
def _link(
    places: Array,
    faces: Array,
    below: Array,
    shares: Array,
    sizes: Array,
    sets: Array,
    numbers: Array,
    first: Array,
    parents: Array,
    weights: Array,
    coarse_places: Array,
    coarse_faces: Array,
) -> None:
    """Give each link its coarse node and its weight, and each coarse node its place and faces."""
    node = cuda.grid(1)
    if node >= len(places):
        return
    x, y, z, link = places[node, 0], places[node, 1], places[node, 2], first[node]
    a, b, c, one, zero = shares[0, x], shares[1, y], shares[2, z], f32(1), f32(0)
    for i in range(1 + (a > zero)):
        for j in range(1 + (b > zero)):
            for k in range(1 + (c > zero)):
                parents[link] = parent = numbers[_root(sets, i32(link))] - 1
                weight = (a if i else one - a) * (b if j else one - b)
                weights[link] = weight * (c if k else one - c)
                if faces[node]:
                    cuda.atomic.or_(coarse_faces, parent, faces[node])
                if sets[link] == link:
                    coarse_places[parent, 0] = (below[0, x] + i) % sizes[0]
                    coarse_places[parent, 1] = (below[1, y] + j) % sizes[1]
                    coarse_places[parent, 2] = (below[2, z] + k) % sizes[2]
                link += 1


@Kernel
def _coarse_corners(
    corners: Array,
    places: Array,
    between: Array,
    first: Array,
    own: Array,
    parents: Array,
    coarse: Array,
) -> None:
    e = cuda.grid(1)
    if e < corners.shape[1]:
        kind = kind_of(between, places, corners[0, e])
        for c in range(8):
            coarse[c, e] = parents[first[corners[c, e]] + own[kind, c]]


@Kernel
def _claim(corners: Array, twin: Array, claims: Array) -> None:
    e = cuda.grid(1)
    if e < len(twin) and twin[e] < 0:
        cuda.atomic.min(claims, corners[0, e], i32(e))


@Kernel
def _find_twins(corners: Array, claims: Array, twin: Array) -> None:
    """An element's twin is the first that has the same coarse corners."""
    e = cuda.grid(1)
    if e < len(twin) and twin[e] < 0:
        other = claims[corners[0, e]]
        for c in range(1, 8):
            if corners[c, e] != corners[c, other]:
                return
        twin[e] = other


@Kernel
def _add_moments(
    corners: Array,
    places: Array,
    shifts: Array,
    moments: Array,
    rows: Array,
    merged_into: Array,
    merged: Array,
) -> None:
    e = cuda.grid(1)
    if e >= len(rows):
        return
    given, found = cuda.local.array(27, f32), cuda.local.array(27, f32)
    for constant in range(2):
        for m in range(27):
            given[m] = moments[constant, m, rows[e]]
        for axis in range(3):  # each turn takes the first index, and puts it last
            cell = places[corners[0, e], axis]
            for k in range(3):
                a, b, c = (
                    shifts[axis, cell, 0, k],
                    shifts[axis, cell, 1, k],
                    shifts[axis, cell, 2, k],
                )
                for m in range(9):
                    found[3 * m + k] = a * given[m] + b * given[m + 9] + c * given[m + 18]
            for m in range(27):
                given[m] = found[m]
        for m in range(27):
            cuda.atomic.add(merged, (constant, m, merged_into[e]), given[m])
