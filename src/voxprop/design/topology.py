"""Topology optimisation of a periodic cell: of a grey density first, then of the binary solid."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from voxprop.design import delivery
from voxprop.design.delivery import Delivered, deliver
from voxprop.design.densities import descend, random_start
from voxprop.design.geometry import Geometry, best_shift, surface
from voxprop.design.goal import Goal
from voxprop.design.pores import Drains
from voxprop.design.surface import adjusted
from voxprop.physics.elasticity.estimates.sensitivity import VariableCell
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import ThreadPool

BYTES_PER_VOXEL = 900 + delivery.BYTES_PER_VOXEL
_SHARPNESS = 2, 24
_GREY_STEPS, _GREY_STEPS_FOR_TARGET = 75, 30  # the second if there is no constraint
_BINARY_STEPS = 25
_DELIVERIES = 10  # solves of the surface, with rounds of flips between them
_DAMPING = 0.4  # the share of its distance to a target that a later correction leaves
_PATIENCE = 5  # rounds in which the distance to the goal must fall by a fifth
# Flips can thin a link but cannot make one, so the density is cut below one half, to keep them all.
# The links of a very soft cell are fainter still.
_CUT, _LOW_CUT = 0.45, 0.35
_COARSE_SIZE, _COARSE_FROM = 32, 40  # a larger cell takes its first steps on the coarse grid
# A flipped voxel at the surface changes the stiffness by these multiples of its derivative. They
# were fitted to solves before and after random flips.
_REMOVED, _ADDED = -2.5, 0.25
_MARGIN = 1e-3  # by which a constraint is aimed inside its limit, as the last solve is not exact
_WISH = 0.02  # the relative gain in the objective that a round of flips aims at


@dataclass(frozen=True)
class Rules:
    """The arguments of `design` that every cell of the search obeys."""

    size: int
    min_feature: int
    symmetry: str | None
    closed_pores: bool


def optimise(
    goal: Goal, rules: Rules, rng: np.random.Generator, pool: ThreadPool, progress: Progress
) -> Delivered:
    """The best cell from one random start."""
    size, min_feature = rules.size, rules.min_feature
    count = _GREY_STEPS if goal.objective or goal.constraints else _GREY_STEPS_FOR_TARGET
    sharpnesses = np.geomspace(*_SHARPNESS, count)
    grids = [(size, sharpnesses)]
    if size >= _COARSE_FROM:
        grids = [(_COARSE_SIZE, sharpnesses[: 2 * count // 3]), (size, sharpnesses[count // 2 :])]
    work, done = sum(n**3 * len(part) for n, part in grids) + size**3 * 2 * _BINARY_STEPS, 0

    waves, guided = min(2, size / min_feature / 5), goal.guarded()
    latest = random_start(rng, grids[0][0], goal.first_density(), waves)
    for edge, part in grids:
        geometry = Geometry(edge, max(2, round(min_feature * edge / size)), rules.symmetry)
        cell = VariableCell(geometry.shape, goal.solid, pool)
        start = ndimage.zoom(latest, edge / len(latest), order=1, mode="grid-wrap", grid_mode=True)
        start = start.ravel()[geometry.orbits.first]
        for variables in descend(guided, cell, geometry, start, part):
            latest, done = variables, done + edge**3
            progress(done / work)

    def advance() -> None:
        nonlocal done
        done += size**3
        progress(min(done / work, 1))

    found: list[Delivered] = []
    eroded, cut = geometry.level(latest).eroded, _CUT
    for _ in range(2):
        drains = None if rules.closed_pores else Drains(geometry)
        flips = _Flips(cell, geometry, drains, advance)
        found += _deliveries(goal, flips, geometry.network(eroded >= cut), rng, pool.size)
        best = min(found, key=lambda each: each.rank(goal))
        if not goal.missed(state := best.state):
            break
        most = goal.fraction_range()[1]
        cut = _cut_for(geometry, eroded, most) if state[21] > most else _LOW_CUT
    return best


def _cut_for(geometry: Geometry, eroded: np.ndarray, fraction: float) -> float:
    """The first cut that leaves at most this solid fraction, or else the one that leaves least."""
    for cut in np.arange(_CUT + 0.01, 1.02, 0.01).tolist():
        if geometry.solid(geometry.network(eroded >= cut)).mean() <= fraction:
            break
    return cut


def _deliveries(
    goal: Goal, flips: "_Flips", centres: np.ndarray, rng: np.random.Generator, threads: int
) -> Iterator[Delivered]:
    """Solve the cell's surface, and correct its voxels by what that shows, in turns.

    Only the first correction pursues an objective. The others mend what it left of the constraints.
    """
    geometry, shift = flips.geometry, np.zeros(3, int)
    centres = flips.drains.opened(centres) if flips.drains else centres
    for done in range(_DELIVERIES):
        solid = geometry.solid(centres)
        if done < 2:  # then it stays, since the surface differs a little where the faces cut it
            shift = best_shift(solid, shift, geometry.symmetry, rng)
        yield (found := deliver(goal, np.roll(solid, shift, (0, 1, 2)), threads))
        _, violation, cost = found.rank(goal)
        enough = done > (0 if goal.objective else 3) and not goal.missed(found.state)
        if goal.is_reached((violation, cost)) or (enough and not violation):
            return
        if done == _DELIVERIES - 1:
            return
        before, aim = centres, found.tightened(goal)
        if done and aim.target is not None:  # a few flips move the surface more than the voxels
            aim = replace(aim, target=aim.target + _DAMPING * (found.surface.matrix - aim.target))
            aim = replace(aim, within=aim.within / 2)
        centres = flips.corrected(aim, before, found.foretold, mend=done > 0)
        if centres is before:
            return


@dataclass(frozen=True)
class _Flips:
    """Changes to a binary cell that keep its rules. `advance` is called after each solve."""

    cell: VariableCell
    geometry: Geometry
    drains: Drains | None
    advance: Callable[[], None]

    def corrected(
        self,
        goal: Goal,
        centres: np.ndarray,
        foretold: Callable[[np.ndarray], np.ndarray],
        mend: bool,
    ) -> np.ndarray:
        """Solve the cell with true voids and flip voxels, in turns. Return the best centres.

        To `mend` is to flip few, since `foretold` errs a little on each, and to stop at the limits.
        """
        geometry, best, least, distances = self.geometry, None, (np.inf, np.inf), []
        free = geometry.orbits.are_first()
        for _ in range(_BINARY_STEPS):
            solid = geometry.solid(centres)
            stiffness, energies = self.cell.solve(solid.astype(np.float32), 3e-5, 200)
            state = foretold(np.append(stiffness, solid.mean()))
            if (rank := goal.rank(state, _MARGIN / 2)) < least or best is None:
                best, least, kept = solid, rank, centres
                residuals, effects = _effects(goal, state, solid.ravel(), energies)
                effects = np.stack([*map(geometry.orbits.sum, effects)])
                preference = self._preference(solid) * free.ravel()
                budget = np.count_nonzero(preference) // (128 if mend else 8) + mend
            else:
                failed = ((solid ^ best) & free).ravel()
                budget, preference = np.count_nonzero(failed) // 2, preference * ~failed
            self.advance()
            distances.append(least[0] or (0 if goal.objective else least[1]))
            earlier = distances[-_PATIENCE - 1] if len(distances) > _PATIENCE else np.inf
            if goal.is_reached(least) or distances[-1] > 0.8 * earlier > 0:
                break
            if mend and not distances[-1]:
                break
            model = residuals, goal.equalities, effects
            flipped = adjusted(kept, geometry.ball, *model, preference, int(budget))
            if np.array_equal(centres := self._by_the_rules(flipped, kept), kept):
                break
        return kept

    def _preference(self, solid: np.ndarray) -> np.ndarray:
        """Voxels that stick out go first, and dents are filled first, which keeps it smooth."""
        near = self.geometry.smoothed(solid.astype(np.float32))
        allowed = surface(solid) & ~self.drains.blocked if self.drains else surface(solid)
        return (np.exp(-10 * abs(near - 0.5)) * allowed).ravel()

    def _by_the_rules(self, flipped: np.ndarray, before: np.ndarray) -> np.ndarray:
        """With the images of each flip, and no closed pore if those are forbidden."""
        if self.geometry.symmetry:  # together, a flip and its images can cut a link
            images = self.geometry.centre_orbits.union(flipped ^ before)
            flipped = self.geometry.network(before ^ images)
        return self.drains.opened(flipped) if self.drains else flipped


def _effects(
    goal: Goal, state: np.ndarray, solid: np.ndarray, energies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The goal as weighted residuals, and what a flip of each voxel adds to them."""
    residuals, by_state = goal.linearised(state)
    if goal.objective:
        by_state[-1] /= abs(residuals[-1]) or 1
        residuals[-1] = _WISH
    # So heavy that the pull of the target or the objective cannot use up the margin.
    weight = np.sqrt(5 / _MARGIN * max(_WISH, math.hypot(*residuals[: goal.equalities])))
    limits = slice(goal.equalities, goal.equalities + len(goal.constraints))
    residuals[limits] = weight * (residuals[limits] + _MARGIN)
    by_state[limits] *= weight
    effects = by_state[:, :21].astype(np.float32) @ energies
    effects *= np.where(solid, _REMOVED, _ADDED).astype(np.float32)
    for row in np.flatnonzero(by_state[:, 21]):
        effects[row] += np.where(solid, -1, 1) * by_state[row, 21] / solid.size
    return residuals, effects
