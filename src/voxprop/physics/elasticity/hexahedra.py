"""Matrix-free sweeps over a periodic grid of trilinear elements, one a voxel.

Sums and differences of an element's eight corner values along each axis give the coefficients of
x, y, z, xy, xz, yz and xyz in its displacement: seven *modes* a component. Those monomials are
orthogonal on the element, so in modes the 24×24 element matrix is sparse. The first three carry
the strain at the centre, which is all that one-point integration sees. The other four are the
hourglass modes, weighted by `blend`: K = K1 + blend (K8 - K1).

Arrays are single precision and C-ordered, with rows padded to whole vectors:

    field    (nx, 3, ny, pitch)   nodal values; in a displacement, z = nz repeats z = 0
    moduli   (nx, 2, ny, width)   Lamé's lambda and mu of each voxel, zero for z >= nz
    element  (4,)                 1 / (4 edge) along x, y and z, then the blend
    strain   (6,)                 the mean strain, Voigt order with engineering shear

Each sweep handles the planes `start <= x < stop` and sums into one double-precision entry a plane,
so its result does not depend on how the planes are shared among threads.
"""

import numpy as np

from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, Vec, load, splat, store, total

Modes = tuple[Vec, ...]  # x, y, z, xy, xz, yz, xyz of one component
Triple = tuple[Modes, Modes, Modes]
Scalars = tuple[float, ...]


@inlined
def element_constants(element: np.ndarray, strain: np.ndarray) -> tuple[Scalars, Scalars]:
    """The element's numbers, and the mean strain as the modes that it adds."""
    a, b, c = element[0], element[1], element[2]
    load_case = (
        strain[0] / a,
        strain[1] / b,
        strain[2] / c,
        strain[3] / c,
        strain[4] / c,
        strain[5] / b,
    )
    return (a, b, c, element[3] / np.float32(3)), load_case


@inlined
def _rows(shape: tuple[int, ...], x: int, y: int) -> tuple[int, int, int, int]:
    """Flat offsets of the four node rows around a row of elements."""
    nx, _, ny, pitch = shape
    here, ahead = x * 3 * ny, (x + 1 if x + 1 < nx else 0) * 3 * ny
    beside = y + 1 if y + 1 < ny else 0
    return (
        (here + y) * pitch,
        (here + beside) * pitch,
        (ahead + y) * pitch,
        (ahead + beside) * pitch,
    )


@inlined
def _along_z(field: np.ndarray, at: int) -> tuple[Vec, Vec]:
    low, high = load(field, at), load(field, at + 1)
    return high + low, high - low


@inlined
def _component(field: np.ndarray, rows: tuple[int, ...], at: int) -> Modes:
    s00, z00 = _along_z(field, rows[0] + at)
    s01, z01 = _along_z(field, rows[1] + at)
    s10, z10 = _along_z(field, rows[2] + at)
    s11, z11 = _along_z(field, rows[3] + at)
    s0, y0, z0, yz0 = s01 + s00, s01 - s00, z01 + z00, z01 - z00
    s1, y1, z1, yz1 = s11 + s10, s11 - s10, z11 + z10, z11 - z10
    return s1 - s0, y1 + y0, z1 + z0, y1 - y0, z1 - z0, yz1 + yz0, yz1 - yz0


@inlined
def _modes(field: np.ndarray, rows: tuple[int, ...], at: int, plane: int, case: Scalars) -> Triple:
    """The modes of the whole displacement: the periodic `field` plus that of the mean strain."""
    u = _component(field, rows, at)
    v = _component(field, rows, at + plane)
    w = _component(field, rows, at + 2 * plane)
    return (
        (u[0] + case[0], u[1] + case[5], u[2] + case[4], u[3], u[4], u[5], u[6]),
        (v[0], v[1] + case[1], v[2] + case[3], v[3], v[4], v[5], v[6]),
        (w[0], w[1], w[2] + case[2], w[3], w[4], w[5], w[6]),
    )


@inlined
def _material(moduli: np.ndarray, x: int, y: int, z: int) -> tuple[Vec, Vec]:
    _, _, ny, width = moduli.shape
    at = (2 * x * ny + y) * width + z
    return load(moduli, at), load(moduli, at + ny * width)


@inlined
def centre_strain(modes: Triple, element: Scalars) -> Modes:
    (u, v, w), (a, b, c, _) = modes, element
    return (
        a * u[0],
        b * v[1],
        c * w[2],
        c * v[2] + b * w[1],
        c * u[2] + a * w[0],
        b * u[1] + a * v[0],
    )


@inlined
def _hooke(strain: Modes, lam: Vec, mu: Vec) -> Modes:
    xx, yy, zz, yz, xz, xy = strain
    swell, twice = lam * (xx + yy + zz), mu + mu
    return swell + twice * xx, swell + twice * yy, swell + twice * zz, mu * yz, mu * xz, mu * xy


@inlined
def modal_forces(modes: Triple, lam: Vec, mu: Vec, element: Scalars) -> Triple:
    """The element matrix, for a unit volume, applied in modes."""
    a, b, c, weight = element
    xx, yy, zz, yz, xz, xy = _hooke(centre_strain(modes, element), lam, mu)

    u_xy, u_xz, u_yz, u_xyz = modes[0][3:]
    v_xy, v_xz, v_yz, v_xyz = modes[1][3:]
    w_xy, w_xz, w_yz, w_xyz = modes[2][3:]
    aa, bb, cc = a * a, b * b, c * c
    lam, mu = lam * weight, mu * weight
    # The parts of the stress that grow linearly along x, y and z.
    swell_x, shear_x = lam * (b * v_xy + c * w_xz), mu * (c * v_xz + b * w_xy)
    swell_y, shear_y = lam * (a * u_xy + c * w_yz), mu * (c * u_yz + a * w_xy)
    swell_z, shear_z = lam * (a * u_xz + b * v_yz), mu * (b * u_yz + a * v_xz)
    along, across = (lam + mu) * (1 / 3), mu * ((aa + bb + cc) * np.float32(1 / 3))
    return (
        (
            a * xx,
            b * xy,
            c * xz,
            a * swell_y + mu * (aa + aa + bb) * u_xy,
            a * swell_z + mu * (aa + aa + cc) * u_xz,
            c * shear_y + b * shear_z,
            (along * aa + across) * u_xyz,
        ),
        (
            a * xy,
            b * yy,
            c * yz,
            b * swell_x + mu * (bb + bb + aa) * v_xy,
            c * shear_x + a * shear_z,
            b * swell_z + mu * (bb + bb + cc) * v_yz,
            (along * bb + across) * v_xyz,
        ),
        (
            a * xz,
            b * yz,
            c * zz,
            b * shear_x + a * shear_y,
            c * swell_x + mu * (cc + cc + aa) * w_xz,
            c * swell_y + mu * (cc + cc + bb) * w_yz,
            (along * cc + across) * w_xyz,
        ),
    )


@inlined
def modal_work(m: Modes, f: Modes) -> Vec:
    first = m[0] * f[0] + m[1] * f[1] + m[2] * f[2]
    return first + m[3] * f[3] + m[4] * f[4] + m[5] * f[5] + m[6] * f[6]


@inlined
def _hand_on(waiting: np.ndarray, at: int, mean: Vec, slope: Vec) -> Vec:
    """Undo one sum and difference: finish the near node, and leave the far node's share waiting."""
    near = load(waiting, at) + (mean - slope)
    store(waiting, at, mean + slope)
    return near


@inlined
def _scatter(f: Modes, by_row: np.ndarray, row: int, by_plane: np.ndarray, plane: int) -> Modes:
    """The forces of one component on the nodes at z and at z + 1 of the row just finished."""
    mean = load(by_row, row) - f[1]
    store(by_row, row, f[1])
    x = _hand_on(by_row, row + LANES, f[0], f[3])
    z = _hand_on(by_row, row + 2 * LANES, f[2], f[5])
    xz = _hand_on(by_row, row + 3 * LANES, f[4], f[6])
    mean = _hand_on(by_plane, plane, mean, x)
    z = _hand_on(by_plane, plane + LANES, z, xz)
    return mean - z, mean + z


@kernel
def apply_stiffness(
    start: int,
    stop: int,
    nz: int,
    moduli: np.ndarray,
    element: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    forces: np.ndarray,
    energy: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Nodal `forces` of the displacement `field` under the mean `strain`, and twice its `energy`.

    `scratch`, shape (6 ny + 24, width + 16), holds the shares that wait for the next row and plane.
    One extra plane, and one extra row in each plane, are swept first to fill it.
    """
    nx, _, ny, pitch = field.shape
    width, line = moduli.shape[3], scratch.shape[1]
    numbers, case = element_constants(element, strain)
    by_row, by_plane, ends = scratch[:12], scratch[12:-6], scratch[-6:]
    for i in range(start - 1, stop):
        x = i if i >= 0 else nx - 1
        in_plane = 0.0
        for j in range(-1, ny):
            y = j if j >= 0 else ny - 1
            rows = _rows(field.shape, x, y)
            in_row = splat(0)
            for z in range(0, width, LANES):
                m = _modes(field, rows, z, ny * pitch, case)
                lam, mu = _material(moduli, x, y, z)
                f = modal_forces(m, lam, mu, numbers)
                in_row += modal_work(m[0], f[0]) + modal_work(m[1], f[1]) + modal_work(m[2], f[2])
                # The extra row has no finished nodes; what it hands on goes to a spare place.
                row, plane = 12 * z, 6 * ((j + 1) * width + z)
                u = _scatter(f[0], by_row, row, by_plane, plane)
                v = _scatter(f[1], by_row, row + 4 * LANES, by_plane, plane + 2 * LANES)
                w = _scatter(f[2], by_row, row + 8 * LANES, by_plane, plane + 4 * LANES)
                for c, (near, far) in enumerate((u, v, w)):
                    store(ends, 2 * c * line + z, near)
                    store(ends, (2 * c + 1) * line + z + 1, far)
            if j >= 0 and i >= start:
                in_plane += total(in_row)
                for c in range(3):
                    ends[2 * c + 1, 0] = ends[2 * c + 1, nz]
                    for z in range(0, width, LANES):
                        both = load(ends, 2 * c * line + z) + load(ends, (2 * c + 1) * line + z)
                        store(forces, rows[0] + c * ny * pitch + z, both)
        if i >= start:
            energy[x] = in_plane


@inlined
def _put(kept: np.ndarray, at: int, m: Modes) -> None:
    for k in range(7):
        store(kept, at + k * LANES, m[k])


@inlined
def _get(kept: np.ndarray, at: int) -> Modes:
    return (
        load(kept, at),
        load(kept, at + LANES),
        load(kept, at + 2 * LANES),
        load(kept, at + 3 * LANES),
        load(kept, at + 4 * LANES),
        load(kept, at + 5 * LANES),
        load(kept, at + 6 * LANES),
    )


@kernel
def mutual_energies(
    start: int,
    stop: int,
    moduli: np.ndarray,
    element: np.ndarray,
    strains: np.ndarray,
    fields: np.ndarray,
    energies: np.ndarray,
) -> None:
    """Add to `energies[x, i, j]`, i <= j, the work of load case j's stress on load case i's strain.

    `fields` stacks the displacements under the mean `strains`, shape (cases, 6).
    """
    count, nx, _, ny, pitch = fields.shape
    cases = [element_constants(element, strains[j])[1] for j in range(count)]
    numbers = element_constants(element, strains[0])[0]
    kept = np.empty(count * 21 * LANES, np.float32)
    in_row = np.empty((count, count, LANES), np.float32)
    for x in range(start, stop):
        for y in range(ny):
            rows = _rows(fields.shape[1:], x, y)
            in_row[:] = 0
            for z in range(0, moduli.shape[3], LANES):
                lam, mu = _material(moduli, x, y, z)
                for j in range(count):
                    m = _modes(fields, rows, j * nx * 3 * ny * pitch + z, ny * pitch, cases[j])
                    f = modal_forces(m, lam, mu, numbers)
                    _put(kept, 21 * j * LANES, m[0])
                    _put(kept, (21 * j + 7) * LANES, m[1])
                    _put(kept, (21 * j + 14) * LANES, m[2])
                    for i in range(j + 1):
                        work = modal_work(_get(kept, 21 * i * LANES), f[0])
                        work += modal_work(_get(kept, (21 * i + 7) * LANES), f[1])
                        work += modal_work(_get(kept, (21 * i + 14) * LANES), f[2])
                        at = (count * i + j) * LANES
                        store(in_row, at, load(in_row, at) + work)
            for j in range(count):
                for i in range(j + 1):
                    energies[x, i, j] += total(load(in_row, (count * i + j) * LANES))


@kernel
def windowed_means(
    start: int,
    stop: int,
    moduli: np.ndarray,
    element: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    window: tuple[np.ndarray, ...],
    sums: np.ndarray,
) -> None:
    """Add the strain to `sums[x, 0]` and the stress to `sums[x, 1]`, under a separable window."""
    _, _, ny, pitch = field.shape
    along_x, along_y, along_z = window
    numbers, case = element_constants(element, strain)
    in_row = np.empty((2, 6, LANES), np.float32)
    for x in range(start, stop):
        for y in range(ny):
            rows = _rows(field.shape, x, y)
            in_row[:] = 0
            for z in range(0, moduli.shape[3], LANES):
                lam, mu = _material(moduli, x, y, z)
                strains = centre_strain(_modes(field, rows, z, ny * pitch, case), numbers)
                both = strains + _hooke(strains, lam, mu)
                for k in range(12):
                    store(in_row, k * LANES, load(in_row, k * LANES) + load(along_z, z) * both[k])
            for k in range(12):
                sums[x, k // 6, k % 6] += along_x[x] * along_y[y] * total(load(in_row, k * LANES))
