"""Sharing a list of elements or nodes among threads, though neighbours write to the same nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from voxprop.runtime.simd import LANES
from voxprop.runtime.threads import ThreadPool

THICKNESS = 4  # planes, so that two slabs of one colour share no node, nor any of the next level
SMALLEST = 4096  # items that are worth a slab
MOST = 256


class Colouring:
    """Slabs across x, alternately of two colours. Those of one colour can be worked on at once.

    `x` is each item's plane, in rising order. The slabs depend on that alone, and so no result
    depends on the number of threads. They begin at whole vectors, and there is one or an even
    number of them, which keeps the colours apart across a periodic seam.
    """

    def __init__(self, x: np.ndarray, pool: ThreadPool) -> None:
        count = MOST
        while count > 1:
            starts = np.arange(count) * len(x) // (count * LANES) * LANES
            if len(x) >= count * SMALLEST and np.diff(x[[*starts, -1]]).min() >= THICKNESS:
                break
            count //= 2
        self.bounds = [k * len(x) // (count * LANES) * LANES for k in range(count)] + [len(x)]
        self._pool = pool

    def colours(self) -> np.ndarray:
        """Each item's colour, 0 or 1."""
        sizes = np.diff(self.bounds)
        return np.repeat((np.arange(len(sizes)) % 2).astype(np.uint8), sizes)

    def clear(self, values: np.ndarray) -> None:
        """Zero an array that has a row for each item."""
        if len(self.bounds) <= 5:
            return values.fill(0)
        self._pool.share(len(values), lambda _, start, stop: values[start:stop].fill(0))

    def run(self, kernel: Callable[..., Any], *arguments: Any, backward: bool = False) -> list[Any]:
        """The results of `kernel(start, stop, *arguments)` on each slab, colour by colour."""
        bounds = self.bounds
        if len(bounds) == 2:
            return [kernel(*bounds, *arguments)]
        results: list[Any] = [None] * (len(bounds) - 1)
        for colour in (1, 0) if backward else (0, 1):

            def work(_: int, start: int, stop: int, colour: int = colour) -> None:
                for k in range(2 * start + colour, 2 * stop, 2):
                    results[k] = kernel(bounds[k], bounds[k + 1], *arguments)

            self._pool.share(len(results) // 2, work)
        return results
