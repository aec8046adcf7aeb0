"""The first stage of a design: a grey density, which sharpens step by step (SIMP)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from voxprop.design.geometry import Geometry, Level
from voxprop.design.goal import Goal
from voxprop.design.steps import Linearised, step
from voxprop.physics.elasticity.estimates.sensitivity import VariableCell

_PENALTY, _FLOOR = 3, 1e-4  # the stiffness is the density to this power, and never below the floor
_MOVE = 0.15  # the most that a variable changes in a step
_DESCENT = {"target": 0.04, "objective": 0.1}  # its typical change along the slope
_GREY_WEIGHT = 0.1  # of the penalty on grey voxels, beside an objective


class Evaluation(NamedTuple):
    """A state, as `Goal` has it, and what its derivatives are made from.

    `energies`, shape (21, voxels), are the stiffness's derivatives by each voxel's modulus.
    `density` is flat, and `slope` is its derivative by the level.
    """

    state: np.ndarray
    level: Level
    energies: np.ndarray
    density: np.ndarray
    slope: np.ndarray


def evaluate(
    cell: VariableCell,
    geometry: Geometry,
    variables: np.ndarray,
    sharpness: float,
    tol: float = 1e-3,
    steps: int = 20,
) -> Evaluation:
    """The density is a smooth step of the level (Wang, Lazarov and Sigmund 2011).

    A few steps of the solver are enough, since each solve goes on from the last.
    """
    level = geometry.level(variables)
    curve, height = np.tanh(sharpness * (level.opened - 0.5)), 2 * float(np.tanh(sharpness / 2))
    density, slope = (0.5 + curve / height).clip(0, 1), sharpness / height * (1 - curve**2)
    stiffness, energies = cell.solve(_FLOOR + (1 - _FLOOR) * density**_PENALTY, tol, steps)
    state = np.append(stiffness, density.mean(dtype=float))
    return Evaluation(state, level, energies, density.ravel(), slope.ravel())


def derivatives(geometry: Geometry, at: Evaluation, by_state: np.ndarray) -> np.ndarray:
    """By the variables, shape (n, voxels), from derivatives by the state, shape (n, 22)."""
    by_state = by_state.astype(np.float32)
    by_level = by_state[:, :21] @ at.energies
    by_level *= (1 - _FLOOR) * _PENALTY * at.density ** (_PENALTY - 1) * at.slope
    for row in np.flatnonzero(by_state[:, 21]):
        by_level[row] += by_state[row, 21] / at.slope.size * at.slope
    return geometry.by_variables(at.level, by_level)


def descend(
    goal: Goal,
    cell: VariableCell,
    geometry: Geometry,
    variables: np.ndarray,
    sharpnesses: np.ndarray,
) -> Iterator[np.ndarray]:
    """Take a step at each sharpness, and yield the variables after it.

    A variable that turns back gets a tighter move limit, as in the method of moving asymptotes.
    """
    limit = np.full(variables.size, _MOVE, np.float32)
    last, length = np.zeros_like(limit), _DESCENT["objective" if goal.objective else "target"]
    for sharpness in sharpnesses.tolist():
        at = evaluate(cell, geometry, variables, sharpness)
        model = _linearised(goal, geometry, at)
        here = variables.ravel()
        change = step(model, np.maximum(-limit, -here), np.minimum(limit, 1 - here), length)
        limit *= np.where(change * last < 0, 0.6, 1.2)
        limit, last = limit.clip(0.01, _MOVE), change
        variables = geometry.orbits.mean(variables + change.reshape(variables.shape))
        if _contrast(at.density) < min(0.08 * sharpness, 0.6):
            # A uniform grey is a local optimum of the bulk modulus, so it is kept from forming.
            variables = (variables + 0.2 * (variables - variables.mean())).clip(0, 1)
        yield variables


def _contrast(density: np.ndarray) -> float:
    """From 0 if it is uniform to 1 if it is binary."""
    mean = float(density.mean())
    return float(density.std() + 1e-3) / (np.sqrt(mean * (1 - mean)) + 1e-3)


def _linearised(goal: Goal, geometry: Geometry, at: Evaluation) -> Linearised:
    """Grey voxels are penalised, or a soft design would rest on them and fall apart when cut.

    Many cells have a target's stiffness, so the solid is penalised too, which picks a light one.
    """
    terms, by_state = goal.linearised(at.state)
    rows = derivatives(geometry, at, by_state)
    penalty = (np.tanh(8 * (0.5 - at.level.opened.ravel())) + (goal.objective is None)) * at.slope
    slope = _unit(geometry.by_variables(at.level, penalty[None])[0])
    if goal.objective:
        return Linearised(terms[:-1], rows[:-1], 0, _unit(rows[-1]) + _GREY_WEIGHT * slope)
    return Linearised(terms, rows, goal.equalities, slope)


def _unit(vector: np.ndarray) -> np.ndarray:
    vector = vector / (abs(vector).max() or 1)  # so that no square leaves single precision
    return vector / (np.linalg.norm(vector) or 1)


def random_start(rng: np.random.Generator, size: int, mean: float, waves: float = 2) -> np.ndarray:
    """A random field of about so many waves an edge."""
    along = (np.fft.fftfreq(size, 1 / size) / waves) ** 2
    squared = along[:, None, None] + along[:, None] + along
    spectrum = np.fft.fftn(rng.standard_normal((size,) * 3)) * np.exp(-squared) * (squared > 0)
    field = np.fft.ifftn(spectrum).real
    return (mean + 0.15 * field / field.std()).clip(0, 1).astype(np.float32)
