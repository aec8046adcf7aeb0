"""From six load cases on a cell to its stiffness, and when to stop solving each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.load_cases import LoadCase
from voxprop.physics.elasticity.tensors import relax
from voxprop.physics.linalg.cg import ROUNDING, Spectrum, System, conjugate_gradients
from voxprop.runtime.progress import Progress, converged_share

# Above this condition number of the window's strains, they do not determine a tensor.
CONDITION_LIMIT = 20.0


class AnyCell(System, Protocol):
    """A `cell.Cell`, which says what each method does, or its like in another form.

    Voids need no field. Of `means` only the stress, row 1, is read, and of `displacement` only the
    nodes of solid voxels: n + 1 along an axis with held faces, and any finite value elsewhere. Of
    `energies`, only those between cases that hold the same faces are read.
    """

    cases: Sequence[LoadCase]

    def select(self, case: LoadCase) -> None: ...
    def energies(self) -> np.ndarray: ...
    def means(self, window: Sequence[np.ndarray]) -> np.ndarray: ...
    def displacement(self, weights: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Solution:
    matrix: np.ndarray
    error: float
    steps: tuple[int, ...]


def stiffness_from_energies(
    cell: AnyCell, spectrum: Spectrum, carried: np.ndarray, tol: float, progress: Progress
) -> Solution:
    """The stiffness of a periodic cell, from the mutual energies of its solutions.

    The error of that matrix is positive semi-definite with the solutions' excess energies on its
    diagonal, so their sum bounds its Frobenius norm. Each load case gets a sixth of the allowance.
    The norm of the tensor is not known until the end: the diagonal so far stands in for it.
    """
    steps, excesses = [0] * 6, np.zeros(6)
    ceiling = math.inf
    while True:
        squares = 0.0
        for done, case in enumerate(np.argsort(-carried.diagonal(), kind="stable")):
            cell.select(cell.cases[case])
            for energy, excesses[case] in conjugate_gradients(cell, spectrum):
                steps[case] += 1
                norm = min(ceiling, math.sqrt(squares + energy**2))
                progress((done + converged_share(excesses[case] / norm, tol / 6)) / 6)
                if excesses[case] <= tol / 6 * (norm - excesses[case]):
                    break
            squares += energy**2
        matrix = relax(cell.energies(), carried)
        norm = float(np.linalg.norm(matrix))
        # Relaxing may have taken away so much that the allowance was too generous.
        if excesses.sum() <= tol * norm or ceiling <= norm:
            return Solution(matrix, float(excesses.sum() / norm), tuple(steps))
        ceiling = norm / 2


def stiffness_under_window(
    cell: AnyCell,
    spectrum: Spectrum,
    carried: np.ndarray,
    window: Sequence[np.ndarray],
    tol: float,
    progress: Progress,
) -> Solution:
    """The stiffness <stress> <strain>^-1 of the part of a cell under a window, symmetrised.

    These means are first order in the solution's error, so the energy does not bound theirs. A
    load case stops when they have stayed within the tolerance over the last quarter of its steps.
    """
    cases = np.flatnonzero(carried.diagonal() > 0.5).tolist()
    steps, errors, columns = [0] * 6, [], []
    squares = 0.0
    for done, case in enumerate(cases):
        cell.select(cell.cases[case])
        history = []
        error = ROUNDING**0.5
        for energy, excess in conjugate_gradients(cell, spectrum):
            steps[case] += 1
            progress((done + converged_share(excess / energy, tol**1.5)) / len(cases))
            if excess > 30 * tol * energy:
                continue  # too early to be worth a look
            history.append(cell.means(window)[:, cases])
            if len(history) >= (recent := 3 + steps[case] // 4):
                strain, stress = np.linalg.norm(history[-1], axis=1)
                scale = strain * np.array([1, math.sqrt(squares + (stress / strain) ** 2)])
                drift = np.linalg.norm(np.array(history[-recent:]) - history[-1], axis=2) / scale
                # Stiff padding may hold most of the energy and converge first: compare the excess
                # with the energy under the window too.
                small = excess <= tol * strain * stress
                if small and drift.sum(1).max() <= tol / math.sqrt(6):
                    error = drift.sum(1).max()
                    break
        columns.append(cell.means(window)[:, cases])
        strain, stress = np.linalg.norm(columns[-1], axis=1)
        squares += (stress / strain) ** 2
        errors.append(error)

    strains, stresses = np.moveaxis(np.array(columns), 0, 2)
    block = np.linalg.lstsq(strains.T, stresses.T)[0]
    block = (block + block.T) / 2
    if np.linalg.cond(strains) > CONDITION_LIMIT or np.linalg.eigvalsh(block)[0] <= 0:
        raise InputError(
            "the middle of the volume is too small or too loosely connected to define a stiffness; "
            'use a larger volume, or `boundary="periodic"` if it is a unit cell'
        )
    matrix = np.zeros((6, 6))
    matrix[np.ix_(cases, cases)] = block
    return Solution(matrix, float(np.linalg.norm(errors)), tuple(steps))
