"""Coordinates in which any 21 numbers are an admissible stiffness.

Relative to the Voigt bound V, a stiffness C is N = V^-1/2 C V^-1/2 (Mandel form), with eigenvalues
between 0 and 1. Its coordinates are the matrix logit of N. For a soft structure that is the matrix
logarithm, and whatever is added to it, the way back gives 0 <= C <= V.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from voxprop.physics.elasticity.tensors import CUBE, MANDEL, rotate

ROWS, COLUMNS = np.triu_indices(6)
COMPONENTS = tuple(f"C{i + 1}{j + 1}" for i, j in zip(ROWS, COLUMNS, strict=True))
_SOFTEST = 1e-5
_HEADROOM = 1.02  # so that a mode at the bound has finite coordinates


def pack(matrix: np.ndarray) -> np.ndarray:
    """The upper triangle by rows: (..., 6, 6) to (..., 21)."""
    return matrix[..., ROWS, COLUMNS]


def unpack(values: np.ndarray) -> np.ndarray:
    """The symmetric matrix: (..., 21) to (..., 6, 6)."""
    matrix = np.empty((*values.shape[:-1], 6, 6))
    matrix[..., ROWS, COLUMNS] = matrix[..., COLUMNS, ROWS] = values
    return matrix


# `packed @ FRAMES[k]` is the tensor after the k-th turn of the cube, the identity first. A mirror
# acts on a stiffness as a turn does, so these 24 stand for all 48 operations.
FRAMES = np.array([pack(rotate(unpack(np.eye(21)), q)) for q in CUBE if np.linalg.det(q) > 0])
# Components that the turns exchange share a number: there are six such orbits.
ORBITS = np.unique(abs(FRAMES).sum(0) > 0, axis=0, return_inverse=True)[1]


def _spectral(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)[..., None, :]) @ vectors.swapaxes(-1, -2)


def relative_to(matrix: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """whole^-1/2 matrix whole^-1/2 in Mandel form, from Voigt matrices of shape (..., 6, 6)."""
    shrink = _spectral(whole * MANDEL, lambda values: values.clip(1e-9 * values.max()) ** -0.5)
    return shrink @ (matrix * MANDEL) @ shrink


def to_coordinates(matrix: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Shape (..., 21), from a Voigt stiffness and its bound, both (..., 6, 6)."""
    relative = relative_to(matrix, bound)
    return pack(_spectral(relative, lambda values: logit(values.clip(_SOFTEST, 1) / _HEADROOM)))


def from_coordinates(coordinates: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """The Voigt stiffness, shape (..., 6, 6)."""
    grow = _spectral(bound * MANDEL, np.sqrt)
    relative = _spectral(unpack(coordinates), lambda x: np.minimum(_HEADROOM * expit(x), 1))
    return unpack(pack(grow @ relative @ grow / MANDEL))
