"""Volumes and results as plain text."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice, zip_longest
from typing import Any

from voxprop.properties import Result
from voxprop.properties.display import Table
from voxprop.properties.resolution import SKIPPED, Resolution
from voxprop.reporting.record import region_record
from voxprop.reporting.region import sample_fields
from voxprop.volume.labels import FEW_LABELS
from voxprop.volume.segmentation import in_words

SIZE_QUESTION = "Is the sample large enough?"
_MEANINGS = {
    "solver": "the distance to the converged result on this voxel grid",
    "boundary": "the distance between the whole sample and its interior",
    "sampling": "from the scatter of sub-volumes, for the least certain quantity",
    "resolution": "from a solve on voxels of another size",
    "model": "the relative error that the model's calibration gives",
}
_REMEDIES = {
    "solver": "A smaller tolerance would reduce it.",
    "boundary": "A larger sample would reduce it.",
    "sampling": "A larger sample, or the mean of several, would reduce it.",
    "threshold": "A sharper scan, or a threshold that gives a measured porosity, would reduce it.",
}


def rows(fields: Mapping[str, str]) -> str:
    """Names and values in two columns. A value may have several lines."""
    width = max(map(len, fields)) + 2
    return "\n".join(
        name.ljust(width) + value.replace("\n", "\n" + " " * width)
        for name, value in fields.items()
    )


def table_text(table: Table) -> str:
    first, *widths = (max(map(len, cells)) for cells in zip_longest(*table.rows, fillvalue=""))
    align = str.rjust if table.header else str.ljust
    lines = (
        "  ".join([name.ljust(first), *map(align, cells, widths)]).rstrip()
        for name, *cells in table.rows
    )
    return "\n".join(filter(None, [table.title, *lines]))


def with_notes(paragraphs: Iterable[str], notes: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(f"note: {note}" for note in notes)]))


def volume_fields(record: Mapping[str, Any], roles: Mapping[int, str]) -> dict[str, str]:
    """A `volume_record` for `rows`. Beside a label's fraction stands its role, or its count."""
    unit = f" {record['unit']}" if record["unit"] else ""
    edges = [f"{a} {edge:g}{unit}" for a, edge in zip("xyz", record["voxel_size"], strict=True)]
    width = max(len(str(label)) for label in record["fractions"])
    colours = {label: f"colour {text}  " for label, text in record.get("colours", {}).items()}
    remarks = {label: f"{count} voxels" for label, count in record["counts"].items()} | dict(roles)
    return ({"file": record["file"]} if record["file"] else {}) | {
        "shape": ", ".join(f"{axis} {size}" for axis, size in record["shape"].items()),
        **sample_fields(record),
        "voxel size": ", ".join(edges) + ("" if unit else " (no unit)"),
        **record.get("metadata", {}),
        **({"segmentation": in_words(record["segmentation"])} if "segmentation" in record else {}),
        "fractions": "\n".join(
            f"label {label:>{width}}  {fraction:.6f}  {colours.get(label, '')}{remarks[label]}"
            for label, fraction in islice(record["fractions"].items(), FEW_LABELS)
        )
        + (
            f"\nand {more} more labels"
            if (more := len(record["fractions"]) - FEW_LABELS) > 0
            else ""
        ),
    }


def facts(result: Result) -> dict[str, str]:
    """What was measured, and how."""
    return volume_fields(region_record(result), result.roles()) | result.method()


def percent(share: float) -> str:
    if math.isnan(share):
        return "unknown"
    return f"{100 * share:.2g}%" if share < 0.995 else "over 100%"


def uncertainty_table(result: Result) -> Table:
    """The total, and each source that applies, with its size and what that measures."""
    shares, meanings = result.uncertainty, _MEANINGS | {"resolution": _meaning(result.resolution)}
    lines = [
        [name, percent(share), meanings[name]]
        for name, share in sorted(shares.items(), key=lambda each: each[0] != "resolution")
        if share is not None and (share or name in ("sampling", "resolution"))
    ]
    if (total := result.total_uncertainty) is not None:
        lines.insert(0, ["total", percent(total), "of what is measured below"])
    if result.resolution == SKIPPED:
        lines.insert(0, ["resolution", "", SKIPPED.remark])
    if shares["sampling"] is None and result.is_material() and (lines or "model" not in shares):
        lines.append(["sampling", "", "not measured"])
    return Table(lines, header=False, title="relative uncertainty")


def _meaning(resolution: Resolution) -> str:
    """What the resolution uncertainty comes from, for the group that has the largest."""
    shares = resolution.by_group()
    if not any(share > 0 for share in shares.values()):
        return resolution.remark
    worst = max(shares, key=lambda name: shares[name])
    parts = [_MEANINGS["resolution"] + f", for {worst}" * (len(shares) > 1)]
    if resolution.threshold:
        voxels, threshold = percent(resolution.voxels[worst]), percent(resolution.threshold[worst])
        parts.append(f"{voxels} from the voxels and {threshold} from the threshold")
    return "; ".join(filter(None, [*parts, resolution.remark]))


def verdicts(result: Result) -> list[str]:
    """The largest source of uncertainty and its remedy, and whether the sample is large enough."""
    size = [f"{SIZE_QUESTION} {result.sampling.verdict()}"] if result.sampling else []
    if not (result.total_uncertainty or 0) > 0:
        return size
    found = result.resolution
    shares = {name: share or 0 for name, share in result.uncertainty.items()}
    shares["resolution"] = max(found.voxels.values())
    shares["threshold"] = max(found.threshold.values(), default=0)
    largest = max(shares, key=lambda name: shares[name])
    remedy = _REMEDIES.get(largest, found.remedy)
    return [f"The largest uncertainty is from the {largest}. {remedy}", *size]


def result_text(result: Result) -> str:
    tables = [table for table in (*result.tables(), uncertainty_table(result)) if table.rows]
    paragraphs = [rows(facts(result)), *map(table_text, tables), "\n".join(verdicts(result))]
    return with_notes(paragraphs, result.notes)
