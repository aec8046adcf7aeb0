"""The sections of a measurement's page, with what each figure says in words and numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from voxprop.errors import InputError
from voxprop.properties import Result, subvolumes
from voxprop.properties.display import Bounds, Directional, FieldSlices, Picture, Table
from voxprop.properties.subvolumes import SMALLEST_EDGE, Parts
from voxprop.reporting import measurement
from voxprop.reporting.page import Section, fragment, page
from voxprop.reporting.segmentation import of_segmentation
from voxprop.reporting.text import facts
from voxprop.runtime.progress import Progress
from voxprop.volume.core import Volume

LARGE_ENOUGH = 0.05
_SIZE = "Is the sample large enough?"
_NAMES = {Directional: "directions", FieldSlices: "fields", Bounds: "bounds"}


def result_page(result: Result, progress: Progress | None = None) -> str:
    values = _headline(result)
    sections = [
        *_summary(result),
        Section("Slices", figure=measurement.slices(result.volume)),
        *of_segmentation(result.volume),
        *(_of_picture(result, picture) for picture in result.pictures()),
        of_spread(result.volume, values, subvolumes.of_result(result, progress)),
    ]
    return page(result.title(), result.origin.file or "", sections)


def result_html(result: Result) -> str:
    """For a notebook."""
    return fragment(_summary(result))


def result_figure(result: Result, name: str | None) -> Figure:
    if name == "fields":
        result = result.with_fields()
    pictures = {_NAMES[type(picture)]: picture for picture in result.pictures()}
    if (name := name or next(iter(pictures), "slices")) == "slices":
        return measurement.slices(result.volume)
    if name not in pictures:
        raise InputError(
            f"there is no figure {name!r}; choose from {', '.join([*pictures, 'slices'])}"
        )
    return cast(Figure, _of_picture(result, pictures[name]).figure)


def _headline(result: Result) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in result.headline().items()}


def _summary(result: Result) -> list[Section]:
    return [
        Section("Result", tables=result.tables(), notes=result.notes),
        Section("Sample and method", tables=[Table([*facts(result).items()], header=False)]),
    ]


def _of_picture(result: Result, picture: Picture) -> Section:
    match picture:
        case Directional(quantity, caption):
            return Section(f"{quantity} by direction", caption, measurement.directional(picture))
        case FieldSlices(fields, caption):
            return Section("Fields", caption, measurement.fields(result.volume, fields))
        case Bounds(ranges):
            return of_bounds(_headline(result), ranges)


def of_bounds(values: Mapping[str, float], bounds: measurement.Bounds) -> Section:
    table = [["", "this volume", *bounds]]
    for name, value in values.items():
        spans = [ranges.get(name) for ranges in bounds.values()]
        if any(spans):
            cells = (" to ".join(map(_number, span)) if span else "" for span in spans)
            table.append([name, _number(value), *cells])
    text = "What any arrangement of these phases, in these fractions, could reach."
    return Section("Bounds", text, measurement.within_bounds(values, bounds), [Table(table)])


def of_spread(volume: Volume, values: Mapping[str, float], parts: Sequence[Parts]) -> Section:
    if not parts:
        return Section(_SIZE, f"No edge has the {2 * SMALLEST_EDGE} voxels that a division needs.")
    largest = parts[-1]
    table = [["", "whole", "mean of the parts", "their range", "uncertainty of the whole"]]
    doubtful = []
    for name, whole in values.items():
        found = largest.values[name]
        if missing := int(np.isnan(found).sum()):
            cells = ["", f"none in {missing} of {len(found)}", "unknown"]
            doubtful += [name] * (math.isfinite(whole) or missing < len(found))
        else:
            # Parts that agree with each other but not with the whole are still too small.
            error = max(2 * largest.standard_error(name), abs(found.mean() - whole))
            share = error / abs(whole) if whole else math.inf if error else 0
            extent = f"{_number(found.min())} to {_number(found.max())}"
            cells = [_number(found.mean()), extent, f"{share:.1%}" if share < 1 else "over 100%"]
            doubtful += [name] * (not share <= LARGE_ENOUGH)
        table.append([name, _number(whole), *cells])
    verdict = (
        f"Probably not, for {', '.join(doubtful)}: the uncertainty is over {LARGE_ENOUGH:.0%} or "
        "unknown. Use a larger volume, or the mean of several."
        if doubtful
        else f"Yes, for {LARGE_ENOUGH:.0%} accuracy."
    )
    size = " × ".join(map(str, largest.shape))
    text = (
        f"{verdict} Each dot is a separate part of the volume, measured as a scan. The table is "
        f"for the largest, of {size} voxels. The uncertainty is twice "
        "their standard error, or the distance from their mean to the whole if that is more. It "
        "does not apply to the unit cell of a material that really repeats."
    )
    return Section(
        _SIZE, text, measurement.spread(values, parts, volume.labels.size), [Table(table)]
    )


def _number(value: float) -> str:
    return "none" if math.isnan(value) else "∞" if math.isinf(value) else f"{value:.4g}"
