"""The stiffness matrix of a coarse mesh: that of the voxels, restricted to its displacements.

The matrix of a trilinear element integrates Lamé's constants against polynomials of degree two
along each axis. So however its material is laid out, 27 *moments* of each constant fix it exactly:
the integrals against the products of (1 - s)², s (1 - s) and s² along the three axes. Moments add
up from level to level, and no product of matrices is formed. They are single precision, shape
(elements, 2, 3, 3, 4): lambda and mu, then x, y and z, which is padded to a quad.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from voxprop.physics.elasticity.sparse.coarsening import NONE, Coarsened
from voxprop.physics.elasticity.sparse.mesh import CORNERS, Mesh
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import Quad, plus, read, repeat, write


class Matrix(NamedTuple):
    """A symmetric matrix of 3×3 blocks. Rows hold the nodes that Gauss–Seidel takes earlier.

    `blocks` has one spare block at its end, so that a quad can be read from any row of another.
    """

    first: np.ndarray
    columns: np.ndarray
    blocks: np.ndarray
    diagonal: np.ndarray

    def to_scipy(self) -> sparse.csr_array:
        nodes = np.arange(len(self.diagonal) + 1)
        shape = (3 * len(self.diagonal),) * 2
        lower = sparse.bsr_array((self.blocks[:-1], self.columns, self.first), shape, dtype=float)
        middle = sparse.bsr_array((self.diagonal, nodes[:-1], nodes), shape, dtype=float)
        return (lower + lower.T + middle).tocsr()


def voxel_moments(moduli: np.ndarray, blend: float, excess: np.ndarray | float = 0) -> np.ndarray:
    """Those of a voxel of each phase, from its Lamé constants, shape (2, phases).

    The `excess` of each lambda is integrated at the centre alone.
    """
    along = np.array([1 / 3, 1 / 6, 1 / 3])
    unit = blend * np.einsum("i,j,k", along, along, along) + (1 - blend) / 64
    moments = np.zeros((moduli.shape[1], 2, 3, 3, 4), np.float32)
    moments[..., :3] = np.multiply.outer(moduli.T, unit)
    moments[:, 0, ..., :3] += np.multiply.outer(excess, 1 / 64 - unit)
    return moments


def moment_shifts(shares: np.ndarray) -> np.ndarray:
    """The coarse cell's polynomials in each fine cell's own: shape (axis, cell, fine, coarse)."""
    s, t = shares[:, :-1], np.where(shares[:, 1:] > 0, shares[:, 1:], 1)
    table = [
        [(1 - s) ** 2, s * (1 - s), s * s, 0 * s],
        [2 * (1 - s) * (1 - t), s * (1 - t) + t * (1 - s), 2 * s * t, 0 * s],
        [(1 - t) ** 2, t * (1 - t), t * t, 0 * s],
    ]
    return np.ascontiguousarray(np.transpose(table, (2, 3, 0, 1)), np.float32)


def merged_moments(
    mesh: Mesh, step: Coarsened, moments: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Those of the coarser mesh. Each element of `mesh` has one of the `rows` of `moments`."""
    shifts = moment_shifts(step.shares)
    merged = np.zeros((len(step.mesh.corners), *moments.shape[1:]), np.float32)
    arrays = mesh.corners, mesh.places, shifts, moments, rows, step.merged_into, merged
    mesh.elements.run(_add_moments, *arrays)
    return merged


@inlined
def _mix(weights: np.ndarray, at: int, step: int, quads: tuple[Quad, ...], base: Quad) -> Quad:
    """`base` plus three quads, times three of the `weights`."""
    for k in range(3):
        base = plus(base, weights[np.uint64(at + k * step)], quads[k])
    return base


@inlined
def _three(values: np.ndarray, at: int, step: int) -> tuple[Quad, ...]:
    return read(values, at), read(values, at + step), read(values, at + 2 * step)


@kernel
def _add_moments(
    start: int,
    stop: int,
    corners: np.ndarray,
    places: np.ndarray,
    shifts: np.ndarray,
    moments: np.ndarray,
    rows: np.ndarray,
    merged_into: np.ndarray,
    merged: np.ndarray,
) -> None:
    weights, values, cells = shifts.ravel(), moments.ravel(), shifts.shape[1]
    along_z, along_yz = np.empty(72, np.float32), np.empty(72, np.float32)
    for element in range(start, stop):
        node = corners[element, 0]
        x, y = 12 * places[node, 0], 12 * (cells + places[node, 1])
        z, source = 12 * (2 * cells + places[node, 2]), 72 * rows[element]
        quads = _three(weights, z, 4)
        for at in range(0, 72, 4):
            write(along_z, at, _mix(values, source + at, 1, quads, repeat(0)))
        for at in range(0, 72, 12):
            quads = _three(along_z, at, 4)
            for k in range(3):
                write(along_yz, at + 4 * k, _mix(weights, y + k, 4, quads, repeat(0)))
        for at in (0, 4, 8, 36, 40, 44):
            quads = _three(along_yz, at, 12)
            for k in range(3):
                target = 72 * merged_into[element] + at + 12 * k
                write(merged, target, _mix(weights, x + k, 4, quads, read(merged, target)))


def assemble(mesh: Mesh, moments: np.ndarray) -> Matrix:
    nodes = len(mesh.places)
    turn = mesh.nodes.turns()
    chains = np.full(nodes, NONE, np.uint32), np.empty(mesh.corners.size, np.uint32)
    mesh.elements.run(_chain_corners, mesh.corners.ravel(), *chains)
    first, columns = np.zeros(nodes + 1, np.uint32), np.empty(0, np.uint32)
    for counting in True, False:
        seen = np.full(nodes, NONE, np.uint32)
        mesh.nodes.run(_list_columns, mesh.corners, *chains, turn, seen, first, columns, counting)
        if counting:
            np.cumsum(first, out=first)
            columns = np.empty(first[-1], np.uint32)
    blocks, diagonal = np.zeros((len(columns) + 1, 3, 3), np.float32), np.zeros((nodes, 3, 3))
    matrix = Matrix(first, columns, blocks, diagonal)
    arrays = mesh.corners, mesh.places, *mesh.widths, moments, turn, INTEGRALS, *matrix
    mesh.elements.run(_add_elements, *arrays)
    return matrix


@kernel
def _chain_corners(
    start: int, stop: int, corners: np.ndarray, latest: np.ndarray, earlier: np.ndarray
) -> None:
    """Linked lists of the element corners at each node."""
    for at in range(8 * start, 8 * stop):
        earlier[at], latest[corners[at]] = latest[corners[at]], at


@kernel
def _list_columns(
    start: int,
    stop: int,
    corners: np.ndarray,
    latest: np.ndarray,
    earlier: np.ndarray,
    turn: np.ndarray,
    seen: np.ndarray,
    first: np.ndarray,
    columns: np.ndarray,
    counting: bool,
) -> None:
    """Put each row's length in `first[1:]` if `counting`, and else fill in its `columns`."""
    for node in range(start, stop):
        count, at = 0, latest[node]
        while at != NONE:
            for c in range(8):
                other = corners[at >> 3, c]
                if turn[other] < turn[node] and seen[other] != node:
                    seen[other] = node
                    if not counting:
                        columns[first[node] + count] = other
                    count += 1
            at = earlier[at]
        if counting:
            first[node + 1] = count


def _integral_table() -> np.ndarray:
    """For corners a and b and axes p and q, the integral that ∂p N_a ∂q N_b takes, up to a factor.

    Along each axis the product is one of six polynomials: the moments' three, 1 - s, s, or 1.
    """
    a, b, p, q = np.indices((8, 8, 3, 3))
    table = np.zeros_like(a)
    for axis in range(3):
        i, j = CORNERS[a, axis], CORNERS[b, axis]
        cases = [(p == axis) & (q == axis), p == axis, q == axis]
        table = 6 * table + np.select(cases, [5, 3 + j, 3 + i], i + j)
    return table.astype(np.uint8)


INTEGRALS = _integral_table()


@inlined
def _extend(integrals: np.ndarray, at: int, stride: int) -> None:
    """From the integrals of the first three polynomials along an axis, those of the others."""
    for w in range(2):
        low = integrals[at, w] + integrals[at + stride, w]
        high = integrals[at + stride, w] + integrals[at + 2 * stride, w]
        integrals[at + 3 * stride, w], integrals[at + 4 * stride, w] = low, high
        integrals[at + 5 * stride, w] = low + high


@kernel
def _add_elements(
    start: int,
    stop: int,
    corners: np.ndarray,
    places: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    along_z: np.ndarray,
    moments: np.ndarray,
    turn: np.ndarray,
    table: np.ndarray,
    first: np.ndarray,
    columns: np.ndarray,
    blocks: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    integrals, slopes = np.empty((216, 2)), np.empty((8, 3))
    lam, mu = np.empty((3, 3)), np.empty((3, 3))
    for element in range(start, stop):
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    for w in range(2):
                        integrals[36 * i + 6 * j + k, w] = moments[element, w, i, j, k]
                _extend(integrals, 36 * i + 6 * j, 1)
            for k in range(6):
                _extend(integrals, 36 * i + k, 6)
        for k in range(36):
            _extend(integrals, k, 36)
        node = corners[element, 0]
        widths = along_x[places[node, 0]], along_y[places[node, 1]], along_z[places[node, 2]]
        for a in range(8):
            for p in range(3):
                slopes[a, p] = (2 * (a >> (2 - p) & 1) - 1) / widths[p]
        for a in range(8):
            row = corners[element, a]
            for b in range(8):
                column = corners[element, b]
                if turn[column] > turn[row]:
                    continue
                for p in range(3):
                    for q in range(3):
                        factor, which = slopes[a, p] * slopes[b, q], table[a, b, p, q]
                        lam[p, q] = factor * integrals[which, 0]
                        mu[p, q] = factor * integrals[which, 1]
                trace = mu[0, 0] + mu[1, 1] + mu[2, 2]
                at = np.uint64(first[row])
                while column != row and columns[at] != column:
                    at += np.uint64(1)
                for p in range(3):
                    for q in range(3):
                        value = lam[p, q] + mu[q, p] + (trace if p == q else 0.0)
                        if column == row:
                            diagonal[row, p, q] += value
                        else:
                            blocks[at, p, q] += value
