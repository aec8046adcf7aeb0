"""How named quantities change when their volume is turned or mirrored, read from their names.

| name | is |
|---|---|
| `tau_x` | a value by axis, which a mirror leaves alone |
| `K12`, `k_xy`, `k_xy_mD` | a component of a symmetric tensor of rank 2 |
| `C16`, `c_12`, `S_xxxy` | one of rank 4, with the symmetries of a stiffness |
| `G_xy`, with no `G_xx` beside it | a value by plane, which a mirror leaves alone |
| any other | a scalar |
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from voxprop.physics.elasticity.tensors import CUBE, VOIGT

_LETTERS = re.compile(r"(.*_)([xyz]{1,2}|[xyz]{4})(_.*)?")
_DIGITS = re.compile(r"(.*\D)([1-6]{2})(_.*)?")
_STIFFNESS = re.compile(r"(.*_)?[Cc]_?")  # whose indices are Voigt's even if none is over 3
_TENSORS = ("C", "K", "k_", "K_", "alpha_")  # voxprop's own, which need no diagonal beside them


class _Component(NamedTuple):
    family: tuple[str, str]  # the name before and after its indices
    axes: str
    signed: bool


class Symmetry:
    """The action of the cube's turns and mirrors on the quantities with these `names`.

    An operation is one of `CUBE`, and turns a volume as `turn_volume` does.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self._components = _components(self.names)
        self._places = {(c.family, c.axes): n for n, c in enumerate(self._components)}

    def matrix(self, operation: np.ndarray) -> np.ndarray | None:
        """`values @ matrix` are those of the turned volume. None if that needs further names."""
        source = dict(zip("xyz", ("xyz"[a] for a in abs(operation).argmax(1)), strict=True))
        places = [
            self._place(c.family, "".join(map(source.get, c.axes, c.axes)))
            for c in self._components
        ]
        if None in places:
            return None
        matrix = np.zeros((len(places),) * 2)
        matrix[np.array(places), np.arange(len(places))] = self.signs(operation.sum(1) < 0)
        return matrix

    def signs(self, flips: np.ndarray) -> np.ndarray:
        """The factor, 1 or -1, on each quantity when the axes `flips`, shape (..., 3), turn."""
        counts = np.array(
            [[c.signed * c.axes.count(axis) for c in self._components] for axis in "xyz"]
        )
        return 1 - 2 * (flips.astype(int) @ counts % 2)

    @cached_property
    def diagonal(self) -> np.ndarray:
        """Shape (2, names): for a tensor's term ij, where ii and jj are. Others name themselves."""
        found = np.tile(np.arange(len(self.names)), (2, 1))
        for place, each in enumerate(self._components):
            ends = [self._place(each.family, 2 * half) for half in _halves(each.axes)]
            if each.signed and None not in ends:
                found[:, place] = np.array(ends)
        return found

    @property
    def off_diagonal(self) -> np.ndarray:
        """A mask of the terms that have a `diagonal`, or that a mirror changes the sign of."""
        return (self.diagonal[0] != self.diagonal[1]) | (self.signs(np.eye(3)) < 0).any(axis=0)

    def tensors(self) -> list[np.ndarray]:
        """For each tensor that has all terms off its diagonal, their places as a square matrix."""
        first, second = self.diagonal
        table = np.full((len(first),) * 2, -1)
        table[first, second] = table[second, first] = np.arange(len(first))
        rows = {tuple(np.flatnonzero(row >= 0).tolist()) for row in table}
        blocks = (table[np.ix_(row, row)] for row in sorted(rows) if len(row) > 1)
        return [block for block in blocks if block.min() >= 0]

    def _place(self, family: tuple[str, str], axes: str) -> int | None:
        first, second = _halves(axes)
        orders = product((first, first[::-1]), (second, second[::-1]))
        spellings = [axes, *(each for a, b in orders for each in (a + b, b + a))]
        return next(
            (self._places[family, s] for s in spellings if (family, s) in self._places), None
        )


@cache
def common_turns(*sets: tuple[str, ...]) -> list[np.ndarray]:
    """For each set of names, its `Symmetry.matrix` of every operation that all the sets allow."""
    symmetries = list(map(Symmetry, sets))
    every = ([each.matrix(operation) for each in symmetries] for operation in CUBE)
    allowed = [turn for turn in every if all(matrix is not None for matrix in turn)]
    return [np.array(matrices) for matrices in zip(*allowed, strict=True)]


def _halves(axes: str) -> tuple[str, str]:
    return axes[: len(axes) // 2], axes[len(axes) // 2 :]


def _components(names: Sequence[str]) -> list[_Component]:
    found = [_LETTERS.fullmatch(name) or _DIGITS.fullmatch(name) for name in names]
    split = [
        ((m[1], m[3] or ""), m[2]) if m else ((n, ""), "")
        for n, m in zip(names, found, strict=True)
    ]
    families: dict[tuple[str, str], list[str]] = {}
    for family, index in split:
        families.setdefault(family, []).extend(filter(None, [index]))
    components = []
    for name, (family, index) in zip(names, split, strict=True):
        indices = families[family]
        tensor = family[0] in _TENSORS or any(len(set(_halves(each))) == 1 for each in indices)
        if index.isdecimal() and not tensor:
            family, index = (name, ""), ""
        elif index.isdecimal():
            digits = "".join(filter(str.isdecimal, indices))
            voigt = _STIFFNESS.fullmatch(family[0]) or max(digits) > "3"
            index = "".join((VOIGT if voigt else "xyz")[int(digit) - 1] for digit in index)
        components.append(_Component(family, index, tensor and len(index) > 1))
    return components
