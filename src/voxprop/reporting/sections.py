"""The sections of a measurement's page, with what each figure says in words and numbers."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import compress
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from voxprop.errors import InputError
from voxprop.properties import Result
from voxprop.properties.display import (
    Bounds,
    Curve,
    Directional,
    Distributions,
    FieldSlices,
    Fluids,
    Picture,
    Table,
    number_text,
)
from voxprop.properties.subvolumes import Sampling
from voxprop.reporting import measurement
from voxprop.reporting.curves import curve_figure
from voxprop.reporting.fluids import fluids
from voxprop.reporting.page import Section, fragment, page
from voxprop.reporting.sample import sample
from voxprop.reporting.segmentation import of_segmentation
from voxprop.reporting.sizes import size_distributions
from voxprop.reporting.text import facts, percent, uncertainty_table, verdicts
from voxprop.volume.core import Volume

_NAMES = {
    Directional: "directions",
    FieldSlices: "fields",
    Bounds: "bounds",
    Distributions: "sizes",
    Fluids: "fluids",
}


def result_page(result: Result) -> str:
    """`result` has its sampling."""
    sections = [make() for make in _illustrated(result).values()]
    sections = [
        _answer(result),
        sections[0],
        *of_segmentation(result.volume),
        *_details(result),
        *sections[1:],
    ]
    return page(result.title(), result.origin.file or "", sections)


def result_html(result: Result) -> str:
    """For a notebook."""
    return fragment([_answer(result), *_details(result)])


def result_figure(result: Result, name: str | None) -> Figure:
    """The default is the first of the property's own pictures, or else the sample."""
    if name in ("fields", "sampling"):
        result = result.with_fields() if name == "fields" else result.with_sampling()
    sections = _illustrated(result)
    name = name or next((_name(picture) for picture in result.pictures()), "sample")
    if name not in sections:
        raise InputError(f"there is no figure {name!r}; choose from {', '.join(sections)}")
    return cast(Figure, sections[name]().figure)


def _illustrated(result: Result) -> dict[str, Callable[[], Section]]:
    """The sections that have a figure, by its name."""
    sections = {"sample": lambda: Section("Sample", figure=sample(result.volume, result.roles()))}
    sections |= {_name(p): partial(_of_picture, result, p) for p in result.pictures()}
    if result.sampling and result.sampling.parts:
        sections["sampling"] = partial(_of_sampling, result.sampling, result.volume, result.units)
    return sections


def _name(picture: Picture) -> str:
    return picture.name if isinstance(picture, Curve) else _NAMES[type(picture)]


def _headline(result: Result) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in result.headline().items()}


def _answer(result: Result) -> Section:
    sampled = result.sampling.uncertainty() if result.sampling else {}
    rows = [["", "value", "unit", "sampling uncertainty"]]
    for name, value in _headline(result).items():
        spread = percent(sampled[name]) if name in sampled else ""
        rows.append([name, number_text(value), result.units.get(name, ""), spread])
    used = [any(column[1:]) for column in zip(*rows, strict=True)]
    answer = Table([list(compress(row, used)) for row in rows])
    tables = [table for table in (answer, uncertainty_table(result)) if table.rows]
    return Section("Result", tables=tables, verdict=" ".join(verdicts(result)), notes=result.notes)


def _details(result: Result) -> list[Section]:
    return [
        Section("All values", tables=result.tables()),
        Section("Method", tables=[Table([*facts(result).items()], header=False)]),
    ]


def _of_picture(result: Result, picture: Picture) -> Section:
    match picture:
        case Directional(quantity, caption):
            return Section(f"{quantity} by direction", caption, measurement.directional(picture))
        case FieldSlices(fields, caption):
            return Section("Fields", caption, measurement.fields(result.volume, fields))
        case Bounds(ranges):
            return _of_bounds(_headline(result), ranges)
        case Distributions(caption=caption):
            return Section("Size distributions", caption, size_distributions(picture))
        case Curve(title=title, caption=caption):
            return Section(title, caption, curve_figure(picture))
        case Fluids():
            return Section("Fluids", figure=fluids(result.volume, picture))


def _of_bounds(values: Mapping[str, float], bounds: measurement.Bounds) -> Section:
    table = [["", "this volume", *bounds]]
    for name, value in values.items():
        spans = [ranges.get(name) for ranges in bounds.values()]
        if any(spans):
            cells = (" to ".join(map(_number, span)) if span else "" for span in spans)
            table.append([name, _number(value), *cells])
    text = "What any arrangement of these phases, in these fractions, could reach."
    return Section("Bounds", text, measurement.within_bounds(values, bounds), [Table(table)])


def _of_sampling(sampling: Sampling, volume: Volume, units: Mapping[str, str]) -> Section:
    largest = sampling.parts[-1]
    table = [["", "whole", "mean of the sub-volumes", "their range"]]
    for name, whole in sampling.whole.items():
        found = largest.values[name]
        if missing := int(np.isnan(found).sum()):
            cells = ["", f"none in {missing} of {len(found)}"]
        else:
            cells = [_number(found.mean()), f"{_number(found.min())} to {_number(found.max())}"]
        table.append([name, _number(whole), *cells])
    text = (
        "Each dot is a separate part of the sample, measured as a scan. The table is for the "
        f"largest, of {' × '.join(map(str, largest.shape))} voxels. The sampling uncertainty is "
        "twice their standard error, or the distance from their mean to the whole if that is "
        "more. It does not apply to the unit cell of a material that really repeats."
    )
    figure = measurement.spread(sampling, volume, units)
    return Section("Sub-volumes", text, figure, [Table(table)])


def _number(value: float) -> str:
    return "none" if math.isnan(value) else "∞" if math.isinf(value) else f"{value:.4g}"
