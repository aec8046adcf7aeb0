"""The jobs that an own dataset has in place of generating and labelling."""

import inspect
from collections.abc import Sequence
from pathlib import Path

from voxprop.errors import InputError
from voxprop.pipeline.own.inventory import inventory
from voxprop.pipeline.schema import Options, OwnDataset, known
from voxprop.runtime.cache import digest, project_root
from voxprop.volume import formats, load

COLLECT = "voxprop.pipeline.own.collecting:run"


def jobs(dataset: OwnDataset, targets: Sequence[str]) -> tuple[Options, Options]:
    """The settings of the generate stage, and those of the label stage if it reads the table."""
    for option in dataset.reading:
        known(option, list(inspect.signature(load).parameters)[1:], "reading option")
    if dataset.labeller is None and dataset.table is None:
        raise InputError("the dataset has no targets; give it a table or a labeller")
    found = inventory(dataset, [] if dataset.labeller else targets, project_root())
    folder = project_root() / dataset.folder
    collect = {
        "path": COLLECT,
        "folder": dataset.folder,
        "files": found.files,
        "groups": found.groups,
        "left_out": found.left_out,
        "stamp": digest([_stamp(folder / file) for file in found.files])[:16],
        "reading": dataset.reading,
        "named_labels": list(dataset.materials),
        "tuning_share": dataset.tuning_share,
        "seed": dataset.seed,
    }
    return collect, {"names": list(targets), "values": found.values.tolist()}


def _stamp(volume: Path) -> list[tuple[str, int, int]]:
    """Sizes and times, as DVC itself goes by: hashing every scan on every run would be slow."""
    return [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in formats.files_of(volume)]
