"""Homogenisation: from the pores of a cell or a scan to their permeability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from voxprop.morphology.connectivity import Pieces
from voxprop.physics.devices import CPU
from voxprop.physics.flow.fields import Fields, voxel_fields
from voxprop.physics.flow.grid import CLOSED, OPEN, PERIODIC, staggered_grid
from voxprop.physics.flow.request import Request
from voxprop.physics.flow.stokes import Stokes
from voxprop.physics.flow.throat import throat_widths
from voxprop.physics.linalg.minres import Minres
from voxprop.physics.transport import Options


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
    found: Pieces,
    shape: Sequence[int],
    edges: Sequence[float],
    axes: Sequence[int],
    options: Options,
) -> Flow:
    """The tensor of a periodic cell of `shape`, from its pores, in the rows and columns `axes`."""
    pool, tol = options.pool, options.tol
    found = found.along(axes, edges)
    pore, basis = options.images.get(found.percolating()), found.directions()
    loaded = [axis for axis in axes if basis[axis].any()]
    matrix = np.full((3, 3), np.nan)
    matrix[np.ix_(axes, axes)] = 0
    if not loaded:
        return Flow(matrix, 0.0, {}, {}, {})
    basis = basis[loaded]
    cells = pool.count(pore)
    request = Request(shape, cells, len(loaded), len(options.fields), options.device)
    request.check_memory()
    throats = throat_widths(pore, loaded, True, pool)
    cases = _LoadCases(pore, edges, (PERIODIC,) * 3, loaded, request, options)
    del pore
    share = 0.9 * tol / len(loaded)
    block = cases.solve(replace(options, tol=share))
    # The lowest principal value of a tilted, anisotropic cell needs more than the diagonal.
    while (error := _directional_error(block, cases.errors, basis)) > tol:
        share = max(cases.errors / block.diagonal()) * max(0.7 * tol / error, 0.01)
        block = cases.solve(Options(share))
    kept = {axis: cases.fields(axis) for axis in loaded if "xyz"[axis] in options.fields}
    if basis.shape[1] < len(loaded):
        block = basis @ (basis.T @ block @ basis) @ basis.T
    matrix[np.ix_(loaded, loaded)] = (block + block.T) / 2
    return Flow(matrix, error, cases.steps, throats, kept, basis.shape[1])


def permeameter_flow(
    found: Pieces,
    shape: Sequence[int],
    edges: Sequence[float],
    axes: Sequence[int],
    options: Options,
) -> Flow:
    """The diagonal of a scan. Each of `axes` in turn is open, and the others are closed."""
    pool, cells = options.pool, {}
    for axis in axes:  # with the cells of the outlet's faces
        spanning = found.along([axis])
        outlet = np.isin(found.face(axis, True), list(spanning.spans))
        cells[axis] = found.pool.count(spanning.percolating()) + pool.count(outlet)
    Request(shape, max(cells.values()), 1, len(options.fields), options.device).check_memory()
    matrix, error, steps, throats = np.full((3, 3), np.nan), 0.0, {}, {}
    kept: dict[int, Fields] = {}
    for done, axis in enumerate(axes):
        matrix[axis, axis] = 0
        if not cells[axis]:
            continue
        order = [axis, *sorted({0, 1, 2} - {axis})]
        turned = options.images.get(found.along([axis]).percolating()).transpose(order)
        turned = pool.image(np.asarray, turned) if axis else turned
        throats[axis] = throat_widths(turned, [0], False, pool)[0]
        request = Request(shape, cells[axis], 1, len(options.fields) - len(kept), options.device)
        ends = OPEN, CLOSED, CLOSED
        case = _LoadCases(turned, [edges[a] for a in order], ends, [0], request, options)
        del turned
        matrix[axis, axis] = k = case.solve(options.part(done, len(axes)))[0, 0]
        error, steps[axis] = max(error, case.errors[0] / (k - case.errors[0])), case.steps[0]
        if "xyz"[axis] in options.fields:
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
        options: Options,
    ) -> None:
        self._shape, self._edges, self._length = pore.shape, edges, min(edges)
        self._pool, self._images = pool, images = options.pool, options.images
        relative = np.divide(edges, self._length)
        grid = staggered_grid(pore, relative, ends, pool)
        self._grid = grid if request.fields else None
        self._stokes: Any
        if options.device == CPU:
            self._stokes, solver = Stokes(grid, relative, pool, request.check_levels), Minres
            precision = np.float32 if ends[0] == OPEN else float  # a cell may be solved again
        else:
            from voxprop.physics.gpu import flow

            self._stokes, solver, precision = flow.Stokes(grid, relative), flow.Minres, float
        self._solutions = {axis: solver.zeros(self._stokes.size, precision) for axis in axes}
        self.steps, self.errors = dict.fromkeys(axes, 0), np.zeros(len(axes))
        self._minres = solver(self._stokes, self._stokes.size, self._stokes.nearest, images.pool)

    def solve(self, options: Options) -> np.ndarray:
        """The mean velocities, each of second order in the solutions' errors. Sets `errors`."""
        stokes, cases = self._stokes, list(self._solutions.items())
        block, scale = np.zeros((len(cases),) * 2), self._length**2 / math.prod(self._shape)
        for i, (axis, x) in enumerate(cases):
            report = options.part(i, len(cases)).report
            found = self._minres.solve(x, partial(stokes.residual, axis), options.tol, report)
            self._solutions[axis] = found.x
            block[i, i], self.errors[i] = found.value, found.error * scale
            self.steps[axis] += found.steps
            for j, (other, y) in enumerate(cases[:i]):
                block[i, j] = block[j, i] = stokes.mutual(other, y, x, self._minres.residual)
        return block * scale

    def fields(self, axis: int) -> Fields:
        assert self._grid, "the request has no fields"
        solution = self._images.get(self._solutions[axis])
        return voxel_fields(self._grid, solution, axis, self._shape, self._edges, self._pool)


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
