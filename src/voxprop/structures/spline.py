"""A thresholded periodic cubic B-spline (stiffness paper, section S1.1.5)."""

from typing import NamedTuple

import numpy as np

from voxprop.structures.sampling import sample


class Parameters(NamedTuple):
    coefficients: np.ndarray  # (n, n, n)
    level: float


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """Solid where a spline with coefficients from U(0, 1) reaches 0.5.

    The paper gives levels of 0.35 to 0.5 and no number of control points. The solid fractions of
    its cells, 0.5 ± 0.04, are those of the level 0.5 and ten points along each axis. Below size 30
    there are fewer, so that they stay three voxels apart.
    """
    return sample("spline", lambda rng: build(draw(rng, size), size), size, seed, index)


def draw(rng: np.random.Generator, size: int) -> Parameters:
    return Parameters(rng.random((min(10, size // 3),) * 3), 0.5)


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
