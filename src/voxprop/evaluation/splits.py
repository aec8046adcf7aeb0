"""Split protocols. `groups` gives each sample's group, and a group is never divided."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from voxprop.errors import InputError

FEWEST_GROUPS = 6
TEST = "test"  # the part of an own dataset that nothing learns from


@dataclass(frozen=True, eq=False)
class Split:
    """Disjoint, ascending sample indices. `repeat` is added to the model's seed."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    repeat: int = 0

    @property
    def sizes(self) -> dict[str, int]:
        return {part: len(getattr(self, part)) for part in ("train", "validation", "test")}

    def among(self, kept: np.ndarray) -> "Split":
        """The split without the samples that a mask leaves out."""
        train, validation, test = (r[kept[r]] for r in (self.train, self.validation, self.test))
        return Split(train, validation, test, self.repeat)


def cross_validation(
    groups: np.ndarray, *, folds: int = 5, validation: float = 0.16, seed: int = 0
) -> list[Split]:
    """Grouped k-fold cross-validation. `validation` is a share of what is not in the test fold."""
    rank = _shuffled(groups, [seed])
    count = len(set(rank))
    if folds < 2 or count < 2 * folds:
        raise InputError(
            f"{count} distinct structures cannot fill {folds} folds; "
            "use at least two folds, and two structures for each"
        )
    splits = []
    for fold in range(folds):
        rest = np.flatnonzero(rank % folds != fold)
        held = _pick(groups[rest], validation, [seed, 1, fold])
        splits.append(Split(rest[~held], rest[held], np.flatnonzero(rank % folds == fold)))
    return splits


def small_cross_validation(
    groups: np.ndarray, *, folds: int = 5, validation: float = 0.16, seed: int = 0
) -> list[Split]:
    """`cross_validation`, with fewer folds where there are not two groups for each."""
    folds = min(folds, len(set(groups)) // 2)
    return cross_validation(groups, folds=folds, validation=validation, seed=seed)


def repeated_draws(
    groups: np.ndarray,
    *,
    size: int,
    draws: int = 20,
    test: float = 0.5,
    validation: float = 0.0,
    seed: int = 0,
) -> list[Split]:
    """For scarce data: one test part, and repeated draws of `size` groups from the rest.

    The share `validation` comes out of these, so a model sees `size` in all. The test part does
    not depend on the size, and a smaller draw lies within the larger one of the same number.
    """
    scored = _pick(groups, test, [seed, 4])
    pool = np.flatnonzero(~scored)
    if not 2 <= size <= len(set(groups[pool])) or draws < 1:
        raise InputError(
            f"cannot make {draws} draws of {size} from the {len(set(groups[pool]))} structures "
            "outside the test part; give at least one draw of two, or more samples"
        )
    splits = []
    for draw in range(draws):
        drawn = pool[_shuffled(groups[pool], [seed, 5, draw]) < size]
        held = _held(groups[drawn], validation, [seed, 6, draw])
        splits.append(Split(drawn[~held], drawn[held], np.flatnonzero(scored)))
    return splits


def holdout(
    groups: np.ndarray,
    *,
    test: float = 0.2,
    validation: float = 0.15,
    repeats: int = 10,
    seed: int = 0,
) -> list[Split]:
    """One hold-out split by shares of the whole, fitted `repeats` times with different seeds."""
    if repeats < 1:
        raise InputError(f"cannot fit {repeats} times; give at least one repeat")
    scored = _pick(groups, test, [seed, 7])
    rest = np.flatnonzero(~scored)
    held = _pick(groups[rest], validation / (1 - test), [seed, 8])
    return [Split(rest[~held], rest[held], np.flatnonzero(scored), n) for n in range(repeats)]


def tuning_part(groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of whole groups to tune on. Empty where too few would be tuned on, or scored."""
    names = np.unique(groups)
    count = round(share * len(names))
    if min(count, len(names) - count) < FEWEST_GROUPS:
        count = 0
    return np.isin(groups, np.random.default_rng([seed, 7]).permutation(names)[:count])


def final(groups: np.ndarray, *, validation: float = 0.16, seed: int = 0) -> Split:
    """Every sample in the training or the validation part, for a model that is not scored."""
    held = _held(groups, validation, [seed, 2])
    return Split(np.flatnonzero(~held), np.flatnonzero(held), np.empty(0, int))


def reduced(split: Split, groups: np.ndarray, share: float, *, seed: int = 0) -> Split:
    """The split with a share of its training groups. A smaller share lies within a larger one."""
    if share == 1:
        return split
    kept = _pick(groups[split.train], share, [seed, 3])
    return replace(split, train=split.train[kept])


def _held(groups: np.ndarray, share: float, seed: list[int]) -> np.ndarray:
    return _pick(groups, share, seed) if share else np.zeros(len(groups), bool)


def _pick(groups: np.ndarray, share: float, seed: list[int]) -> np.ndarray:
    """A mask of a random share of the groups: at least one, and never all."""
    rank = _shuffled(groups, seed)
    count = len(set(rank))
    if not 0 < share < 1 or count < 2:
        raise InputError(
            f"a share of {share:g} cannot be taken from {count} structures; "
            "give a share between 0 and 1, and at least two structures"
        )
    return rank < np.clip(round(share * count), 1, count - 1)


def _shuffled(groups: np.ndarray, seed: list[int]) -> np.ndarray:
    """The place of each sample's group in a random order that ignores the groups' names."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    by_appearance = np.argsort(np.argsort(first))[inverse]
    return np.random.default_rng(seed).permutation(len(first))[by_appearance]


def joined_groups(*keys: Sequence[object] | np.ndarray) -> np.ndarray:
    """A number for each sample. Samples that agree in any one of the `keys` share it."""
    count = len(keys[0])
    firsts = [np.unique(np.array(key), return_index=True, return_inverse=True) for key in keys]
    linked = np.concatenate([first[inverse] for _, first, inverse in firsts])
    return components(count, np.tile(np.arange(count), len(keys)), linked)


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each of `count` things, shared by those that the pairs link, in any chain."""
    links = coo_array((np.ones(len(first)), (first, second)), (count, count))
    return connected_components(links, directed=False)[1]
