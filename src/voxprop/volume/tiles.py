"""A file that is read a box at a time, and segmented as if it had been read whole."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxprop.errors import InputError
from voxprop.volume import filters
from voxprop.volume.core import Volume
from voxprop.volume.labels import as_labels, refuse_grey, value_range
from voxprop.volume.loading import load
from voxprop.volume.masks import in_cylinder, mask_files, stated
from voxprop.volume.parts import Parts
from voxprop.volume.segmentation import Segmentation, Steps
from voxprop.volume.skins import HALO, without_skins
from voxprop.volume.spacing import Edges, as_edges
from voxprop.volume.stored import Box

OVERVIEW = 192
"""The most voxels along an axis of the thinned image that stands for the whole."""
_LONGER = 1.125  # than was asked for, so that a small rest makes no further layer of tiles
_PROBE = 96  # voxels along each axis of a part that shows what the image is like
_STEPS = ("smooth", "bin", "threshold", "min_size", "skins", "denoise", "cupping")


def cuts(box: Box, tile: Sequence[int]) -> list[np.ndarray]:
    """The ends of the tiles along each axis. They fill the box, and differ by a voxel at most."""
    found = []
    for side, edge in zip(box, tile, strict=True):
        size = side.stop - side.start
        count = size // edge + (size > _LONGER * edge * (size // edge))
        found.append(side.start + size * np.arange(count + 1) // count)
    return found


def boxes(ends: Sequence[np.ndarray]) -> list[Box]:
    """The tiles between these ends, in C order."""
    return list(product(*([slice(a, b) for a, b in pairwise(each.tolist())] for each in ends)))


def whole_box(shape: Sequence[int]) -> Box:
    return tuple(slice(0, size) for size in shape)


@dataclass(frozen=True)
class Scan:
    """The image of a file after `crop` and `bin`, and the `steps` from its values to labels."""

    file: Parts
    steps: Steps
    segmented: bool

    @classmethod
    def of(cls, path: Path, reading: Mapping[str, Any]) -> "Self | str":
        """From the keywords of `load`. For a file that must be read whole, how to change that."""
        if mask_files(reading.get("mask")) or isinstance(reading.get("mask"), np.ndarray):
            return "a `mask` is read whole, so give `cylinder`, `outside` or `crop` in its place"
        steps = Steps.of(*map(reading.get, _STEPS))
        if isinstance(file := Parts.of(path, reading, steps), str):
            return file
        scan = cls(file, steps, bool(reading.get("segmented")))
        middle = scan.values(scan.around([size // 2 for size in scan.shape]))
        scan._refuse_grey(middle)
        return replace(scan, steps=steps.with_noise_of(middle))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(max(size // self.steps.bin, 1) for size in self.file.shape)

    @property
    def edges(self) -> Edges:
        return as_edges([edge * self.steps.bin for edge in self.file.edges])

    @property
    def strides(self) -> list[int]:
        """Those of the overview."""
        return [math.ceil(size / OVERVIEW) for size in self.shape]

    def around(self, voxel: Sequence[int]) -> Box:
        half = max(_PROBE // 2 // self.steps.bin, 1)
        ranges = zip(voxel, self.shape, strict=True)
        return tuple(slice(max(at - half, 0), min(at + half, size)) for at, size in ranges)

    def values(self, box: Box) -> np.ndarray:
        """The file's values in a box, and in the margin that the steps need around it."""
        ranges = zip(self._with_margin(box)[0], self.shape, self.file.shape, strict=True)
        factor = self.steps.bin
        own = [slice(s.start * factor, s.stop * factor if s.stop < n else m) for s, n, m in ranges]
        return self.file.read(tuple(own), self.steps)

    def thinned(self, values: np.ndarray, box: Box) -> np.ndarray:
        """From a box's `values`, its part of the overview: labels, or greys to be thresholded."""
        own = self._filtered(values)[self._with_margin(box)[1]]
        steps = zip(box, self.strides, strict=True)
        return own[tuple(slice(-side.start % step, None, step) for side, step in steps)].copy()

    def labels(self, values: np.ndarray, box: Box) -> np.ndarray:
        """From a box's `values`. The scan must be `settled`."""
        outer, inner = self._with_margin(box)
        labels = self._labelled(values, outer, force=True)[0]
        if self.steps.min_size > 1:
            labels = filters.without_small_pieces(labels, self.steps.min_size, part=True)[0]
        return np.array(labels[inner])

    def settled(self, thinned: np.ndarray, reading: Mapping[str, Any]) -> tuple[Self, Volume]:
        """The scan with what must hold for all tiles decided, and the overview's labels."""
        mask, cylinder, disc = reading.get("mask"), reading.get("cylinder"), None
        edges = as_edges(np.multiply(self.edges, self.strides).tolist())
        if cylinder is not None and mask is None:
            disc = in_cylinder(cylinder, self.shape, self.edges)
            mask = disc = disc[tuple(slice(None, None, step) for step in self.strides)]
            cylinder = None
        scan, steps, labels, record = self, self.steps, thinned, Segmentation()
        if steps.grey:
            late = replace(steps, denoise=0, smooth=0, bin=1, min_size=1, skins="keep")
            labels, _, found, _ = late.applied(thinned, edges, True, disc, self.file.padding)
            record = found or record
            decided = replace(steps, thresholds=record.thresholds, cupping=record.cupping or False)
            scan = replace(self, steps=decided)
        overview = Volume(labels, edges, self.file.unit, segmented=True)
        box = self.around(np.multiply(_most_varied(overview.labels), self.strides).tolist())
        if len(scan.steps.thresholds) > 1 and steps.skins is None:
            removed = scan._labelled(self.values(box), self._with_margin(box)[0], force=False)[1]
            scan = replace(scan, steps=replace(scan.steps, skins="remove" if removed else "keep"))
        elif not steps.grey:
            self._refuse_grey(self.values(box))
        earlier = {name: getattr(steps, name) for name in ("denoise", "smooth", "bin", "min_size")}
        record = replace(record, **earlier, relabelled=None, padding=None)
        if len(scan.steps.thresholds) > 1 and scan.steps.skins == "remove":
            record = replace(record, skins=None)
        overview = replace(overview, segmentation=record, segmented=True)
        bypass = bool(reading.get("allow_bypass"))
        return scan, stated(overview, mask, reading.get("outside"), load, cylinder, bypass)

    def _with_margin(self, box: Box) -> tuple[Box, Box]:
        """The box with its margin, and the box within that."""
        steps = self.steps
        margin = math.ceil(
            (4 * steps.smooth + filters.DENOISING_STEPS * bool(steps.denoise)) / steps.bin
        )
        margin += HALO * (len(steps.thresholds) > 1 and steps.skins != "keep")
        margin += min(steps.min_size - 1, 2 * HALO)  # a longer piece of fewer voxels is rare
        sides = zip(box, self.shape, strict=True)
        outer = tuple(slice(max(s.start - margin, 0), min(s.stop + margin, n)) for s, n in sides)
        pairs = zip(box, outer, strict=True)
        return outer, tuple(slice(s.start - o.start, s.stop - o.start) for s, o in pairs)

    def _filtered(self, values: np.ndarray) -> np.ndarray:
        if self.steps.grey:
            value_range(values)
            return self.steps.filtered(values, self.file.edges, None)[0]
        labels = as_labels(values)
        return filters.block_majorities(labels, self.steps.bin) if self.steps.bin > 1 else labels

    def _labelled(self, values: np.ndarray, outer: Box, force: bool) -> tuple[np.ndarray, bool]:
        """The labels, and whether skins were removed."""
        steps, grey = self.steps, self._filtered(values)
        if not steps.grey:
            return grey, False
        if not isinstance(steps.cupping, bool):
            grey = steps.cupping.corrected(grey, self.edges, [side.start for side in outer])
        labels = filters.classes(grey, steps.thresholds)
        if len(steps.thresholds) == 1 or steps.skins == "keep":
            return labels, False
        cleaned = without_skins(grey, labels, steps.thresholds, None, force=force)
        return cleaned, bool((cleaned != labels).any())

    def _refuse_grey(self, values: np.ndarray) -> None:
        try:
            if not (self.steps.grey or self.segmented):
                refuse_grey(as_labels(values))
        except InputError as error:
            raise InputError(f"{self.file.path}: {error}") from None


def _most_varied(labels: np.ndarray) -> np.ndarray:
    """The middle voxel of the block whose labels are mixed most evenly."""

    def entropy(box: Box) -> float:
        shares = np.unique(labels[box], return_counts=True)[1] / labels[box].size
        return float(-shares @ np.log(shares))

    best = max(boxes(cuts(whole_box(labels.shape), [32] * 3)), key=entropy)
    return np.array([(side.start + side.stop) // 2 for side in best])
