"""Effective properties of porous and multiphase materials from segmented images."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Conductivity": "physics.conduction",
    "ConvergenceError": "errors",
    "Electrode": "physics.electrode",
    "InputError": "errors",
    "Isotropic": "physics.materials",
    "Objective": "prediction.objectives",
    "Prediction": "prediction.stiffness",
    "Stiffness": "physics.elasticity",
    "Tortuosity": "physics.tortuosity",
    "Volume": "volume",
    "conductivity": "physics.conduction",
    "describe": "descriptors",
    "electrode": "physics.electrode",
    "engineering_constants": "physics.tensors",
    "generate": "structures",
    "load": "volume",
    "persistence": "topology.persistence",
    "predict": "prediction.stiffness",
    "screen": "prediction.screening",
    "stiffness": "physics.elasticity",
    "tortuosity": "physics.tortuosity",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'voxprop' has no attribute {name!r}")
    return getattr(import_module(f"voxprop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
