"""The effective property of a coarse grid of blocks that each have their own. Layers are exact."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from voxprop.errors import StepLimitError

_ROUNDING = 1e-10  # of the largest value of a block
_PAIRS = (0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)


def between_plates(values: np.ndarray, edges: Sequence[float], axis: int) -> float:
    """The conductivity along an axis, with closed sides, by finite volumes.

    `values`, shape (3, x, y, z), has each block's conductivities, and `edges` are a block's.
    """
    if not (largest := values.max()):
        return 0.0
    edges = np.divide(edges, min(edges)).tolist()
    halves = 2 * values / largest / np.square(edges).reshape(3, 1, 1, 1)
    numbers = np.arange(values[0].size).reshape(values.shape[1:])
    blocks, rows, links = sparse.eye_array(numbers.size, format="csr"), [], []
    for along in range(3):
        number, half = (np.moveaxis(a, along, 0) for a in (numbers, halves[along]))
        rows.append(blocks[number[1:].ravel()] - blocks[number[:-1].ravel()])
        with np.errstate(divide="ignore"):
            links.append((1 / (1 / half[1:] + 1 / half[:-1])).ravel())
    for side in 0, -1:
        rows.append(blocks[numbers.take(side, axis).ravel()])
        links.append(halves[axis].take(side, axis).ravel())
    weights = sparse.diags_array(np.concatenate(links))
    drops = np.zeros((weights.shape[0], 1))
    drops[-len(links[-1]) :] = edges[axis] * numbers.shape[axis]
    energy = _least_energy(sparse.vstack(rows), weights, drops).item() / numbers.size
    return float(largest * energy * (energy > _ROUNDING))


def periodic_stiffness(matrices: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    """The Voigt stiffness of blocks with `matrices`, shape (x, y, z, 6, 6): one element each."""
    if not (largest := abs(matrices).max()):
        return np.zeros((6, 6))
    numbers = np.arange(matrices[..., 0, 0].size).reshape(matrices.shape[:3])
    blocks = sparse.eye_array(numbers.size, format="csr")
    corners = list(product((0, 1), repeat=3))
    nodes = [blocks[np.roll(numbers, np.negative(c), (0, 1, 2)).ravel()] for c in corners]
    strains = []
    for point in product(0.5 + np.array([-0.5, 0.5]) / 3**0.5, repeat=3):  # Gauss's
        parts = []
        for corner, node in zip(corners, nodes, strict=True):
            shape = np.where(corner, point, np.subtract(1, point))
            gradient = np.where(corner, 1, -1) * shape.prod() / shape * min(edges) / edges
            strain = np.zeros((6, 3))
            for row, (i, j) in enumerate(_PAIRS):
                strain[row, i], strain[row, j] = gradient[j], gradient[i]
            parts.append(sparse.kron(node, strain, format="csr"))
        strains.append(sum(parts))
    laws = np.tile(matrices.reshape(-1, 6, 6) / largest, (8, 1, 1))
    weights = sparse.bsr_array((laws, np.arange(len(laws)), np.arange(len(laws) + 1))).tocsr()
    matrix = _least_energy(sparse.vstack(strains), weights, np.tile(np.eye(6), (len(laws), 1)))
    return largest * np.where(abs(matrix) > _ROUNDING * len(laws), matrix / len(laws), 0)


def _least_energy(
    gradient: sparse.sparray, weights: sparse.sparray, loads: np.ndarray
) -> np.ndarray:
    """The mutual energies of the columns of `loads - gradient @ x`, where x makes each least.

    The largest entries of `gradient` and `weights` are about 1, or else rounding.
    """
    system = (gradient.T @ weights @ gradient).tocsr()
    diagonal, fields = system.diagonal(), []
    held, enough = diagonal > _ROUNDING**2, 1e-9 * np.linalg.norm(loads)
    jacobi = sparse.diags_array(1 / np.where(held, diagonal, np.inf))
    for load in loads.T:
        forces = held * (gradient.T @ (weights @ load))
        x, missed = cg(system, forces, rtol=0, atol=enough, M=jacobi)
        if missed:
            raise StepLimitError("the solve on the grid of tiles did not converge; enlarge `tile`")
        fields.append(load - gradient @ x)
    return np.array(fields) @ (weights @ np.transpose(fields))
