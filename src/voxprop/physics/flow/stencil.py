"""Kernels of the Stokes operator and its preconditioner, on the cells of a `grid.Grid`.

A vector holds the four values of each cell side by side, and is zero where one is no unknown.
The operator is S = [[A, G], [Gᵀ, 0]], with A the negative Laplacian and G the gradient.
Threads share out chunks, and sums are kept by chunk, so their number does not change a result.
"""

from typing import TypeAlias

import numpy as np

from voxprop.physics.flow.grid import HALF_FACE
from voxprop.runtime.jit import compiled, inlined, kernel
from voxprop.runtime.simd import Quad, Single, add, div, mul, sub
from voxprop.runtime.simd import load_row as load
from voxprop.runtime.simd import store_row as store

CHUNK = 1024  # cells

Three: TypeAlias = tuple[Single, ...]
Diagonals: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]

# For what a GPU thread compiles too. It counts no references to the arrays, at each call.
shared = compiled(error_model="numpy", forceinline=True, _nrt=False)

# For each value of a cell's flags, a quad that is 1 for each unknown.
_MASKS = (np.arange(2 * HALF_FACE)[:, None] >> np.arange(4) & 1).astype(np.float32).ravel()


@inlined
def _at(values: np.ndarray, cell: int, lane: int) -> float:
    return values[np.uint64(4 * np.int64(cell) + lane)]  # unsigned: no test for a negative index


@inlined
def _face(mobility: np.ndarray, cell: int, axis: int) -> Single:
    """That of a cell's lower face. It is kept in bfloat16, the upper half of single precision."""
    upper = np.uint32(mobility[np.uint64(3 * np.int64(cell) + axis)])
    return np.uint32(upper << np.uint32(16)).view(np.float32)


@inlined
def _around(neighbours: np.ndarray, cell: int) -> tuple[int, ...]:
    def at(side: int) -> int:
        return neighbours[np.uint64(6 * cell + side)]

    return at(0), at(1), at(2), at(3), at(4), at(5)


@inlined
def _share(flags: np.ndarray, cell: int) -> Single:
    """Of a whole control volume, for the cell's x face."""
    return np.float32(0.5) if flags[np.uint64(cell)] & HALF_FACE else np.float32(1)


@inlined
def _by_walls(
    flags: np.ndarray, walls: np.ndarray, table: np.ndarray, cell: int, lane: int
) -> float:
    """A velocity's entry in a table that is laid out as `Grid.friction`."""
    kind = 3 if lane == 0 and flags[np.uint64(cell)] & HALF_FACE else lane
    return table[np.uint64(256 * kind + np.int64(walls[np.uint64(3 * cell + lane)]))]


@inlined
def _chunk(flags: np.ndarray, chunk: int) -> range:
    return range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(flags) - 1))


@inlined
def _pulls(
    neighbours: np.ndarray,
    flags: np.ndarray,
    mobility: np.ndarray,
    c: Three,
    x: np.ndarray,
    cell: int,
) -> Quad:
    """The neighbours' part of the three Laplacians, and of the pressure's Darcy operator."""
    near, share = _around(neighbours, cell), _share(flags, cell)

    def along(axis: int, first: float) -> Quad:
        below, above, k = near[2 * axis], near[2 * axis + 1], c[axis]
        lower = mul(load(x, below), (first, k, k, _face(mobility, cell, axis)))
        return add(lower, mul(load(x, above), (first, k, k, _face(mobility, above, axis))))

    return add(add(along(0, c[0]), along(1, share * c[1])), along(2, share * c[2]))


@inlined
def _inverse(flags: np.ndarray, diagonals: Diagonals, cell: int) -> Quad:
    """1 over each unknown's diagonal: a velocity's by its walls, and the pressure's as stored."""
    walls, inverses, of_pressure = diagonals

    def velocity(lane: int) -> Single:
        return _by_walls(flags, walls, inverses, cell, lane)

    inverse = velocity(0), velocity(1), velocity(2), of_pressure[np.uint64(cell)]
    return mul(inverse, load(_MASKS, flags[np.uint64(cell)]))


@kernel
def multiply(
    neighbours: np.ndarray,
    flags: np.ndarray,
    walls: np.ndarray,
    friction: np.ndarray,
    c: Three,
    g: Three,
    x: np.ndarray,
    scale: float,
    keep: float,
    out: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """out = scale * S x + keep * out in single precision, and sums of x·out.

    The Laplacian is summed as differences, so that rounding adds no friction.
    """
    zero, masks = np.float32(0), _MASKS
    for chunk in range(start, stop):
        total = 0.0
        for cell in _chunk(flags, chunk):
            near, own, share = _around(neighbours, cell), load(x, cell), _share(flags, cell)

            def along(axis: int, first: float) -> Quad:
                lower, upper = load(x, near[2 * axis]), load(x, near[2 * axis + 1])  # noqa: B023
                second = add(sub(own, lower), sub(own, upper))  # noqa: B023
                return mul(second, (first, c[axis], c[axis], zero))

            rows = add(add(along(0, c[0]), along(1, share * c[1])), along(2, share * c[2]))

            def drag(lane: int) -> Single:
                return np.float32(_by_walls(flags, walls, friction, cell, lane))  # noqa: B023

            rows = add(rows, mul((drag(0), drag(1), drag(2), zero), own))
            lower = _at(x, near[0], 3), _at(x, near[2], 3), _at(x, near[4], 3), zero
            upper = _at(x, near[1], 0), _at(x, near[3], 1), _at(x, near[5], 2), zero
            gradient = mul(sub((own[3], own[3], own[3], zero), lower), (g[0], g[1], g[2], zero))
            inflow = mul(sub(own, upper), (g[0], g[1], g[2], zero))
            rows = add(
                rows, (gradient[0], gradient[1], gradient[2], inflow[0] + inflow[1] + inflow[2])
            )
            rows = mul(mul(rows, load(masks, flags[np.uint64(cell)])), (scale, scale, scale, scale))
            rows = add(rows, mul(load(out, cell), (keep, keep, keep, keep)))
            store(out, cell, rows)
            total += _dot(own, rows)
        sums[chunk] = total


@inlined
def _dot(a: Quad, b: Quad) -> float:
    products = mul(a, b)
    return (products[0] + products[2]) + (products[1] + products[3])


@inlined
def force(flags: np.ndarray, cell: int, lane: int, axis: int) -> Single:
    """An entry of f, for a unit body force along `axis`."""
    if lane != axis or not flags[np.uint64(cell)] >> lane & 1:
        return np.float32(0)
    return np.float32(1) if lane else _share(flags, cell)


@shared
def row(
    neighbours: np.ndarray,
    flags: np.ndarray,
    walls: np.ndarray,
    friction: np.ndarray,
    g: Three,
    x: np.ndarray,
    cell: int,
    lane: int,
    real: type,
) -> float:
    """An entry of S x. Differences have the precision of x, and all else that of `real`."""
    near, own, total = _around(neighbours, cell), _at(x, cell, lane), real(0)
    if not flags[np.uint64(cell)] >> lane & 1:
        return total
    if lane == 3:
        for axis in range(3):
            total += g[axis] * real(_at(x, cell, axis) - _at(x, near[2 * axis + 1], axis))
        return total
    total += _by_walls(flags, walls, friction, cell, lane) * real(own)
    total += g[lane] * real(_at(x, cell, 3) - _at(x, near[2 * lane], 3))
    for side in range(6):
        share = _share(flags, cell) if lane == 0 and side > 1 else np.float32(1)
        total += g[side >> 1] * g[side >> 1] * share * real(own - _at(x, near[side], lane))
    return total


@kernel
def residual(
    neighbours: np.ndarray,
    flags: np.ndarray,
    walls: np.ndarray,
    friction: np.ndarray,
    g: Three,
    axis: int,
    x: np.ndarray,
    out: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """out = f - S x in double precision, for a unit force along `axis`; sums of x·(f + out)."""
    for chunk in range(start, stop):
        total = 0.0
        for cell in _chunk(flags, chunk):
            for lane in range(4):
                given = force(flags, cell, lane, axis)
                left = given - row(neighbours, flags, walls, friction, g, x, cell, lane, np.float64)
                out[np.uint64(4 * cell + lane)] = left
                total += _at(x, cell, lane) * (given + left)
        sums[chunk] = total


@kernel
def mutual(
    flags: np.ndarray,
    axis: int,
    x: np.ndarray,
    y: np.ndarray,
    left: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Sums of f·y + x·left, for a unit body force f along `axis`."""
    for chunk in range(start, stop):
        total = 0.0
        for cell in _chunk(flags, chunk):
            work = _at(y, cell, axis) * (1.0 if axis else _share(flags, cell))
            for lane in range(4):
                work += _at(x, cell, lane) * _at(left, cell, lane)
            total += work
        sums[chunk] = total


@kernel
def relax(
    neighbours: np.ndarray,
    flags: np.ndarray,
    mobility: np.ndarray,
    c: Three,
    diagonals: Diagonals,
    loads: np.ndarray,
    x: np.ndarray,
    first: bool,
    start: int,
    stop: int,
) -> None:
    """A Gauss-Seidel sweep over cells of one colour, on the four Laplacians at once.

    The `first` takes all other cells for zero.
    """
    for cell in range(start, stop):
        total = load(loads, cell)
        if not first:
            total = add(total, _pulls(neighbours, flags, mobility, c, x, cell))
        store(x, cell, mul(_inverse(flags, diagonals, cell), total))


@kernel
def restrict(
    neighbours: np.ndarray,
    flags: np.ndarray,
    mobility: np.ndarray,
    c: Three,
    diagonals: Diagonals,
    loads: np.ndarray,
    x: np.ndarray,
    chessboard: bool,
    group: np.ndarray,
    coarse: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Add each cell's residual after a forward sweep to that of its group.

    On a `chessboard` of two colours, the first one's residual is just its neighbours' pull.
    """
    masks, tiny = _MASKS, np.float32(1e-30)
    for cell in range(start, stop):
        left, at = _pulls(neighbours, flags, mobility, c, x, cell), group[np.uint64(cell)]
        if not chessboard:
            inverse = _inverse(flags, diagonals, cell)
            own = div(load(x, cell), add(inverse, (tiny, tiny, tiny, tiny)))
            left = add(left, sub(load(loads, cell), own))
        store(coarse, at, add(load(coarse, at), mul(load(masks, flags[np.uint64(cell)]), left)))


@kernel
def prolong(
    flags: np.ndarray, group: np.ndarray, coarse: np.ndarray, x: np.ndarray, start: int, stop: int
) -> None:
    """Add each group's correction to its members."""
    masks = _MASKS
    for cell in range(start, stop):
        change = mul(load(masks, flags[np.uint64(cell)]), load(coarse, group[np.uint64(cell)]))
        store(x, cell, add(load(x, cell), change))


@kernel
def blend(
    flags: np.ndarray,
    loads: np.ndarray,
    of_x: Quad,
    of_loads: Quad,
    x: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """x = of_x * x + of_loads * loads, and sums of loads·x."""
    for chunk in range(start, stop):
        total = 0.0
        for cell in _chunk(flags, chunk):
            given = load(loads, cell)
            blended = add(mul(of_x, load(x, cell)), mul(of_loads, given))
            store(x, cell, blended)
            total += _dot(given, blended)
        sums[chunk] = total


@kernel
def links(
    neighbours: np.ndarray,
    flags: np.ndarray,
    walls: np.ndarray,
    friction: np.ndarray,
    mobility: np.ndarray,
    c: Three,
    lane: int,
    weights: np.ndarray,
    ground: np.ndarray,
    inverse: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """`cell_links`, and the inverse of the pressure's diagonal."""
    for cell in range(start, stop):
        diagonal = cell_links(
            neighbours, flags, walls, friction, mobility, c, lane, weights, ground, cell
        )
        if lane == 3:
            inverse[np.uint64(cell)] = 1 / diagonal if diagonal > 0 else 0.0


@shared
def cell_links(
    neighbours: np.ndarray,
    flags: np.ndarray,
    walls: np.ndarray,
    friction: np.ndarray,
    mobility: np.ndarray,
    c: Three,
    lane: int,
    weights: np.ndarray,
    ground: np.ndarray,
    cell: int,
) -> float:
    """Write a cell's part of one of the four Laplacians, as a network. Returns its diagonal."""
    near, own = _around(neighbours, cell), flags[np.uint64(cell)] >> lane & 1
    zero: Single = np.float32(0)
    linked = grounded = zero
    if own and lane < 3:
        grounded = _by_walls(flags, walls, friction, cell, lane)
    for side in range(6):
        axis, other = side >> 1, near[side]
        if not own:
            weight = zero
        elif lane == 3:
            weight = _face(mobility, other if side & 1 else cell, axis)
        else:
            weight = c[axis] * _share(flags, cell) if lane == 0 and axis else c[axis]
        link = weight if flags[other] >> lane & 1 else zero
        weights[np.uint64(6 * cell + side)] = link
        linked, grounded = linked + link, grounded + (weight - link)
    ground[np.uint64(cell)] = grounded = max(grounded, zero)
    return linked + grounded
