"""A request for a design as a `Goal`, or the refusal of one that no cell can meet."""

import math
import os
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from voxprop.design.goal import Goal
from voxprop.design.objectives import Constraint, Objective, Where, constraints, read_target
from voxprop.errors import InputError
from voxprop.physics.elasticity.bounds import hashin_shtrikman
from voxprop.physics.elasticity.coordinates import relative_to
from voxprop.physics.elasticity.materials import VOID, Isotropic, are_plain, assign

Target = ArrayLike | str | os.PathLike[str]


def checked_goal(
    phases: Mapping[int, Isotropic],
    target: Target | None,
    within: float,
    objective: str | Objective | None,
    lowest: bool,
    where: Where,
) -> Goal:
    """The arguments are those of `design`."""
    if not are_plain(phases):
        raise InputError("a design is of an isotropic solid; give `phases` its label, E and nu")
    solids = {label: m for label, m in assign(phases, phases).items() if m.E}
    if len(solids) != 1 or 0 in solids:
        raise InputError(
            "a design has one solid, and void as label 0; give `phases` one other label"
        )
    if (target is None) == (objective is None):
        raise InputError("a design needs one aim; give either `target` or `objective`")
    if lowest and not isinstance(objective, str):
        raise InputError("`lowest` serves only the name of an objective; leave it out")
    if not 0 < within < 1:
        raise InputError(f"`within` is {within}; give a relative error between 0 and 1, as in 0.01")
    if isinstance(objective, str):
        objective = Objective.named(objective, lowest=lowest)
    limits = constraints(where)
    aim = objective.quantity if objective else None
    for quantity in filter(None, [aim, *(limit.quantity for limit in limits)]):
        quantity.require_elastic()

    goal = Goal(*solids.popitem(), _matrix(target), within, objective, limits)
    for low, high in product(limits, limits):
        if low.opposes(high) and low.is_lower_limit and low.limit >= high.limit:
            raise InputError(f"{low} and {high} leave no range between them; loosen one")
    for limit in limits:
        _check_limit(limit, goal.solid, goal.fraction_range()[1])
    if goal.target is not None:
        _check_target(goal.target, goal.solid, goal.fraction_range()[1])
    return goal


def _matrix(target: Target | None) -> np.ndarray | None:
    if target is None:
        return None
    try:
        is_file = isinstance(target, str | os.PathLike)
        matrix = read_target(Path(target)) if is_file else np.array(target, float)  # type: ignore[arg-type]
    except InputError:
        raise
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    Objective.closest_to(matrix)  # refuses what is no symmetric 6×6 matrix
    return (matrix + matrix.T) / 2


def _check_target(target: np.ndarray, solid: Isotropic, fraction: float) -> None:
    """Under any strain, a cell stores at most its solid fraction of the solid's energy."""
    softest, *_, needed = np.linalg.eigvalsh(relative_to(target, solid.matrix))
    if softest <= 1e-9 * needed:
        raise InputError(
            "the target is not positive definite, so some strain would cost no energy; give a "
            "tensor whose eigenvalues are all above 0"
        )
    if needed > fraction * (1 + 1e-6):
        raise InputError(
            f"the target is beyond the Voigt bound: it needs a solid fraction of at least "
            f"{needed:.3g}, and at most {fraction:g} is allowed; give a softer target in the unit "
            "of E, or a stiffer solid"
        )


def _check_limit(limit: Constraint, solid: Isotropic, fraction: float) -> None:
    """`fraction` is the most solid that is allowed."""
    quantity, source = limit.quantity, ""
    if quantity.is_solid_fraction:
        low, high = 0.0, 1.0
    elif quantity.constant == "nu_hill":
        low, high = -1.0, 0.5
    elif fraction <= 0:
        return
    elif quantity.constant == "K_hill":  # whatever the cell's symmetry
        mixture = {0: 1 - fraction, 1: fraction}, {0: VOID, 1: solid}
        low, high, source = 0.0, hashin_shtrikman(*mixture)["K"][1], "Hashin–Shtrikman"
    elif quantity.rises:
        low, high, source = 0.0, quantity(fraction * solid.matrix), "Voigt"
    elif quantity.constant:  # an anisotropic cell can have any Poisson's ratio
        low, high = -math.inf, math.inf
    else:  # both C and the Voigt bound less C are positive definite
        roots = np.sqrt(solid.matrix.diagonal())
        middle, reach = quantity(solid.matrix), quantity(np.outer(roots, roots))
        low, high, source = (
            fraction * (middle - reach) / 2,
            fraction * (middle + reach) / 2,
            "Voigt",
        )
    if limit.limit >= high if limit.is_lower_limit else limit.limit <= low:
        why = f"by the {source} bound at a solid fraction of {fraction:g}, " if source else ""
        raise InputError(
            f"{limit} cannot hold: {why}{quantity.name} lies between {low:.4g} and {high:.4g}; "
            "loosen `where`"
        )
