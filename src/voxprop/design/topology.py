"""Topology optimisation of a periodic cell: of a grey density first, then of the binary solid."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from voxprop.design.densities import descend, random_start
from voxprop.design.geometry import Geometry, as_network, surface
from voxprop.design.goal import Goal
from voxprop.design.surface import adjusted
from voxprop.physics.elasticity.sensitivity import VariableCell
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import ThreadPool

BYTES_PER_VOXEL = 900
_SHARPNESS = 2, 24
_GREY_STEPS, _GREY_STEPS_FOR_TARGET = 75, 30  # the second if there is no constraint
_BINARY_STEPS = 25
# Flips can thin a link but cannot make one, so the density is cut below one half, to keep them all.
_CUT = 0.45
_COARSE_SIZE, _COARSE_FROM = 32, 40  # a larger cell takes its first steps on the coarse grid
# A flipped voxel at the surface changes the stiffness by these multiples of its derivative. They
# were fitted to solves before and after random flips.
_REMOVED, _ADDED = -2.5, 0.25
_MARGIN = 1e-3  # by which a constraint is aimed inside its limit, as the last solve is not exact
_WISH = 0.02  # the relative gain in the objective that a round of flips aims at


def optimise(
    goal: Goal,
    size: int,
    min_feature: int,
    rng: np.random.Generator,
    pool: ThreadPool,
    progress: Progress,
) -> np.ndarray:
    """The best solid from one random start, as a mask of shape (size, size, size)."""
    count = _GREY_STEPS if goal.objective or goal.constraints else _GREY_STEPS_FOR_TARGET
    sharpnesses = np.geomspace(*_SHARPNESS, count)
    grids = [(size, sharpnesses)]
    if size >= _COARSE_FROM:
        grids = [(_COARSE_SIZE, sharpnesses[: 2 * count // 3]), (size, sharpnesses[count // 2 :])]
    work, done = sum(n**3 * len(part) for n, part in grids) + size**3 * _BINARY_STEPS, 0

    latest, guided = random_start(rng, grids[0][0], goal.first_density()), goal.guarded()
    for edge, part in grids:
        geometry = Geometry(edge, max(2, round(min_feature * edge / size)))
        cell = VariableCell(geometry.shape, goal.solid, pool)
        start = ndimage.zoom(latest, edge / len(latest), order=1, mode="grid-wrap", grid_mode=True)
        for variables in descend(guided, cell, geometry, start, part):
            latest, done = variables, done + edge**3
            progress(done / work)

    centres = as_network(geometry.level(latest).eroded >= _CUT)
    for solid in _corrected(goal, cell, geometry, centres):
        best, done = solid, done + size**3
        progress(done / work)
    return best


def _corrected(
    goal: Goal, cell: VariableCell, geometry: Geometry, centres: np.ndarray
) -> Iterator[np.ndarray]:
    """Solve the binary cell with true voids and flip voxels, in turns. Yield the best so far."""
    best, least = None, (np.inf, np.inf)
    for _ in range(_BINARY_STEPS):
        solid = geometry.solid(centres)
        stiffness, energies = cell.solve(solid.astype(np.float32), 3e-5, 200)
        state = np.append(stiffness, solid.mean())
        if (rank := goal.rank(state, _MARGIN / 2)) < least or best is None:
            best, least, kept = solid, rank, centres
            residuals, effects = _effects(goal, state, solid.ravel(), energies)
            # Voxels that stick out go first, and dents are filled first, which keeps it smooth.
            near = geometry.smoothed(solid.astype(np.float32))
            preference = (np.exp(-10 * abs(near - 0.5)) * surface(solid)).ravel()
            budget = np.count_nonzero(preference) // 8
        else:
            failed = (solid ^ best).ravel()
            budget, preference = np.count_nonzero(failed) // 2, preference * ~failed
        yield best
        if goal.is_reached(least):
            return
        model = residuals, goal.equalities, effects
        centres = adjusted(kept, geometry.ball, *model, preference, budget)
        if np.array_equal(centres, kept):
            return


def _effects(
    goal: Goal, state: np.ndarray, solid: np.ndarray, energies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The goal as weighted residuals, and what a flip of each voxel adds to them."""
    residuals, by_state = goal.linearised(state)
    if goal.objective:
        by_state[-1] /= abs(residuals[-1]) or 1
        residuals[-1] = _WISH
    # So heavy that the pull of the target or the objective cannot use up the margin.
    weight = np.sqrt(5 / _MARGIN * max(_WISH, np.linalg.norm(residuals[: goal.equalities])))
    limits = slice(goal.equalities, goal.equalities + len(goal.constraints))
    residuals[limits] = weight * (residuals[limits] + _MARGIN)
    by_state[limits] *= weight
    effects = by_state[:, :21].astype(np.float32) @ energies
    effects *= np.where(solid, _REMOVED, _ADDED).astype(np.float32)
    for row in np.flatnonzero(by_state[:, 21]):
        effects[row] += np.where(solid, -1, 1) * by_state[row, 21] / solid.size
    return residuals, effects
