"""The error that the voxels cause, from the same measurement on voxels of twice the size."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from voxprop.errors import ConvergenceError, InputError
from voxprop.morphology.sections import smallest_cell
from voxprop.physics.boundary import without_repeats
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import GRAIN, ThreadPool, thread_count
from voxprop.volume.core import Volume
from voxprop.volume.region import Region

if TYPE_CHECKING:
    from voxprop.properties.result import Result

SMALLEST_EDGE = 12
COARSE_TOLERANCE = 3e-3  # below every floor
DOUBT = 0.1  # of the gap between two phases' greys, on either side of its middle
_FINER = "Smaller voxels would reduce it: a finer scan, less binning, or more voxels for a mesh."


class Margin(NamedTuple):
    """A property's resolution uncertainty is `slope` × D + `floor`.

    D is the root mean square of 1 − coarse / fine over a group of `Result.compared`. With
    `exact_on_layers`, the solver makes no error on flat layers, whose uncertainty is then 0.
    """

    slope: float
    floor: float
    exact_on_layers: bool = False

    def shares(self, changes: Mapping[str, float]) -> dict[str, float]:
        return {name: self.slope * change + self.floor for name, change in changes.items()}


CONDUCTION = {"smooth": Margin(0.8, 0.005, True), "stepped": Margin(1.8, 0.01, True)}
ELASTICITY = Margin(1.25, 0.02, True)
STOKES = Margin(0.25, 0.04)


def conduction_margin(options: Mapping[str, Any]) -> Margin:
    return CONDUCTION[options["surface"]]


@dataclass(frozen=True)
class Resolution:
    """The relative uncertainty from the `voxels` and from a grey image's `threshold`, by group.

    A group that could not be measured is NaN. `remark` says why, or what else stands out.
    """

    voxels: Mapping[str, float] = field(default_factory=dict)
    threshold: Mapping[str, float] = field(default_factory=dict)
    remark: str = ""
    remedy: str = _FINER

    def by_group(self) -> dict[str, float]:
        return {name: math.hypot(v, self.threshold.get(name, 0)) for name, v in self.voxels.items()}

    def worst(self) -> float | None:
        """None if nothing was measured."""
        return float(np.max([*self.by_group().values()])) if self.voxels else None


SKIPPED = Resolution(remark="not measured")


def changes(result: "Result", other: "Result") -> dict[str, float]:
    """D of each group in which the result has a value. One that the other lacks changes by 1."""
    found, theirs = {}, other.compared()
    for name, values in result.compared().items():
        ours = np.array(values, float)
        if (known := np.isfinite(ours) & (ours != 0)).any():
            others = np.broadcast_to(np.array(theirs.get(name, 0), float), ours.shape)
            ratios = np.nan_to_num(others[known] / ours[known], posinf=0)
            found[name] = float(np.sqrt(np.mean((1 - ratios) ** 2)))
    return found


def measure_resolution(result: "Result", progress: Progress | None = None) -> Resolution:
    """Solve a result's volume again, coarsened; and once more for each threshold that made it."""
    declared = result.origin and result.origin.property.resolution
    if not declared or not (groups := changes(result, result)):
        return Resolution()
    measured, options, _ = result.origin
    margin = declared(options) if callable(declared) else declared
    volume, boundary = result.volume, getattr(result, "boundary", None)
    varies = np.max([a.shape[:3] for a in volume.arrays_through(without_repeats).values()], 0) > 1
    if margin.exact_on_layers and volume.mask is None and varies.sum() < 2:
        return Resolution(groups, remark="flat layers are solved exactly")
    unknown = dict.fromkeys(groups, math.nan)
    if max(volume.labels.shape) < SMALLEST_EDGE:
        return Resolution(unknown, remark=f"no edge has the {SMALLEST_EDGE} voxels that it needs")

    tol = max(options.get("tol", 0), COARSE_TOLERANCE)
    changed = {"tol": tol, "boundary": boundary or options.get("boundary")}
    changed |= {"fields": "", "load": None, "voxel_size": None}
    options = {key: changed.get(key, value) for key, value in options.items()}
    threads = min(thread_count(options.get("threads")), 1 + volume.labels.size // GRAIN)
    try:
        with ThreadPool(threads) as pool:
            fractions = volume.fractions()
            coarsen = coarsener(volume, boundary == "periodic", pool)
            plain = coarsen(fractions)
            shifted = [(coarsen(each), gain) for each, gain in _doubts(volume, fractions)]
        del coarsen
        coarse = measured.measure(plain, {**options, "progress": progress})
        doubts = dict.fromkeys(groups, 0.0) if shifted else {}
        for other, (label, gain) in shifted:
            # The walls move by at most a voxel, so a wider doubt is scaled up from that.
            moved = other.fractions().get(label, 0) - plain.fractions().get(label, 0)
            found = changes(coarse, measured.measure(other, options)) if moved else {}
            for name in doubts.keys() & found.keys():
                doubts[name] = math.hypot(doubts[name], found[name] * gain / moved)
    except (InputError, ConvergenceError) as error:
        cause = str(error).partition(";")[0]
        return Resolution(unknown, remark=f"on voxels of twice the size, {cause}")
    lost = _count(result) > _count(coarse)
    remark = "a path breaks on voxels of twice the size, so this is only a rough guide" * lost
    return Resolution(margin.shares(changes(result, coarse)), doubts, remark)


def _count(result: "Result") -> int:
    """How many of the compared values are finite and not zero."""
    values = np.array([value for group in result.compared().values() for value in group], float)
    return int(np.count_nonzero(values[np.isfinite(values)]))


def coarsener(
    volume: Volume, periodic: bool, pool: ThreadPool
) -> Callable[[Mapping[int, float]], Volume]:
    """From the labels' fractions to a volume of the same extent, with half the voxels an edge.

    A prism stays a prism and a tiling a tiling, which the solvers make use of.
    """
    from voxprop.morphology.coarsening import Contest  # loads numba

    shape, mask, masks = volume.labels.shape, None, None
    if volume.mask is None:
        reduced = smallest_cell if periodic else without_repeats
        tile = volume.labels if volume.has_fields else reduced(volume.labels)
    else:
        tile, inside = volume.labels, without_repeats(volume.mask).view(np.uint8)
        share = np.count_nonzero(inside) / inside.size
        mask = Contest(inside, shape, False, pool).picks({0: 1 - share, 1: share}).of(volume.mask)
        masks = volume.mask, mask
    contest = Contest(tile, shape, periodic, pool, masks)
    edges = tuple((np.multiply(volume.voxel_size, shape) / contest.shape).tolist())
    region = Region(contest.shape, settled=True, skin=volume.region.skin if volume.region else "")

    def coarsen(fractions: Mapping[int, float]) -> Volume:
        picks = contest.picks(fractions)
        return replace(
            volume,
            **volume.arrays_through(picks.of),
            voxel_size=edges,
            mask=mask,
            region=region,
            segmented=True,
            segmentation=None,
        )

    return coarsen


def _doubts(
    volume: Volume, fractions: Mapping[int, float]
) -> Iterator[tuple[dict[int, float], tuple[int, float]]]:
    """For each threshold, the fractions at the far end of its doubt; and a label with its gain.

    A blurred edge lies where the grey is midway between those of its two phases, which are taken
    to be the medians of their labels. The doubt reaches from the threshold to `DOUBT` past that.
    """
    if not (steps := volume.segmentation) or steps.histogram is None:
        return
    counts, edges = steps.histogram
    below = np.cumsum([0, *counts])
    bounds = np.interp([-np.inf, *steps.thresholds, np.inf], edges, below)
    greys = np.interp((bounds[1:] + bounds[:-1]) / 2, below, edges)
    for label in range(1, len(greys)):
        if label in fractions and label - 1 in fractions and bounds[label + 1] > bounds[label]:
            low, high = greys[label - 1 : label + 1]
            ends = (low + high) / 2 + DOUBT * (high - low) * np.array([-1, 1])
            voxels = max(bounds[label] - np.interp(ends, edges, below), key=abs)
            if gain := float(fractions[label] * voxels / (bounds[label + 1] - bounds[label])):
                moved = {label: fractions[label] + gain, label - 1: fractions[label - 1] - gain}
                yield {**fractions, **moved}, (label, gain)
