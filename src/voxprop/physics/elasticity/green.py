"""The inverse of a homogeneous grid's stiffness, wave by wave.

For a wave of phase step t along each axis, the integrals of dN/dx_a dN/dx_b over the elements form
a real 3×3 matrix M, and the stiffness is mu tr(M) I + (lambda + mu) M. M is a product of
one-dimensional factors, so it is cheaper to factorise it on the fly than to read an inverse from
memory (Ladecký et al., arXiv:2203.02962, for the preconditioner).
"""

from collections.abc import Sequence

import numpy as np

from voxprop.runtime.jit import kernel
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
    lam_mu, mu, blend, excess = medium[0] + medium[1], medium[1], medium[2], medium[3]
    for row in range(rows):
        ky = first + row
        dd_y, d_y, mean_y, slope_y = along_y[0, ky], along_y[1, ky], along_y[2, ky], along_y[3, ky]
        in_plane = 0.0
        for kx in range(nx):
            dd_x, d_x = along_x[0, kx], along_x[1, kx]
            mean_x, slope_x = along_x[2, kx], along_x[3, kx]
            mass_x, mass_y = mean_x + blend * slope_x, mean_y + blend * slope_y
            if dd_x == 0 and dd_y == 0:
                for z in range(pitch):
                    if along_z[0, z] == 0:
                        spectrum[row, :, kx, z] = 0
            in_row = splat(0)
            for z in range(0, pitch, LANES):
                dd_z, d_z = load(along_z, z), load(along_z, pitch + z)
                mean_z, slope_z = load(along_z, 2 * pitch + z), load(along_z, 3 * pitch + z) * blend
                xx = dd_x * (mass_y * mean_z + (mean_y + slope_y) * slope_z)
                yy = dd_y * (mass_x * mean_z + (mean_x + slope_x) * slope_z)
                zz = dd_z * (mass_x * mean_y + (mean_x + slope_x) * slope_y * blend)
                diagonal = mu * (xx + yy + zz) + 1e-30  # the mean wave has no force: 0 / tiny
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

                # L D L^T: unlike cofactors, it stays accurate near nu = 0.5.
                over_x = 1 / xx
                l_xy, l_xz = xy * over_x, xz * over_x
                over_y = 1 / (yy - l_xy * xy)
                yz -= l_xy * xz
                l_yz = yz * over_y
                over_z = 1 / (zz - l_xz * xz - l_yz * yz)

                at, step = (3 * row * nx + kx) * pitch + z, nx * pitch
                f_x = load(spectrum, at)
                f_y = load(spectrum, at + step) - l_xy * f_x
                f_z = load(spectrum, at + 2 * step) - l_xz * f_x - l_yz * f_y
                scale = load(along_z, 4 * pitch + z)
                u, v, w = f_x * scale * over_x, f_y * scale * over_y, f_z * scale * over_z
                in_row += load(along_z, 5 * pitch + z) * (f_x * u + f_y * v + f_z * w)
                v -= l_yz * w
                store(spectrum, at, u - l_xy * v - l_xz * w)
                store(spectrum, at + step, v)
                store(spectrum, at + 2 * step, w)
            in_plane += total(in_row)
        energy[ky] = in_plane
