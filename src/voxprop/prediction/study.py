"""A study's saved model, applied to a volume that is like those it was trained on."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS, unpack
from voxprop.prediction import coarse, parts, percolation, saved, survey
from voxprop.prediction.applicability import REMEDY, NotApplicable, Tolerance, check_volume
from voxprop.prediction.estimate import Estimate
from voxprop.prediction.model import Model, Table
from voxprop.prediction.orientation import TOLERANCE, check_features, counterparts
from voxprop.prediction.table import FEATURES, named, plain_name
from voxprop.prediction.transform import Transform
from voxprop.properties import Property, display, measurement
from voxprop.properties.base import Options, Source
from voxprop.properties.elastic_tensor import CONVENTION, matrix_table
from voxprop.properties.sample import box_inside, find_sample, is_box_inside
from voxprop.runtime.names import stable_names
from voxprop.volume import Volume, load
from voxprop.volume.stored import listed

FEATURE_TOLERANCE = Tolerance(of_range=0.25, of_size=1e-6)
BYTES_PER_VOXEL = 64
_PHASES = "descriptor.phases"


@dataclass(frozen=True, eq=False)
class StudyModel:
    """A model that the train stage saved, with its card and its features' ranges in training."""

    folder: Path
    model: Model | parts.Parts
    card: saved.Card
    ranges: dict[str, np.ndarray]
    transforms: Mapping[str, Transform] = field(default_factory=dict)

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
            for labeller in saved.labellers(card) - stable_names().keys():
                saved.trusted(labeller, "property", folder)
            transforms = {name: Transform(**each) for name, each in card["transforms"].items()}
            model: Model | parts.Parts
            if card["parts"]:
                fitted = map(kind.load, parts.folders(folder, len(card["parts"])))
                fits = list(zip(fitted, card["parts"], strict=True))
                model = parts.Parts(fits, card["targets"], transforms)
            else:
                model = kind.load(folder)
            with np.load(folder / saved.RANGES) as ranges:
                return cls(folder, model, card, dict(ranges), transforms)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns of the study's table that the model needs beside a volume."""
        return tuple(self.card["features"])

    @property
    def solves(self) -> bool:
        """Whether it makes a coarse solve, which is of the whole sample and not of a box in it."""
        return any(each["path"] == coarse.PATH for each in self.card["descriptors"].values())

    def predict(
        self, volume: Source, features: Options | None = None, reading: Options | None = None
    ) -> "StudyEstimate":
        """Estimate the study's targets, each with an interval.

        Parameters
        ----------
        volume : path, Volume or array of shape (x, y, z)
            With the study's labels. One unlike the training data raises `NotApplicable`.
        features : mapping of str to float, optional
            A value for each of `feature_names`, in the unit of the study's table. A column's title
            will do for its name, and other keys are ignored.
        reading : mapping, optional
            Keywords of `load` for a path, which count for more than the study's own.
        """
        is_file = isinstance(volume, str | os.PathLike)
        reading = self.reading(Path(cast(str, volume)), reading or {}) if is_file else {}
        options = {"model": self, "features": self.table_features(features or {})}
        measured = replace(Property.of(estimate), finder=self.sample, takes_mask=self.solves)
        found = measured.measure(volume, options, reading)
        return replace(cast(StudyEstimate, found), reading=reading)

    def sample(self, volume: Volume) -> Volume:
        """The sample in an image, as the study found its own."""
        labeller = self.card["labeller"]
        if labeller == saved.UNRECORDED:
            return find_sample(volume)
        return survey.study_sample(volume, labeller, self.card["materials"])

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
        if self.card["model"] == "model.shipped":
            raise InputError(f"{self.folder} needs a material; give it to predict, with `phases`")
        volume = survey.as_zeros_and_ones(volume, self.card["survey"]["fractions"])
        check_volume(self.card["survey"], volume)
        tables = {}
        for name, descriptor in self.card["descriptors"].items():
            compute = saved.trusted(descriptor["path"], "descriptor", self.folder)
            given = volume if descriptor["path"] == coarse.PATH else box_inside(volume)
            if "labeller" in descriptor["options"]:  # its values have the targets' units
                given = survey.in_unit_of(self.card["survey"], given)
            found = compute(given, **descriptor["options"])
            if isinstance(found, Features):
                found = found.select(**self.card["select"])
            tables[name] = Table(tuple(found.names), np.asarray(found.values)[None])
            if name in self.ranges:
                if self.ranges[name].shape[1:] != found.values.shape:
                    raise InputError(f"the descriptor {name} has changed; train the model again")
                check_features(tables[name], self.ranges[name], self.card["targets"], tolerance)
        return tables

    def exact(
        self, volume: Volume, features: Mapping[str, Table]
    ) -> tuple[dict[str, float], list[str]]:
        """The targets of a volume with these `features` that need no model, and notes on them.

        Those are the ones that no path crosses it for, and all where a coarse solve did not serve.
        """
        solved: dict[str, float] = {}
        blocked: dict[str, float] = {}
        notes = []
        if self.solves:
            solved, blocked = coarse.exact(features, self.card["targets"])
        elif self.card["labeller"] == saved.UNRECORDED:
            for name, descriptor in self.card["descriptors"].items():
                if descriptor["path"] == _PHASES:
                    notes += percolation.doubts(features[name], self.ranges[name], self.card)
        elif self.card["labeller"]:
            volume = survey.as_zeros_and_ones(volume, self.card["survey"]["fractions"])
            given = (self.card[key] for key in ("labeller", "materials", "targets"))
            blocked = percolation.blocked(volume, *given)
            if blocked and is_box_inside(volume):
                raise NotApplicable(
                    f"no path crosses the largest box inside the sample for {min(blocked)}, but "
                    "one may lead around it; use a solver"
                )
        if blocked:
            notes += [f"No path crosses the volume for {', '.join(blocked)}, which needs no model."]
        if solved:
            notes += ["Larger voxels lose a path or a value, so the volume itself was solved."]
        return solved | blocked, notes

    def feature_name(self, title: str) -> str:
        """Which of `feature_names` a column's title means."""
        return self.feature_names[named(title, self.feature_names, "feature")]

    def table_features(self, given: Options) -> dict[str, Table]:
        """One row of the inputs that are not from the volume, if the model has any."""
        plain = {plain_name(str(title)): value for title, value in given.items()}
        folded = {name.lower(): value for name, value in plain.items()}
        values = []
        for name, (low, high) in zip(self.feature_names, self._feature_ranges(), strict=True):
            try:
                value = float(plain.get(name, folded.get(name.lower(), math.nan)))
            except (TypeError, ValueError):
                value = math.nan
            if not math.isfinite(value):
                raise InputError(f"the model needs {name} too; give it a number in `features`")
            if FEATURE_TOLERANCE.outside(np.array(value), low, high):
                raise NotApplicable(
                    f"{name} is {value:.4g} and the model learnt from {low:.4g} to {high:.4g}; "
                    "check its unit, or train on such values too"
                )
            values.append(value)
        return {FEATURES: Table(self.feature_names, np.array([values]))} if values else {}

    def _feature_ranges(self) -> np.ndarray:
        return self.ranges[FEATURES].T if self.feature_names else np.empty((0, 2))

    def values_and_ends(
        self, features: Mapping[str, Table], exact: Mapping[str, float] | None = None
    ) -> np.ndarray:
        """For one row of `features`: shape (3, targets), the values and their intervals' ends.

        The values that are `exact` have no width.
        """
        columns: list[list[Any]] = []
        like = counterparts(features, self.ranges, self.card["targets"])
        for name, value in zip(like, self.model.predict(features)[0], strict=True):
            transform = self.transforms.get(name)
            if exact and name in exact:
                columns.append([exact[name]] * 3)
            elif transform and self.card["parts"] and transform.limited(value) != value:
                raise NotApplicable(
                    f"{name} would lie far beyond the values that the model learnt from; {REMEDY}"
                )
            else:
                ends = like[name].interval(value, self.card["margins"], self.transforms)
                columns.append([value, *ends])
        return np.array(columns, float).T

    def values_and_margins(self, features: Mapping[str, Table]) -> np.ndarray:
        """For one row of `features`: shape (2, targets), with half of each interval's width."""
        values, lower, upper = self.values_and_ends(features)
        return np.array([values, self.half_widths(lower, upper)])

    def half_widths(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Of the intervals with these ends. Without transforms or turns, the card's margins."""
        margins = [self.card["margins"].get(name) for name in self.card["targets"]]
        widths = np.subtract(upper, lower, out=np.zeros(len(margins)), where=upper != lower)
        if self.transforms or self.solves:
            return widths / 2
        return np.where(widths, np.array(margins, float), 0)


def _states_size(file: Path, reading: dict[str, Any]) -> bool:
    options: dict[str, Any] = reading | {"voxel_size": None}
    try:
        return load(file, **options).unit is not None
    except InputError:  # as for a stack without a slice distance; any other fault comes up again
        return False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyEstimate(Estimate):
    """An `Estimate` from a study's model.

    `reading` has the keywords of `load` with which a file was read, and `features` the values of
    the model's `feature_names`. `asymmetric` has the `ends` of transformed targets.
    """

    model: StudyModel
    reading: Options = field(default_factory=dict)
    features: Mapping[str, float] = field(default_factory=dict)
    asymmetric: np.ndarray | None = None

    @property
    def ends(self) -> np.ndarray:
        return super().ends if self.asymmetric is None else self.asymmetric

    def method(self) -> dict[str, str]:
        card = self.model.card
        samples = card["n_train"] + card["n_validation"]
        rows = {
            "read with": ", ".join(f"{key} {value}" for key, value in self.reading.items()),
            "features": ", ".join(f"{name} {value:g}" for name, value in self.features.items()),
            "model": f"{self.model.folder}, from {samples} samples",
            "surface": card["surface"],
            "unit": card["unit"],
        }
        return {name: text for name, text in rows.items() if text}

    def tables(self) -> list[display.Table]:
        if self.asymmetric is None or np.isnan(self.ends).all():
            return super().tables()
        interval = f"{self.coverage:.0%} interval"
        if self.names == COMPONENTS:
            ends = {"lower": self.lower, "upper": self.upper}
            shown = [matrix_table(end, f"{interval}, {side} end") for side, end in ends.items()]
            return [matrix_table(unpack(self.values)), *shown]
        rows = [
            (name, display.number_text(value), f"{low:.4g} to {high:.4g}" * (low < high))
            for name, value, (low, high) in zip(
                self.names, self.values, self.ends.T.tolist(), strict=True
            )
        ]
        return [display.Table([("", "estimate", interval), *rows])]

    def details(self) -> dict[str, Any]:
        keys = {"model": str(self.model.folder), "reading": self.reading, "values": self.quantities}
        if surface := self.model.card["surface"]:
            keys["surface"] = surface
        if self.features:
            keys["features"] = self.features
        if self.names == COMPONENTS:
            keys |= {"stiffness": unpack(self.values), "convention": CONVENTION}
        return super().details() | keys


@measurement(bytes_per_voxel=BYTES_PER_VOXEL)
def estimate(volume: Volume, *, model: StudyModel, features: Mapping[str, Table]) -> StudyEstimate:
    """What `StudyModel.predict` measures. `features` are from `StudyModel.table_features`."""
    tables = model.features(volume) | dict(features)
    exact, notes = model.exact(volume, tables)
    values, *ends = model.values_and_ends(tables, exact)
    given = features[FEATURES].values[0].tolist() if features else []
    return StudyEstimate(
        volume=volume,
        quantities=dict(zip(model.card["targets"], values.tolist(), strict=True)),
        margins=model.half_widths(*ends),
        asymmetric=np.array(ends) if model.transforms else None,
        coverage=model.card["coverage"],
        error=math.nan,
        notes=tuple(notes),
        model=model,
        features=dict(zip(model.feature_names, given, strict=True)),
    )
