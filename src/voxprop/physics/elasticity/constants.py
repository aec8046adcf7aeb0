"""Elastic materials from their named constants, as files and the command line give them."""

import inspect
from collections.abc import Callable
from typing import Any

from voxprop.errors import InputError
from voxprop.physics.elasticity.graded import PowerLaw
from voxprop.physics.elasticity.materials import (
    Anisotropic,
    Cubic,
    Isotropic,
    TransverselyIsotropic,
)

# Each way to give a material, by the constants that it needs.
_KINDS: dict[tuple[str, ...], Callable[..., Any]] = {
    ("E", "nu"): Isotropic,
    ("K", "G"): Isotropic.from_moduli,
    ("C11", "C12", "C44"): Cubic,
    ("E_axial", "E_transverse", "nu_axial", "nu_transverse", "G_axial"): TransverselyIsotropic,
    ("matrix",): Anisotropic,
    ("a", "b", "c", "nu"): PowerLaw,
    ("law", "calibration"): PowerLaw.named,
}
_OPTIONAL = {"axis", "alpha", "density", "yield_stress", "hardening", "calibration", "source", "nu"}
CONSTANTS = (*(name for needed in _KINDS for name in needed), *_OPTIONAL, "slope", "intercept")


def elastic(**constants: Any) -> Any:
    """The material that these keywords describe, as `Material.constants` gives them.

    A `slope` and an `intercept` stand for a power law's calibration.
    """
    if constants.keys() & {"slope", "intercept"}:
        constants["calibration"] = constants.pop("slope", 1), constants.pop("intercept", 0)
    for needed, kind in _KINDS.items():
        if set(needed) <= constants.keys() <= {*needed, *_OPTIONAL}:
            known = {*inspect.signature(kind).parameters}
            known |= {*Isotropic.__match_args__[2:]} if "others" in known else set()
            if unused := constants.keys() - known:
                raise InputError(f"a material with {needed[0]} takes no {min(unused)}; remove it")
            return kind(**constants)
    ways = "; or ".join(", ".join(needed) for needed in _KINDS).replace("calibration", "slope")
    raise InputError(f"{', '.join(constants)} make no elastic material; give {ways}")
