"""What the tiles say of the whole scan: its value with an interval, profiles, and a trend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from voxprop.properties.tile_laws import Law, State, weighted_mean
from voxprop.volume.stored import Box

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Grid:
    """The states of tiles by name, and the tiles' `voxels`, each of shape (x, y, z)."""

    states: dict[str, np.ndarray]
    voxels: np.ndarray
    edges: Sequence[float]

    @classmethod
    def of(
        cls, states: Sequence[State], cuts: Sequence[np.ndarray], voxel: Sequence[float]
    ) -> Self:
        """From states in C order, of which some may be empty, and the tiles' ends on each axis."""
        voxels = np.einsum("i,j,k->ijk", *map(np.diff, cuts))
        names = dict.fromkeys(name for state in states for name in state)
        grids = {name: np.array([state.get(name) for state in states], float) for name in names}
        edges = [np.diff(ends).mean() * edge for ends, edge in zip(cuts, voxel, strict=True)]
        return cls({n: v.reshape(voxels.shape) for n, v in grids.items()}, voxels, edges)

    def joined(self, law: Law, part: Box = (slice(None),)) -> State:
        states = {name: values[part] for name, values in self.states.items()}
        return law.joined(states, self.voxels[part], self.edges)


class Check(NamedTuple):
    """Two neighbouring tiles along `axis`: their state as one box, and as joined from their own.

    `influence` is how much the whole rises if their states rise by a twentieth.
    """

    axis: int
    uncut: State
    joined: State
    influence: State

    @classmethod
    def of(cls, law: Law, grid: Grid, whole: State, pair: Box, uncut: State) -> Self:
        factors = np.ones(grid.voxels.shape)
        factors[pair] = 1.05
        raised = law.joined(
            {n: v * factors for n, v in grid.states.items()}, grid.voxels, grid.edges
        )
        influence = {name: raised[name] - value for name, value in whole.items()}
        return cls(int(np.argmax(factors[pair].shape)), uncut, grid.joined(law, pair), influence)


class CutError(NamedTuple):
    """In logarithms: the `shift` that undoes the cuts, their unsigned effects, and `chance`."""

    shift: float
    gross: float
    chance: float


def cut_error(name: str, checks: Sequence[Check], counts: Sequence[int]) -> CutError:
    """For one number of the state, on a grid of so many tiles. It is NaN if the checks cannot tell.

    A cut along the flow ends paths, and one across it joins them. Each check measures what one cut
    does, and counts by its influence. The effects of all cuts are added up.
    `chance` is Student's 95% for the cuts that were not checked.
    """
    shift, gross, variance, freedom = 0.0, 0.0, 0.0, 0
    for axis in (axis for axis, count in enumerate(counts) if count > 1):
        own = [[state.get(name) for state in each[1:]] for each in checks if each.axis == axis]
        pairs = np.array(own, float).reshape(-1, 3)
        uncut, joined, influence = pairs[np.isfinite(pairs).all(axis=1)].T
        if len(uncut) and np.allclose(uncut, joined, rtol=1e-9, atol=0):
            continue
        if (carries := joined != 0).any():  # a blocked pair has the others' mean weight
            weights = influence[carries] / joined[carries]
            weights = np.where(carries, influence / np.where(carries, joined, 1), weights.mean())
            uncut, joined = weights * uncut, weights * joined
        if not uncut.sum() * joined.sum() > 0:
            return CutError(0.0, math.nan, math.nan)
        # A cut that changes its two tiles by some share changes the whole by 2 / tiles of that.
        ratio, each = uncut.sum() / joined.sum(), 1 - 1 / counts[axis]
        shift, gross = shift + 2 * each * math.log(ratio), gross + 2 * each * abs(math.log(ratio))
        if len(uncut) > 1:
            scatter = (uncut - ratio * joined).var(ddof=1) / uncut.mean() ** 2
            unchecked = max(1 / len(uncut) - 1 / (each * math.prod(counts)), 0)
            variance, freedom = (
                variance + (2 * each) ** 2 * scatter * unchecked,
                freedom + len(uncut) - 1,
            )
    chance = stdtrit(freedom, 0.975) * math.sqrt(variance) if freedom else 0.0
    return CutError(shift, gross, min(chance, 100))


def whole_of(
    law: Law, grid: Grid, checks: Sequence[Check], tol: float
) -> tuple[dict[str, Any], dict[str, Interval]]:
    """The quantities of the whole, and their intervals, which are NaN where they are unknown.

    A mean is not corrected for the cuts, but its interval reaches the corrected value, and that of
    tiles in series.
    """
    state = grid.joined(law)
    errors = {name: cut_error(name, checks, grid.voxels.shape) for name in state}

    def at(side: int) -> dict[str, Any]:
        least = law.interaction[side > 0]
        # Cuts interact in the square of their effects, which was left out when they were added up.
        logs = (
            e.shift + side * np.nan_to_num(max(least, min(e.gross, 1)) * e.gross + e.chance + tol)
            for e in errors.values()
        )
        return law.quantities(law.scaled(state, dict(zip(state, map(math.exp, logs), strict=True))))

    def is_unknown(name: str) -> bool:
        opened = any(each.uncut.get(name) and each.joined.get(name) == 0 for each in checks)
        return math.isnan(errors[name].gross) if state[name] else opened

    means = {name: value if law.has_interval(name) else math.nan for name, value in state.items()}
    whole, lowest, highest = means if law.is_mean else at(0), at(-1), at(1)
    unknown, intervals = set(filter(is_unknown, state)), {}
    for name in filter(law.has_interval, whole):
        ends = [lowest[name], whole[name], highest[name]]
        if name in unknown or (not law.is_mean and any(map(law.has_interval, unknown))):
            ends = [math.nan]
        elif law.is_mean and not ((values := grid.states[name]) <= 0).any():
            ends.append(1 / weighted_mean(1 / values, grid.voxels))
        bounds = np.array(ends, float)
        intervals[name] = float(bounds.min()), float(bounds.max())
    return whole, intervals


def profile(law: Law, grid: Grid, axis: int, names: Sequence[str]) -> dict[str, np.ndarray]:
    """These quantities for each layer of tiles across an axis."""
    parts = ((slice(None),) * axis + (slice(n, n + 1),) for n in range(grid.voxels.shape[axis]))
    layers = [law.quantities(grid.joined(law, part)) for part in parts]
    return {name: np.array([layer.get(name) for layer in layers], float) for name in names}


class Trend(NamedTuple):
    """value = factor × fraction^exponent, by least squares on the logarithms of so many `tiles`."""

    factor: float
    exponent: float
    r_squared: float
    tiles: int


def trends(fraction: np.ndarray, quantities: Mapping[str, np.ndarray]) -> dict[str, Trend]:
    """For each quantity that is positive in three tiles or more, whose fractions differ."""
    found = {}
    for name, values in quantities.items():
        used = (fraction > 0) & (values > 0) & np.isfinite(values)
        x, y = np.log(fraction[used]), np.log(values[used])
        if len(x) > 2 and np.ptp(x) > 1e-6:
            exponent, offset = np.polyfit(x - x.mean(), y, 1)
            explained = exponent**2 * x.var() / y.var() if np.ptp(y) > 1e-12 else 1.0
            factor = np.exp(min(offset - exponent * x.mean(), 700))
            found[name] = Trend(float(factor), float(exponent), float(explained), len(x))
    return found
