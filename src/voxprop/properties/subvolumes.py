"""How a result varies between parts of a volume, which tells whether it is an RVE."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from voxprop.errors import ConvergenceError, InputError
from voxprop.properties import sample
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume.core import Volume

DIVISIONS = (4, 3, 2)
SMALLEST_EDGE = 12
MOST_PARTS = 8
LARGE_ENOUGH = 0.05
# The solver's error then stays far below that, and costs about half the steps.
PART_TOLERANCE = 1e-2

Values = Mapping[str, float | None]


@dataclass(frozen=True, eq=False)
class Parts:
    """Results on separate boxes of one shape, of which `tiles` fit in the whole. NaN is none.

    `starts` has each box's first voxel in the image.
    """

    shape: tuple[int, ...]
    tiles: int
    values: dict[str, np.ndarray]
    starts: Sequence[Sequence[int]] = ()

    def standard_error(self, name: str) -> float:
        """Of the whole volume's value, if boxes of this size are independent samples."""
        found = self.values[name]
        return float(found.std(ddof=1)) / math.sqrt(self.tiles)


def boxes(shape: Sequence[int], division: int) -> tuple[list[tuple[slice, ...]], int]:
    """Up to eight boxes that do not overlap, and how many would fit. A thin axis stays whole."""
    cuts = [division if size >= division * SMALLEST_EDGE else 1 for size in shape]
    tiles = list(product(*map(range, cuts)))
    chosen = np.random.default_rng(0).permutation(len(tiles))[:MOST_PARTS]
    edges = [size // cut for size, cut in zip(shape, cuts, strict=True)]
    return [
        tuple(slice(i * edge, (i + 1) * edge) for i, edge in zip(tiles[tile], edges, strict=True))
        for tile in sorted(chosen)
    ], len(tiles)


@dataclass(frozen=True, eq=False)
class Sampling:
    """Some quantities of the `whole`, and the same on `parts` of it, the largest last."""

    whole: dict[str, float]
    parts: list[Parts]

    def uncertainty(self) -> dict[str, float]:
        """Of each quantity that the whole or any large part has: relative, and NaN if unknown.

        It is twice the largest parts' standard error, or the distance from their mean to the whole
        if that is more: parts that agree with each other but not with the whole are too small.
        """
        if not self.parts:
            return dict.fromkeys(self.whole, math.nan)
        found, largest = {}, self.parts[-1]
        for name, whole in self.whole.items():
            values = largest.values[name]
            if math.isfinite(whole) and np.isfinite(values).all():
                error = max(2 * largest.standard_error(name), abs(float(values.mean()) - whole))
                found[name] = error / abs(whole) if whole else math.inf if error else 0.0
            elif math.isfinite(whole) or np.isfinite(values).any():
                found[name] = math.nan
        return found

    def record(self, voxel_size: Sequence[float]) -> list[dict[str, object]]:
        """For JSON: each size of box, in voxels and lengths, with the boxes' starts and values."""
        return [{"size": np.multiply(part.shape, voxel_size), **vars(part)} for part in self.parts]

    def worst(self) -> float:
        return float(np.max([0.0, *self.uncertainty().values()]))

    def verdict(self) -> str:
        """Whether the sample is a representative volume element, as a sentence."""
        if not self.parts:
            return f"Unknown: no edge has the {2 * SMALLEST_EDGE} voxels that a division needs."
        if names := [name for name, u in self.uncertainty().items() if not u <= LARGE_ENOUGH]:
            return (
                f"Probably not, for {', '.join(names)}: the sampling uncertainty is over "
                f"{LARGE_ENOUGH:.0%} or unknown. Use a larger volume, or the mean of several."
            )
        return f"Yes, for {LARGE_ENOUGH:.0%} accuracy."


def spread(
    volume: Volume,
    names: Sequence[str],
    measure: Callable[[Volume], Values],
    progress: Progress | None = None,
) -> list[Parts]:
    """`measure` on quarters, thirds and halves of each edge: about 1.5 times the whole's work.

    Of a masked sample these are parts of the largest box inside it.
    """
    found, volume = [], sample.box_inside(volume)
    for done, division in enumerate(DIVISIONS):
        chosen, tiles = boxes(volume.labels.shape, division)
        if tiles < 2:
            continue
        results: list[Values] = []
        starts = []
        for box in chosen:
            part = sample.part(volume, box, part="box")
            starts.append(part.region.start if part.region else ())
            try:
                results.append(measure(part))
            except (InputError, ConvergenceError):  # as on a part with too little of a phase
                results.append({})
            part_of(progress, done, len(DIVISIONS))(len(results) / len(chosen))
        table = np.array([[result.get(name) for result in results] for name in names], float)
        table[np.isinf(table)] = np.nan
        values = dict(zip(names, table, strict=True))
        found.append(Parts(part.labels.shape, tiles, values, starts))
    return found
