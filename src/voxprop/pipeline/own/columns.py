"""Which columns of the user's table are targets, when the user does not say."""

import re
from collections.abc import Collection, Sequence

from voxprop.errors import InputError
from voxprop.evaluation.splits import FEWEST_GROUPS
from voxprop.physics.elasticity.coordinates import COMPONENTS
from voxprop.prediction.table import Sheet, is_blank, is_number
from voxprop.volume.stored import listed

_THING = "sample|specimen|scan|batch|lot|run|test|trial|core|plug|row|line|series|serial|experiment"
_COUNTER = "id|no|nr|num|number|index|idx|code|label|name"
_IDENTIFIER = re.compile(
    rf"({_THING}|unnamed|replicate|repeat|seed)?_?({_COUNTER})?_?\d*|.*_(id|no|nr)|(.*_)?date(_.*)?"
)
_CONDITION = re.compile(
    r"(^|_)(temp|temperatur|temperature|pressure|humidity|rh|time|duration|age|rate|speed"
    r"|frequency|cycles?|ph|load|voltage|angle|depth|t_(deg)?[ck])(_|$)|^t$"
)
_GROUPS_A_LEVEL = 4  # a column with fewer distinct values looks set, not measured


def measured(
    sheet: Sheet, lines: Sequence[int], groups: Sequence[str], taken: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """The columns to learn, and why each other one is not.

    That is a whole stiffness, or else all that hold measured numbers. `lines` are the rows in use,
    with their `groups`, and the columns that are `taken` have a role already.
    """
    if {name.upper() for name in sheet.names} >= set(COMPONENTS):
        return list(COMPONENTS), {}
    targets, unclear = [], []
    unused: dict[str, str] = {}
    for column, name in enumerate(sheet.names):
        if name in taken:
            continue
        cells = {line: text for line in lines if not is_blank(text := sheet.rows[line][column])}
        specimens = len({group for line, group in zip(lines, groups, strict=True) if line in cells})
        if not name:
            unused |= {f"column {column + 1}": "it has no title"} if cells else {}
        elif reason := _no_target(name, list(cells.values()), specimens, len(set(groups))):
            unused[name] = reason
        elif (
            _CONDITION.search(name.lower())
            or _GROUPS_A_LEVEL * len(set(cells.values())) <= specimens
        ):
            unclear.append(name)
        else:
            targets.append(name)
    if unclear:
        raise InputError(
            f"{listed(unclear, 10)} may be measured, or a condition of the test; make it an input "
            f'with `feature="{unclear[0]}"`, or name each column to learn with `target`'
        )
    return targets, unused


def _no_target(name: str, cells: list[str], specimens: int, everyone: int) -> str | None:
    if not cells:
        return "it is empty"
    if not any(map(is_number, cells)):
        return "it holds no plain numbers"
    if _IDENTIFIER.fullmatch(name.lower()) or _counts_rows(cells):
        return "it is an identifier"
    if len(set(cells)) == 1:
        return "it is constant"
    if specimens < min(FEWEST_GROUPS, everyone):
        return f"only {specimens} specimens have a value"
    return None


def _counts_rows(cells: list[str]) -> bool:
    """Whether the cells are consecutive whole numbers, in any order."""
    if not all(map(str.isdecimal, cells)) or len(cells) < FEWEST_GROUPS:
        return False
    numbers = sorted(map(int, cells))
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))
