"""Effective properties of porous and multiphase materials from segmented images."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Conductivity": "properties.conductivity",
    "ConvergenceError": "errors",
    "Electrode": "properties.electrode",
    "InputError": "errors",
    "Isotropic": "physics.elasticity.materials",
    "Objective": "design.objectives",
    "Prediction": "prediction.stiffness",
    "Stiffness": "properties.stiffness",
    "Tortuosity": "properties.tortuosity",
    "Volume": "volume",
    "conductivity": "properties.conductivity",
    "describe": "descriptors",
    "electrode": "properties.electrode",
    "engineering_constants": "physics.elasticity.tensors",
    "generate": "structures",
    "load": "volume",
    "persistence": "topology.persistence",
    "predict": "prediction.stiffness",
    "screen": "design.screening",
    "stiffness": "properties.stiffness",
    "tortuosity": "properties.tortuosity",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'voxprop' has no attribute {name!r}")
    return getattr(import_module(f"voxprop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
