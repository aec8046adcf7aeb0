"""Algebra of stiffness tensors, as Voigt matrices with engineering shear strain."""

from collections.abc import Iterable
from itertools import combinations_with_replacement, permutations, product

import numpy as np

VOIGT = ("xx", "yy", "zz", "yz", "xz", "xy")
_I, _J = np.array([[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]])

# Voigt times MANDEL is the Mandel matrix, whose eigenvalues do not depend on the axes.
MANDEL = np.sqrt(np.outer(1.0 + (_I != _J), 1.0 + (_I != _J)))
# The nine terms, and their transposes, that a body with three planes of symmetry has.
ORTHOTROPIC = np.eye(6, dtype=bool) | np.outer(_I == _J, _I == _J)

# The stiffness of a unit bulk modulus, and that of a unit shear modulus.
SWELLING = np.outer(_I == _J, _I == _J) * 1.0
SHEARING = np.diag(1.0 + (_I == _J)) - 2 / 3 * SWELLING

# The 48 turns and mirrors of the cube, the identity first.
CUBE = np.array(
    [
        np.diag(signs) @ np.eye(3)[list(order)]
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
    ]
)


def dyad(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The symmetric part of a ⊗ b as a Voigt stress, shape (..., 6)."""
    return (a[..., _I] * b[..., _J] + a[..., _J] * b[..., _I]) / 2


def bond(rotation: np.ndarray) -> np.ndarray:
    """The 6×6 matrix that turns a Voigt stress as `rotation` turns a vector."""
    return dyad(rotation.T[_I], rotation.T[_J]).T * (1 + (_I != _J))


def rotate(matrix: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The stiffness of the body after each of its points x has moved to `rotation @ x`."""
    turn = bond(rotation)
    return turn @ matrix @ turn.T


def turn_volume(labels: np.ndarray, operation: np.ndarray) -> np.ndarray:
    """The volume after one of the operations in `CUBE`. `rotate` gives its stiffness."""
    mirrored = tuple(np.flatnonzero(operation.sum(1) < 0).tolist())
    return np.flip(labels.transpose(abs(operation).argmax(1)), mirrored)


def voigt_average(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bulk and the shear modulus of the mean over all orientations, for shapes (..., 6, 6)."""
    bulk = (matrix * SWELLING).sum((-2, -1)) / 9
    return bulk, (np.einsum("...ii", matrix * MANDEL) - 3 * bulk) / 10


def isotropic_bounds(matrices: np.ndarray) -> np.ndarray:
    """Lamé's constants of a softer and of a stiffer isotropic solid: shape (2, 2, matrices).

    They are the closest multiples of `voigt_average`, and hold in every orientation.
    """
    bulk, shear = voigt_average(matrices)
    mean = np.multiply.outer(bulk, SWELLING) + np.multiply.outer(shear, SHEARING)
    root = np.linalg.inv(np.linalg.cholesky(mean))
    ratios = np.linalg.eigvalsh(root @ matrices @ root.mT)
    return ratios.T[[0, -1], None] * [bulk - 2 / 3 * shear, shear]


def relative_error(matrix: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The Frobenius norm of the difference over that of the reference, for shapes (..., 6, 6)."""
    difference = np.linalg.norm(matrix - reference, axis=(-2, -1))
    return difference / np.linalg.norm(reference, axis=(-2, -1))


def carried_stresses(spans: Iterable[np.ndarray]) -> np.ndarray:
    """The projector, shape (6, 6), on the mean stresses that a set of separate bodies can carry.

    Each body is given by the directions, shape (rank, 3), along which it percolates. A strain that
    changes no length within those directions only turns the body, and costs nothing.
    """
    gram = np.zeros((6, 6))
    for span in {span.tobytes(): span for span in spans}.values():
        for a, b in combinations_with_replacement(np.linalg.qr(span.T)[0].T, 2):
            gram += np.outer(dyad(a, b), dyad(a, b))
    return _range_projector(gram)


def carried_loads(supported: np.ndarray) -> list[str]:
    """The components of the mean stress that can act alone, given the `carried_stresses`."""
    return [name for name, share in zip(VOIGT, supported.diagonal(), strict=True) if share > 0.999]


def young_modulus(matrix: np.ndarray, direction: np.ndarray) -> float:
    """Young's modulus along a direction; zero if the body cannot carry a pull along it."""
    unit = np.asarray(direction, float) / np.linalg.norm(direction)
    return _modulus(matrix, dyad(unit, unit))


def young_moduli(matrix: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """`young_modulus` along many unit vectors, shape (..., 3)."""
    compliance, pulls = _compliance(matrix), dyad(directions, directions)
    supported = np.isclose(pulls @ compliance @ matrix, pulls, atol=1e-6).all(-1)
    strain = np.einsum("...i,ij,...j", pulls, compliance, pulls)
    return np.divide(1, strain, out=np.zeros_like(strain), where=supported)


def engineering_constants(matrix: np.ndarray) -> dict[str, float | None]:
    """Young's and shear moduli and Poisson's ratios on the axes, and the isotropic Hill averages.

    Parameters
    ----------
    matrix : ndarray, shape (6, 6)
        A stiffness in Voigt order, with engineering shear strain.

    Returns
    -------
    dict
        `E_x`, `G_yz` and their like in the matrix's unit; `nu_xy`, the contraction along y under a
        pull along x, and its like; and `K_hill`, `G_hill`, `E_hill` and `nu_hill` (Hill 1952,
        doi:10.1088/0370-1298/65/5/307). What a singular tensor leaves undefined is None.
    """
    moduli = [_modulus(matrix, stress) for stress in np.eye(6)]
    names = ["E_x", "E_y", "E_z", "G_yz", "G_xz", "G_xy"]
    constants: dict[str, float | None] = dict(zip(names, moduli, strict=True))
    compliance = _compliance(matrix)
    for i, j in permutations(range(3), 2):
        ratio = float(-compliance[j, i] * moduli[i]) + 0.0
        constants[f"nu_{'xyz'[i]}{'xyz'[j]}"] = ratio if moduli[i] and moduli[j] else None
    if not all(moduli):
        return constants | dict.fromkeys(["K_hill", "G_hill", "E_hill", "nu_hill"])
    bulk_sum, compressibility = matrix[:3, :3].sum(), compliance[:3, :3].sum()
    bulk = float(bulk_sum / 9 + 1 / compressibility) / 2
    voigt = (np.trace(matrix * MANDEL) - bulk_sum / 3) / 10
    reuss = 2.5 / (np.trace(compliance / MANDEL) - compressibility / 3)
    shear = float(voigt + reuss) / 2
    young = 9 * bulk * shear / (3 * bulk + shear)
    poisson = young / shear / 2 - 1
    return constants | {"K_hill": bulk, "G_hill": shear, "E_hill": young, "nu_hill": poisson}


def _compliance(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(matrix, rtol=1e-11, hermitian=True)


def _range_projector(matrix: np.ndarray) -> np.ndarray:
    """Zeros and ones come out exact, so that a blocked axis gives exactly zero."""
    values, vectors = np.linalg.eigh(matrix)
    basis = vectors[:, values > 1e-11 * values[-1]]
    projector = basis @ basis.T
    return np.where(abs(projector - projector.round()) < 1e-12, projector.round(), projector)


def _modulus(matrix: np.ndarray, stress: np.ndarray) -> float:
    if not np.allclose(_range_projector(matrix) @ stress, stress, atol=1e-6):
        return 0.0
    return float(1 / (stress @ _compliance(matrix) @ stress))
