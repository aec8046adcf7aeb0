"""The inverse of a homogeneous grid's stiffness, wave by wave.

For a wave of phase step t along each axis, the integrals of dN/dx_a dN/dx_b over the elements form
a real 3×3 matrix M, and the stiffness is mu tr(M) I + (lambda + mu) M. M is a product of
one-dimensional factors, so it is cheaper to factorise it on the fly than to read an inverse from
memory (Ladecký et al., arXiv:2203.02962, for the preconditioner).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.physics.elasticity.laws import Values
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, load, splat, store, total

Waves = tuple[np.ndarray, np.ndarray, np.ndarray]


def _factors(half_step: np.ndarray, edge: float) -> np.ndarray:
    sin, cos = np.sin(half_step), np.cos(half_step)
    return np.array([(2 * sin / edge) ** 2, 2 * sin * cos / edge, cos**2, sin**2 / 3])


def standing_tables(steps: Sequence[np.ndarray], edges: np.ndarray) -> Waves:
    """`wave_tables` for orthonormal real waves of these phase steps. NaN marks an empty place."""
    x, y, z = (
        _factors(np.nan_to_num(along, nan=2) / 2, edge).astype(np.float32)
        for along, edge in zip(steps, edges, strict=True)
    )
    return x, y, np.vstack([z, np.ones_like(z[:2])])


def wave_tables(shape: tuple[int, ...], edges: np.ndarray, pitch: int) -> Waves:
    """The factors of M along each axis, shape (4, waves).

    The z table follows the half spectrum, real and imaginary parts interleaved and padded to
    `pitch`. It has two more rows: the transforms' normalisation, and the weight in Parseval's sum.
    """
    nx, ny, nz = shape
    k = np.arange(pitch) // 2
    real = k <= nz // 2
    z = np.vstack(
        [
            _factors(np.where(real, np.pi * k / nz, 1), edges[2]),
            real / (nx * ny * nz),
            np.where((k == 0) | (2 * k == nz), 1, 2),
        ]
    )
    x = _factors(np.pi * np.arange(nx) / nx, edges[0])
    y = _factors(np.pi * np.arange(ny) / ny, edges[1])
    return x.astype(np.float32), y.astype(np.float32), z.astype(np.float32)


@inlined
def factors_at(table: np.ndarray, wave: int) -> Values:
    return table[0, wave], table[1, wave], table[2, wave], table[3, wave]


@inlined
def wave_stiffness(x: Values, y: Values, z: Values, medium: Values) -> Values:
    """In Voigt order, from the wave's factors along each axis and `apply_inverse`'s `medium`."""
    (dd_x, d_x, mean_x, slope_x), (dd_y, d_y, mean_y, slope_y) = x, y
    lam_mu, mu, blend, excess = medium[0] + medium[1], medium[1], medium[2], medium[3]
    dd_z, d_z, mean_z, slope_z = z[0], z[1], z[2], z[3] * blend
    mass_x, mass_y = mean_x + blend * slope_x, mean_y + blend * slope_y
    xx = dd_x * (mass_y * mean_z + (mean_y + slope_y) * slope_z)
    yy = dd_y * (mass_x * mean_z + (mean_x + slope_x) * slope_z)
    zz = dd_z * (mass_x * mean_y + (mean_x + slope_x) * slope_y * blend)
    diagonal = mu * (xx + yy + zz) + np.float32(1e-30)  # the mean wave has no force: 0 / tiny
    xy = (mean_z + slope_z) * (lam_mu * d_x * d_y)
    xz, yz = d_z * (lam_mu * d_x * mass_y), d_z * (lam_mu * d_y * mass_x)
    xx, yy, zz = diagonal + lam_mu * xx, diagonal + lam_mu * yy, diagonal + lam_mu * zz
    if excess:
        xx += mean_z * (excess * dd_x * mean_y)
        yy += mean_z * (excess * dd_y * mean_x)
        zz += dd_z * (excess * mean_x * mean_y)
        xy += mean_z * (excess * d_x * d_y)
        xz += d_z * (excess * d_x * mean_y)
        yz += d_z * (excess * d_y * mean_x)
    return xx, yy, zz, yz, xz, xy


@inlined
def solved(matrix: Values, force: Values, scale: Any) -> Values:
    """The displacement under `scale` times a force, and its product with the force.

    It is by L D L^T, which, unlike cofactors, stays accurate near nu = 0.5.
    """
    (xx, yy, zz, yz, xz, xy), one = matrix, np.float32(1)
    over_x = one / xx
    l_xy, l_xz = xy * over_x, xz * over_x
    over_y = one / (yy - l_xy * xy)
    yz -= l_xy * xz
    l_yz = yz * over_y
    over_z = one / (zz - l_xz * xz - l_yz * yz)
    f_x, f_y = force[0], force[1] - l_xy * force[0]
    f_z = force[2] - l_xz * f_x - l_yz * f_y
    u, v, w = f_x * scale * over_x, f_y * scale * over_y, f_z * scale * over_z
    work = f_x * u + f_y * v + f_z * w
    v -= l_yz * w
    return u - l_xy * v - l_xz * w, v, w, work


@kernel
def apply_inverse(
    first: int, waves: Waves, medium: np.ndarray, spectrum: np.ndarray, energy: np.ndarray
) -> None:
    """Turn forces into displacements in place, and put their product in `energy[ky]`.

    `spectrum`, shape (rows, 3, nx, pitch), holds the waves from ky = `first` on. `medium` is
    lambda, mu, the element's blend, and a further lambda that acts only at the elements' centres.
    """
    rows, _, nx, pitch = spectrum.shape
    along_x, along_y, along_z = waves
    constants = medium[0], medium[1], medium[2], medium[3]
    for row in range(rows):
        ky = first + row
        of_y, in_plane = factors_at(along_y, ky), 0.0
        for kx in range(nx):
            of_x = factors_at(along_x, kx)
            if of_x[0] == 0 and of_y[0] == 0:
                for z in range(pitch):
                    if along_z[0, z] == 0:
                        spectrum[row, :, kx, z] = 0
            in_row = splat(0)
            for z in range(0, pitch, LANES):
                dd_z, d_z = load(along_z, z), load(along_z, pitch + z)
                of_z = dd_z, d_z, load(along_z, 2 * pitch + z), load(along_z, 3 * pitch + z)
                at, step = (3 * row * nx + kx) * pitch + z, nx * pitch
                force = load(spectrum, at), load(spectrum, at + step), load(spectrum, at + 2 * step)
                matrix = wave_stiffness(of_x, of_y, of_z, constants)
                u, v, w, work = solved(matrix, force, load(along_z, 4 * pitch + z))
                in_row += load(along_z, 5 * pitch + z) * work
                store(spectrum, at, u)
                store(spectrum, at + step, v)
                store(spectrum, at + 2 * step, w)
            in_plane += total(in_row)
        energy[ky] = in_plane
