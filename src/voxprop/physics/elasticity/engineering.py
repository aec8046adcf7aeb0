"""The engineering constants of many tensors at once."""

from itertools import permutations

import numpy as np

from voxprop.physics.elasticity.tensors import MANDEL

AXIS_MODULI = ("E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy")


def axis_moduli(matrices: np.ndarray) -> np.ndarray:
    """`AXIS_MODULI`, shape (n, 6), of positive definite Voigt matrices, shape (n, 6, 6)."""
    return 1 / np.linalg.inv(matrices).diagonal(axis1=1, axis2=2)


def constants_of_many(matrices: np.ndarray) -> dict[str, np.ndarray]:
    """`engineering_constants` at once for positive definite Voigt matrices, shape (n, 6, 6)."""
    compliance, moduli = np.linalg.inv(matrices), axis_moduli(matrices).T
    found = dict(zip(AXIS_MODULI, moduli, strict=True))
    for i, j in permutations(range(3), 2):
        found[f"nu_{'xyz'[i]}{'xyz'[j]}"] = -compliance[:, j, i] * moduli[i]
    swell, give = (each[:, :3, :3].sum((1, 2)) for each in (matrices, compliance))
    bulk = (swell / 9 + 1 / give) / 2
    voigt = (np.einsum("nii", matrices * MANDEL) - swell / 3) / 10
    shear = (voigt + 2.5 / (np.einsum("nii", compliance / MANDEL) - give / 3)) / 2
    young = 9 * bulk * shear / (3 * bulk + shear)
    return found | {
        "K_hill": bulk,
        "G_hill": shear,
        "E_hill": young,
        "nu_hill": young / shear / 2 - 1,
    }
