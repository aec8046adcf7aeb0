"""Homogenisation: from the pores of a cell or a scan to their permeability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy.linalg import orth

from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces
from voxprop.physics.flow.fields import Fields, voxel_fields
from voxprop.physics.flow.grid import CLOSED, OPEN, PERIODIC, staggered_grid
from voxprop.physics.flow.request import Request
from voxprop.physics.flow.stokes import Stokes
from voxprop.physics.flow.throat import throat_widths
from voxprop.physics.linalg.minres import Minres
from voxprop.runtime.progress import Progress, part_of
from voxprop.runtime.threads import ThreadPool


@dataclass(frozen=True, eq=False)
class Flow:
    """The solver's part of a `Permeability`. Lengths are in the unit of the voxel's edges.

    `matrix` is NaN where it was not solved. `throats` are in voxels, for the axes that percolate.
    `rank` is the number of independent directions in which the pores do.
    """

    matrix: np.ndarray
    error: float
    steps: dict[int, int]
    throats: dict[int, float]
    fields: dict[int, Fields]
    rank: int = 0


def periodic_flow(
    pore: np.ndarray,
    edges: Sequence[float],
    axes: Sequence[int],
    tol: float,
    threads: int,
    fields: Sequence[int],
    progress: Progress | None,
) -> Flow:
    """The tensor of a periodic cell, in the rows and columns `axes`."""
    pore, basis = _winding(pore, edges, axes)
    loaded = [axis for axis in axes if basis[axis].any()]
    matrix = np.full((3, 3), np.nan)
    matrix[np.ix_(axes, axes)] = 0
    if not loaded:
        return Flow(matrix, 0.0, {}, {}, {})
    basis = basis[loaded]
    request = Request(pore.shape, int(np.count_nonzero(pore)), len(loaded), len(fields))
    request.check_memory()
    throats = throat_widths(pore, loaded, periodic=True)
    with request.pool(threads) as pool:
        cases = _LoadCases(pore, edges, (PERIODIC,) * 3, loaded, request, pool)
        share = 0.9 * tol / len(loaded)
        block = cases.solve(share, progress)
        # The lowest principal value of a tilted, anisotropic cell needs more than the diagonal.
        while (error := _directional_error(block, cases.errors, basis)) > tol:
            share = max(cases.errors / block.diagonal()) * max(0.7 * tol / error, 0.01)
            block = cases.solve(share, None)
        kept = {axis: cases.fields(axis) for axis in loaded if axis in fields}
    if basis.shape[1] < len(loaded):
        block = basis @ (basis.T @ block @ basis) @ basis.T
    matrix[np.ix_(loaded, loaded)] = (block + block.T) / 2
    return Flow(matrix, error, cases.steps, throats, kept, basis.shape[1])


def permeameter_flow(
    pore: np.ndarray,
    edges: Sequence[float],
    axes: Sequence[int],
    tol: float,
    threads: int,
    fields: Sequence[int],
    progress: Progress | None,
) -> Flow:
    """The diagonal of a scan. Each of `axes` in turn is open, and the others are closed."""
    joining = joining_faces(pieces(pore, periodic=False))
    cells = {  # with those of the outlet's faces
        axis: sum(np.count_nonzero(j & (1 << axis)) for j in (joining, joining.take(-1, axis)))
        for axis in axes
    }
    Request(pore.shape, int(max(cells.values())), 1, len(fields)).check_memory()
    matrix, error, steps, throats = np.full((3, 3), np.nan), 0.0, {}, {}
    kept: dict[int, Fields] = {}
    for done, axis in enumerate(axes):
        matrix[axis, axis] = 0
        if not cells[axis]:
            continue
        order = [axis, *sorted({0, 1, 2} - {axis})]
        turned = np.ascontiguousarray((joining & (1 << axis) > 0).transpose(order))
        throats[axis] = throat_widths(turned, [0], periodic=False)[0]
        request = Request(pore.shape, int(cells[axis]), 1, len(fields) - len(kept))
        with request.pool(threads) as pool:
            ends = OPEN, CLOSED, CLOSED
            case = _LoadCases(turned, [edges[a] for a in order], ends, [0], request, pool)
            matrix[axis, axis] = k = case.solve(tol, part_of(progress, done, len(axes)))[0, 0]
            error, steps[axis] = max(error, case.errors[0] / (k - case.errors[0])), case.steps[0]
            if axis in fields:
                kept[axis] = case.fields(0).transposed(np.argsort(order).tolist())
        del case
    return Flow(matrix, float(error), steps, throats, kept, len(steps))


class _LoadCases:
    """The flows on one grid under a unit pressure gradient along each of `axes`."""

    def __init__(
        self,
        pore: np.ndarray,
        edges: Sequence[float],
        ends: Sequence[str],
        axes: Sequence[int],
        request: Request,
        pool: ThreadPool,
    ) -> None:
        self._shape, self._edges, self._length = pore.shape, edges, min(edges)
        relative = np.divide(edges, self._length)
        self._stokes = Stokes(
            staggered_grid(pore, relative, ends), relative, pool, request.check_levels
        )
        self._solutions = {axis: np.zeros(self._stokes.size) for axis in axes}
        self.steps, self.errors = dict.fromkeys(axes, 0), np.zeros(len(axes))
        self._minres = Minres(self._stokes, self._stokes.size, self._stokes.nearest, pool)

    def solve(self, tol: float, progress: Progress | None) -> np.ndarray:
        """The mean velocities, each of second order in the solutions' errors. Sets `errors`."""
        stokes, cases = self._stokes, list(self._solutions.items())
        block, scale = np.zeros((len(cases),) * 2), self._length**2 / math.prod(self._shape)
        for i, (axis, x) in enumerate(cases):
            show = part_of(progress, i, len(cases))
            found = self._minres.solve(x, partial(stokes.residual, axis, x), tol, show)
            block[i, i], self.errors[i] = found.value, found.error * scale
            self.steps[axis] += found.steps
            for j, (other, y) in enumerate(cases[:i]):
                block[i, j] = block[j, i] = stokes.mutual(other, y, x, self._minres.residual)
        return block * scale

    def fields(self, axis: int) -> Fields:
        solution = self._solutions[axis]
        return voxel_fields(self._stokes.grid, solution, axis, self._shape, self._edges)


def _winding(
    pore: np.ndarray, edges: Sequence[float], axes: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The pieces that wind along any of `axes`, and a basis, shape (3, rank), of their flows."""
    found, scale = pieces(pore), np.isin(range(3), axes) * np.divide(edges, max(edges))
    spans = {piece: np.where(abs(s) > 1e-9, s * scale, 0) for piece, s in found.spans.items()}
    spans = {piece: span for piece, span in spans.items() if span.any()}
    keep = np.zeros(found.count + 1, bool)
    keep[list(spans)] = True
    directions = np.vstack([np.zeros(3), *spans.values()]).T
    return keep[found.labels], orth(directions, 1e-9) * directions.any(axis=1, keepdims=True)


def _directional_error(matrix: np.ndarray, errors: np.ndarray, basis: np.ndarray) -> float:
    """A bound on the relative error of n·Kn for every direction n in the span of `basis`.

    Entry (i, j) is off by at most the geometric mean of `errors[i]` and `errors[j]`.
    """
    values, vectors = np.linalg.eigh(basis.T @ matrix @ basis)
    if values[0] <= 0:
        return math.inf
    signed = np.array(list(product((1, -1), repeat=len(errors)))) * np.sqrt(errors)
    bound = float(((signed @ basis @ vectors) ** 2 / values).sum(axis=1).max())
    return bound / (1 - bound) if bound < 1 else math.inf
