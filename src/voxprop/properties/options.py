"""The options of a measurement: their help, and their validation."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from voxprop.errors import InputError
from voxprop.physics.devices import choose_device
from voxprop.properties import phases
from voxprop.runtime.threads import thread_count

TOLERANCES = (1e-6, 0.5)


@dataclass(frozen=True)
class Option:
    """A keyword of a measurement. Its default is that of the function's signature.

    Parameters
    ----------
    help : str or None
        What it means. With None the command line has no such option.
    type : callable
        Makes the value from the command line's text.
    choices : collection of str, optional
        The values that are allowed.
    check : callable, optional
        Raises `InputError` for a bad value, and else returns the value to use.
    name : str, optional
        Its name on the command line, where that is not the keyword.
    metavar : str, optional
        What stands for the value in the help.
    gather : callable, optional
        Lets the command line repeat the option, and makes the value from the list.
    """

    help: str | None
    type: Callable[[str], Any] = str
    choices: Collection[str] | None = None
    check: Callable[[Any], Any] | None = None
    name: str | None = None
    metavar: str | None = None
    gather: Callable[[list[Any]], Any] | None = None

    def checked(self, keyword: str, value: Any, default: Any) -> Any:
        if self.check:
            return self.check(value)
        if self.choices and value not in self.choices and (value, default) != (None, None):
            choices = ", ".join(self.choices)
            raise InputError(f"there is no {keyword} {value!r}; choose one of {choices}")
        return value


class Materials(phases.Materials):
    """A kind of material, which the keyword `phases` takes."""

    def option(self) -> Option:
        return Option(
            f"a label's material, as in 1:{self.shown} or 2:void; repeat it for each label, or "
            "name a materials file, FILE.toml. LABEL may be a range, or all. Label 0 is void "
            "unless named",
            check=phases.as_phases,
            name="phase",
            metavar="LABEL:" + ",".join(f"{name}=.." for name in self.example),
            gather=self,
        )


def check_axes(axes: str) -> str:
    if not isinstance(axes, str) or not set(axes) <= set("xyz"):
        raise InputError(f"{axes!r} names no axes; give their letters, as in 'x' or 'xyz'")
    return "".join(axis for axis in "xyz" if axis in axes)


def label_option(meaning: str) -> Option:
    """One label, or several for their union. The checked value is an int, or a sorted tuple.

    `physics.phases.phase_mask` and `phase_name` take either.
    """
    text = f"{meaning}; repeat it, or give a list as in 0,2, for the union of several labels"
    return Option(text, check=_check_labels, metavar="LABEL", gather=_parse_labels)


def _parse_labels(texts: list[str]) -> list[int]:
    text = ",".join(texts)
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{text} is no list of labels; write it like 0, or 0,2") from None


def _check_labels(label: Any) -> int | tuple[int, ...]:
    given: list[Any] = list(label) if isinstance(label, Iterable) else [label]
    if not given or not all(isinstance(n, Real) and n % 1 == 0 for n in given):
        raise InputError(f"{label!r} names no labels; give `label` a whole number, or several")
    labels = sorted({int(n) for n in given})
    return labels[0] if len(labels) == 1 else tuple(labels)


def _check_tolerance(tol: float) -> float:
    low, high = TOLERANCES
    if not low <= tol <= high:
        raise InputError(f"tol={tol:g} is out of range; give one from {low:g} to {high:g}")
    return tol


def boundary_option(*others: str, more: str = "") -> Option:
    text = "periodic for a cell, mixed for a scan, interior for its middle; auto compares the faces"
    return Option(text + more, choices=("auto", "periodic", "mixed", "interior", *others))


AXES = Option(
    "solve along this axis only; may be repeated",
    choices=tuple("xyz"),
    check=check_axes,
    name="axis",
    gather="".join,
)

# A measurement whose signature has one of these keywords need not declare it.
COMMON = {
    "tol": Option("the solver's relative error", float, check=_check_tolerance),
    "device": Option("where to solve: cpu, or cuda or cuda:N for a GPU", check=choose_device),
    "threads": Option(None, check=thread_count),
    "fields": Option(None, check=check_axes),
}
