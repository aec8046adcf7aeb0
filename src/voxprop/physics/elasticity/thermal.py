"""Thermal expansion from the solutions of a stiffness, by reciprocity.

A stress in equilibrium does the same work on the voxels' own thermal strains as its mean does on
the free expansion of the whole: <stress · alpha> = <stress> · expansion (Levin's theorem). Each
load case gives one such equation. Strains are in Voigt order, with engineering shear.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from voxprop.physics.elasticity.backend import Backend
from voxprop.physics.elasticity.element import to_corners
from voxprop.physics.elasticity.grid import node_counts
from voxprop.physics.elasticity.laws import on_arrays
from voxprop.physics.elasticity.materials import TransverselyIsotropic
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.solids import Solid
from voxprop.physics.elasticity.solves import AnyCell, Scan

SLAB = 2**16  # voxels
# Of the phases' largest coefficient. `tol` is relative to no less, since an expansion can be zero.
NEGLIGIBLE = 1e-2
# A change between two rounds is extrapolated with this margin, if the bound fell by so much.
MARGIN, LEAST_FALL = 10.0, 3.0
_I, _J = np.array([[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]])
_ENGINEERING = 1 + (_I != _J)
_ROWS = np.array([[0, 5, 4], [5, 1, 3], [4, 3, 2]])


class Reciprocity:
    """Follows a solve, and has the expansion that its latest solutions give.

    Attributes
    ----------
    tensors : list of ndarray, shape (3, 3)
        That of the region which was asked for, and that of a scan's other region. There are none
        if nothing needed a solve.
    """

    def __init__(self) -> None:
        self.tensors: list[np.ndarray] = []
        self._rounds: list[tuple[float, np.ndarray]] = []

    def prepare(
        self, solid: Solid, medium: Medium, order: Sequence[int], scan: Scan | None, on: Backend
    ) -> None:
        """The `medium` is the `solid` with its axes in this `order`. The host makes the sums."""
        self._medium = replace(medium, phase=on.get(medium.phase))
        self._back, self._on = np.argsort(order), on
        self._directions = None if solid.directions is None else medium.fields
        tensors, self._axial = [np.zeros((3, 3))], np.zeros(len(solid.materials) + 1, np.float32)
        for number, material in enumerate(solid.materials, 1):
            if solid.directions is not None and isinstance(material, TransverselyIsotropic):
                along, across = np.broadcast_to(material.alpha or 0.0, 2)
                tensors.append(across * np.eye(3))
                self._axial[number] = along - across
            else:
                tensors.append(material.expansion[np.ix_(order, order)])
        self._table = np.array(tensors)[:, _I, _J] * _ENGINEERING
        self._least = NEGLIGIBLE * max(abs(m.expansion).max() for m in solid.materials)
        windows: list[Sequence[np.ndarray]] = [[np.ones(n) for n in medium.phase.shape]]
        if scan:
            windows.insert(not scan.of_interior, scan.interior.window)
        self._regions = [(window, *self._loads(window, not scan)) for window in windows]

    def error(self, cell: AnyCell, energy_errors: np.ndarray) -> float:
        """Take the `tensors` from a cell's solutions, and estimate the first one's relative error.

        A case's equation is off by <error of the stress · (alpha - expansion)>, which is of first
        order. By Cauchy and Schwarz it is at most the root of the product of those two energies.
        That bound is hundreds of times too high, so from the second round on it only gives the
        rate at which the tensor's change is extrapolated.
        """
        strains = np.array([case.strain for case in cell.cases], float)
        stresses = np.empty((len(self._regions), *strains.shape))
        works, voxels = np.empty(stresses.shape[:2]), self._medium.phase.size
        for j, case in enumerate(cell.cases):
            cell.select(case)
            moved = self._on.get(cell.displacement(np.eye(len(strains))[j]))
            for i, (window, forces, stress) in enumerate(self._regions):
                planes = zip(*moved[:, *map(slice, forces.shape[1:])], *forces, strict=True)
                work = sum(float(np.multiply(each[:3], each[3:]).sum()) for each in planes)
                works[i, j], stresses[i, j] = work + strains[j] @ stress, cell.mean_stress(window)
        responses = strains.T @ np.linalg.pinv(stresses @ strains.T)
        found = self._table[1] + np.einsum("rij,rj->ri", responses, works) / voxels
        self.tensors = list((found / _ENGINEERING)[:, _ROWS[np.ix_(self._back, self._back)]])

        held = self._held(self._regions[0][0], found[0])
        energy = sum(float(np.sum(strain * stress, dtype=float)) for _, strain, stress in held)
        errors = np.sqrt(energy_errors.clip(0) * max(energy, 0) / voxels)
        bound = float(np.sqrt(1 / _ENGINEERING @ responses[0] ** 2) @ errors)
        error, tensor = bound, self.tensors[0]
        if earlier := [each for each in self._rounds if each[0] > LEAST_FALL * bound]:
            before, then = earlier[-1]
            error = min(bound, MARGIN * bound / before * float(np.linalg.norm(tensor - then)))
        self._rounds.append((bound, tensor))
        return error and error / max(float(np.linalg.norm(tensor)), self._least)

    def _loads(self, window: Sequence[np.ndarray], periodic: bool) -> tuple[np.ndarray, np.ndarray]:
        """The nodal forces of the thermal stress, and its sum. A case's work is linear in them.

        They are relative to the first solid's expansion, which a porous solid then has exactly.
        """
        shape, slopes = self._medium.phase.shape, self._medium.geometry[:3, None, None, None]
        forces, total = np.zeros((3, *np.add(shape, 1)), np.float32), np.zeros(6)
        for slab, _, stress in self._held(window, self._table[1]):
            total += stress.sum((1, 2, 3), float)
            for component, row in zip(forces, _ROWS, strict=True):
                corners = on_arrays(to_corners)((*stress[row] * slopes, 0, 0, 0, 0))  # type: ignore[arg-type, call-arg]
                for (i, j, k), force in zip(product((0, 1), repeat=3), corners, strict=True):
                    component[i:, j:, k:][slab, : shape[1], : shape[2]] += force
        for axis, nodes in enumerate(node_counts(shape, periodic), 1):
            along = np.moveaxis(forces, axis, 0)
            along[0] += along[nodes:].sum(0)  # where the grid wraps
            forces = np.moveaxis(along[:nodes], 0, axis)
        return forces, total

    def _held(
        self, window: Sequence[np.ndarray], expansion: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """By slab: the thermal strain beyond an `expansion`, under a window, and its stress."""
        x, y, z = ((along / along.mean()).astype(np.float32) for along in window)
        table, planes = (self._table - expansion).T.astype(np.float32), 1 + SLAB // y.size // z.size
        table[:, 0] = 0
        for slab in (slice(at, min(at + planes, len(x))) for at in range(0, len(x), planes)):
            strain = table[:, phase := self._medium.phase[slab]]
            if (n := self._directions) is not None:
                dyads = n[_I, slab] * n[_J, slab] * _ENGINEERING[:, None, None, None]
                strain += self._axial[phase] * dyads
            strain *= x[slab, None, None] * y[:, None] * z
            yield slab, strain, np.array(self._medium.stress(tuple(strain), slab))
