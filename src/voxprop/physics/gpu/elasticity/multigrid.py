"""The coarse levels of `elasticity.sparse.multigrid` on the card, and the cycle through them.

No matrix is assembled: an element's forces follow from 63 integrals of each of Lamé's constants.
Gauss–Seidel is sequential, so the smoother takes Chebyshev steps on the diagonal blocks. Nodal
arrays have the shape (3, nodes).
"""

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from voxprop.physics.elasticity.green import solved
from voxprop.physics.elasticity.sparse import multigrid as on_cpu
from voxprop.physics.elasticity.sparse.galerkin import INTEGRALS
from voxprop.physics.gpu.device import Array, Kernel, cuda, each, f32, xp
from voxprop.physics.gpu.elasticity.direct import Direct
from voxprop.physics.gpu.elasticity.mesh import Mesh, coarsen
from voxprop.physics.gpu.vectors import dot

# Chebyshev's polynomial is least on the eigenvalues down to the largest over RANGE.
DEGREE, RANGE = 2, 8
# It diverges beyond 9/8 of the largest, which with MARGIN is 24% above Lanczos's estimate. So many
# steps miss by that much with a chance under 1e-3, at 1e8 unknowns and in the worst spectrum
# (Kuczyński and Woźniakowski, SIAM J. Matrix Anal. Appl. 13 (1992), 1094).
LANCZOS_STEPS, MARGIN = 20, 1.1


def _distinct_integrals() -> tuple[np.ndarray, np.ndarray]:
    """Each one as a sum of the 27 moments, and `galerkin.INTEGRALS` in their numbers."""
    along = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 2, 1]], f32)
    used, which = np.unique(INTEGRALS, return_inverse=True)
    return np.kron(np.kron(along, along), along)[used], which.astype(np.uint8)


_OF_MOMENTS, _WHICH = _distinct_integrals()


class Level:
    """It lies under `finer`, whose nodes have the `springs`, and makes the levels under itself.

    `free` is the card's table of `sparse.cell.free_components`, which changes with the load case.
    """

    def __init__(self, finer: Mesh, springs: Array | None, free: Array) -> None:
        mesh, self._links = coarsen(finer)
        count, elements = len(mesh.places), mesh.corners.shape[1]
        self._load, self._solution, self._step = (xp.zeros((3, count), f32) for _ in range(3))
        self._visits = 2 if len(finer.places) > on_cpu.SHRINK * count else 1

        integrals = xp.empty((2, len(_OF_MOMENTS), elements), f32)
        for k in range(2):
            xp.matmul(xp.asarray(_OF_MOMENTS), mesh.moments[k], out=integrals[k])
        slopes = np.ones((3, max(map(len, mesh.widths))), f32)
        for row, widths in zip(slopes, mesh.widths, strict=True):
            row[: len(widths)] = 1 / widths
        arrays = mesh.corners, mesh.places, xp.asarray(slopes), xp.asarray(_WHICH), integrals
        self._blocks = xp.zeros((6, count), f32)  # the diagonal ones, in Voigt order
        each(_add_blocks, elements, *arrays, self._blocks)()
        own = self._blocks[:3] * f32(on_cpu.SPRINGS)
        if springs is not None:
            each(_restrict, len(finer.places), *self._links, springs, own)()
        self._blocks[:3] += own

        self._coarser: Level | None = None
        if count <= on_cpu.DIRECT or max(map(len, mesh.widths)) == 1:
            self._direct = Direct(mesh, own, self._load, self._step, self._solution)
            return
        self._subtract = each(_subtract_forces, elements, *arrays, self._step, self._load)
        vectors = self._load, self._step, self._solution
        self._smooth = each(_chebyshev, count, self._blocks, own, mesh.faces, free, *vectors)
        self._largest = MARGIN * self._largest_eigenvalue()
        self._coarser = Level(mesh, own, free)
        self._transfers = self._coarser.transfers(self._load, self._step)

    def transfers(self, residual: Array, moved: Array) -> tuple:
        """For `correct`: the launches from the finer level's `residual`, and back to `moved`."""
        count = residual.shape[1]
        restrict = each(_restrict, count, *self._links, residual, self._load)
        return restrict, each(_prolong, count, *self._links, self._solution, moved)

    def correct(self, transfers: tuple, boost: float, keep: float) -> None:
        """Set what was moved to `keep` times itself, and `boost` times this level's correction."""
        self._load.fill(0)
        transfers[0]()
        self._solve()
        transfers[1](f32(boost), f32(keep))

    def hold(self, free: np.ndarray) -> None:
        """Tell the last level that the table has changed. A recorded cycle stays valid."""
        (self._coarser or self._direct).hold(free)

    def spring_energy(self) -> float:
        return on_cpu.SPRINGS * dot(self._blocks[:3] * self._solution, self._solution)

    def _solve(self) -> None:
        """Turn the load, which becomes the residual, into the solution."""
        self._solution.fill(0)
        if not self._coarser:
            return self._direct.solve()
        for visit in range(self._visits):
            self._relax(last=False)
            self._coarser.correct(self._transfers, on_cpu.BOOST if self._visits == 2 else 1, 0)
            self._smooth(f32(1), f32(0))
            self._subtract()
            self._relax(last=visit + 1 == self._visits)

    def _relax(self, last: bool) -> None:
        centre, half = (self._largest * (1 + sign / RANGE) / 2 for sign in (1, -1))
        rho, keep, gain = half / centre, 0.0, 1 / centre
        for step in range(DEGREE):
            self._smooth(f32(keep), f32(gain))
            if step + 1 < DEGREE or not last:
                self._subtract()
            new = 1 / (2 * centre / half - rho)
            rho, keep, gain = new, new * rho, 2 * new / half

    def _largest_eigenvalue(self) -> float:
        """Of the matrix over its diagonal blocks, while nothing is held. Holding only lowers it."""
        r, z = self._load, self._step
        noise = xp.sin(xp.arange(r.size, dtype=np.float64) ** 2).astype(f32).reshape(r.shape)
        r[...] = noise * xp.sqrt(self._blocks[:3])
        diagonal: list[float] = []
        last, beside = xp.zeros(r.shape, f32), []
        for _ in range(LANCZOS_STEPS):
            present = r.copy()
            self._smooth(f32(0), f32(1))
            norm = max(dot(present, z), 0) ** 0.5
            if diagonal and norm < 1e-3:  # the steps have found all that there is
                break
            self._subtract()
            r -= present
            diagonal.append(-dot(r, z) / norm**2)
            beside.append(norm)
            present *= f32(1 / norm)
            r[...] = r * f32(-1 / norm) - present * f32(diagonal[-1]) - last * f32(norm)
            last = present
        return float(eigvalsh_tridiagonal(diagonal, beside[1:])[-1])


@Kernel
def _add_blocks(
    corners: Array, places: Array, slopes: Array, which: Array, integrals: Array, blocks: Array
) -> None:
    e = cuda.grid(1)
    if e >= corners.shape[1]:
        return
    cell, slope = corners[0, e], cuda.local.array(3, f32)
    for a in range(8):
        trace = f32(0)
        for p in range(3):
            slope[p] = f32(2 * (a >> (2 - p) & 1) - 1) * slopes[p, places[cell, p]]
            trace += slope[p] * slope[p] * integrals[1, which[a, a, p, p], e]
        for p in range(3):
            for q in range(p, 3):
                both = integrals[0, which[a, a, p, q], e] + integrals[1, which[a, a, p, q], e]
                value = slope[p] * slope[q] * both + (trace if p == q else f32(0))
                cuda.atomic.add(blocks, (p if p == q else 6 - p - q, corners[a, e]), value)


@Kernel
def _subtract_forces(
    corners: Array,
    places: Array,
    slopes: Array,
    which: Array,
    integrals: Array,
    field: Array,
    residual: Array,
) -> None:
    """From the gradients along an element's twelve edges, so that a translation costs nothing.

    The edge along axis p from corner a, whose bit `4 >> p` is clear, ends at `a + (4 >> p)`.
    """
    e = cuda.grid(1)
    if e >= corners.shape[1]:
        return
    gradient, forces = cuda.local.array((3, 8, 3), f32), cuda.local.array((8, 3), f32)
    stress = cuda.local.array(3, f32)
    for a in range(8):
        for c in range(3):
            forces[a, c] = 0
        for p in range(3):
            if not a & 4 >> p:
                low, high = corners[a, e], corners[a + (4 >> p), e]
                slope = slopes[p, places[corners[0, e], p]]
                for c in range(3):
                    gradient[p, a, c] = slope * (field[c, high] - field[c, low])
    for p in range(3):
        slope = slopes[p, places[corners[0, e], p]]
        for a in range(8):
            if a & 4 >> p:
                continue
            stress[0] = stress[1] = stress[2] = 0
            for q in range(3):
                for b in range(8):
                    if b & 4 >> q:
                        continue
                    number = which[a, b, p, q]
                    mu = integrals[1, number, e]
                    stress[p] += integrals[0, number, e] * gradient[q, b, q]
                    stress[q] += mu * gradient[q, b, p]
                    if q == p:
                        for c in range(3):
                            stress[c] += mu * gradient[p, b, c]
            for c in range(3):
                forces[a, c] += slope * stress[c]
                forces[a + (4 >> p), c] -= slope * stress[c]
    for a in range(8):
        for c in range(3):
            cuda.atomic.add(residual, (c, corners[a, e]), forces[a, c])


@Kernel
def _chebyshev(
    blocks: Array,
    springs: Array,
    faces: Array,
    free: Array,
    residual: Array,
    step: Array,
    solution: Array,
    keep: float,
    gain: float,
) -> None:
    """The next step. It is added to the solution, and its springs' forces leave the residual."""
    i = cuda.grid(1)
    if i >= len(faces):
        return
    x, y, z = free[faces[i], 0], free[faces[i], 1], free[faces[i], 2]
    yz, xz, xy = y * z * blocks[3, i], x * z * blocks[4, i], x * y * blocks[5, i]
    force = x * residual[0, i], y * residual[1, i], z * residual[2, i]
    moved = solved((blocks[0, i], blocks[1, i], blocks[2, i], yz, xz, xy), force, gain)
    for c in range(3):
        step[c, i] = value = keep * step[c, i] + moved[c]
        solution[c, i] += value
        residual[c, i] -= springs[c, i] * value


@Kernel
def _restrict(first: Array, parents: Array, weights: Array, fine: Array, coarse: Array) -> None:
    i = cuda.grid(1)
    if i < fine.shape[1]:
        for link in range(first[i], first[i + 1]):
            for c in range(3):
                cuda.atomic.add(coarse, (c, parents[link]), weights[link] * fine[c, i])


@Kernel
def _prolong(
    first: Array,
    parents: Array,
    weights: Array,
    coarse: Array,
    fine: Array,
    boost: float,
    keep: float,
) -> None:
    i = cuda.grid(1)
    if i < fine.shape[1]:
        u = v = w = f32(0)
        for link in range(first[i], first[i + 1]):
            j, weight = parents[link], boost * weights[link]
            u, v, w = (
                u + weight * coarse[0, j],
                v + weight * coarse[1, j],
                w + weight * coarse[2, j],
            )
        fine[0, i], fine[1, i] = keep * fine[0, i] + u, keep * fine[1, i] + v
        fine[2, i] = keep * fine[2, i] + w
