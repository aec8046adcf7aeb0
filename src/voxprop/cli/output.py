"""What commands print: JSON, aligned rows, the description of a volume, and progress."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from voxprop.volume import Volume


def print_json(record: Mapping[str, Any]) -> None:
    """Print strict JSON, in which NaN and infinity become null."""
    loose = json.dumps(record, default=lambda array: array.tolist())
    print(json.dumps(json.loads(loose, parse_constant=lambda _: None), allow_nan=False))


def rows(fields: Mapping[str, str]) -> str:
    """Names and values in two columns. A value may have several lines."""
    width = max(map(len, fields)) + 2
    return "\n".join(
        name.ljust(width) + value.replace("\n", "\n" + " " * width)
        for name, value in fields.items()
    )


def volume_record(file: str, volume: Volume) -> dict[str, Any]:
    """The JSON keys that describe a volume."""
    counts = volume.counts()
    return {
        "file": file,
        "shape": dict(zip("xyz", volume.labels.shape, strict=True)),
        "voxel_size": list(volume.voxel_size),
        "unit": volume.unit,
        "counts": counts,
        "fractions": {label: count / volume.labels.size for label, count in counts.items()},
    } | ({"colours": volume.colours} if volume.colours else {})


def volume_fields(record: Mapping[str, Any], remarks: Mapping[int, str]) -> dict[str, str]:
    """A `volume_record` for `rows`, with a remark beside each label's fraction."""
    unit = f" {record['unit']}" if record["unit"] else ""
    edges = [f"{a} {edge:g}{unit}" for a, edge in zip("xyz", record["voxel_size"], strict=True)]
    width = max(len(str(label)) for label in record["fractions"])
    colours = {label: f"colour {text}  " for label, text in record.get("colours", {}).items()}
    return {
        "file": record["file"],
        "shape": ", ".join(f"{axis} {size}" for axis, size in record["shape"].items()),
        "voxel size": ", ".join(edges) + ("" if unit else " (no unit)"),
        "fractions": "\n".join(
            f"label {label:>{width}}  {fraction:.6f}  {colours.get(label, '')}{remarks[label]}"
            for label, fraction in record["fractions"].items()
        ),
    }


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A callback for the fraction done. It draws on standard error if that is a terminal."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def show(done: float) -> None:
            bar.update(min(max(done - bar.n, 0), 1 - bar.n))

        yield show
