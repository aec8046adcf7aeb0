"""How one fit of a split is divided where the targets have different blank cells."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxprop.evaluation import splits
from voxprop.evaluation.splits import Split
from voxprop.prediction.model import Table
from voxprop.prediction.transform import Transform


class Piece(NamedTuple):
    """Targets that one model learns together, and the samples that it gets."""

    components: list[str]
    split: Split


def seen(split: Split) -> np.ndarray:
    """The samples that a fit gets with their targets."""
    return np.union1d(split.train, split.validation)


def by_blanks(
    targets: Table, groups: np.ndarray, split: Split, transforms: Mapping[str, Transform]
) -> list[Piece]:
    """A piece for each set of targets that the same samples have, so that no value is lost.

    A target with values in under two groups is in none. Every piece predicts the whole test part.
    """
    rows = seen(split)
    alike: dict[tuple[int, ...], list[str]] = {}
    for name, values in zip(targets.names, targets.values[rows].T, strict=True):
        if name in transforms:
            alike.setdefault(tuple(rows[transforms[name].learnable(values)]), []).append(name)
    pieces = []
    for kept, components in alike.items():
        known = np.array(kept, int)
        if len(set(groups[known])) < 2:
            continue
        train, validation = (np.intersect1d(r, known) for r in (split.train, split.validation))
        if not len(train) or (len(split.validation) and not len(validation)):
            again = splits.final(groups[known])
            train, validation = known[again.train], known[again.validation]
        pieces.append(Piece(components, replace(split, train=train, validation=validation)))
    return pieces
