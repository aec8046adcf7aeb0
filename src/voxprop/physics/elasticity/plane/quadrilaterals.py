"""The sweep of `hexahedra` on a grid one voxel thick along y, with the same arrays.

There the displacement in the plane, components 0 and 2, does not couple with that across it. Each
component has three modes: x, z and xz.
"""

import numpy as np

from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, Vec, load, splat, store, total

Modes = tuple[Vec, Vec, Vec]


@inlined
def _modes(field: np.ndarray, here: int, ahead: int) -> Modes:
    a, b, c, d = (
        load(field, here),
        load(field, here + 1),
        load(field, ahead),
        load(field, ahead + 1),
    )
    return (d + c) - (b + a), (d - c) + (b - a), (d - c) - (b - a)


@inlined
def _scatter(f: Modes, scratch: np.ndarray, component: int, z: int) -> None:
    """Finish the near row's shares of the nodes at z and z + 1, and leave the far row's waiting."""
    line = scratch.shape[1]
    at = 4 * component * line + z
    mean, slope = load(scratch, at) - f[0], load(scratch, at + line) + (f[1] - f[2])
    store(scratch, at, f[0])
    store(scratch, at + line, f[1] + f[2])
    store(scratch, at + 2 * line, mean - slope)
    store(scratch, at + 3 * line + 1, mean + slope)


@kernel
def apply_stiffness(
    start: int,
    stop: int,
    nz: int,
    across: bool,
    moduli: np.ndarray,
    element: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    forces: np.ndarray,
    energy: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add twice the `energy`, and set the `forces`, of the part in the plane or `across` it."""
    nx, _, _, pitch = field.shape
    width, line = moduli.shape[3], scratch.shape[1]
    a, c, weight = element[0] + element[0], element[2] + element[2], element[3] / np.float32(3)
    aa, cc = weight * a * a, weight * c * c
    for i in range(start - 1, stop):
        x = i if i >= 0 else nx - 1
        here, ahead = 3 * x * pitch, 3 * (x + 1 if x + 1 < nx else 0) * pitch
        in_row = splat(0)
        for z in range(0, width, LANES):
            mu = load(moduli, (2 * x + 1) * width + z)
            if across:
                v = _modes(field, here + pitch + z, ahead + pitch + z)
                xy, yz, f_v = a * v[0] + strain[5], c * v[1] + strain[3], mu * (aa + cc) * v[2]
                in_row += mu * (xy * xy + yz * yz) + f_v * v[2]
                _scatter((a * (mu * xy), c * (mu * yz), f_v), scratch, 1, z)
                continue
            lam = load(moduli, 2 * x * width + z)
            u = _modes(field, here + z, ahead + z)
            w = _modes(field, here + 2 * pitch + z, ahead + 2 * pitch + z)
            xx, yy, zz = a * u[0] + strain[0], strain[1], c * w[1] + strain[2]
            xz = c * u[1] + a * w[0] + strain[4]
            swell, twice = lam * (xx + yy + zz), mu + mu
            s_xx, s_zz, s_xz = swell + twice * xx, swell + twice * zz, mu * xz
            f_u = ((lam + twice) * aa + mu * cc) * u[2]
            f_w = ((lam + twice) * cc + mu * aa) * w[2]
            in_row += s_xx * xx + (swell + twice * yy) * yy + s_zz * zz + s_xz * xz
            in_row += f_u * u[2] + f_w * w[2]
            _scatter((a * s_xx, c * s_xz, f_u), scratch, 0, z)
            _scatter((a * s_xz, c * s_zz, f_w), scratch, 2, z)
        if i >= start:
            energy[x] += total(in_row)
            for k in range(int(across), 3, 2):
                scratch[4 * k + 3, 0] = scratch[4 * k + 3, nz]
                for z in range(0, width, LANES):
                    near, far = (4 * k + 2) * line + z, (4 * k + 3) * line + z
                    store(forces, here + k * pitch + z, load(scratch, near) + load(scratch, far))
