"""The kernels of `multigrid`'s cycle, on its levels end to end.

Gauss-Seidel runs forwards on the way down, and backwards on the way up. A large first level is cut
into strips of consecutive nodes. No two even strips touch, nor two odd ones, so threads can sweep
all of one kind at once.
"""

import numpy as np

from voxprop.runtime.jit import kernel

FORWARDS, RESTRICT, PROLONG, BACKWARDS = range(4)


def strips(
    starts: np.ndarray, columns: np.ndarray, parents: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """The first level's strips, as [parity, strip, start or stop]; empty if it has too few."""
    for count in 32, 16, 8, 4:
        cuts = np.arange(count + 1) * ends[1] // count
        if _apart(starts, columns, parents, ends, cuts):
            return np.stack([cuts[:-1], cuts[1:]], 1).reshape(-1, 2, 2).swapaxes(0, 1).copy()
    return np.empty((0, 0, 2), int)


@kernel
def _apart(
    starts: np.ndarray, columns: np.ndarray, parents: np.ndarray, ends: np.ndarray, cuts: np.ndarray
) -> bool:
    """Whether strips of one parity share no link and no parent."""
    owners = np.full((2, ends[2] - ends[1]), -1, np.int8)
    for strip in range(len(cuts) - 1):
        start, stop = cuts[strip], cuts[strip + 1]
        for other in columns[starts[start] : starts[stop]]:
            outside = not start <= other < stop
            if outside and (np.searchsorted(cuts, other, "right") - 1 - strip) % 2 == 0:
                return False
        for parent in parents[start:stop]:
            if parent < ends[2]:  # the spare node's load is never used
                if 0 <= owners[strip % 2, parent - ends[1]] != strip:
                    return False
                owners[strip % 2, parent - ends[1]] = strip
    return True


@kernel
def _sweep(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    parents: np.ndarray,
    load: np.ndarray,
    x: np.ndarray,
    stage: int,
    boost: float,
    start: int,
    stop: int,
) -> None:
    def inflow(node: int) -> float:
        flow = load[node]
        for at in range(starts[node], starts[node + 1]):
            flow += weights[np.uint64(at)] * x[columns[np.uint64(at)]]
        return flow

    def relax(node: int) -> None:
        # A piece that touches no fixed node ends as one node without a diagonal.
        x[node] = inflow(node) * (1 / diagonal[node] if diagonal[node] else 0.0)

    if stage == FORWARDS:
        for node in range(start, stop):
            relax(node)
    elif stage == RESTRICT:
        for node in range(start, stop):
            load[parents[node]] += inflow(node) - diagonal[node] * x[node]
    elif stage == PROLONG:
        for node in range(start, stop):
            x[node] += boost * x[parents[node]]
    else:
        for node in range(stop - 1, start - 1, -1):
            relax(node)


@kernel
def sweep_strips(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    parents: np.ndarray,
    load: np.ndarray,
    x: np.ndarray,
    stage: int,
    boost: float,
    spans: np.ndarray,
) -> None:
    for start, stop in spans:
        _sweep(starts, columns, weights, diagonal, parents, load, x, stage, boost, start, stop)


@kernel
def cycle(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    parents: np.ndarray,
    load: np.ndarray,
    x: np.ndarray,
    ends: np.ndarray,
    moves: np.ndarray,
    boost: float,
) -> None:
    """Make the `moves`. A correction from two visits below is enlarged by `boost`."""
    for level, visits in moves:
        start, stop = ends[level], ends[level + 1]
        if not visits:
            load[stop : ends[level + 2]] = x[stop : ends[level + 2]] = 0
        first, factor = PROLONG if visits else FORWARDS, boost if visits == 2 else 1.0
        for stage in range(first, first + 2):
            _sweep(starts, columns, weights, diagonal, parents, load, x, stage, factor, start, stop)
