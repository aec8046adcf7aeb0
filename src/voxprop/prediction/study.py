"""A study's saved model, applied to a volume that is like those it was trained on."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.prediction import saved, survey
from voxprop.prediction.applicability import Tolerance, check_volume
from voxprop.prediction.estimate import MODEL, Estimate
from voxprop.prediction.model import Model, Table
from voxprop.properties.base import Options, Property, Source
from voxprop.properties.options import Option
from voxprop.properties.stiffness import CONVENTION, ELASTIC
from voxprop.volume import Volume, load
from voxprop.volume.stored import listed

TOLERANCE = Tolerance(of_range=0.5, of_size=1e-6, absolute=1e-12, share=0.1)


@dataclass(frozen=True, eq=False)
class StudyModel:
    """A model that the train stage saved, with its card and its features' ranges in training."""

    folder: Path
    model: Model
    card: saved.Card
    ranges: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model of this or an earlier release. Nothing is written to its folder.

        Parameters
        ----------
        path : path-like
            The model's folder, or any folder above it that holds no other model.
        """
        folders = sorted(card.parent for card in Path(path).rglob(saved.CARD))
        if not folders:
            raise InputError(f"{path} holds no model; give a folder that the train stage wrote")
        if len(folders) > 1:
            raise InputError(f"{path} holds {len(folders)} models; choose from {listed(folders)}")
        (folder,) = folders
        with saved.opening(folder):
            card = saved.read_card(folder)
            kind = saved.trusted(card["model"], "model", folder)
            if not (isinstance(kind, type) and issubclass(kind, Model)):
                raise InputError(f"{folder}: {card['model']} is no model; train it again")
            for descriptor in card["descriptors"].values():
                saved.trusted(descriptor["path"], "descriptor", folder)
            with np.load(folder / saved.RANGES) as ranges:
                return cls(folder, kind.load(folder), card, dict(ranges))

    def predict(self, volume: Source) -> Estimate:
        """Estimate the study's targets, each with an interval.

        Parameters
        ----------
        volume : path, Volume or array of shape (x, y, z)
            With the study's labels. One unlike the training data raises `NotApplicable`.
        """
        return cast(Estimate, Property.of(estimate).measure(volume, {"model": self}))

    def reading(self, file: Path, given: Options) -> dict[str, Any]:
        """The keywords of `load` for a file: those `given`, over the study's for its kind.

        A voxel size that the file states counts for more than the one that the study was given.
        """
        own = self.card["reading"] if survey.kind_of(file) in self.card["suffixes"] else {}
        reading = {**own, **given}
        if "voxel_size" in own and "voxel_size" not in given and _states_size(file, reading):
            del reading["voxel_size"]
        return reading

    def features(self, volume: Volume, tolerance: Tolerance = TOLERANCE) -> dict[str, Table]:
        """One row of each descriptor, for a volume that passes the applicability check."""
        volume = survey.as_zeros_and_ones(volume, self.card["survey"]["fractions"])
        check_volume(self.card["survey"], volume)
        tables = {}
        for name, descriptor in self.card["descriptors"].items():
            compute = saved.trusted(descriptor["path"], "descriptor", self.folder)
            found = compute(volume, **descriptor["options"])
            if isinstance(found, Features):
                found = found.select(**self.card["select"])
            if name in self.ranges:
                if self.ranges[name].shape[1:] != found.values.shape:
                    raise InputError(f"the descriptor {name} has changed; train the model again")
                tolerance.check(found.names, found.values, self.ranges[name])
            tables[name] = Table(tuple(found.names), np.asarray(found.values)[None])
        return tables

    def values_and_margins(self, features: Mapping[str, Table]) -> np.ndarray:
        """For one row of `features`: shape (2, targets)."""
        margins = [self.card["margins"].get(name) for name in self.card["targets"]]
        return np.array([self.model.predict(features)[0], margins], float)


def _states_size(file: Path, reading: dict[str, Any]) -> bool:
    options: dict[str, Any] = reading | {"voxel_size": None}
    try:
        return load(file, **options).unit is not None
    except InputError:  # as for a stack without a slice distance; any other fault comes up again
        return False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyEstimate(Estimate):
    """`reading` has the keywords of `load` with which a file was read."""

    model: StudyModel
    reading: Options = field(default_factory=dict)

    def method(self) -> dict[str, str]:
        card, folder = self.model.card, self.model.folder
        read = ", ".join(f"{key} {value}" for key, value in self.reading.items())
        samples = card["n_train"] + card["n_validation"]
        rows = {"model": f"{folder}, from {samples} volumes", "unit": card["unit"]}
        return ({"read with": read} if read else {}) | rows

    def details(self) -> dict[str, Any]:
        keys = {"model": str(self.model.folder), "reading": self.reading, "values": self.quantities}
        if self.names == COMPONENTS:
            keys |= {"stiffness": unpack(self.values), "convention": CONVENTION}
        return super().details() | keys


def estimate(
    volume: Volume,
    *,
    model: StudyModel,
    phases: Mapping[int, Isotropic] | None = None,
    boundary: str = "auto",
    code: str = "",
) -> StudyEstimate:
    """`phases` and `boundary` may only repeat the study's. `code` is part of a cached row's key."""
    given = {str(label): asdict(material) for label, material in (phases or {}).items()}
    if boundary != "auto" or any(model.card["materials"].get(n) != m for n, m in given.items()):
        raise InputError(
            f"{model.folder} knows only its study's materials and boundary; "
            "leave out `phases` and `boundary`"
        )
    if model.card["model"] == "model.shipped":
        raise InputError(f"{model.folder} needs a material; give it to predict, with `phases`")
    values, margins = model.values_and_margins(model.features(volume))
    return StudyEstimate(
        volume=volume,
        quantities=dict(zip(model.card["targets"], values.tolist(), strict=True)),
        margins=margins,
        coverage=model.card["coverage"],
        error=math.nan,
        model=model,
    )


class _ReadAsInStudy(Property):
    """Opens the model first, since that says how to read a file."""

    def measure(
        self, source: Source, options: Options, reading: Options | None = None, fields: bool = False
    ) -> StudyEstimate:
        model = options["model"]
        model = model if isinstance(model, StudyModel) else StudyModel.load(model)
        is_file = isinstance(source, str | os.PathLike)
        reading = model.reading(Path(cast(str, source)), reading or {}) if is_file else {}
        result = super().measure(source, {**options, "model": model}, reading)
        return replace(cast(StudyEstimate, result), reading=reading)


_OPTIONS = {"model": MODEL, "phases": ELASTIC.option(), "boundary": Option("only auto")}
_OPTIONS["code"] = Option("a fingerprint of the code that the model names")
vars(estimate)["property"] = _ReadAsInStudy(estimate, _OPTIONS, bytes_per_voxel=64)
