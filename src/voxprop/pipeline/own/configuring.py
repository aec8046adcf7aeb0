"""The settings of a new own study, chosen from a look at its volumes and its table."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.evaluation.splits import tuning_part
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.pipeline import samples
from voxprop.pipeline.own.inventory import inventory
from voxprop.pipeline.own.table import Sheet
from voxprop.pipeline.schema import Call, Options, OwnDataset
from voxprop.prediction import survey
from voxprop.volume import Volume

STUDY, DATASET = "own", "volumes"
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
    names, group = _columns(dataset, targets)
    elastic = any("E" in material for material in dataset.materials.values())
    found = inventory(dataset, names, Path())
    source = "the table"
    if names:
        dataset = dataset.model_copy(update={"labeller": None})
    elif dataset.labeller:
        names, source = (
            _targets_of(dataset, dataset.labeller, found.files[0]),
            dataset.labeller.path,
        )
    else:
        raise InputError(
            "there is nothing to learn; give `labels` with values, `phases` or `property`"
        )
    tuning = tuning_part(np.array(found.groups), dataset.tuning_share, dataset.seed)

    facts = {}
    for file in found.files:
        facts[file] = survey.facts(_sample(dataset, file))
        progress(len(facts) / len(found.files))
    seen = survey.of(facts)
    survey.check_labels(facts, dataset.materials)

    stiffness = tuple(names) == COMPONENTS
    porous = elastic and set(seen["fractions"]) == {"0", "1"} and _is_softer(dataset.materials)
    cubes = min(seen["smallest"]) > 1 and max(seen["voxel_size"]) < 1.001 * min(seen["voxel_size"])
    methods = _methods(tensors=stiffness and porous and cubes)
    groups = _STIFFNESS if stiffness else {name: [name] for name in names}
    files: dict[str, Options] = {
        f"dataset/{DATASET}": {DATASET: dataset.model_dump() | {"group_column": group}},
        "descriptor/phases": {
            "phases": {
                "path": "descriptor.phases",
                "options": {"labels": list(map(int, seen["fractions"]))},
            }
        },
        f"method/{STUDY}/methods": methods,
        f"study/{STUDY}": {STUDY: _study(groups, names, [m for m in methods if m != "tda"], unit)},
    }
    aside = len(set(np.array(found.groups)[tuning]))
    return files, {
        "volumes": f"{len(found.files)}, with labels {', '.join(seen['fractions'])}",
        "groups": f"{len(set(found.groups))}, by {group or 'file'}; "
        + (f"{aside} are set aside for tuning" if aside else "too few to set any aside for tuning"),
        "targets": f"{'C11 to C66' if stiffness else ', '.join(names)}, from {source}",
        "model": methods["voxprop"]["model"],
        **({"left out": "\n".join(found.left_out)} if found.left_out else {}),
    }


def _sample(dataset: OwnDataset, file: str) -> Volume:
    path = Path(dataset.folder, file)
    return survey.read_sample(path, dataset.reading, dataset.materials, dataset.cells)


def _targets_of(dataset: OwnDataset, labeller: Call, file: str) -> list[str]:
    """A property's targets depend on its options, so one volume is measured, roughly."""
    options = labeller.options | ({"materials": dataset.materials} if labeller.materials else {})
    label = samples.measuring_function(labeller.path)
    return list(label(_sample(dataset, file), **options | {"tol": 0.5, "threads": None}).names)


def _columns(dataset: OwnDataset, targets: Sequence[str]) -> tuple[list[str], str | None]:
    """The names of the table's targets, and of its groups."""
    if dataset.table is None:
        return [], None
    try:
        sheet = Sheet.read(Path(dataset.table), dataset.file_column)
        group = sheet.group_column(dataset.group_column)
        names = [sheet.names[sheet.column(title)] for title in targets] or sheet.measured(group)
    except InputError as error:
        raise InputError(f"{dataset.table}: {error}") from None
    if {name.upper() for name in names} == set(COMPONENTS):
        names = list(COMPONENTS)
    return list(dict.fromkeys(names)), None if group is None else sheet.names[group]


def _is_softer(materials: Options) -> bool:
    return materials.get("0", {"E": 0})["E"] < materials["1"]["E"]


def _methods(tensors: bool) -> Options:
    """`voxprop` is the method to use, fixed before any is scored."""
    search = {"trials": 8, "target": "full", "metric": "mae", "folds": 3}
    kernel = {"descriptors": ["phases"], "model": "kernel", "fit_on": "full"}
    trees = {"model": "catboost", "fit_on": "full", "settings": {"iterations": 300, "rsm": 0.3}}
    methods: Options = {
        "mean": {"descriptors": [], "model": "mean", "fit_on": "full"},
        "fractions": kernel | {"select": {"parts": ["fraction"]}},
        "catboost": kernel | trees,
        "tda": kernel | {"descriptors": ["tda"]},
    }
    if not tensors:
        return methods | {"voxprop": kernel | {"search": search}}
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
        "split": {
            "path": "split.small_cross_validation",
            "options": {"folds": 5, "validation": 0.16, "seed": 0},
        },
        "evaluate": [{"methods": methods, "targets": scored}],
        "train": [{"methods": ["voxprop"], "targets": ["full"]}],
        "report": [{"path": f"section.{name}"} for name in _SECTIONS],
    }
