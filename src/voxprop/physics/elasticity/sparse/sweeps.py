"""Matrix-free sweeps over a list of voxel elements, 16 at a time.

The element is that of `hexahedra`, which also says what `element` and `strain` are. `moduli`,
shape (2, elements), has Lamé's constants, and a `field` is a nodal array of `quads`.
"""

import numpy as np

from voxprop.physics.elasticity.hexahedra import (
    Modes,
    Scalars,
    Triple,
    centre_strain,
    element_constants,
    modal_forces,
    modal_work,
)
from voxprop.physics.elasticity.sparse.quads import gather, plus, read, subtract_at, write
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, load, splat, store, total

RUN = 16 * LANES  # elements whose energy is summed in single precision


@inlined
def _to_modes(c: Modes) -> Modes:
    """From the values of one component at the eight corners."""
    s00, s01, s10, s11 = c[1] + c[0], c[3] + c[2], c[5] + c[4], c[7] + c[6]
    z00, z01, z10, z11 = c[1] - c[0], c[3] - c[2], c[5] - c[4], c[7] - c[6]
    y0, y1, z0, z1, yz0, yz1 = s01 - s00, s11 - s10, z01 + z00, z11 + z10, z01 - z00, z11 - z10
    return (s10 - s00) + (s11 - s01), y1 + y0, z1 + z0, y1 - y0, z1 - z0, yz1 + yz0, yz1 - yz0


@inlined
def _to_corners(f: Modes) -> Modes:
    """The transpose of `_to_modes`."""
    x, y, z, xy, xz, yz, xyz = f
    y0, y1, z0, z1, yz0, yz1 = y - xy, y + xy, z - xz, z + xz, yz - xyz, yz + xyz
    s00, s01, s10, s11 = (0 - x) - y0, y0 - x, x - y1, x + y1
    z00, z01, z10, z11 = z0 - yz0, z0 + yz0, z1 - yz1, z1 + yz1
    return s00 - z00, s00 + z00, s01 - z01, s01 + z01, s10 - z10, s10 + z10, s11 - z11, s11 + z11


@inlined
def _modes(field: np.ndarray, corners: np.ndarray, first: int, case: Scalars) -> Triple:
    """Those of the whole displacement, in the 16 elements from `first` on."""
    at = 8 * first
    a, b = gather(field, corners, at), gather(field, corners, at + 1)
    c, d = gather(field, corners, at + 2), gather(field, corners, at + 3)
    e, f = gather(field, corners, at + 4), gather(field, corners, at + 5)
    g, h = gather(field, corners, at + 6), gather(field, corners, at + 7)
    u = _to_modes((a[0], b[0], c[0], d[0], e[0], f[0], g[0], h[0]))
    v = _to_modes((a[1], b[1], c[1], d[1], e[1], f[1], g[1], h[1]))
    w = _to_modes((a[2], b[2], c[2], d[2], e[2], f[2], g[2], h[2]))
    return (
        (u[0] + case[0], u[1] + case[5], u[2] + case[4], u[3], u[4], u[5], u[6]),
        (v[0], v[1] + case[1], v[2] + case[3], v[3], v[4], v[5], v[6]),
        (w[0], w[1], w[2] + case[2], w[3], w[4], w[5], w[6]),
    )


@kernel
def subtract_forces(
    start: int,
    stop: int,
    corners: np.ndarray,
    moduli: np.ndarray,
    element: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    forces: np.ndarray,
) -> float:
    """Take the nodal forces of `field` under the mean `strain` off `forces`; twice its energy."""
    numbers, case = element_constants(element, strain)
    energy = 0.0
    for run in range(start, stop, RUN):
        in_run = splat(0)
        for first in range(run, min(run + RUN, stop), LANES):
            m = _modes(field, corners, first, case)
            f = modal_forces(m, load(moduli, first), load(moduli, len(corners) + first), numbers)
            in_run += modal_work(m[0], f[0]) + modal_work(m[1], f[1]) + modal_work(m[2], f[2])
            u, v, w = _to_corners(f[0]), _to_corners(f[1]), _to_corners(f[2])
            at = 8 * first
            subtract_at(forces, corners, at, u[0], v[0], w[0])
            subtract_at(forces, corners, at + 1, u[1], v[1], w[1])
            subtract_at(forces, corners, at + 2, u[2], v[2], w[2])
            subtract_at(forces, corners, at + 3, u[3], v[3], w[3])
            subtract_at(forces, corners, at + 4, u[4], v[4], w[4])
            subtract_at(forces, corners, at + 5, u[5], v[5], w[5])
            subtract_at(forces, corners, at + 6, u[6], v[6], w[6])
            subtract_at(forces, corners, at + 7, u[7], v[7], w[7])
        energy += total(in_run)
    return energy


@kernel
def centre_strains(
    start: int,
    stop: int,
    corners: np.ndarray,
    element: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    strains: np.ndarray,
) -> None:
    """Fill `strains`, shape (6, elements), with the strain at each element's centre."""
    numbers, case = element_constants(element, strain)
    for first in range(start, stop, LANES):
        values = centre_strain(_modes(field, corners, first, case), numbers)
        for k in range(6):
            store(strains, k * len(corners) + first, values[k])


@kernel
def relax(
    start: int,
    stop: int,
    inverse: np.ndarray,
    residual: np.ndarray,
    forces: np.ndarray,
    correction: np.ndarray,
    first: bool,
) -> float:
    """A Jacobi step towards the `correction` that balances the `residual`; their product.

    The `first` step starts from nothing, and copies the residual to `forces` for the next sweep.
    The other finds in `forces` what that sweep left unbalanced, and zeroes them.
    """
    work = 0.0
    for run in range(4 * start, 4 * stop, RUN):
        in_run = splat(0)
        for at in range(run, min(run + RUN, 4 * stop), LANES):
            if first:
                moved = load(inverse, at) * load(residual, at)
                store(forces, at, load(residual, at))
            else:
                moved = load(correction, at) + load(inverse, at) * load(forces, at)
                store(forces, at, splat(0))
            store(correction, at, moved)
            in_run += moved * load(residual, at)
        work += total(in_run)
    return work


@kernel
def combine(
    start: int, stop: int, a: float, x: np.ndarray, b: float, y: np.ndarray, out: np.ndarray
) -> None:
    """out = a x + b y, on nodal arrays."""
    for at in range(4 * start, 4 * stop, LANES):
        store(out, at, a * load(x, at) + b * load(y, at))


@kernel
def dot(start: int, stop: int, x: np.ndarray, y: np.ndarray) -> float:
    """The product of two nodal arrays."""
    product = 0.0
    for at in range(4 * start, 4 * stop, LANES):
        product += total(load(x, at) * load(y, at))
    return product


@kernel
def add_diagonals(
    start: int,
    stop: int,
    corners: np.ndarray,
    phases: np.ndarray,
    table: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    """Add each element's row of `table`, shape (phases, 4), at its eight nodes."""
    for element in range(start, stop):
        share = read(table, 4 * phases[element])
        for c in range(8):
            at = 4 * corners[element, c]
            write(diagonal, at, plus(read(diagonal, at), 1, share))


@kernel
def invert_diagonal(
    start: int, stop: int, faces: np.ndarray, free: np.ndarray, diagonal: np.ndarray
) -> None:
    """In place. Components that are not `free` at a node's code of `faces` get zero."""
    for node in range(start, stop):
        for p in range(3):
            diagonal[node, p] = free[faces[node], p] / diagonal[node, p]
