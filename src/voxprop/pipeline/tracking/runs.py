"""The contents of MLflow's runs, kept with the data so that any store can get them later."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.pipeline import store
from voxprop.runtime.cache import digest


@dataclass(frozen=True)
class Record:
    """The contents of a run.

    Attributes
    ----------
    curves : dict
        Metrics with a value for each step.
    files : dict
        The text of each artifact.
    kind : {"method", "fold", "search", "trial", ""}
    dataset : dict
        The `name`, `digest`, `folder` and count of `samples` of the run's input, if it has one.
    seconds : dict
        Processor times, as metrics. They differ between equal runs, so they are not kept here.
    """

    name: str
    params: dict[str, Any]
    metrics: dict[str, float]
    curves: dict[str, list[float]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    kind: str = ""
    dataset: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)


def experiment(profile: str, study: str) -> str:
    """The name of a study's experiment."""
    return f"{study}-{profile}"


def folder(profile: str, subject: str) -> Path:
    """Where a study's records are, in a folder for each stage."""
    return Path("data", profile, "runs", subject)


def key(parent: Record, children: list[Record]) -> str:
    """A digest of the results, by which a store knows that it has them."""
    return digest([replace(each, seconds={}) for each in (parent, *children)])


def keep(place: Path, parent: Record, children: list[Record]) -> None:
    text = json.dumps([asdict(each) for each in (parent, *children)], default=np.generic.item)
    store.write_arrays(place / f"{parent.name}.npz", records=text.encode())


def kept(place: Path) -> Iterator[tuple[Record, list[Record]]]:
    """Each parent with its children, in a folder and below it."""
    for file in sorted(place.rglob("*.npz")):
        yield read(file)


def read(file: Path) -> tuple[Record, list[Record]]:
    """The parent and its children that `keep` wrote to a file."""
    found = json.loads(store.read_arrays(file)["records"].item())
    parent, *children = (Record(**each) for each in found)
    return parent, children


def timed(
    parent: Record, children: list[Record], times: Mapping[str, Mapping[str, list[float]]]
) -> tuple[Record, list[Record]]:
    """A method and its folds with their `seconds`, from the contents of seconds/…/evaluate.json.

    A fit that serves several target groups counts once for the method.
    """
    if parent.kind != "method":
        return parent, children
    fits = [(f"{parent.name}/{each.params['fit_on']}", each.params["fold"]) for each in children]
    fitting, predicting = (
        {(name, fold): times[what][name][fold] for name, fold in fits}
        for what in ("seconds", "predict_seconds")
    )
    whole = {
        "fit_seconds": sum(fitting.values()),
        "predict_seconds": sum(predicting.values()) / len({fold for _, fold in fits}),
    }
    return replace(parent, seconds=whole), [
        replace(child, seconds={"fit_seconds": fitting[fit], "predict_seconds": predicting[fit]})
        for child, fit in zip(children, fits, strict=True)
    ]
