"""The library's messages name keywords. On the command line they are flags."""

import argparse
import re

_KEYWORD = re.compile(r'`(\w+)(?:=("?)([^`]*?)\2)?`')
_PLURALS = {"phases": "phase", "densities": "density", "axes": "axis"}


def as_flags(text: str, args: argparse.Namespace | None) -> str:
    """`text` with `voxel_size="36nm"` as --voxel-size 36nm, where the command has that option."""
    flags = getattr(args, "flags", {})

    def flag(match: re.Match[str]) -> str:
        keyword, _, value = match.groups()
        if value == "False" and f"no_{keyword}" in flags:
            return flags[f"no_{keyword}"]
        if keyword not in flags:
            return match[0]
        return flags[keyword] if value in (None, "True") else f"{flags[keyword]} {value}"

    return _KEYWORD.sub(flag, text)


def flags_of(parser: argparse.ArgumentParser) -> dict[str, str]:
    """Each option's long flag, by its keyword."""
    flags = {a.dest: a.option_strings[-1] for a in parser._actions if a.option_strings}
    return flags | {many: flags[one] for many, one in _PLURALS.items() if one in flags}
