"""The multigrid's last level, which the host factorises and the card applies."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from voxprop.physics.elasticity.sparse.galerkin import assemble
from voxprop.physics.elasticity.sparse.mesh import coloured_mesh
from voxprop.physics.gpu.device import SIMULATED, Array, Kernel, cuda, each, f32, on_host, xp
from voxprop.physics.gpu.elasticity.mesh import Mesh
from voxprop.runtime.threads import SERIAL

SHARED_BY = 2 if SIMULATED else 32  # the threads of a row


class Direct:
    """`solve` adds to `solution` that of the `load`, and uses up `spare`.

    The inverse of each connected piece is kept as W^T W, which stays definite in single precision.
    """

    def __init__(
        self, mesh: Mesh, springs: Array, load: Array, spare: Array, solution: Array
    ) -> None:
        self._faces, self._spare = on_host(mesh.faces), spare
        corners, places = (on_host(a).astype(np.uint32, "C") for a in (mesh.corners.T, mesh.places))
        moments = np.zeros((len(corners), 2, 3, 3, 4), f32)
        moments[..., :3] = on_host(mesh.moments).transpose(2, 0, 1).reshape(-1, 2, 3, 3, 3)
        on_cpu = coloured_mesh(corners, places, self._faces, mesh.widths, mesh.periodic, SERIAL)
        matrix = assemble(on_cpu, moments).to_scipy()
        matrix += sparse.diags_array(on_host(springs).T.ravel().astype(float))

        piece = connected_components(matrix)[1]
        self._order, sizes = np.argsort(piece, stable=True), np.bincount(piece)
        matrix, starts = matrix[self._order][:, self._order], np.cumsum(sizes) - sizes
        self._pieces = [slice(at, at + n) for at, n in zip(starts, sizes, strict=True)]
        self._matrices = [matrix[rows, rows].toarray() for rows in self._pieces]
        lengths = np.repeat(sizes, sizes)
        rows = np.stack([np.cumsum(lengths) - lengths, np.repeat(starts, sizes), lengths])
        slots = self._order % 3 * len(places) + self._order // 3  # in a nodal array
        self._factors = xp.zeros((2, int(lengths.sum())), f32)
        layout = SHARED_BY * len(slots), xp.asarray(rows), xp.asarray(slots)
        self._stages = [
            each(_multiply, *layout, self._factors[k], given.ravel(), found.ravel())
            for k, (given, found) in enumerate([(load, spare), (spare, solution)])
        ]

    def hold(self, free: np.ndarray) -> None:
        moves = free[self._faces, :3].ravel()[self._order] > 0
        pieces = zip(self._matrices, self._pieces, strict=True)
        factors = [_inverse_factor(matrix, moves[rows]) for matrix, rows in pieces]
        both = [np.concatenate([w.ravel(order) for w in factors]) for order in ("C", "F")]
        self._factors[...] = xp.asarray(np.array(both, f32))

    def solve(self) -> None:
        self._spare.fill(0)
        for stage in self._stages:
            stage()


def _inverse_factor(matrix: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """By pivoted Cholesky, which holds any unknown to which rounding leaves no stiffness."""
    found, among = np.zeros(matrix.shape), np.flatnonzero(moves)
    if len(among):
        scale = matrix.diagonal()[among] ** -0.5
        scaled = matrix[np.ix_(among, among)] * np.outer(scale, scale)
        lower, pivots, rank, _ = lapack.dpstrf(scaled, 1e-10, lower=True)
        kept = pivots[:rank] - 1
        found[:rank, among[kept]] = (
            np.tril(lapack.dtrtri(lower[:rank, :rank], True)[0]) * scale[kept]
        )
    return found


@Kernel
def _multiply(rows: Array, slots: Array, factor: Array, given: Array, found: Array) -> None:
    """`rows` has each row's start in `factor`, its first column, and its length."""
    row, part = divmod(cuda.grid(1), SHARED_BY)
    if row < len(slots):
        total = f32(0)
        for k in range(part, rows[2, row], SHARED_BY):
            total += factor[rows[0, row] + k] * given[slots[rows[1, row] + k]]
        cuda.atomic.add(found, slots[row], total)
