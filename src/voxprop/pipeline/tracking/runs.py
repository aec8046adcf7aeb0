"""The contents of MLflow's runs, kept with the data so that any store can get them later."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.pipeline import store


@dataclass(frozen=True)
class Record:
    """The contents of a run. `files` maps an artifact's name to its text."""

    name: str
    params: dict[str, Any]
    metrics: dict[str, float]
    curves: dict[str, list[float]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


def folder(profile: str, subject: str) -> Path:
    """Where a study's records are, in a folder for each stage."""
    return Path("data", profile, "runs", subject)


def keep(place: Path, parent: Record, children: list[Record]) -> None:
    text = json.dumps([asdict(each) for each in (parent, *children)], default=np.generic.item)
    store.write_arrays(place / f"{parent.name}.npz", records=text.encode())


def kept(place: Path) -> Iterator[tuple[Record, list[Record]]]:
    """Each parent with its children, in a folder and below it."""
    for file in sorted(place.rglob("*.npz")):
        found = json.loads(store.read_arrays(file)["records"].item())
        parent, *children = (Record(**each) for each in found)
        yield parent, children
