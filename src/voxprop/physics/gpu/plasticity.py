"""The card's elastic cells, with the operations of `plasticity.cells.PlasticCell`."""

from abc import abstractmethod

import numpy as np

from voxprop.physics.elasticity.element import Modes, constants, modal_forces
from voxprop.physics.elasticity.laws import Law, Values
from voxprop.physics.elasticity.load_cases import NO_STRAIN
from voxprop.physics.gpu.device import Array, Kernel, Launch, cuda, each, f32, on_host, xp
from voxprop.physics.gpu.elasticity import grid, sparse
from voxprop.physics.gpu.elasticity.cell import CardCell
from voxprop.physics.gpu.elasticity.media import LAW, PARAMETERS, Elements
from voxprop.physics.gpu.vectors import sum_into
from voxprop.physics.plasticity.law import (
    PLASTIC_STRAIN,
    PRESTRESSED,
    STATE,
    centre_stress,
    strained,
)
from voxprop.runtime.jit import inlined


class _Plastic(CardCell):
    direction_strain, energy = NO_STRAIN, 0.0
    _elements: Elements

    def solution(self, case: int = 0) -> Array:
        return self._solutions[case]

    def direction(self) -> Array:
        return self._direction

    def prestress(self, on: bool) -> None:
        self._elements.arrays[1][:, PRESTRESSED] = on

    def recompute_residual(self) -> float:
        self._strain[...] = xp.asarray(self.cases[0].strain)
        self._energy = max(super().recompute_residual(), self.energy)
        return self._energy

    def update_direction(self, beta: float) -> float:
        self._direction_strain[...] = xp.asarray(self.direction_strain)
        return super().update_direction(beta)

    def visit(self, field: Array, strain: np.ndarray, move: np.ndarray) -> np.ndarray:
        rows = 1 if len(move) else 6
        values, sums = xp.empty((rows, len(self._elements.phases)), f32), xp.zeros(6, np.float64)
        self._visit(xp.asarray(strain), field, values)(*(move if len(move) else NO_STRAIN[:2]))
        for k in range(rows):
            sum_into(values[k], sums[k : k + 1])()
        return on_host(sums) / self._voxels

    def plastic_strain(self, solid: np.ndarray) -> np.ndarray:
        return on_host(self._elements.arrays[2][PLASTIC_STRAIN][self._elements.phases > 0])

    def _sweep(self, field: Array, strain: Array) -> Launch:
        if field is self._direction:  # its sweep is recorded once, and reads this array
            self._direction_strain = strain
        return super()._sweep(field, strain)  # type: ignore[safe-super]

    @abstractmethod
    def _visit(self, strain: Array, field: Array, values: Array) -> Launch:
        """A launch, which takes the two numbers of a move, that sets each element's `values`."""


class GridCell(_Plastic, grid.GridCell):
    def _visit(self, strain: Array, field: Array, values: Array) -> Launch:
        arrays = *self._elements.arrays, strain, field.ravel(), values, *self._nodes
        return each(self._elements.kernel(_visit_grid), values.shape[1], *arrays)


class ListCell(_Plastic, sparse.ListCell):
    def _visit(self, strain: Array, field: Array, values: Array) -> Launch:
        arrays = *self._elements.arrays, strain, self._mesh.corners, field, values
        return each(self._elements.kernel(_visit_list), values.shape[1], *arrays)


@inlined
def _visit(
    law: Law, p: Values, m: Modes, numbers: Values, move: Values, state: Array, values: Array
) -> None:
    """`values` has one entry for the work of a move, or six for the linearised stress."""
    if len(values) == 1:
        moved, values[0] = strained(law, p, m, numbers, move[0], move[1])
        for k in range(STATE):
            state[k] = moved[k]
    else:
        stress = centre_stress(modal_forces(law, p, m, numbers), numbers)
        for k in range(6):
            values[k] = stress[k]


@Kernel
def _visit_grid(
    phase: Array,
    table: Array,
    fields: Array,
    geometry: Array,
    strain: Array,
    field: Array,
    values: Array,
    nx: int,
    ny: int,
    nz: int,
    share: float,
    settle: float,
) -> None:
    e, plane = cuda.grid(1), ny * nz
    if e < len(phase):
        (numbers, uniform), x = constants(geometry, strain), e // plane
        at = grid._offsets(e % plane // nz, e % nz, ny, nz)
        near = grid._faces(field, x * plane, nx * plane, at)
        m = grid._modes(near, grid._faces(field, (x + 1) % nx * plane, nx * plane, at), uniform)
        p = PARAMETERS(phase, table, fields, np.uint64(e))
        _visit(LAW, p, m, numbers, (share, settle), fields[:, e], values[:, e])


@Kernel
def _visit_list(
    phase: Array,
    table: Array,
    fields: Array,
    geometry: Array,
    strain: Array,
    corners: Array,
    field: Array,
    values: Array,
    share: float,
    settle: float,
) -> None:
    e = cuda.grid(1)
    if e < len(phase):
        numbers, uniform = constants(geometry, strain)
        m = sparse._modes(field, sparse._corners(corners, e), uniform)
        p = PARAMETERS(phase, table, fields, np.uint64(e))
        _visit(LAW, p, m, numbers, (share, settle), fields[:, e], values[:, e])
