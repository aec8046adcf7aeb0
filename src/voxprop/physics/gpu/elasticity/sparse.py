"""The cell on the solid alone, with a multigrid cycle as its preconditioner.

Forces are added atomically, so results repeat within `tol`, and not bit for bit.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from voxprop.physics.elasticity.element import (
    centre_strain,
    constants,
    modal_forces,
    modal_work,
    to_corners,
    to_modes,
    with_uniform,
)
from voxprop.physics.elasticity.laws import Values
from voxprop.physics.elasticity.load_cases import Boundary, LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.sparse import cell as on_cpu
from voxprop.physics.elasticity.sparse.galerkin import voxel_moments
from voxprop.physics.gpu.device import Array, Kernel, Launch, cuda, each, f32, recorded, xp
from voxprop.physics.gpu.elasticity.cell import CardCell
from voxprop.physics.gpu.elasticity.media import LAW, PARAMETERS, Elements
from voxprop.physics.gpu.elasticity.mesh import voxel_mesh
from voxprop.physics.gpu.elasticity.multigrid import Level
from voxprop.physics.gpu.vectors import dot, dot_into, sum_into
from voxprop.runtime.jit import inlined
from voxprop.runtime.threads import SERIAL

BATCH = 2**22  # elements whose strains and stresses are held at a time

T = TypeVar("T")


def bytes_needed(sizes: on_cpu.Sizes, cases: int) -> float:
    """The peak memory of a `ListCell`, beside what its box takes."""
    elements = 48 * sizes.elements + 100 * min(sizes.elements, BATCH)
    return elements + (110 + 12 * cases) * sizes.nodes + 800 * sizes.coarse


class ListCell(CardCell, on_cpu.Cycled):
    """Has the arguments and methods of `sparse.cell.SparseCell`, but gives arrays on the card."""

    def __init__(self, medium: Medium, _: object, cases: Sequence[LoadCase]) -> None:
        lame, excess = medium.materials.lame, medium.materials.excess
        moments, periodic = voxel_moments(lame, medium.blend, excess), cases[0].boundary.periodic
        self._mesh = mesh = voxel_mesh(xp.asarray(medium.phase), medium.edges, periodic, moments)
        self.count, nodes = mesh.corners.shape[1], len(mesh.places)
        self._free = xp.ones((8, 4), f32)
        self._coarse = Level(mesh, None, self._free)
        self._energies = xp.zeros(self.count, f32)
        super().__init__(medium, cases, xp.zeros((3, nodes), f32), xp.zeros((3, nodes), f32))

        table = on_cpu.bounding_diagonals(moments, medium.edges, SERIAL) / f32(on_cpu.DAMPING)
        diagonal = xp.zeros((3, nodes), f32)
        each(_add_diagonals, self.count, mesh.corners, self.phases, xp.asarray(table), diagonal)()
        vectors = self._residual, self._forces, self._correction
        self._relax = each(_jacobi, nodes, diagonal, mesh.faces, self._free, *vectors)

    def change_medium(self, medium: Medium) -> None:
        super().change_medium(medium)
        self._boundary: Boundary | None = None
        self._recorded: Launch | None = None

    def recompute_residual(self) -> float:
        if (boundary := self.cases[self._case].boundary) != self._boundary:
            self._boundary, free = boundary, on_cpu.free_components(boundary)
            self._free[...] = xp.asarray(free)
            self._coarse.hold(free)
        self._energy, self._in_springs = super().recompute_residual(), 0.0
        return self._energy

    def finish(self) -> None:
        del self._coarse, self._recorded, self._relax

    def in_batches(self, visit: Callable[[slice], T]) -> list[T]:
        return [visit(slice(at, min(at + BATCH, self.count))) for at in range(0, self.count, BATCH)]

    def at_centres(self, visit: Callable[[slice, Array, Array], T]) -> list[T]:
        arrays = *self._elements.arrays, self._strain, self._mesh.corners, self._solution

        def with_tensors(elements: slice) -> T:
            values = xp.empty((12, elements.stop - elements.start), f32)
            kernel = self._elements.kernel(_centre_values)
            each(kernel, values.shape[1], *arrays, values, elements.start)()
            return visit(elements, values[:6], values[6:])

        return self.in_batches(with_tensors)

    def places(self, elements: slice) -> Array:
        return self._mesh.places[self._mesh.corners[0, elements]].T

    def mean_stress(self, window: Sequence[np.ndarray]) -> np.ndarray:
        x, y, z = (xp.asarray(along / along.sum(), f32) for along in window)

        def weighted(elements: slice, _: Array, stress: Array) -> list[float]:
            places = self.places(elements)
            weights = x[places[0]] * y[places[1]] * z[places[2]]
            return [dot(stress[k], weights) for k in range(6)]

        return np.sum(self.at_centres(weighted), 0)

    def displacement(self, weights: np.ndarray) -> Array:
        places, periodic = self._mesh.places, self._mesh.periodic
        field = xp.zeros((3, *(n + (not periodic) for n in self._shape)), f32)
        each(_place, len(places), places, super().displacement(weights), field)()
        return field

    def _take(self, medium: Medium) -> None:
        solid = xp.asarray(medium.phase) > 0
        self._elements = Elements(medium, lambda values, dtype: values[solid].astype(dtype))
        self.phases = self._elements.phases

    def _add_forces(self, field: Array, strain: Array, sign: int) -> Launch:
        arrays = *self._elements.arrays, strain, self._mesh.corners, field, self._forces
        kernel = self._elements.kernel(_add_forces)
        return each(kernel, self.count, *arrays, self._energies, f32(sign))

    def _sweep(self, field: Array, strain: Array) -> Launch:
        forces, total = self._forces, sum_into(self._energies, self._sum)
        add = self._add_forces(field, strain, 1)
        return lambda: (forces.fill(0), add(), total())

    def _cycle(self) -> float:
        self._recorded = self._recorded or self._record()
        self._recorded()
        return self._mean()

    def _record(self) -> Launch:
        residual, forces, coarse, relax = self._residual, self._forces, self._coarse, self._relax
        subtract = self._add_forces(self._correction, xp.zeros(6, f32), -1)
        transfers = coarse.transfers(forces, self._correction)
        product = dot_into(residual, self._correction, self._sum)

        def cycle() -> None:
            relax(True)
            subtract()
            coarse.correct(transfers, 1, 1)
            forces[...] = residual
            subtract()
            relax(False)
            product()

        return recorded(cycle)


@inlined
def _corners(corners: Array, e: int) -> Values:
    """Unsigned indices spare numba a test."""
    u = np.uint32
    near = u(corners[0, e]), u(corners[1, e]), u(corners[2, e]), u(corners[3, e])
    return (*near, u(corners[4, e]), u(corners[5, e]), u(corners[6, e]), u(corners[7, e]))


@inlined
def _component(field: Array, c: int, n: Values) -> Values:
    near = field[c, n[0]], field[c, n[1]], field[c, n[2]], field[c, n[3]]
    return to_modes((*near, field[c, n[4]], field[c, n[5]], field[c, n[6]], field[c, n[7]]))


@inlined
def _modes(field: Array, nodes: Values, uniform: Values) -> Values:
    u, v = _component(field, 0, nodes), _component(field, 1, nodes)
    return with_uniform(u, v, _component(field, 2, nodes), uniform)


@Kernel
def _add_forces(
    phase: Array,
    table: Array,
    fields: Array,
    geometry: Array,
    strain: Array,
    corners: Array,
    field: Array,
    forces: Array,
    energies: Array,
    sign: float,
) -> None:
    e = cuda.grid(1)
    if e >= len(phase):
        return
    (numbers, uniform), nodes = constants(geometry, strain), _corners(corners, e)
    m = _modes(field, nodes, uniform)
    f = modal_forces(LAW, PARAMETERS(phase, table, fields, np.uint64(e)), m, numbers)
    centre, hourglass = modal_work(m, f)
    energies[e] = centre + hourglass
    u, v, w = to_corners(f[0]), to_corners(f[1]), to_corners(f[2])
    for k in range(8):
        cuda.atomic.add(forces, (0, nodes[k]), sign * u[k])
        cuda.atomic.add(forces, (1, nodes[k]), sign * v[k])
        cuda.atomic.add(forces, (2, nodes[k]), sign * w[k])


@Kernel
def _centre_values(
    phase: Array,
    table: Array,
    fields: Array,
    geometry: Array,
    strain: Array,
    corners: Array,
    field: Array,
    values: Array,
    first: int,
) -> None:
    i = cuda.grid(1)
    if i >= values.shape[1]:
        return
    numbers, uniform = constants(geometry, strain)
    at_centre = centre_strain(_modes(field, _corners(corners, first + i), uniform), numbers)
    stress = LAW.stress(at_centre, PARAMETERS(phase, table, fields, np.uint64(first + i)))
    for k in range(6):
        values[k, i], values[6 + k, i] = at_centre[k], stress[k]


@Kernel
def _add_diagonals(corners: Array, phases: Array, table: Array, diagonal: Array) -> None:
    e = cuda.grid(1)
    if e < len(phases):
        for k in range(8):
            for c in range(3):
                cuda.atomic.add(diagonal, (c, corners[k, e]), table[phases[e], c])


@Kernel
def _jacobi(
    diagonal: Array,
    faces: Array,
    free: Array,
    residual: Array,
    forces: Array,
    correction: Array,
    first: bool,
) -> None:
    """As `sparse.sweeps.relax`."""
    i = cuda.grid(1)
    if i < len(faces):
        for c in range(3):
            inverse = free[faces[i], c] / diagonal[c, i]
            if first:
                correction[c, i], forces[c, i] = inverse * residual[c, i], residual[c, i]
            else:
                correction[c, i] += inverse * forces[c, i]


@Kernel
def _place(places: Array, values: Array, field: Array) -> None:
    i = cuda.grid(1)
    if i < len(places):
        for c in range(3):
            field[c, places[i, 0], places[i, 1], places[i, 2]] = values[c, i]
