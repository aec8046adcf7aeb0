"""Callbacks that hear what share of a piece of work is done."""

import math
from collections.abc import Callable

Progress = Callable[[float], object]


def part_of(progress: Progress | None, done: int = 0, count: int = 1) -> Progress:
    """The callback for the next of `count` equal parts, of which so many are `done`."""
    return lambda share: progress and progress((done + share) / count)


def converged_share(error: float, tol: float) -> float:
    """How far an iteration has come, if its relative error falls geometrically from 1 to `tol`."""
    return math.log(min(1.0, max(error, tol))) / math.log(tol)
