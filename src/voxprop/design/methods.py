"""Which models and solver a screening has, and the stages that they make."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxprop.design import candidates
from voxprop.design.criteria import Criteria, is_of_fractions
from voxprop.design.ranking import Grade, Stage
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.physics.elasticity.materials import Material, are_plain
from voxprop.physics.phases import each_label
from voxprop.prediction.stiffness import SHIPPED
from voxprop.properties import Property
from voxprop.properties.base import Options
from voxprop.properties.batch import Batch, Row
from voxprop.properties.options import Materials
from voxprop.runtime.code import device_code, resolve
from voxprop.runtime.names import property_path

if TYPE_CHECKING:
    from voxprop.prediction.study import StudyModel

STIFFNESS = "property.stiffness"
# The keyword that names a property's pores, where there is one.
_PORES = {
    "property.permeability": "label",
    "property.tortuosity": "label",
    "property.electrode": "pore",
}


@dataclass(frozen=True)
class Methods:
    """The solver's property and its options, and a model of the shipped kind or a study's."""

    solver: str | None
    options: Options
    shipped: Path | None = None
    study: "StudyModel | None" = None
    features: Options = field(default_factory=dict)

    @classmethod
    def chosen(
        cls,
        name: str | None,
        model: str | os.PathLike[str] | None,
        features: Options,
        options: Options,
    ) -> "Methods":
        """From the keywords of `screen`, which are checked before any volume is read."""
        shipped, study = _opened(model)
        if features and not (study and study.feature_names):
            raise InputError("this model takes only a volume; leave out `features`")
        if study:
            study.table_features(features := {study.feature_name(k): features[k] for k in features})
        if study and not name and "phases" not in options:
            if options:
                raise InputError(
                    f"`{min(options)}` is for the solver; leave it out, or have the best verified "
                    "by naming the `property`"
                )
            _refuse_electrodes(study)
            return cls(None, {}, None, study, features)
        measured = Property.of(resolve(solver := property_path(name or "stiffness")))
        if unused := options.keys() - measured.defaults.keys():
            raise InputError(f"{name or 'stiffness'} has no option `{min(unused)}`; leave it out")
        given = _with_materials(options, measured, study) if study else options
        if study and (learnt := study.card["surface"]) and "surface" in measured.defaults:
            given = {"surface": learnt, **given}
            if given["surface"] != learnt:
                raise InputError(f"{study.folder} learnt a {learnt} surface; leave out `surface`")
        checked = measured.checked({**given, "threads": 1})
        if "phases" in checked:
            checked["phases"] = dict(sorted(checked["phases"].items(), key=_by_label))
        changed = (checked.get(key) != measured.defaults.get(key) for key in ("element", "scheme"))
        if solver != STIFFNESS or any(changed):
            if shipped not in (None, SHIPPED):
                raise InputError(
                    f"{model} estimates the stiffness with the default `element` and `scheme`; "
                    "leave out `model`"
                )
            shipped = None
        elif not are_plain(checked["phases"]):
            shipped = None
        return cls(solver, checked, shipped, study, features)

    @property
    def gives_stiffness(self) -> bool:
        if self.study:
            return tuple(self.study.card["targets"]) == COMPONENTS
        return self.solver == STIFFNESS

    @property
    def code(self) -> list[str]:
        """The paths of all that the workers run."""
        paths = [candidates.__name__, *filter(None, [self.solver]), *device_code(self.options)]
        if self.study:
            card = self.study.card
            paths += [card["model"], *(each["path"] for each in card["descriptors"].values())]
        return paths

    def materials(self) -> Mapping[int, Any]:
        """By label: the solver's, or else the moduli in the model's study. There may be none."""
        if "phases" in self.options or not self.study:
            return self.options.get("phases", {})
        named = self.study.card["materials"].items()
        return {int(label): each.get("E", each.get("k", each)) for label, each in named}

    def pores(self) -> Collection[int]:
        """The labels that count as no solid.

        In elasticity they are the voids. In conduction and in a study, label 0 is a pore although
        it has a material, unless another label is named as void.
        """
        if keyword := _PORES.get(self.solver or ""):
            return each_label(self.options[keyword])
        phases = self.materials()
        voids = {label for label, each in phases.items() if not getattr(each, "E", each)}
        if 0 in phases and (voids or (isinstance(phases[0], Material) and not self.study)):
            return voids
        return voids | {0}

    def stages(
        self, batch: Batch, criteria: Criteria, reading: Options, bounds: bool, many: bool
    ) -> list[Stage]:
        """`bounds` allows them, and with `many` files they come even before the model."""

        def stage(
            task: str, grade: Grade, work: Callable[..., Row], *models: Path, **settings: Any
        ) -> Stage:
            rows = replace(batch, models=models).rows
            return Stage(task, grade, partial(rows, work, reading=dict(reading), **settings))

        stages = []
        bounds &= self.solver == STIFFNESS and self.options["scheme"] == "fem"
        bounds &= are_plain(self.options.get("phases"))
        keys = "phases", "boundary", "element"
        options = {key: self.options[key] for key in keys if self.solver == STIFFNESS}
        if bounds and many and not self.study and _can_sift(criteria):
            names = [quantity.name for quantity in criteria.bounded]
            work = candidates.bound_quantities
            stages.append(stage("bounding", Grade.PARTLY, work, options=options, names=names))
        predicting = partial(stage, "predicting", Grade.MODELLED)
        if self.shipped:
            file = self.shipped.absolute()
            stages.append(
                predicting(candidates.predict_stiffness, file, options=options, model=file)
            )
        if self.study:
            folder, given = self.study.folder.absolute(), dict(self.features)
            stages.append(
                predicting(candidates.predict_targets, folder, model=str(folder), features=given)
            )
        if bounds and criteria.bounded:
            stages.append(
                stage("bounding", Grade.BOUNDED, candidates.bound_tensor, options=options)
            )
        if self.solver:
            task = "verifying" if stages else "solving"
            solving = partial(stage, task, Grade.SOLVED, options=self.options, name=self.solver)
            if self.study:
                stages.append(solving(candidates.solve_as_study, folder, model=str(folder)))
            else:
                stages.append(solving(candidates.solve))
        return stages


def _by_label(item: tuple[int | str, Any]) -> tuple[bool, int | str]:
    return isinstance(item[0], str), item[0]


def _can_sift(criteria: Criteria) -> bool:
    """Whether fractions and the cheapest bounds can tell candidates apart.

    Voigt's bound cannot do that per unit mass, where it is the same for all.
    """
    goal = criteria.goal
    return any(map(is_of_fractions, criteria.quantities)) or any(
        not (goal and goal.per_mass and goal.quantity == quantity)
        or candidates.trial_strain(quantity) is not None
        for quantity in criteria.bounded
    )


def _opened(model: str | os.PathLike[str] | None) -> "tuple[Path | None, StudyModel | None]":
    if model is None:
        return None, None
    if Path(model).is_file():
        if Path(model).suffix != SHIPPED.suffix:
            raise InputError(f"{model} is no model; give the folder that the train stage wrote")
        return Path(model), None
    from voxprop.prediction.study import StudyModel

    study = StudyModel.load(model)
    if study.card["model"] == "model.shipped":
        return study.folder / SHIPPED.name, None
    return None, study


def _refuse_electrodes(study: "StudyModel") -> None:
    from voxprop.properties.electrode import UNITS

    if "morphology" in study.card["descriptors"] and set(study.card["targets"]) <= set(UNITS):
        raise InputError(
            f"{study.folder} is a model of electrodes, and cannot tell if a phase percolates; have "
            'the best verified, with `property="electrode"`'
        )


def _with_materials(options: Options, measured: Property, study: "StudyModel") -> Options:
    """The solver verifies a study's model with the study's own materials."""
    kind = measured.options["phases"].gather if "phases" in measured.options else None
    named = study.card["materials"]
    if not (isinstance(kind, Materials) and named):
        return options
    if all(each.keys() <= {*kind.example, *kind.others} for each in named.values()):
        phases = {int(label): kind.make(**each) for label, each in named.items()}
        if options.get("phases", {}).items() <= phases.items():
            return {**options, "phases": phases}
    raise InputError(
        f"{study.folder} learnt from other materials; leave out `phases`, and name the `property` "
        "that its study measured, or none"
    )
