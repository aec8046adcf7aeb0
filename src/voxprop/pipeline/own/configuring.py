"""The settings of a new own study, chosen from a look at its volumes and its table."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.evaluation.splits import tuning_part
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.pipeline import samples
from voxprop.pipeline.own import columns
from voxprop.pipeline.own.grouping import Grouping, grouped
from voxprop.pipeline.own.inventory import Inventory, inventory, with_test_set
from voxprop.pipeline.schema import Call, Options, OwnDataset
from voxprop.prediction import classical, coarse, survey
from voxprop.prediction.model import Table
from voxprop.prediction.table import Sheet
from voxprop.prediction.transform import AUTO
from voxprop.properties.base import naming
from voxprop.properties.sample import box_inside
from voxprop.volume import Volume

STUDY, DATASET = "own", "volumes"
_MOST_OVERLAPS = 10
_ON_REQUEST = ("tda", "cnn")
_SECTIONS = ("own_scores", "parity", "own_data", "searches", "cost")
_STIFFNESS = {
    "uniaxial": ["C11", "C22", "C33"],
    "poisson": ["C12", "C13", "C23"],
    "shear": ["C44", "C55", "C66"],
    "offdiagonal": [name for name in COMPONENTS if name[1] != name[2] > "3"],
}


def configure(
    dataset: OwnDataset,
    targets: Sequence[str],
    unit: str,
    progress: Callable[[float], object],
) -> tuple[dict[str, Options], dict[str, str]]:
    """The files of conf/ that depend on the data, by name, and a summary for the user.

    The table gives the targets if it has any. Else the dataset's labeller does.
    """
    dataset, names, unused = _columns(dataset, targets)
    elastic = {"E" in material for material in dataset.materials.values()} == {True}
    found = with_test_set(dataset, names, Path())
    learnt = found.files[: len(found.files) - found.tested]
    if names:
        dataset = dataset.model_copy(update={"labeller": None})
    elif not dataset.labeller:
        reasons = "".join(f", {name} is no target as {why}" for name, why in unused.items())
        raise InputError(
            f"there is nothing to learn{reasons}; give `labels` with values, `target`, `phases` "
            "or `property`"
        )

    every, grouping = _surveyed(dataset, found, progress)
    seen, facts = survey.without_test_set(every, learnt), {file: every[file] for file in learnt}
    source = dataset.labeller.path if dataset.labeller else "the table"
    law, coarsens = None, False
    if dataset.labeller:
        names, constant = _targets_of(dataset, dataset.labeller, facts)
        unused |= dict.fromkeys(constant, "it is constant in a 2D image")
        law = classical.law_of(dataset.labeller.model_dump(), dataset.materials)
        coarsens = _coarsens(dataset, dataset.labeller, facts, names)

    stiffness = tuple(names) == COMPONENTS
    porous = elastic and set(seen["fractions"]) == {"0", "1"} and _is_softer(dataset.materials)
    cubes = min(seen["smallest"]) > 1 and max(seen["voxel_size"]) < 1.001 * min(seen["voxel_size"])
    tensors = stiffness and porous and cubes
    methods = _methods(tensors, bool(law), coarsens)
    scored = [method for method in methods if method not in _ON_REQUEST]
    groups = _STIFFNESS if stiffness else {name: [name] for name in names}
    files: dict[str, Options] = {
        f"dataset/{DATASET}": {DATASET: dataset.model_dump()},
        "descriptor/phases": _descriptors(seen),
        f"method/{STUDY}/methods": methods,
        f"study/{STUDY}": {STUDY: _study(groups, names, scored, unit)},
    }
    empty = np.isnan(found.values[: len(learnt)]).sum(0)  # a labeller has no columns here
    blanks, tested = zip(names, empty, strict=False), len(every) - len(facts)
    model = methods["voxprop"]["model"]
    if dataset.labeller and model == "kernel":
        model += ", as larger voxels lose a target of most volumes"
    summary = {
        "volumes": f"{len(facts)}, with labels {', '.join(seen['fractions'])}"
        + f", in {len(learnt)} rows" * (len(learnt) > len(facts)),
        "test set": f"{tested} volumes, which are only scored" if tested else "",
        **_about_groups(dataset, grouping, len(learnt)),
        "targets": f"{'C11 to C66' if stiffness else ', '.join(names)}, from {source}",
        "blank cells": ", ".join(f"{count} in {name}" for name, count in blanks if count),
        "features": ", ".join(dataset.features),
        "not used": "\n".join(f"{name}: {why}" for name, why in unused.items()),
        "model": model,
        "left out": "\n".join(found.left_out),
    }
    return files, {key: text for key, text in summary.items() if text}


def _surveyed(
    dataset: OwnDataset, found: Inventory, progress: Callable[[float], object]
) -> tuple[dict[str, survey.Facts], Grouping]:
    """Each file's facts, and the samples' groups, from one reading of the volumes."""
    facts: dict[str, survey.Facts] = {}
    files = dict.fromkeys(found.files)

    def volumes() -> Iterator[np.ndarray]:
        for file in files:
            box = box_inside(_sample(dataset, file))
            facts[file] = survey.facts(box)
            yield box.labels
            progress(len(facts) / len(files))
        survey.check_labels(facts, dataset.materials)

    return facts, grouped(found.files, found.groups, found.grouped_by, volumes(), found.tested)


def _about_groups(dataset: OwnDataset, grouping: Grouping, learnt: int) -> dict[str, str]:
    """The summary's rows on the first `learnt` samples, which are all but the test set."""
    groups, notes = grouping.groups[:learnt], grouping.notes
    aside = len(set(groups[tuning_part(groups, dataset.tuning_share, dataset.seed)]))
    tuning = f"{aside} are set aside" if aside else "too few to set any aside"
    if len(notes) > _MOST_OVERLAPS:
        notes = [*notes[: _MOST_OVERLAPS - 1], "and more, which the report will list"]
    return {
        "groups": f"{len(set(groups))}, by {grouping.by}; {tuning} for tuning",
        "overlaps": "\n".join(notes),
    }


def _sample(dataset: OwnDataset, file: str) -> Volume:
    path = Path(dataset.folder, file)
    return survey.read_sample(path, dataset.reading, **dataset.finding)


def _three(dataset: OwnDataset, facts: Mapping[str, survey.Facts]) -> Iterator[Volume]:
    """The emptiest volume, a middling one and the fullest."""
    files = sorted(facts, key=lambda file: next(iter(facts[file]["fractions"].items())))
    return (_sample(dataset, files[place]) for place in (0, len(files) // 2, -1))


def _coarsens(
    dataset: OwnDataset, labeller: Call, facts: Mapping[str, survey.Facts], names: list[str]
) -> bool:
    """Whether a coarse solve serves most volumes. Otherwise a prediction would be a full solve."""
    rough = {"path": labeller.path, "options": labeller.options | {"tol": 0.5}}
    lost = 0
    for volume in _three(dataset, facts):
        volume = survey.in_unit_of(next(iter(facts.values())), volume)
        found = coarse.compute(
            volume, labeller=rough, targets=names, labels=[], materials=dataset.materials
        )
        lost += bool(coarse.exact({"": Table(found.names, found.values[None])}, names)[0])
    return lost < 2


def _targets_of(
    dataset: OwnDataset, labeller: Call, facts: Mapping[str, survey.Facts]
) -> tuple[list[str], list[str]]:
    """A property's targets, and those of its quantities that are constant.

    They depend on its options, so a volume is measured, roughly. 2D images are cheap to measure,
    and what the emptiest, a middling and the fullest one agree on, such as K13, is constant.
    """
    options = labeller.options | ({"materials": dataset.materials} if labeller.materials else {})
    label = partial(samples.measuring_function(labeller.path), **options | {"threads": None})
    if any(min(found["shape"]) > 1 for found in facts.values()):
        return list(label(_sample(dataset, next(iter(facts))), tol=0.5).names), []
    found = [label(volume) for volume in _three(dataset, facts)]
    names, values = found[0].names, np.array([each.values for each in found])
    same = np.isclose(values, values[0], rtol=1e-9, atol=0, equal_nan=True).all(axis=0)
    if names == COMPONENTS or same.all():  # a stiffness is learnt whole
        return list(names), []
    return list(compress(names, ~same)), list(compress(names, same))


def _columns(
    dataset: OwnDataset, targets: Sequence[str]
) -> tuple[OwnDataset, list[str], dict[str, str]]:
    """The dataset with its columns by their plain names, the targets, and why others are none."""
    if dataset.table is None:
        return dataset, [], {}
    sheet = Sheet.read(Path(dataset.table), dataset.file_column, dataset.sheet)
    with naming(sheet.file):
        column = sheet.group_column(dataset.group_column)
        group = None if column is None else sheet.names[column]
        names, features = (
            list(dict.fromkeys(sheet.names[sheet.column(title)] for title in titles))
            for titles in (targets, dataset.features)
        )
    unused: dict[str, str] = {}
    if not names:
        rows = inventory(dataset.model_copy(update={"features": []}), [], Path())
        taken = [sheet.names[sheet.file_column], *features, *filter(None, [group])]
        with naming(sheet.file):
            names, unused = columns.measured(sheet, rows.lines, rows.groups, taken)
    if {name.upper() for name in names} == set(COMPONENTS):
        names = list(COMPONENTS)
    return dataset.model_copy(update={"group_column": group, "features": features}), names, unused


def _is_softer(materials: Options) -> bool:
    return materials.get("0", {"E": 0}).get("E", math.inf) < materials["1"].get("E", 0)


def _descriptors(seen: survey.Facts) -> Options:
    labels = list(map(int, seen["fractions"]))
    shape = [8 * math.ceil(edge / 8) for edge in seen["largest"]]
    return {
        "phases": {"path": "descriptor.phases", "options": {"labels": labels}},
        "coarse": {"path": coarse.PATH, "options": {"labels": labels}},
        "classical": {"path": "descriptor.classical"},
        "voxels": {"path": "descriptor.voxels", "options": {"labels": labels[1:], "shape": shape}},
    }


def _methods(tensors: bool, law: bool, coarsens: bool) -> Options:
    """`voxprop` is the method to use, fixed before any is scored."""
    search = {"trials": 8, "target": "full", "metric": "mae", "folds": 3}
    kernel = {"descriptors": ["phases"], "model": "kernel", "fit_on": "full"}
    trees = {"model": "catboost", "fit_on": "full", "settings": {"iterations": 300, "rsm": 0.3}}
    methods: Options = {
        "mean": {"descriptors": [], "model": "mean", "fit_on": "full"},
        "fractions": kernel | {"select": {"parts": ["fraction"]}},
        "catboost": kernel | trees,
        "tda": kernel | {"descriptors": ["tda"]},
        "cnn": {"descriptors": ["voxels"], "model": "cnn", "fit_on": "full"},
    }
    if law:
        methods["classical"] = {"descriptors": ["classical"], "model": "law", "fit_on": "full"}
    corrected = {"descriptors": ["coarse"], "model": "corrected", "fit_on": "full"}
    if coarsens:
        methods["coarse"] = corrected | {"model": "uncorrected"}
        methods["corrected" if tensors else "voxprop"] = corrected
    if not tensors:
        return methods | {"kernel" if coarsens else "voxprop": kernel | {"search": search}}
    network: Options = {"descriptors": ["tensors"], "model": "tensor", "fit_on": "full"}
    network |= {"settings": {"members": 1, "steps": 600}, "search": search | {"trials": 4}}
    return methods | {"kernel": kernel, "voxprop": network}


def _study(groups: Options, names: list[str], methods: list[str], unit: str) -> Options:
    scored = [*groups, "full"] if groups is _STIFFNESS else [*groups]
    return {
        "title": "Your own study",
        "unit": unit,
        "seed": 0,
        "targets": groups | {"full": names},
        "scale": AUTO,
        "split": {
            "path": "split.small_cross_validation",
            "options": {"folds": 5, "validation": 0.16, "seed": 0, "with_tuning": True},
        },
        "evaluate": [{"methods": methods, "targets": scored}],
        "train": [{"methods": ["voxprop"], "targets": ["full"]}],
        "report": [{"path": f"section.{name}"} for name in _SECTIONS],
    }
