"""Inverse design: from the stiffness that is wanted to a cell that has it."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from voxprop.design.feasibility import Target, checked_goal
from voxprop.design.objectives import Objective, Where
from voxprop.design.result import Design, judged
from voxprop.design.symmetry import check_symmetry
from voxprop.errors import InputError
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.runtime.memory import require_memory
from voxprop.runtime.progress import Progress, part_of
from voxprop.runtime.threads import ThreadPool, thread_count
from voxprop.structures.sampling import MIN_SIZE, require_whole, stream

STARTS = 3
WITHIN, MIN_FEATURE = 0.01, 3


def design(
    phases: Mapping[int, Isotropic],
    *,
    size: int = 32,
    target: Target | None = None,
    within: float = WITHIN,
    objective: str | Objective | None = None,
    lowest: bool = False,
    where: Where = (),
    min_feature: int = MIN_FEATURE,
    symmetry: str | None = None,
    closed_pores: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Design:
    """Design a periodic cell of one solid, by topology optimisation.

    Parameters
    ----------
    phases : dict of int to Isotropic
        The solid, under the label that it gets. Label 0 is void.
    size : int
        Voxels along each edge of the cell, 16 or more.
    target : array of shape (6, 6), or a file of one
        The Voigt stiffness to reach, in the unit of `E`. Give this or `objective`.
    within : float
        The relative error, in the Frobenius norm, up to which the target counts as met.
    objective : str or Objective
        What to maximise, such as `K_hill`, `E_z`, `nu_xy` or `solid_fraction`.
    lowest : bool
        Minimise the objective that is named.
    where : str or list of str
        Constraints, such as `solid_fraction<=0.3`. They come before the target or the objective.
    min_feature : int
        The diameter, in voxels, of a ball that can reach every part of the solid from inside.
    symmetry : {"mirror", "cubic"}, optional
        Mirror the cell in its three middle planes; with "cubic" its three axes are alike too.
    closed_pores : bool
        With False, every pore is open to the void that runs through the repeated cell.
    seed : int
        Picks the random start. The same arguments give the same cell.
    threads : int, optional
        The default is all cores.
    progress : callable, optional
        Is called with the share of the work that is done.

    Returns
    -------
    Design
        The binary cell as `volume`, and the stiffness of the surface that its STL file has, solved
        at twice the resolution. A goal that was not reached raises nothing, and is in `missed`.

    Raises
    ------
    InputError
        Also if a bound shows that no cell can meet the target or the constraints.

    References
    ----------
    Sigmund (1994), doi:10.1016/0020-7683(94)90154-6, for inverse homogenisation.
    """
    from voxprop.design import geometry, topology  # these load FFTW and numba

    goal = checked_goal(phases, target, within, objective, lowest, where)
    check_symmetry(symmetry, goal.target, within)
    require_whole("size", size, MIN_SIZE)
    require_whole("minimum feature size", min_feature, 2)
    require_whole("seed", seed, 0)
    if 4 * min_feature > size:
        raise InputError(
            f"features of {min_feature} voxels are over a quarter of the cell; lower `min_feature` "
            "or raise `size`"
        )
    strut = len(np.unique(geometry.ball(min_feature)[:, :2], axis=0)) / size**2
    if goal.fraction_range()[1] < strut:
        raise InputError(
            f"one strut across the cell already has a solid fraction of {strut:.3g}; allow more "
            "in `where`, lower `min_feature` or raise `size`"
        )
    require_memory((size,) * 3, topology.BYTES_PER_VOXEL, "lower `size`")

    found, rules = [], topology.Rules(size, min_feature, symmetry, closed_pores)
    # Sums in BLAS depend on its thread count, and the optimisation would magnify the difference.
    with (
        ThreadPool(min(thread_count(threads), 1 + size**3 // 50_000)) as pool,
        threadpool_limits(1),
    ):
        for start in range(STARTS):
            # The first start is usually the last, so it gets most of the bar.
            rng, rest = stream("design", seed, start), 0.2**start
            report = _within(part_of(progress), 1 - rest, 0.8 * rest)
            found.append(topology.optimise(goal, rules, rng, pool, report))
            if not goal.missed(found[-1].state):
                break
    part_of(progress)(1.0)
    search: dict[str, object] = {"min_feature": int(min_feature), "seed": int(seed)}
    search |= {"symmetry": symmetry} if symmetry else {}
    search |= {} if closed_pores else {"closed_pores": "forbidden"}
    best = min(found, key=lambda each: each.rank(goal))
    return judged(goal, best, search | {"starts": len(found)}, closed_pores)


def _within(progress: Progress, done: float, part: float) -> Progress:
    return lambda share: progress(done + part * share)
