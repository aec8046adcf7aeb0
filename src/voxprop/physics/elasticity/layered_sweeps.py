"""Sweeps over a periodic grid of elements that are softer in some directions than in others.

An element's law is stress = 2 mu T e T + lambda tr(T e T) T T, for a strain e and a symmetric 3×3
tensor T between 0 and 1. T = 1 is isotropic, T = 1 - n n is a wall with the normal n, and T = t t
is a strut along t. It acts on the strain at the centre; the hourglass modes stay isotropic.

Arrays are as in `hexahedra`, but `moduli` has shape (nx, 11, ny, width): lambda and mu of the
hourglass modes, lambda and mu of the centre, T in Voigt order, and the share of a soft void, which
acts beside the solid. `void` has its lambda and mu.
"""

import numpy as np

from voxprop.physics.elasticity.hexahedra import (
    Modes,
    Scalars,
    Triple,
    _get,
    _hooke,
    _modes,
    _put,
    _rows,
    _scatter,
    centre_strain,
    element_constants,
    modal_forces,
    modal_work,
)
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, Vec, load, splat, store, total

MODULI = 11


@inlined
def _forces(
    m: Triple, moduli: np.ndarray, x: int, y: int, z: int, element: Scalars, void: np.ndarray
) -> Triple:
    _, _, ny, width = moduli.shape
    at, step = (MODULI * x * ny + y) * width + z, ny * width
    u, v, w = modal_forces(m, load(moduli, at), load(moduli, at + step), element)
    lam, mu = load(moduli, at + 2 * step), load(moduli, at + 3 * step)
    t = (
        load(moduli, at + 4 * step),
        load(moduli, at + 5 * step),
        load(moduli, at + 6 * step),
        load(moduli, at + 7 * step),
        load(moduli, at + 8 * step),
        load(moduli, at + 9 * step),
    )
    strain, share = centre_strain(m, element), load(moduli, at + 10 * step)
    p, q = _stress(strain, lam, mu, t), _hooke(strain, share * void[0], share * void[1])
    xx, yy, zz = p[0] + q[0], p[1] + q[1], p[2] + q[2]
    yz, xz, xy = p[3] + q[3], p[4] + q[4], p[5] + q[5]
    a, b, c, _ = element
    return (
        (a * xx, b * xy, c * xz, u[3], u[4], u[5], u[6]),
        (a * xy, b * yy, c * yz, v[3], v[4], v[5], v[6]),
        (a * xz, b * yz, c * zz, w[3], w[4], w[5], w[6]),
    )


@inlined
def _times(t: Modes, x: Vec, y: Vec, z: Vec) -> Modes:
    """T times the vector (x, y, z)."""
    xx, yy, zz, yz, xz, xy = t
    return xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z


@inlined
def _stress(strain: Modes, lam: Vec, mu: Vec, t: Modes) -> Modes:
    xx, yy, zz, yz, xz, xy = strain
    p, q, r = _times(t, xx + xx, xy, xz), _times(t, xy, yy + yy, yz), _times(t, xz, yz, zz + zz)
    # p, q and r are the columns of 2 T e, and the next three those of 2 T e T.
    first, second = _times(t, p[0], q[0], r[0]), _times(t, p[1], q[1], r[1])
    third = _times(t, p[2], q[2], r[2])
    swell = lam * (first[0] + second[1] + third[2]) * 0.5
    p, q, r = _times(t, t[0], t[5], t[4]), _times(t, t[5], t[1], t[3]), _times(t, t[4], t[3], t[2])
    return (
        mu * first[0] + swell * p[0],
        mu * second[1] + swell * q[1],
        mu * third[2] + swell * r[2],
        mu * second[2] + swell * q[2],
        mu * first[2] + swell * p[2],
        mu * first[1] + swell * p[1],
    )


@kernel
def apply_stiffness(
    nz: int,
    moduli: np.ndarray,
    element: np.ndarray,
    void: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    forces: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """As `hexahedra.apply_stiffness`, for the whole grid. Returns twice the energy."""
    nx, _, ny, pitch = field.shape
    width, line = moduli.shape[3], scratch.shape[1]
    numbers, case = element_constants(element, strain)
    by_row, by_plane, ends = scratch[:12], scratch[12:-6], scratch[-6:]
    energy = 0.0
    for i in range(-1, nx):
        x = i if i >= 0 else nx - 1
        for j in range(-1, ny):
            y = j if j >= 0 else ny - 1
            rows = _rows(field.shape, x, y)
            in_row = splat(0)
            for z in range(0, width, LANES):
                m = _modes(field, rows, z, ny * pitch, case)
                f = _forces(m, moduli, x, y, z, numbers, void)
                in_row += modal_work(m[0], f[0]) + modal_work(m[1], f[1]) + modal_work(m[2], f[2])
                row, plane = 12 * z, 6 * ((j + 1) * width + z)
                u = _scatter(f[0], by_row, row, by_plane, plane)
                v = _scatter(f[1], by_row, row + 4 * LANES, by_plane, plane + 2 * LANES)
                w = _scatter(f[2], by_row, row + 8 * LANES, by_plane, plane + 4 * LANES)
                for c, (near, far) in enumerate((u, v, w)):
                    store(ends, 2 * c * line + z, near)
                    store(ends, (2 * c + 1) * line + z + 1, far)
            if j >= 0 and i >= 0:
                energy += total(in_row)
                for c in range(3):
                    ends[2 * c + 1, 0] = ends[2 * c + 1, nz]
                    for z in range(0, width, LANES):
                        both = load(ends, 2 * c * line + z) + load(ends, (2 * c + 1) * line + z)
                        store(forces, rows[0] + c * ny * pitch + z, both)
    return energy


@inlined
def _add(sums: np.ndarray, entry: int, value: Vec) -> None:
    store(sums, entry * LANES, load(sums, entry * LANES) + value)


@kernel
def mutual_energies(
    moduli: np.ndarray,
    element: np.ndarray,
    void: np.ndarray,
    strains: np.ndarray,
    fields: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Sums of the work of each of six load cases on each: upper triangles, shape (count + 2, 6, 6).

    There is one under each of the `weights`, shape (nx, count, ny, width). Then come the work in
    the hourglass modes, and the sum of the elements' squared work.
    """
    _, nx, _, ny, pitch = fields.shape
    count, width = weights.shape[1], moduli.shape[3]
    cases = [element_constants(element, strains[j])[1] for j in range(6)]
    numbers = element_constants(element, strains[0])[0]
    kept = np.empty(6 * 21 * LANES, np.float32)
    in_plane = np.empty((count + 2, 6, 6, LANES), np.float32)
    energies = np.zeros((count + 2, 6, 6))
    for x in range(nx):
        in_plane[:] = 0
        for y in range(ny):
            rows = _rows(fields.shape[1:], x, y)
            for z in range(0, width, LANES):
                if total(load(moduli, ((MODULI * x + 1) * ny + y) * width + z)) == 0:
                    continue
                for j in range(6):
                    m = _modes(fields, rows, j * nx * 3 * ny * pitch + z, ny * pitch, cases[j])
                    f = _forces(m, moduli, x, y, z, numbers, void)
                    _put(kept, 21 * j * LANES, m[0])
                    _put(kept, (21 * j + 7) * LANES, m[1])
                    _put(kept, (21 * j + 14) * LANES, m[2])
                    for i in range(j + 1):
                        u, a = _split_work(_get(kept, 21 * i * LANES), f[0])
                        v, b = _split_work(_get(kept, (21 * i + 7) * LANES), f[1])
                        w, c = _split_work(_get(kept, (21 * i + 14) * LANES), f[2])
                        hourglass = a + b + c
                        work, entry = u + v + w + hourglass, 6 * i + j
                        for k in range(count):
                            weight = load(weights, ((x * count + k) * ny + y) * width + z)
                            _add(in_plane, 36 * k + entry, weight * work)
                        _add(in_plane, 36 * count + entry, hourglass)
                        _add(in_plane, 36 * count + 36 + entry, work * work)
        for entry in range(energies.size):
            energies.flat[entry] += total(load(in_plane, entry * LANES))
    return energies


@inlined
def _split_work(m: Modes, f: Modes) -> tuple[Vec, Vec]:
    """The work at the centre, and in the hourglass modes."""
    centre = m[0] * f[0] + m[1] * f[1] + m[2] * f[2]
    return centre, m[3] * f[3] + m[4] * f[4] + m[5] * f[5] + m[6] * f[6]
