"""The targets that need no model: along an axis where no path crosses a volume, it is blocked."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from voxprop.morphology.connectivity import pieces
from voxprop.physics.boundary import choose_boundary, without_repeats
from voxprop.physics.elasticity.tensors import carried_loads, carried_stresses
from voxprop.prediction.model import Table
from voxprop.properties.sample import find_sample
from voxprop.volume.core import Volume

Labeller = Mapping[str, Any]  # a property's stable name as `path`, and its `options`
STIFFNESS, ELECTRODE = "property.stiffness", "property.electrode"
# Each property's targets that need a path. What is in brackets stands for the axes that they need.
_TARGETS = {
    "property.tortuosity": r"(?:tau|D)_([xyz])",
    "property.permeability": r"k_([xyz]{2})(?:_mD)?",
    "property.conductivity": r"K(\d\d)",
    STIFFNESS: r"C(\d\d)",
    ELECTRODE: r"tau_(ni|ysz|pore)",
}
# Every target of these is zero if no piece of the solid can carry the load.
_LOADED = "property.compress", "property.strength"
_AXES = {"1": "x", "2": "y", "3": "z", "4": "yz", "5": "xz", "6": "xy"}


def is_transport(path: str, target: str) -> bool:
    """Whether a property's target is zero or infinite where, and only where, it is blocked."""
    key = _key(path, target)
    return path != STIFFNESS and bool(key) and (path == ELECTRODE or len(set(key)) == 1)


def blocked(
    volume: Volume, labeller: Labeller, materials: Mapping[str, Any], targets: Sequence[str]
) -> dict[str, float]:
    """The targets that lack a path, as the solver gives them: an infinite tortuosity, or 0."""
    path, options = labeller["path"], labeller["options"]
    keys = {target: key for target in targets if (key := _key(path, target))}
    if path in _LOADED:
        return dict.fromkeys(targets if _is_cut(volume, labeller, materials) else (), 0.0)
    if path == ELECTRODE:  # a phase's tortuosity is the mean over the three axes
        shut = (name for name, key in keys.items() if _closed(volume.labels == options[key]))
        return dict.fromkeys(shut, math.inf)
    boundary = "mixed" if path == "property.tortuosity" else options.get("boundary", "auto")
    if not keys or boundary not in ("auto", "periodic", "mixed"):
        return {}
    labels = find_sample(volume, boundary).labels
    phase = _among(labels, _conducting(options) if "label" in options else _carrying(materials))
    periodic = (chosen_boundary(labels, options) if boundary == "auto" else boundary) == "periodic"
    # Finite elements share their corners. They solve a stiffness, and anisotropic conductors.
    anisotropic = (int(label) for label, each in materials.items() if np.ndim(each.get("k")))
    corners = path == STIFFNESS or any(label in labels for label in anisotropic)
    closed = _closed(phase, periodic, corners)
    if not periodic:  # a scan is sheared through its other faces too
        keys = {name: re.sub("[456]", "", key) for name, key in keys.items()}
    return {name: without_path(name) for name, key in keys.items() if closed & _axes(key)}


def _is_cut(volume: Volume, labeller: Labeller, materials: Mapping[str, Any]) -> bool:
    """Whether no piece of the solid can carry the load of a mechanical test."""
    options = labeller["options"]
    axis, boundary = options.get("axis", "z"), options.get("boundary") or "auto"
    boundary = "platens" if labeller["path"] == "property.compress" else boundary
    labels = find_sample(volume, boundary, axis=axis).labels
    solid = _among(labels, _carrying(materials))
    if (chosen_boundary(labels, options) if boundary == "auto" else boundary) != "periodic":
        return axis in _closed(solid, corners=True)
    # In a cell the other stresses are zero, and an oblique strut or plate cannot carry one alone.
    spans = (span * volume.voxel_size for span in pieces(solid, True, True).spans.values())
    return (2 * axis)[:2] not in carried_loads(carried_stresses(spans))


def without_path(target: str) -> float:
    return math.inf if target.startswith("tau") else 0.0


def chosen_boundary(labels: np.ndarray, options: Mapping[str, Any]) -> str:
    """What "auto" stands for in a measurement with these options."""
    seen = _among(labels, _conducting(options)) if "label" in options else labels
    return choose_boundary(without_repeats(seen), "auto")[0]


def doubts(phases: Table, ranges: np.ndarray, card: Mapping[str, Any]) -> list[str]:
    """Notes on what may be blocked, for a model that does not record which phase conducts.

    `phases` is the volume's row of the descriptor of that name, which had the `ranges` in training.
    """
    pairs = (pair for pair in product(_TARGETS, card["targets"]) if is_transport(*pair))
    needed = {axis for pair in pairs for axis in _axes(_key(*pair))}
    carrying = _carrying(card["materials"])
    notes = []
    for name, share, most in zip(phases.names, phases.values[0], ranges[1], strict=True):
        label, part, axis = name.split("/")
        # Several materials conduct together, which no feature tells of.
        conducts = carrying == [int(label)] if carrying else most > 0
        if part == "connected" and axis in needed and conducts and not share:
            notes.append(
                f"Label {label} does not percolate along {axis}. If it is the phase that conducts, "
                "the estimates along that axis are wrong; train the model again, and it will know."
            )
    return notes


def magnitude(material: Mapping[str, Any]) -> float:
    """Its modulus or largest conductivity. One with other constants is no void, and counts as 1."""
    return float(np.max(material.get("E", material.get("k", 1))))


def _among(labels: np.ndarray, chosen: Any) -> np.ndarray:
    return np.isin(labels, chosen, kind="sort")  # for a few, it compares with each


def _conducting(options: Mapping[str, Any]) -> list[int]:
    return [*np.ravel(options["label"]), *map(int, options.get("partial") or ())]


def _carrying(materials: Mapping[str, Any]) -> list[int]:
    return [int(label) for label, each in materials.items() if magnitude(each)]


def _key(path: str, target: str) -> str:
    match = re.fullmatch(_TARGETS[path], target) if path in _TARGETS else None
    return match[1] if match else ""


def _axes(key: str) -> set[str]:
    named = "".join(_AXES.get(letter, letter) for letter in key)
    return set("xyz" if key in ("ni", "ysz", "pore") else named)


def _closed(phase: np.ndarray, periodic: bool = False, corners: bool = False) -> set[str]:
    """The axes along which no piece of the phase percolates."""
    spans = np.vstack([np.zeros(3), *pieces(phase, periodic, corners).spans.values()])
    return {axis for axis, part in zip("xyz", spans.T, strict=True) if np.allclose(part, 0)}
