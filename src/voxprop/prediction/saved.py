"""A saved model is a folder: the model's own files, ranges.npz, and the card model.json.

A folder may come from anyone, so the code that it names is not simply imported.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.prediction import survey
from voxprop.prediction.applicability import Tolerance, check_volume
from voxprop.prediction.estimate import COVERAGE, Estimate
from voxprop.prediction.model import Model, Table
from voxprop.runtime.cache import project_root
from voxprop.runtime.code import resolve
from voxprop.runtime.names import from_version_1, stable_names
from voxprop.volume.core import Volume, as_volume
from voxprop.volume.stored import listed

VERSION = 2
CARD, RANGES = "model.json", "ranges.npz"
TOLERANCE = Tolerance(of_range=0.5, of_size=1e-6, absolute=1e-12, share=0.1)
_NEEDED = (
    *("descriptors", "select", "targets", "unit", "margins", "coverage", "materials"),
    *("survey", "reading", "suffixes", "n_train", "n_validation"),
)
Card = dict[str, Any]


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


@dataclass(frozen=True, eq=False)
class StudyModel:
    """A model that the train stage saved, with its card and its features' ranges in training."""

    folder: Path
    model: Model
    card: Card
    ranges: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model of this or an earlier release. Nothing is written to its folder.

        Parameters
        ----------
        path : path-like
            The model's folder, or any folder above it that holds no other model.
        """
        folders = sorted(card.parent for card in Path(path).rglob(CARD))
        if not folders:
            raise InputError(f"{path} holds no {CARD}; give a folder that the train stage wrote")
        if len(folders) > 1:
            raise InputError(f"{path} holds {len(folders)} models; choose from {listed(folders)}")
        (folder,) = folders
        with opening(folder):
            card = _read_card(folder / CARD)
            kind = _trusted(card["model"], "model", folder)
            if not (isinstance(kind, type) and issubclass(kind, Model)):
                raise InputError(f"{folder}: {card['model']} is no model; train it again")
            card |= {key: card[key] for key in _NEEDED}
            for descriptor in card["descriptors"].values():
                _trusted(descriptor["path"], "descriptor", folder)
            with np.load(folder / RANGES) as ranges:
                return cls(folder, kind.load(folder), card, dict(ranges))

    def reading(self, file: Path) -> dict[str, Any]:
        """The options of `load` with which the study read files of this kind."""
        return self.card["reading"] if survey.kind_of(file) in self.card["suffixes"] else {}

    def predict(self, volume: Volume | ArrayLike) -> Estimate:
        """Estimate the study's targets, each with an interval.

        Parameters
        ----------
        volume : Volume or array_like, shape (x, y, z)
            With the study's labels. One unlike the training data raises `NotApplicable`.
        """
        return self.estimate(self.features(volume))

    def features(
        self, volume: Volume | ArrayLike, tolerance: Tolerance = TOLERANCE
    ) -> dict[str, Table]:
        """One row of each descriptor, for a volume that passes the applicability check."""
        volume = survey.as_zeros_and_ones(as_volume(volume), self.card["survey"]["fractions"])
        check_volume(self.card["survey"], volume)
        tables = {}
        for name, descriptor in self.card["descriptors"].items():
            compute = _trusted(descriptor["path"], "descriptor", self.folder)
            found = compute(volume, **descriptor["options"])
            if isinstance(found, Features):
                found = found.select(**self.card["select"])
            if name in self.ranges:
                if self.ranges[name].shape[1:] != found.values.shape:
                    raise InputError(f"the descriptor {name} has changed; train the model again")
                tolerance.check(found.names, found.values, self.ranges[name])
            tables[name] = Table(tuple(found.names), np.asarray(found.values)[None])
        return tables

    def estimate(self, features: Mapping[str, Table]) -> Estimate:
        """The model's values for one row of `features`."""
        names = tuple(self.card["targets"])
        margins = np.array([self.card["margins"].get(name) for name in names], float)
        return Estimate(names, self.model.predict(features)[0], margins, self.card["coverage"])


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


def _read_card(file: Path) -> Card:
    card = json.loads(file.read_text(encoding="utf-8"))
    if card.get("version") == 1:  # it named code by import path, and all intervals were of 90%
        return _with_stable_names(card) | {"version": VERSION, "coverage": 0.9}
    if card.get("version") != VERSION:
        raise InputError(
            f"{file} has format version {card.get('version')}, and this voxprop reads 1 to "
            f"{VERSION}; upgrade voxprop, or train the model again"
        )
    return card


def _with_stable_names(card: Card) -> Card:
    """A study's settings may still give voxprop's code by an import path, old or present."""
    present = {path: name for name, path in stable_names().items()}

    def stable(path: str) -> str:
        return present.get(path) or from_version_1(path)

    descriptors = {n: d | {"path": stable(d["path"])} for n, d in card["descriptors"].items()}
    return card | {"model": stable(card["model"]), "descriptors": descriptors}


def _trusted(name: str, kind: str, folder: Path) -> Any:
    """The `model` or `descriptor` that a card names, if it is voxprop's or the user's own.

    The user's own are those in the params.yaml of the study that the command is run in, which a
    model's folder cannot pass for.
    """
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

    entries = yaml.safe_load((root / "params.yaml").read_text(encoding="utf-8")).get(kind, {})
    return [entry["path"] for entry in entries.values()]
