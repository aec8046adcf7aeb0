"""The --phase option: `LABEL:NAME=VALUE,...` or `LABEL:void`."""

import argparse
from collections.abc import Callable, Sequence
from typing import TypeVar

from voxprop.cli.options import naming
from voxprop.errors import InputError
from voxprop.physics.elasticity.materials import VOID, Isotropic

Material = TypeVar("Material")


def add_elastic_phases(parser: argparse.ArgumentParser) -> None:
    add_phases(parser, "E=..,nu=..", "E=70,nu=0.33")


def add_phases(parser: argparse.ArgumentParser, form: str, example: str) -> None:
    parser.add_argument(
        "--phase",
        action="append",
        required=True,
        metavar=f"LABEL:{form}",
        help=f"a label's material, as in 1:{example} or 2:void; repeat it for each label. "
        "Label 0 is void unless named",
    )


def elastic_phases(texts: Sequence[str]) -> dict[int, Isotropic]:
    return parse_phases(texts, Isotropic, VOID, {"E": 70, "nu": 0.33})


def parse_phases(
    texts: Sequence[str], make: Callable[..., Material], void: Material, example: dict[str, float]
) -> dict[int, Material]:
    """Each label's material. `make` takes the constants that `example` names, as keywords."""
    phases: dict[int, Material] = {}
    for text in texts:
        with naming(f"--phase {text}"):
            label, constants = _parse(text, example)
            if label in phases:
                raise InputError(f"label {label} is named twice; give it one material")
            phases[label] = void if constants is None else make(**constants)
    return phases


def _parse(text: str, example: dict[str, float]) -> tuple[int, dict[str, float] | None]:
    label, _, body = text.lower().partition(":")
    try:
        if body.strip() == "void":
            return int(label), None
        pairs = [part.split("=") for part in body.split(",")]
        given = {name.strip(): float(value) for name, value in pairs}
        if len(pairs) == len(example):
            return int(label), {name: given[name.lower()] for name in example}
    except (KeyError, ValueError):
        pass
    constants = ",".join(f"{name}={value:g}" for name, value in example.items())
    raise InputError(
        f"expected a label with {' and '.join(example)} as plain numbers; "
        f"write it like 1:{constants}, or 1:void"
    )
