"""One property on the tiles of a scan: in parallel, and going on where a killed run ended."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxprop.errors import ConvergenceError, InputError
from voxprop.physics.phases import phase_mask
from voxprop.properties import sample
from voxprop.properties.base import Property, Source, naming
from voxprop.properties.batch import Batch, Row
from voxprop.properties.phases import on_labels, reading_for
from voxprop.properties.tile_estimates import Check, Grid, cut_error
from voxprop.properties.tile_laws import LAWS, Law
from voxprop.runtime.cache import Cache, digest
from voxprop.runtime.code import resolve
from voxprop.runtime.memory import MemoryRefusal
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume, load
from voxprop.volume.loading import in_memory
from voxprop.volume.parts import crop_origin
from voxprop.volume.region import Region
from voxprop.volume.stored import Box
from voxprop.volume.tiles import Scan, boxes, cuts, whole_box

CHECKED = 4, 18
"""The pairs of tiles along each axis that are measured as one box: at first, and at most."""
_SCATTERED = 0.015  # the uncertainty from the first pairs at which the others follow
_CHECKED_SHARE = 1 / 30  # of the tiles, if that is more
SMALLEST = 8
"""Voxels along a tile's edge."""
_SURVEYED = 96  # the least edge of the boxes in which a file is read for its overview


@dataclass(frozen=True, eq=False)
class Sample:
    """The `box` of an image that is mapped, in voxels after `crop` and `bin`.

    `overview` is the whole image, of `shape`, or a thinned one if the `scan` is read in parts.
    Its first voxel is the file's `origin`.
    """

    overview: Volume
    scan: Scan | None
    box: Box
    shape: tuple[int, ...]
    origin: Sequence[int]

    @classmethod
    def of(
        cls,
        source: Source,
        reading: Mapping[str, Any],
        find: Callable[[Volume], Volume],
        survey: Callable[[Scan], np.ndarray],
    ) -> Self:
        """`find` gives the specimen in an image, and `survey` the overview of a scan."""
        file = source if isinstance(source, str | PathLike) else None
        scan, strides = None, [1, 1, 1]
        if file is None:
            overview = in_memory(source, **reading)  # type: ignore[arg-type]
        elif isinstance(found := Scan.of(Path(file), reading), str):
            overview = _read_whole(file, reading, found)
        else:
            with naming(file):
                scan, overview = found.settled(survey(found), reading)
            strides = scan.strides
        shape = scan.shape if scan else overview.labels.shape
        try:
            with naming(file):
                inside = find(overview)
                inside = inside if inside.mask is None else sample.box_in_place_of(inside)
        except InputError as error:  # a cylinder that it offers is in the overview's voxels
            offered = '`cylinder="[^`]*`' if max(strides) > 1 else "$^"
            raise InputError(re.sub(offered, "`cylinder`", str(error))) from None
        starts = np.array([v.region.start if v.region else (0, 0, 0) for v in (inside, overview)])
        start = starts[0] - starts[1]
        ends = start + inside.labels.shape
        stop = np.where(ends == overview.labels.shape, shape, (ends - 1) * strides + 1)
        box = tuple(map(slice, (start * strides).tolist(), stop.tolist()))
        return cls(overview, scan, box, shape, crop_origin(reading.get("crop")))

    @property
    def edges(self) -> tuple[float, ...]:
        return self.scan.edges if self.scan else self.overview.voxel_size

    @property
    def file_edges(self) -> tuple[float, ...]:
        return tuple(edge / self.bin for edge in self.edges)

    @property
    def bin(self) -> int:
        return self.overview.segmentation.bin if self.overview.segmentation else 1

    def source_of(self, box: Box) -> Scan | Volume:
        """What a worker needs to get a tile."""
        return self.scan or _alone(sample.part(self.overview, box))


def _read_whole(file: str | PathLike[str], reading: Mapping[str, Any], remedy: str) -> Volume:
    try:
        return load(file, **reading)
    except MemoryRefusal as error:
        raise InputError(f"{str(error).partition('; ')[0]}; {remedy}") from None


def _alone(part: Volume) -> Volume:
    """A sample of its own, which is not searched for air."""
    region = Region(part.labels.shape, settled=True)
    return replace(part, mask=None, region=region, segmentation=None, segmented=True)


@dataclass(frozen=True, eq=False)
class Tiles:
    """The `rows` of the tiles between `ends`, and the `checks` of the cuts between them."""

    sample: Sample
    law: Law
    ends: list[np.ndarray]
    rows: list[Row]
    checks: list[Check]

    @property
    def ends_in_file(self) -> list[np.ndarray]:
        """`ends`, as `crop` counts them."""
        sides = zip(self.sample.origin, self.ends, self.sample.shape, strict=True)
        return [at + ends * (self.sample.bin if size > 1 else 1) for at, ends, size in sides]

    @cached_property
    def grid(self) -> Grid:
        return Grid.of([row["state"] for row in self.rows], self.ends, self.sample.edges)


def measure_tiles(
    source: Source,
    name: str,
    tile: Sequence[int],
    options: Mapping[str, Any],
    reading: Mapping[str, Any],
    batch: Batch,
    progress: Progress | None,
) -> Tiles:
    """`name` is the property's stable name or import path, and `options` are its own, checked."""
    measured = Property.of(resolve(name))
    code = digest(batch.fingerprint)

    def survey(scan: Scan) -> np.ndarray:
        parts = boxes(ends := cuts(whole_box(scan.shape), [max(edge, _SURVEYED) for edge in tile]))
        calls = [partial(_thinned, batch.cache, code, scan, box) for box in parts]
        found = np.empty([len(each) - 1 for each in ends], object)
        for done, (index, values) in enumerate(_finished(batch, calls), 1):
            found[np.unravel_index(index, found.shape)] = values
            part_of(progress, 0, 10)(done / len(parts))
        return np.block(found.tolist())

    def find(image: Volume) -> Volume:
        found = measured.sample(*on_labels(image, options))
        if (pores := options.get(measured.pores or "label")) is not None:
            phase_mask(found, pores)  # refuses a label that does not occur
        return found

    part = Sample.of(source, {**reading, **reading_for(options)}, find, survey)
    ends = cuts(part.box, tile)
    shape, parts = tuple(side.stop - side.start for side in part.box), boxes(ends)
    law = LAWS.get(name, Law)(options, shape, part.overview.unit)
    code = digest([code, name, options, [size > 1 for size in shape]])
    task = partial(_measured, batch.cache, code, name, law)

    def measure(each: Sequence[Box], start: float, share: float) -> list[Row]:
        found: list[Row] = [{}] * len(each)
        calls = (partial(task, part.source_of(box), box) for box in each)
        for done, (index, row) in enumerate(_finished(batch, calls), 1):
            found[index] = json.loads(row)
            part_of(progress)(start + share * done / len(each))
        return found

    tiles = Tiles(part, law, ends, rows := measure(parts, 0.1, 0.6), [])
    if not any(row["status"] == "ok" for row in rows):
        raise InputError(f"no tile could be measured: {rows[0]['status']}")
    grid, most = tiles.grid, max(CHECKED[1], int(_CHECKED_SHARE * len(parts)))
    if not (names := list(filter(law.has_interval, grid.states))):
        return tiles
    whole = grid.joined(law)
    for first, last, *shares in (0, CHECKED[0], 0.7, 0.1), (CHECKED[0], most, 0.8, 0.2):
        pairs = [pair for axis in range(3) for pair in _pairs(grid, axis)[first:last]]
        found = measure([_spanned(ends, pair) for pair in pairs], *shares)
        for pair, row in zip(pairs, found, strict=True):
            tiles.checks.append(Check.of(law, grid, whole, pair, row["state"]))
        if all(cut_error(n, tiles.checks, grid.voxels.shape).chance < _SCATTERED for n in names):
            break
    return tiles


def _pairs(grid: Grid, axis: int) -> list[Box]:
    """The neighbours along an axis, as boxes of the grid of tiles, in a fixed random order.

    A tile whose value is infinite, as that of a vug, says nothing of the cuts.
    """
    size = 1 + np.eye(3, dtype=int)[axis]
    starts = np.argwhere(np.ones(grid.voxels.shape - size + 1))
    chosen = np.random.default_rng(axis).permutation(starts)
    pairs = (tuple(map(slice, at.tolist(), (at + size).tolist())) for at in chosen)
    return [p for p in pairs if not any(np.isinf(each[p]).any() for each in grid.states.values())]


def _spanned(ends: Sequence[np.ndarray], tiles: Box) -> Box:
    return tuple(
        slice(int(at[s.start]), int(at[s.stop])) for at, s in zip(ends, tiles, strict=True)
    )


def _finished(batch: Batch, calls: Iterable[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
    """Each call's number and value. The first error ends them all."""
    tasks = ((str(n), batch.executor.checked(call, batch.modules)) for n, call in enumerate(calls))
    for index, outcome in batch.executor.finished(tasks, ordered=False):
        yield int(index), outcome.result()


def _key(scan: Scan, box: Box) -> Row:
    """What decides a box's result: its values, and not the file's name or its other parts."""
    place = [(side.start, side.stop) for side in box]
    steps = [scan.steps, scan.shape, scan.file.edges, scan.file.unit, place]
    return {"values": scan.values(box), "steps": steps}


def _thinned(cache: Cache, code: str, scan: Scan, box: Box) -> np.ndarray:
    def overview(values: np.ndarray, steps: object) -> Row:
        return {"values": scan.thinned(values, box)}

    return cache.call(overview, code, _key(scan, box))[0]["values"]


def _measured(
    cache: Cache,
    code: str,
    name: str,
    law: Law,
    source: Scan | Volume,
    box: Box,
) -> str:
    """A tile's row, as JSON."""

    def tile(values: Any, steps: object) -> Row:
        if isinstance(source, Scan):
            labels = source.labels(values, box)
            values = _alone(Volume(labels, source.edges, source.file.unit, segmented=True))
        row = _row(name, law, values)
        return {"json": json.dumps(row, default=lambda array: array.tolist())}

    key = _key(source, box) if isinstance(source, Scan) else {"values": source, "steps": None}
    try:
        return str(cache.call(tile, code, key)[0]["json"])
    except MemoryRefusal as error:
        cause = str(error).partition("; ")[0]
        raise InputError(f"{cause}; give a smaller `tile`") from None
    except (InputError, ConvergenceError) as error:
        place = ", ".join(str(side.start) for side in box)
        raise type(error)(f"the tile at {place}: {error}") from None


def _row(name: str, law: Law, tile: Volume) -> Row:
    """Only a mean can do without a tile. Any other law needs them all, or fails."""
    counts = on_labels(tile, law.options)[0].counts()  # in which a power law's voids are label 0
    row: Row = {"status": "ok", "counts": list(counts.items())}
    try:
        result = Property.of(resolve(name)).measure(tile, {**law.options, "threads": 1})
    except MemoryRefusal:
        raise
    except InputError as error:
        if (state := law.unsolved(tile)) is not None:
            return row | {"state": state, "cells": law.quantities(state)}
        if not law.is_mean:
            raise
        return row | {"status": " ".join(str(error).split()), "state": {}, "cells": {}}
    state, columns = law.state(result), result.columns()
    return row | {
        "state": state,
        "cells": columns | {k: v for k, v in law.quantities(state).items() if k not in columns},
        "units": dict(result.units),
        "headline": list(result.headline()),
        "error": result.error,
    }
