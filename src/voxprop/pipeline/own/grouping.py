"""Which samples of an own dataset must share a fold, because they are of one specimen."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.evaluation.splits import FEWEST_GROUPS, joined_groups
from voxprop.volume.stored import listed

FILE, SUBFOLDER = "file", "subfolder"


class Grouping(NamedTuple):
    """A number for each sample, what they were grouped `by`, and `notes` on what shares voxels."""

    groups: np.ndarray
    by: str
    notes: list[str]


def subfolders(files: Sequence[str]) -> list[str]:
    """For each file, the nearest folder that holds other volumes too, but not all; or the file."""
    above = {file: list(map(str, PurePosixPath(file).parents)) for file in files}
    counts = Counter(folder for folders in above.values() for folder in folders)
    return [next((f for f in above[file] if 1 < counts[f] < len(above)), file) for file in files]


def grouped(
    files: Sequence[str], stated: Sequence[str], by: str, volumes: Iterable[np.ndarray], tested: int
) -> Grouping:
    """Join the `stated` groups whose volumes share voxels, and refuse if too few are left.

    `files` and `stated` have an entry for each sample. `by` is a column's name, `SUBFOLDER` or
    `FILE`, and `volumes` has the labels of each file once, in their order. The last `tested`
    samples are a test set, which must share no group with the others.
    """
    from voxprop.evaluation.overlaps import find_overlaps  # loads numba, which planning does not

    number = {file: n for n, file in enumerate(dict.fromkeys(files))}
    overlaps = find_overlaps(volumes)
    groups = joined_groups(stated, overlaps.groups[[number[file] for file in files]])

    learnt = len(files) - tested
    own = len(set(files[:learnt]))
    notes, originals = [], dict[int, str]()
    sharing: dict[int, list[str]] = {}
    for file, copy, group in islice(zip(number, *overlaps, strict=True), own):
        if originals.setdefault(copy, file) != file:
            notes.append(f"{file!r} is a copy of {originals[copy]!r}, so they stay in one fold")
        else:
            sharing.setdefault(group, []).append(repr(file))
    notes += [
        f"{listed(names, 3)} share voxels, so they stay in one fold"
        for names in sharing.values()
        if len(names) > 1
    ]

    if (shared := np.isin(groups[learnt:], groups[:learnt])).any():
        raise InputError(
            f"{files[learnt + int(shared.argmax())]} of the test set shares voxels with the "
            "study's volumes; test on other specimens"
        )
    remedy = "give volumes of more specimens"
    if by == SUBFOLDER and len(set(overlaps.groups[:own])) >= FEWEST_GROUPS:
        remedy += ", or `ignore_subfolders=True` if a subfolder holds several specimens"
    if (count := len(set(groups[:learnt]))) < len(set(stated[:learnt])):
        by = "shared voxels" if by == FILE else f"{by} and shared voxels"
        remedy += ", or crops that do not overlap"
    if count < FEWEST_GROUPS:
        raise InputError(
            f"grouped by {by}, the {own} volumes leave only {count} of the "
            f"{FEWEST_GROUPS} independent groups that a study needs; {remedy}"
        )
    return Grouping(groups, by, notes)
