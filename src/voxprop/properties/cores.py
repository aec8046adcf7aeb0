"""A directional property of a core: of the whole core along its axis, and of a box across it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from voxprop.morphology.inscribed import Box, core_axis
from voxprop.physics.phases import phase_mask
from voxprop.properties.result import Result
from voxprop.properties.sample import box_inside
from voxprop.runtime.progress import part_of
from voxprop.volume.core import Volume
from voxprop.volume.region import Region

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Core:
    """A masked sample that runs along `axis` between flat ends, and the two volumes to solve.

    Attributes
    ----------
    volume : Volume
        The core, with its mask.
    axis : int
        0, 1 or 2.
    box : Volume
        The largest box inside it.
    whole : Volume
        The core without a mask, in a box of the label `void` that it touches only with its ends.
    share : float
        The core's cross-section over that of `whole`. Divide a mean flux or stress by it. Slices
        act in series, so it is their harmonic mean.
    filled : float
        The core's volume over that of `whole`.
    """

    volume: Volume
    axis: int
    box: Volume
    whole: Volume
    void: int
    share: float
    filled: float

    @staticmethod
    def of(volume: Volume, options: Mapping[str, Any]) -> "Core | None":
        """None if the volume is no core, or the options ask for nothing that needs all of it."""
        if volume.mask is None or (axis := core_axis(volume.mask)) is None:
            return None
        if "xyz"[axis] not in options.get("axes", "xyz"):
            return None
        if options.get("boundary", "auto") not in ("auto", "mixed"):
            return None
        counts = volume.counts()
        taken = {*counts, *options.get("phases", ()), *(options.get("partial") or ())}
        void = next(n for n in (*range(127, 0, -1), max(taken) + 1) if n not in taken)
        sides = [(int(a != axis and size > 1),) * 2 for a, size in enumerate(volume.labels.shape)]
        labels = np.where(volume.mask, volume.labels, np.min_scalar_type(void).type(void))
        labels = np.pad(labels, sides, constant_values=void)
        region = Region(labels.shape, settled=True)
        arrays = volume.arrays_through(lambda a: np.pad(a, sides + [(0, 0)] * (a.ndim - 3), "edge"))
        arrays["labels"] = labels
        whole = replace(volume, **arrays, mask=None, region=region, segmented=True)
        areas = np.array([np.count_nonzero(layer) for layer in np.moveaxis(volume.mask, axis, 0)])
        share = len(areas) ** 2 / (1 / areas).sum() / labels.size
        filled = areas.sum() / labels.size
        return Core(volume, axis, box_inside(volume), whole, void, float(share), float(filled))

    @property
    def name(self) -> str:
        return "xyz"[self.axis]

    @property
    def inner(self) -> Box:
        """Where `box` lies in `volume`."""
        assert self.box.region and self.volume.region
        starts = np.subtract(self.box.region.start, self.volume.region.start).tolist()
        return tuple(slice(a, a + n) for a, n in zip(starts, self.box.labels.shape, strict=True))

    def placed(self, field: np.ndarray, blank: float = 0.0) -> np.ndarray:
        """A field of `box` or `whole`, shape (x, y, z, ...), on the grid of `volume`."""
        shape = self.volume.labels.shape
        if field.shape[:3] == self.whole.labels.shape:
            margins = np.subtract(field.shape[:3], shape) // 2
            return field[tuple(slice(m, m + n) for m, n in zip(margins, shape, strict=True))]
        placed = np.full(shape + field.shape[3:], blank, field.dtype)
        placed[self.inner] = field
        return placed

    def by_axis(self, of_box: Mapping[str, T], of_whole: Mapping[str, T]) -> dict[str, T]:
        """Values by the axis's name: the whole core's along its axis, and else the box's."""
        along = {name: value for name, value in of_whole.items() if name == self.name}
        return dict(sorted({**of_box, **along}.items()))

    def shared(self, box: Any, whole: Any) -> dict[str, Any]:
        """`phases`, `fractions`, `percolates` and `steps`, from two results that have a tensor."""
        fractions, percolates = self.volume.fractions(), list(box.percolates)
        percolates[self.axis] = whole.percolates[self.axis]
        return {
            "phases": {label: whole.phases[label] for label in fractions},
            "fractions": fractions,
            "percolates": tuple(percolates),
            "steps": tuple(np.add(box.steps, whole.steps).tolist()),
        }

    def tensor(self, matrix: np.ndarray, of_box: float, of_whole: float) -> np.ndarray:
        """The box's tensor with the whole core's modulus along the axis, where it had `of_box`.

        That row and column are scaled alike, so the tensor stays positive semi-definite and keeps
        its moduli along the other axes.
        """
        scales = np.ones(len(matrix))
        scales[self.axis] = math.sqrt(of_whole / self.share / of_box) if of_box else 0
        scaled = matrix * np.outer(scales, scales)
        if not of_box:
            scaled[self.axis, self.axis] = of_whole / self.share
        return scaled


AlongCore = Callable[[Core, Any, Any], Result]


def measure_core(
    core: Core,
    solve: Callable[..., Result],
    options: Mapping[str, Any],
    join: AlongCore,
    void: Any,
) -> Result:
    """Solve the box and the whole core, and `join` the results. `void` is that material.

    If only the core's axis is asked for, `join` gets the whole core's result twice.
    """
    across, along = dict(options), dict(options)
    for keyword in {"axes", "fields"} & options.keys():
        across[keyword] = options[keyword].replace(core.name, "")
        along[keyword] = core.name * (core.name in options[keyword])
    if "progress" in options:
        across["progress"] = part_of(options["progress"], 0, 2)
        along["progress"] = part_of(options["progress"], 1, 2)
    if "phases" in options:
        along["phases"] = {**options["phases"], core.void: void}
    if "boundary" in options:
        across["boundary"] = along["boundary"] = "mixed"
    if options.get("load") in ("auto", 2 * core.name):
        across["load"] = None
    elif "load" in options:
        along["load"] = None
    if "label" in options:  # so that a refusal lists only the sample's own labels
        phase_mask(core.volume, options["label"])

    box = None if across.get("axes") == "" else solve(core.box, **across)
    whole = solve(core.whole, **along)
    # Without `axes`, the whole core's notes only say that it does not reach the sides.
    notes = whole.notes if "axes" in options else ()
    region = core.volume.region
    assert region
    if box:
        region = replace(region, across=core.inner)
        of_box = (f"In that box: {text}" for text in box.notes if text not in set(notes))
        notes = (*notes, _note(core), *of_box)
    volume, error = replace(core.volume, region=region), max((box or whole).error, whole.error)
    return replace(join(core, box or whole, whole), volume=volume, error=error, notes=notes)


def _note(core: Core) -> str:
    assert core.box.region
    shares = ", ".join(f"{share:.4f} of label {n}" for n, share in core.box.fractions().items())
    return (
        f"The fractions and the values along {core.name} are of the whole core. All others are of "
        f"the largest box inside it, {core.box.region.text(core.box.labels.shape)}, which has "
        f"{shares}."
    )
