"""The order of slices, from the numbers in their names: indices, or positions such as -0.25mm."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from voxprop.errors import InputError

_NUMBER = re.compile(r"(-?)([0-9]+)(\.[0-9]+)?(?=(?:[ _]?([nuµmc]m)(?![a-z]))?)", re.IGNORECASE)
_PATTERN = re.compile(r"[0-9]+(\.[0-9]+)?")


def pattern(name: str) -> str:
    """The name with # for each number."""
    return _PATTERN.sub("#", name)


def signless(patterns: Iterable[str]) -> dict[str, str]:
    """For each pattern such as z-#.tif, the pattern z#.tif if that is there too."""
    known = set(patterns)
    return {
        signed: plain
        for signed in known
        for sign in re.finditer("-#", signed)
        if (plain := signed[: sign.start()] + signed[sign.start() + 1 :]) in known
    }


def in_order(files: Sequence[Path], allow_gaps: bool) -> tuple[list[Path], Decimal, str]:
    """The files by the first number that varies, its step, and a remark if the user needs one."""
    numbers, remark = _numbers([file.name for file in files])
    ordered = sorted(zip(numbers, files, strict=True))
    step = require_even([(file.name, at) for at, file in ordered], allow_gaps)
    if remark is not None:
        remark = f"{ordered[0][1].name} to {ordered[-1][1].name}" + remark.format(step=step)
    return [file for _, file in ordered], step, remark or ""


def require_even(slices: Sequence[tuple[str, Decimal]], allow_gaps: bool) -> Decimal:
    """The step between slices, given by name and ascending number. Positions may be rounded."""
    step = min(b - a for (_, a), (_, b) in pairwise(slices))
    slack = Decimal(1 if all(at == int(at) for _, at in slices) else "1.5")
    for (before, a), (after, b) in pairwise(slices):
        if a == b:
            raise InputError(
                f"{before} and {after} have the same slice number or position; remove one, or "
                "pick one series by a pattern with `dataset`"
            )
        if step and b - a > slack * step and not allow_gaps:
            raise InputError(
                f"a slice is missing between {before} and {after}; restore it, or give "
                "`allow_gaps=True` to stack the others as they are"
            )
    return step


def _numbers(names: Sequence[str]) -> tuple[list[Decimal], str | None]:
    for column in zip(*map(_NUMBER.finditer, names), strict=True):
        if len({match[0] for match in column}) == 1:
            continue
        unit, hyphens = column[0][4], {match[1] for match in column}
        if len({match[1] + match[2] for match in column}) == 1 and not unit:  # as in scan1.12.tif
            return [Decimal((match[3] or ".0")[1:]) for match in column], None
        signed = _is_signed(column)
        numbers = [Decimal(match[0] if signed else match[0].lstrip("-")) for match in column]
        if unit:
            return numbers, f", {{step}} {unit} apart by their names, which set no voxel size"
        doubtful = hyphens == {"-"} and _follows(column[0], "z")
        return numbers, "" if doubtful or min(numbers) < 0 else None
    return [Decimal(0)] * len(names), None


def _is_signed(column: Sequence[re.Match[str]]) -> bool:
    """The hyphen of slice-7 and of z-007 parts a word from a number; that of z-7 is a sign."""
    if len({match[1] for match in column}) > 1 or _follows(column[0], ""):
        return True
    return _follows(column[0], "z") and not any(m[2].startswith("0") and not m[3] for m in column)


def _follows(number: re.Match[str], word: str) -> bool:
    """Whether the letters and digits just before the number are this word."""
    return re.split(r"[\W_]", number.string[: number.start()])[-1].lower() == word
