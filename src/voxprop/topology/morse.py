"""A discrete Morse complex of a 3D image on a torus: few cells, the same persistence.

Here voxels are vertices and enter from the highest value down, ties in index order; a cell enters
with its last vertex, its owner. Cells of one owner are matched in pairs, which cancel, as in
Robins, Wood and Sheppard (IEEE TPAMI 33, 2011). The unmatched cells are critical, and the boundary
of one is found by following the pairs. Only critical cells are ever sorted or reduced.

A cell is named by one of its vertices and its place among the 27 cells around that vertex,
13 + 9a + 3b + c for a, b, c in {-1, 0, 1}. The same number names the neighbour at (a, b, c). A
voxel's `star` has a bit for each place that it owns; its five highest bits are the place of the
voxel itself on the faces of the box, which picks the row of `steps` that wraps correctly.
"""

# To numba, int and np.int64 are one type, and an intrinsic has no context argument.
# mypy: disable-error-code="arg-type, assignment, call-arg, return-value"

import itertools
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from voxprop.runtime.jit import compiled

MAX_VOXELS = 2**31 // 3 - 1  # Edges are numbered in int32.

_CENTRE = 13
_STRIDES = (9, 3, 1)
_ALL = 2**27 - 1
_PLACES = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_DIMENSION = np.count_nonzero(_PLACES, axis=1)
# For each axis, the bits of the cells that do not extend along it.
_FLAT = tuple(int(np.sum((_PLACES[:, axis] == 0) << np.arange(27))) for axis in range(3))
# For each place: its corner with the lowest coordinates, all its corners, and its axes in front.
_LOWEST = _CENTRE + np.minimum(_PLACES, 0) @ _STRIDES
_CORNERS = np.array(
    [
        np.resize([_CENTRE + np.dot(c, _STRIDES) for c in itertools.product(*spans)], 8)
        for spans in ([(0, a) if a else (0,) for a in place] for place in _PLACES)
    ]
)
_AXES = np.argsort(_PLACES == 0, axis=1, kind="stable")
_EMPTY = 0  # The start in the pool of the empty set.

_kernel = compiled()
_inline = compiled(inline="always")


class Complex(NamedTuple):
    """Stars, wrapping steps and, for each dimension, critical cells (32 owner + place) and values.

    The cells are in the order in which they enter.
    """

    stars: np.ndarray
    steps: np.ndarray
    cells: list[np.ndarray]
    values: list[np.ndarray]


def morse_complex(framed: np.ndarray) -> Complex:
    """`framed` is float64 [x, y, z + 2]: the image with each row's ends repeated beyond the other.

    Every axis is periodic and at least two voxels long.
    """
    shape = np.array(framed.shape) - (0, 0, 2)
    moves = _PLACES - shape * _PLACES * (_PLACES[:, None] == _PLACES)
    steps = moves @ (shape[1] * shape[2], shape[2], 1)
    stars = _stars(framed)
    critical = _critical_cells(stars)
    dimensions = _DIMENSION.astype(np.uint8)[critical & 31]
    cells, values = [], []
    for dimension in range(4):
        found = critical[dimensions == dimension]
        owners = found >> 5
        entries = framed.ravel()[owners + 2 * (owners // shape[2]) + 1]
        order = np.argsort(-entries, kind="stable")
        cells.append(found[order])
        values.append(entries[order])
    return Complex(stars, steps, cells, values)


def edge_ends(morse: Complex) -> np.ndarray:
    """(edges, 2): the two critical vertices that each critical edge leads down to."""
    return _edge_ends(morse.stars, morse.steps, morse.cells[0], morse.cells[1])


def square_sides(morse: Complex) -> np.ndarray:
    """(squares, 2): the two critical cubes that each critical square leads up to."""
    return _square_sides(morse.stars, morse.steps, morse.cells[3], morse.cells[2])


def square_boundaries(
    morse: Complex, squares: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The boundaries, modulo 2, of the critical squares in one mask, among the edges in another.

    Returns (pool, starts). `pool[starts[i]]` is the length of the i-th chosen square's boundary,
    and the critical edges' numbers follow it in rising order.
    """
    cells = morse.cells[2][squares]
    flows = np.full(3 * morse.stars.size, -1, dtype=np.int32)
    pool = np.zeros(64 + 2 * len(edges) + 16 * len(cells), dtype=np.int32)
    starts = np.full(len(cells), -1, dtype=np.int32)
    used = _seed_flows(morse.stars, morse.steps, morse.cells[1], edges, flows, pool)
    order = np.argsort(cells)  # Neighbours in memory share much of their flow.
    while True:
        used = _boundaries(morse.stars, morse.steps, cells, order, flows, pool, used, starts)
        if (starts >= 0).all():
            return pool[:used], starts
        if pool.size >= 2**30:
            raise MemoryError("the image has too many critical cells; crop or smooth it")
        pool = np.pad(pool[:used], (0, 2 * pool.size - used))


@_kernel
def _stars(framed: np.ndarray) -> np.ndarray:
    nx, ny, nz = framed.shape[0], framed.shape[1], framed.shape[2] - 2
    stars = np.zeros((nx, ny, nz), np.uint32)
    for x in range(nx):
        for y in range(ny):
            row, own = stars[x, y], framed[x, y, 1:]
            for line in range(9):
                i, j = (x + line // 3 - 1) % nx, (y + line % 3 - 1) % ny
                a, b, c = framed[i, j], framed[i, j, 1:], framed[i, j, 2:]
                first = i * ny + j < x * ny + y
                for z in range(nz):
                    v = own[z]
                    if line == 4:
                        below = (a[z] > v) | ((a[z] == v) & (z > 0))
                        bits = below + 2 + 4 * ((c[z] > v) | ((c[z] == v) & (z == nz - 1)))
                    elif first:
                        bits = (a[z] >= v) + 2 * (b[z] >= v) + 4 * (c[z] >= v)
                    else:
                        bits = (a[z] > v) + 2 * (b[z] > v) + 4 * (c[z] > v)
                    row[z] |= np.uint32(bits << (3 * line))
            face = _CENTRE + 9 * ((x == nx - 1) - (x == 0)) + 3 * ((y == ny - 1) - (y == 0))
            for z in range(nz):
                # So far a bit marks an earlier neighbour. A cell is owned if all its corners are.
                star = np.int64(row[z])
                for axis in range(3):
                    flat = star & _FLAT[axis]
                    star &= flat | flat << _STRIDES[axis] | flat >> _STRIDES[axis]
                row[z] = star | (face + (z == nz - 1) - (z == 0)) << 27
    return stars.ravel()


@_inline
def _match(star: int, place: int) -> tuple[int, int]:
    """The partner of the cell at `place` (itself, if it is critical), and the bits left unmatched.

    Cells are paired across each of the six directions in turn. Such a sequence of element
    matchings has no cycle, whatever the star.
    """
    left = np.int64(star) & _ALL
    partner = place
    for axis in range(3):
        stride = _STRIDES[axis]
        down = left & _FLAT[axis] & (left << stride)
        up = left & _FLAT[axis] & (left >> stride) & ~down
        forward, backward = up | down >> stride, down | up << stride
        partner += stride * ((forward >> place & 1) - (backward >> place & 1))
        left &= ~(forward | backward)
    return partner, left


@_kernel
def _critical_cells(stars: np.ndarray) -> np.ndarray:
    unmatched = np.empty(stars.size, np.uint32)
    for v in range(stars.size):
        unmatched[v] = _match(stars[v], 0)[1]
    owners = np.flatnonzero(unmatched)
    count = 0
    for v in owners:
        left = np.int64(unmatched[v])
        while left:
            left &= left - 1
            count += 1
    cells = np.empty(count, np.int64)
    count = 0
    for v in owners:
        left = np.int64(unmatched[v])
        while left:
            cells[count] = 32 * v + trailing_zeros(left)
            left &= left - 1
            count += 1
    return cells


@_inline
def _neighbour(stars: np.ndarray, steps: np.ndarray, v: int, place: int) -> int:
    return v + steps[np.uint64(stars[np.uint64(v)] >> 27), np.uint64(place)]


@_inline
def _owner(stars: np.ndarray, steps: np.ndarray, v: int, place: int) -> tuple[int, int]:
    """The same cell, named by its owner."""
    u, seen = v, place
    for k in range(1, 8):
        if stars[np.uint64(u)] >> seen & 1:
            break
        corner = _CORNERS[np.uint64(place), k]
        u, seen = _neighbour(stars, steps, v, corner), place - 2 * (corner - _CENTRE)
    return u, seen


@_kernel
def _edge_ends(
    stars: np.ndarray, steps: np.ndarray, vertices: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    basin = np.full(stars.size, -1, np.int32)
    for number, cell in enumerate(vertices):
        basin[cell >> 5] = number
    path = np.empty(stars.size, np.int32)
    ends = np.empty((len(edges), 2), np.int32)
    for number, cell in enumerate(edges):
        for end in range(2):
            v = _neighbour(stars, steps, cell >> 5, cell & 31 if end else _CENTRE)
            length = 0
            while basin[v] < 0:
                path[length] = v
                length += 1
                v = _neighbour(stars, steps, v, _match(stars[v], _CENTRE)[0])
            ends[number, end] = basin[v]
            for i in range(length):
                basin[path[i]] = basin[v]
    return ends


@_kernel
def _square_sides(
    stars: np.ndarray, steps: np.ndarray, cubes: np.ndarray, squares: np.ndarray
) -> np.ndarray:
    basin = np.full(stars.size, -1, np.int32)  # A cube is stored at its lowest corner.
    for number, cell in enumerate(cubes):
        basin[_neighbour(stars, steps, cell >> 5, _LOWEST[cell & 31])] = number
    path = np.empty(stars.size, np.int32)
    sides = np.empty((len(squares), 2), np.int32)
    for number, cell in enumerate(squares):
        for side in range(2):
            v, place = cell >> 5, (cell & 31) + (2 * side - 1) * _STRIDES[_AXES[cell & 31, 2]]
            cube = _neighbour(stars, steps, v, _LOWEST[place])
            length = 0
            while basin[cube] < 0:
                path[length] = cube
                length += 1
                v, place = _owner(stars, steps, v, place)
                place = 2 * _match(stars[v], place)[0] - place  # Out through the matched square.
                cube = _neighbour(stars, steps, v, _LOWEST[place])
            sides[number, side] = basin[cube]
            for i in range(length):
                basin[path[i]] = basin[cube]
    return sides


@_kernel
def _seed_flows(
    stars: np.ndarray,
    steps: np.ndarray,
    edges: np.ndarray,
    kept: np.ndarray,
    flows: np.ndarray,
    pool: np.ndarray,
) -> int:
    """Sets the flows that are known at once, and returns the pool's use.

    A kept critical edge flows to itself. Any other, and an edge matched with a vertex, to nothing.
    """
    for v in range(stars.size):
        place = _match(stars[v], _CENTRE)[0]
        if place != _CENTRE:
            flows[_edge(stars, steps, v, place)] = _EMPTY
    used = _EMPTY + 1
    for number, cell in enumerate(edges):
        flows[_edge(stars, steps, cell >> 5, cell & 31)] = used if kept[number] else _EMPTY
        if kept[number]:
            pool[used], pool[used + 1] = 1, number
            used += 2
    return used


@_inline
def _edge(stars: np.ndarray, steps: np.ndarray, v: int, place: int) -> int:
    """An edge's number: 3 times its lower end, plus its axis."""
    return 3 * _neighbour(stars, steps, v, _LOWEST[place]) + _AXES[place, 0]


@_inline
def _matched_sides(stars: np.ndarray, steps: np.ndarray, edge: int) -> tuple[int, int, int]:
    """The other three edges of the square that an edge is matched with."""
    low, axis = np.int64(np.uint32(edge) // np.uint32(3)), np.int64(np.uint32(edge) % np.uint32(3))
    stride = 9 - 2 * axis * (4 - axis)  # _STRIDES[axis], without a branch
    high = _neighbour(stars, steps, low, _CENTRE + stride)
    owned_low = stars[np.uint64(low)] >> (_CENTRE + stride) & 1
    place = _CENTRE + stride if owned_low else _CENTRE - stride
    across = _CENTRE + _match(stars[np.uint64(low if owned_low else high)], place)[0] - place
    far_low, far_high = (
        _neighbour(stars, steps, low, across),
        _neighbour(stars, steps, high, across),
    )
    other = _AXES[np.uint64(across), 0]
    if across < _CENTRE:
        low, high = far_low, far_high
    return 3 * far_low + axis, 3 * low + other, 3 * high + other


@_inline
def _square_edges(
    stars: np.ndarray, steps: np.ndarray, v: int, place: int
) -> tuple[int, int, int, int]:
    low = _neighbour(stars, steps, v, _LOWEST[place])
    a, b = _AXES[place, 0], _AXES[place, 1]
    after_a = _neighbour(stars, steps, low, _CENTRE + _STRIDES[a])
    after_b = _neighbour(stars, steps, low, _CENTRE + _STRIDES[b])
    return 3 * low + a, 3 * after_b + a, 3 * low + b, 3 * after_a + b


@_kernel
def _sum(pool: np.ndarray, a: int, b: int, used: int) -> tuple[int, int]:
    """The sum modulo 2 of two sets in the pool, written at `used`: its start, and the new use."""
    if a == _EMPTY or b == _EMPTY:
        return a + b, used
    i, j, k = a + 1, b + 1, used + 1
    i_end, j_end = i + pool[a], j + pool[b]
    while i < i_end and j < j_end:
        p, q = pool[i], pool[j]
        pool[k] = min(p, q)
        i, j, k = i + (p <= q), j + (q <= p), k + (p != q)
    if i == i_end:
        i, i_end = j, j_end
    while i < i_end:
        pool[k] = pool[i]
        i, k = i + 1, k + 1
    pool[used] = k - used - 1
    return (used, k) if pool[used] else (_EMPTY, used)


@_kernel
def _boundaries(
    stars: np.ndarray,
    steps: np.ndarray,
    squares: np.ndarray,
    order: np.ndarray,
    flows: np.ndarray,
    pool: np.ndarray,
    used: int,
    starts: np.ndarray,
) -> int:
    """Fills `starts`, or as much as the pool has room for; a second call goes on from there.

    An edge flows to the sum of the other edges of its matched square. Flows are found depth first
    and remembered. The edges in waiting, each with those three others, are stacked down from the
    pool's far end.
    """
    for number in order:
        if starts[number] >= 0:
            continue
        total = _EMPTY
        for side in _square_edges(stars, steps, squares[number] >> 5, squares[number] & 31):
            top, edge = pool.size, side
            while flows[side] < 0:
                if edge >= 0:
                    top -= 4
                    if used > top:
                        return used
                    pool[top] = edge
                    pool[top + 1], pool[top + 2], pool[top + 3] = _matched_sides(stars, steps, edge)
                a, b, c = flows[pool[top + 1]], flows[pool[top + 2]], flows[pool[top + 3]]
                if (a | b | c) < 0:
                    edge = pool[top + (1 if a < 0 else 2 if b < 0 else 3)]
                    continue
                if (a == b) | (a == c) | (b == c):  # Most sums cancel, and write nothing.
                    flow = np.int64(a ^ b ^ c)
                else:
                    if used + 2 * (np.int64(pool[a]) + pool[b] + pool[c] + 1) > top:
                        return used
                    flow, used = _sum(pool, np.int64(a), np.int64(b), used)
                    flow, used = _sum(pool, flow, np.int64(c), used)
                flows[pool[top]] = flow
                top, edge = top + 4, -1
            if used + pool[total] + pool[flows[side]] + 1 > pool.size:
                return used
            total, used = _sum(pool, total, np.int64(flows[side]), used)
        starts[number] = total
    return used
