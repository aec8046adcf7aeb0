"""A thresholded periodic cubic B-spline (stiffness paper, section S1.1.5)."""

from typing import NamedTuple

import numpy as np

from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    coefficients: np.ndarray  # (n, n, n)
    level: float


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Solid where a spline with coefficients from U(0, 1) reaches a level from U(0.35, 0.5).

    The paper does not give the number of control points. Here there are 4 to 10 along each axis,
    at least three voxels apart.
    """
    return sample("spline", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    points = rng.integers(4, min(10, size // 3), endpoint=True)
    return Parameters(rng.random((points,) * 3), rng.uniform(0.35, 0.5))


def build(parameters: Parameters, size: int) -> np.ndarray:
    return field(parameters.coefficients, size) >= parameters.level


def field(coefficients: np.ndarray, size: int) -> np.ndarray:
    """f = sum_ijk r_ijk N_i(x) N_j(y) N_k(z) at x = voxel / size, for r of shape (n, n, n)."""
    n = len(coefficients)
    offset = np.arange(size)[:, None] * n / size - np.arange(n)
    distance = np.abs((offset + n / 2) % n - n / 2)
    basis = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    values = coefficients
    for _ in range(3):
        values = np.tensordot(values, basis, (0, 1))
    return values
