"""A saved model is a folder: the model's own files, ranges.npz, and the card model.json.

A folder may come from anyone, so the code that it names is not simply imported.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.prediction.model import COVERAGE, Table
from voxprop.runtime.cache import project_root
from voxprop.runtime.code import resolve
from voxprop.runtime.names import from_version_1, stable_names

VERSION = 5
CARD, RANGES = "model.json", "ranges.npz"
_NEEDED = (
    *("descriptors", "select", "targets", "unit", "margins", "coverage", "materials"),
    *("survey", "reading", "suffixes", "n_train", "n_validation"),
)
# Since version 3: the table's columns that are inputs; each target's `Transform`, on whose scale
# its margin then is; and the targets of each fit that learnt on that scale. Since version 4:
# the `labeller` that gave the targets, or null for a table; and the transforms' limits. Since
# version 5: the `surface` with which conduction gave the targets, or null.
UNRECORDED = "unrecorded"
_OPTIONAL: dict[str, Any] = {"features": [], "transforms": {}, "parts": [], "labeller": UNRECORDED}
Card = dict[str, Any]
_ALSO_TRUSTED: ContextVar[frozenset[str]] = ContextVar("trusted", default=frozenset())


def surface_of(labeller: Mapping[str, Any]) -> str | None:
    """The `surface` that a labeller solves, if it is one of conduction."""
    names = [f"property.{name}" for name in ("conductivity", "tortuosity", "electrode")]
    if labeller["path"] not in (*names, *map(stable_names().get, names)):
        return None
    return labeller.get("options", {}).get("surface", "smooth")


def write_card(folder: Path, model: str, **facts: Any) -> None:
    """Write model.json beside the files of `model`, a stable name or a user's import path."""
    card = _with_stable_names({"version": VERSION, "model": model, "coverage": COVERAGE, **facts})
    (folder / CARD).write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")


def write_ranges(folder: Path, features: Mapping[str, Table]) -> None:
    """Each feature's lowest and highest value. Diagrams and images have no columns to bound."""
    ranges: dict[str, Any] = {
        name: [table.values.min(0), table.values.max(0)]
        for name, table in features.items()
        if table.values.ndim == 2
    }
    np.savez_compressed(folder / RANGES, **ranges)


@contextmanager
def opening(folder: Path) -> Iterator[None]:
    """Turn a failure to read a model into a message. Each model's library fails in its own way."""
    try:
        yield
    except InputError:
        raise
    except ModuleNotFoundError as error:
        remedy = "install voxprop with its pipeline extra"
        raise InputError(f"{folder}: the model needs {error.name}; {remedy}") from None
    except Exception as error:
        cause = f"the model is damaged ({type(error).__name__}: {error})"
        raise InputError(f"{folder}: {cause}; copy or train it again") from None


def read_card(folder: Path) -> Card:
    """A model's card, migrated to the present format."""
    card = json.loads((folder / CARD).read_text(encoding="utf-8"))
    if card.get("version") == 1:  # it named code by import path, and all intervals were of 90%
        card = _with_stable_names(card) | {"version": 2, "coverage": 0.9}
    if card.get("version") not in range(2, VERSION + 1):
        raise InputError(
            f"{folder / CARD} has format version {card.get('version')}, and this voxprop reads 1 "
            f"to {VERSION}; upgrade voxprop, or train the model again"
        )
    if "surface" not in card:  # it is from before the step rule
        conducts = any(re.fullmatch(r"K\d\d|(tau|D)_\w+", name) for name in card["targets"])
        card["surface"] = "stepped" if conducts else None
    return _OPTIONAL | card | {key: card[key] for key in _NEEDED} | {"version": VERSION}


def labellers(card: Card) -> set[str]:
    """The measurements that a card names: that of its labels, and those that descriptors run."""
    calls = [card, *(each.get("options", {}) for each in card["descriptors"].values())]
    return {call["labeller"]["path"] for call in calls if isinstance(call.get("labeller"), dict)}


def _with_stable_names(card: Card) -> Card:
    """A study's settings may still give voxprop's code by an import path, old or present."""
    present = {path: name for name, path in stable_names().items()}

    def stable(path: str) -> str:
        return present.get(path) or from_version_1(path)

    descriptors = {n: d | {"path": stable(d["path"])} for n, d in card["descriptors"].items()}
    return card | {"model": stable(card["model"]), "descriptors": descriptors}


@contextmanager
def trusting(names: Iterable[str]) -> Iterator[None]:
    """Trust these import paths too, for a caller that has chosen to run a model's own code."""
    token = _ALSO_TRUSTED.set(frozenset(names))
    try:
        yield
    finally:
        _ALSO_TRUSTED.reset(token)


def trusted(name: str, kind: str, folder: Path) -> Any:
    """The `model`, `descriptor` or `property` that a card names, if voxprop's or the user's own.

    The user's own are those in the params.yaml of the study that the command is run in, which a
    model's folder cannot pass for.
    """
    if ":" in name and name in _ALSO_TRUSTED.get():
        return resolve(name)
    if not (name.startswith(f"{kind}.") and name in stable_names()):
        root = project_root()
        if root.is_relative_to(folder.resolve()) or name not in _defined(root, kind):
            raise InputError(
                f"{folder} names {name}, which is no {kind} of voxprop or of the study in this "
                "folder; run the command in the study that defines it"
            )
        if str(root) not in sys.path:
            sys.path.append(str(root))
    return resolve(name)


def _defined(root: Path, kind: str) -> list[str]:
    if not (root / "params.yaml").is_file():
        return []
    import yaml

    params = yaml.safe_load((root / "params.yaml").read_text(encoding="utf-8"))
    labellers = filter(None, (each.get("labeller") for each in params.get("dataset", {}).values()))
    entries = labellers if kind == "property" else params.get(kind, {}).values()
    return [entry["path"] for entry in entries]
