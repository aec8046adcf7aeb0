"""The elastic cell of a sparse solid: its fields, and the operations of conjugate gradients."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from voxprop.physics.elasticity.load_cases import NO_STRAIN, Boundary, LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.sparse import sweeps
from voxprop.physics.elasticity.sparse.colouring import tabulated
from voxprop.physics.elasticity.sparse.galerkin import assemble, voxel_moments
from voxprop.physics.elasticity.sparse.mesh import node_mask, voxel_mesh
from voxprop.physics.elasticity.sparse.multigrid import Level
from voxprop.physics.linalg.cg import Stagnation
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.simd import whole_vectors
from voxprop.runtime.threads import ThreadPool

BATCH = 16_016  # elements that stay in the cache together: whole vectors, and no power of two
# Of Jacobi's steps, on a diagonal that bounds the matrix. Below 2 they converge.
DAMPING = 1.9
ROUNDED = 1e-7  # the most that rounding adds to r·z, over the energy

T = TypeVar("T")


class Sizes(NamedTuple):
    """A solid's elements and nodes, and an estimate of the nodes of all its coarse levels."""

    elements: int
    nodes: int
    coarse: float

    @staticmethod
    def of(solid: np.ndarray, voxel_size: Sequence[float]) -> "Sizes":
        elements, nodes = (int(np.count_nonzero(m)) for m in (solid, node_mask(solid, False)))
        edges = sorted(edge for edge, n in zip(voxel_size, solid.shape, strict=True) if n > 1)
        # Levels shrink slowly where struts are thin, and while only one axis or two are coarsened.
        thin, left, coarse = min(0.6, 0.21 * nodes / elements), 1.0, 0.0
        for rate, (short, long) in zip((0.5, 0.25), pairwise(edges), strict=False):
            for _ in range(round(math.log2(long / short))):
                left *= rate + thin / 2
                coarse += left
        return Sizes(elements, nodes, nodes * (coarse + left * thin))

    def bytes_needed(self, cases: int) -> float:
        """The peak memory of a `SparseCell`, as measured."""
        return (200 + 16 * cases) * self.nodes + 620 * self.coarse


class Cycled(ABC):
    """What a cell does around its multigrid cycle, on any device.

    `recompute_residual` sets `_energy` to its result, and `_in_springs` to zero.
    """

    _coarse: Any
    _voxels: int
    _energy = _in_springs = 0.0

    @abstractmethod
    def recompute_residual(self) -> float: ...

    @abstractmethod
    def _cycle(self) -> float: ...

    def precondition(self) -> float:
        """One cycle under the residual r, giving z. Returns r·z, or raises `Stagnation`.

        Rounding leaves a small net force on a part that is free to move, which only the cycle's
        springs resist. Conjugate gradients diverge once the springs' shares of r·z add up to 1.
        """
        product = self._cycle()
        if 0 < product <= ROUNDED * self._energy:
            self._in_springs += self._coarse.spring_energy() / self._voxels / product
            if self._in_springs > 0.3:
                if product <= ROUNDED * self.recompute_residual():
                    raise Stagnation(product)
                return self._cycle()
        return product


class SparseCell(Cycled):
    """An `AnyCell` with elements in the solid alone, and a multigrid cycle as its preconditioner.

    It takes the arguments of `cell.Cell`, and its energies are as there. Phase 0 has no elements,
    and some voxel must have another.
    """

    def __init__(self, medium: Medium, pool: ThreadPool, cases: Sequence[LoadCase]) -> None:
        self.cases, self._voxels, self._pool = cases, medium.phase.size, pool
        solid = medium.phase > 0
        self.mesh = mesh = voxel_mesh(solid, medium.edges, cases[0].boundary.periodic, pool)
        starts = np.cumsum([0, *map(np.count_nonzero, solid)])
        self.count = int(starts[-1])  # of elements

        def listed(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
            found = np.zeros(len(mesh.corners), dtype)

            def copy(_: int, start: int, stop: int) -> None:
                found[starts[start] : starts[stop]] = values[start:stop][solid[start:stop]]

            pool.share(len(solid), copy)
            return found

        packed = medium.packed(listed)
        self._operator = mesh.corners, medium.materials.law, packed, medium.geometry
        self.phases = packed[0]  # of each element
        moments = voxel_moments(medium.materials.lame, medium.blend, medium.materials.excess)
        rows = tabulated(self.phases.shape, np.uint32, lambda a, b: self.phases[a:b], pool)
        self._coarse = Level(mesh, moments, rows, None, pool)
        del rows
        self._diagonals = bounding_diagonals(moments, medium.edges, pool) / np.float32(DAMPING)

        nodes = len(mesh.places)
        self._solutions = [_nodal_zeros(nodes) for _ in cases]
        self._residual, self._direction, self._forces = (_nodal_zeros(nodes) for _ in range(3))
        self._correction, self._inverse = _nodal_zeros(nodes), _nodal_zeros(nodes)
        self._case, self._free = 0, np.empty(0)

    def select(self, case: LoadCase) -> None:
        """Turn to a load case. Its solution is as it was left: at first, a uniform strain."""
        self._case = self.cases.index(case)

    def recompute_residual(self) -> float:
        """Recompute the residual from the solution, and return the solution's energy."""
        self._hold_faces()
        self.mesh.nodes.clear(self._residual)
        arrays = self._solutions[self._case], self._residual, self.cases[self._case].strain
        self._energy, self._in_springs = self._sweep(*arrays), 0.0
        return self._energy

    def update_direction(self, beta: float) -> float:
        """Set the search direction p = z + beta p, and return p·Kp."""
        direction = self._direction
        self.mesh.nodes.run(sweeps.combine, 1.0, self._correction, beta, direction, direction)
        return self._sweep(direction, self._forces)

    def step(self, alpha: float) -> None:
        """Move the solution by alpha p."""
        solution, residual, nodes = self._solutions[self._case], self._residual, self.mesh.nodes
        nodes.run(sweeps.combine, 1.0, solution, alpha, self._direction, solution)
        nodes.run(sweeps.combine, 1.0, residual, alpha, self._forces, residual)

    def finish(self) -> None:
        """Free the memory that only further steps and `energies` would need."""
        del self._coarse, self._residual, self._direction, self._forces
        del self._correction, self._inverse

    def in_batches(self, visit: Callable[[slice], T]) -> list[T]:
        """The results of `visit(elements)`, in threads. Those are the solid voxels in C order."""
        batches = [slice(at, min(at + BATCH, self.count)) for at in range(0, self.count, BATCH)]
        results: dict[int, list[T]] = {}

        def work(_: int, start: int, stop: int) -> None:
            results[start] = list(map(visit, batches[start:stop]))

        self._pool.share(len(batches), work)
        return [result for start in sorted(results) for result in results[start]]

    def at_centres(self, visit: Callable[[slice, np.ndarray, np.ndarray], T]) -> list[T]:
        """`in_batches`, with the selected case's strain and stress at the centres: shape (6, n)."""
        arrays = *self._operator, self.cases[self._case].strain, self._solutions[self._case]

        def with_tensors(elements: slice) -> T:
            count = elements.stop - elements.start
            values = np.empty((12, whole_vectors(count)), np.float32)
            sweeps.centre_values(elements.start, elements.stop, *arrays, values)
            return visit(elements, values[:6, :count], values[6:, :count])

        return self.in_batches(with_tensors)

    def places(self, elements: slice) -> np.ndarray:
        """The elements' voxels, shape (3, n)."""
        return self.mesh.places.take(self.mesh.corners[elements, 0], 0).T

    def energies(self) -> np.ndarray:
        """The mutual energies of the solutions, by virtual work."""
        found, forces, selected = np.zeros((len(self.cases),) * 2), self._correction, self._case
        for j, (case, solution) in enumerate(zip(self.cases, self._solutions, strict=True)):
            self.select(case)
            self.mesh.nodes.clear(forces)
            found[j, j] = self._sweep(solution, forces, case.strain)
            if j:
                stress = sum(self.at_centres(lambda _, __, stress: stress.sum(1).astype(float)))
            for i in range(j):
                work = sum(self.mesh.nodes.run(sweeps.dot, self._solutions[i], forces))
                found[i, j] = found[j, i] = (self.cases[i].strain @ stress - work) / self._voxels
        self._case = selected
        return found

    def mean_stress(self, window: Sequence[np.ndarray]) -> np.ndarray:
        x, y, z = ((along / along.sum()).astype(np.float32) for along in window)

        def weighted(elements: slice, _: np.ndarray, stress: np.ndarray) -> np.ndarray:
            i, j, k = self.places(elements)
            return (stress * (x.take(i) * y.take(j) * z.take(k))).sum(1)

        return np.sum(self.at_centres(weighted), 0, dtype=float)

    def displacement(self, weights: np.ndarray) -> np.ndarray:
        """The fluctuation under a sum of the cases: shape (3, *nodes), and zero in the voids."""
        shape = [len(along) + (not self.mesh.periodic) for along in self.mesh.widths]
        field = np.zeros((3, *shape), np.float32)
        terms = [(w, u) for w, u in zip(weights.tolist(), self._solutions, strict=True) if w]

        def place(start: int, stop: int) -> None:
            for first in range(start, stop, BATCH):
                at = slice(first, min(first + BATCH, stop))
                field[:, *self.mesh.places[at].T] = sum(w * u[at, :3].T for w, u in terms)

        self.mesh.nodes.run(place)
        return field

    def _cycle(self) -> float:
        nodes, residual, forces = self.mesh.nodes, self._residual, self._forces
        arrays = self._inverse, residual, forces, self._correction
        nodes.run(sweeps.relax, *arrays, True)
        self._sweep(self._correction, forces)
        self._coarse.correct(forces, self._correction, 1.0)
        nodes.run(sweeps.combine, 1.0, residual, 0.0, residual, forces)
        self._sweep(self._correction, forces)
        return sum(nodes.run(sweeps.relax, *arrays, False)) / self._voxels

    def _hold_faces(self) -> None:
        """Give the preconditioner the load case's Dirichlet conditions."""
        free, mesh = free_components(self.cases[self._case].boundary), self.mesh
        if not np.array_equal(free, self._free):
            self._free = free
            mesh.nodes.clear(self._inverse)
            arrays = mesh.corners, self.phases, self._diagonals, self._inverse
            mesh.elements.run(sweeps.add_diagonals, *arrays)
            mesh.nodes.run(sweeps.invert_diagonal, mesh.faces, free, self._inverse)
            self._coarse.hold(free)

    def _sweep(
        self, field: np.ndarray, forces: np.ndarray, strain: np.ndarray = NO_STRAIN
    ) -> float:
        arrays = *self._operator, strain, field, forces
        return sum(self.mesh.elements.run(sweeps.subtract_forces, *arrays)) / self._voxels


def _nodal_zeros(nodes: int) -> np.ndarray:
    """A nodal array, with spare rows up to a whole number of vectors."""
    return aligned_zeros((whole_vectors(4 * nodes) // 4, 4))


def free_components(boundary: Boundary) -> np.ndarray:
    """For each code of `Mesh.faces`, 1 for each component that may move: shape (8, 4)."""
    on = np.arange(8)[:, None] >> np.arange(3) & 1
    free = np.zeros((8, 4), np.float32)
    free[:, :3] = 1 if boundary.periodic else on @ boundary.held == 0
    return free


def bounding_diagonals(moments: np.ndarray, edges: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """For each phase, the least multiple of its element's diagonal that bounds the matrix."""
    voxel = voxel_mesh(np.ones((1, 1, 1), bool), edges, False, pool)
    moments, rows = np.unique(moments, return_inverse=True, axis=0)  # grains share their bound
    bounds = np.zeros((len(moments), 4), np.float32)
    one = np.zeros((len(voxel.corners), *moments.shape[1:]), np.float32)
    for number in np.flatnonzero(moments.any((1, 2, 3, 4))):
        one[0] = moments[number]
        matrix = assemble(voxel, one).to_scipy().toarray()
        root = np.sqrt(matrix.diagonal())
        bounds[number, :3] = root[:3] ** 2 * np.linalg.eigvalsh(matrix / np.outer(root, root))[-1]
    return bounds[rows]
