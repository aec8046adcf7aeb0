"""A design within one generator's family, by Optuna's search over its parameters."""

import inspect
import math
from importlib import import_module
from typing import Any

import numpy as np
import optuna

from voxprop import structures
from voxprop.design.delivery import BYTES_PER_VOXEL, KEPT, deliver, solve, state_of
from voxprop.design.goal import Goal
from voxprop.design.result import Design, judged
from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.runtime.memory import require_memory
from voxprop.runtime.progress import Progress, part_of
from voxprop.structures import lattices, tpms
from voxprop.structures.sampling import MIN_SIZE, is_porous_network, require_whole, stream

_VARIANTS = 32  # of the long arrays
_ANGLES = 5, 35
# Optuna's sampler heeds only the order of the values. A cost's asinh is below 711.
_INFEASIBLE, _NO_NETWORK = 1e3, 1e12


class _Suggesting(np.random.Generator):
    """Random numbers for a family's `draw`, of which a trial chooses those for up to three values.

    So the search covers the ranges that the generator draws from, whatever its parameters are.
    Longer arrays, such as the places of nodes, come from the stream `rest`.
    """

    def __init__(self, trial: optuna.Trial, rest: np.random.Generator) -> None:
        super().__init__(rest.bit_generator)
        self._trial, self._rest, self._count = trial, rest, 0

    def random(self, size: Any = None, *_: Any, **__: Any) -> Any:
        shares = np.empty(() if size is None else size)
        if shares.size > 3:
            return self._rest.random(size)
        for place in np.ndindex(shares.shape):
            self._count += 1
            shares[place] = self._trial.suggest_float(f"draw {self._count}", 0, 1 - 1e-9)
        return shares[()]

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + (high - low) * self.random(size)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return np.floor(self.uniform(low, high + endpoint, size)).astype(dtype)


def families() -> list[str]:
    """Those that have parameters of their own, and are no mixture of others."""
    drawn = [name for name in structures.FAMILIES if hasattr(_module(name), "draw")]
    return [*drawn, *structures.LATTICES]


def search_family(
    goal: Goal,
    family: str,
    size: int,
    trials: int,
    seed: int,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Design:
    """The best of up to `trials` cells, which a tree-structured Parzen estimator proposes.

    A cell's surface is solved only if its voxels, softened as the best cell's are, would win.
    """
    if family not in families():
        raise InputError(f"there is no family {family!r}; choose one of {', '.join(families())}")
    require_whole("size", size, MIN_SIZE)
    require_whole("seed", seed, 0)
    require_memory((size,) * 3, BYTES_PER_VOXEL, "lower `size`")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=int(stream(family, seed, 0).integers(2**31)))
    study, best, chosen = optuna.create_study(sampler=sampler), None, {}
    for done in range(1, trials + 1):
        parameters, solid = _cell(trial := study.ask(), family, size, seed)
        value = _NO_NETWORK
        if is_porous_network(solid):
            if best:
                aim = best.tightened(goal, KEPT)
                violation, cost = aim.rank(best.foretold(state_of(solve(goal, solid, threads))))
            if not best or (violation, cost) < best.rank(goal)[1:]:
                _, violation, cost = rank = (cell := deliver(goal, solid, threads)).rank(goal)
                if not best or rank < best.rank(goal):
                    best, chosen = cell, parameters
            value = _INFEASIBLE + math.asinh(violation) if violation else math.asinh(cost)
        study.tell(trial, value)
        part_of(progress)(done / trials)
        if best and goal.is_reached(best.rank(goal)[1:]):
            break
    if best is None:
        raise InputError(
            f"none of {trials} {family} cells was one porous network; raise `size` or `trials`"
        )
    search = {"family": family, "parameters": chosen, "trials": done, "seed": seed}
    return judged(goal, best, search)


def _cell(trial: optuna.Trial, family: str, size: int, seed: int) -> tuple[dict, np.ndarray]:
    """The parameters that the trial chose, by name, and their solid without its loose pieces."""
    if family in structures.LATTICES:
        rng = _Suggesting(trial, stream(family, seed, 0))
        own: dict[str, Any] = {"solid_fraction": lattices.draw(rng, size, family).solid_fraction}
        if "form" in lattices.options_of(family):
            own["form"] = str(rng.choice(tpms.FORMS))
        if "angle" in lattices.options_of(family):
            own["angle"] = rng.uniform(*_ANGLES)
        return own, pieces(lattices.build(lattices.Parameters(family, **own), size)).percolating()
    module = _module(family)
    rest = stream(family, seed, trial.suggest_categorical("variant", range(_VARIANTS)))
    parameters = module.draw(_Suggesting(trial, rest), size)
    placing = [rest] * ("rng" in inspect.signature(module.build).parameters)
    arrays = {name: np.asarray(value) for name, value in parameters._asdict().items()}
    own = {name: a.tolist() for name, a in arrays.items() if a.size <= 3 and a.dtype != object}
    return own, pieces(module.build(parameters, size, *placing)).percolating()


def _module(family: str) -> Any:
    return import_module(f"{structures.__name__}.{family}")
