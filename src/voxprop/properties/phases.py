"""From the materials that a user names, in words or in a file, to each label's own."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.constants import CONSTANTS
from voxprop.physics.elasticity.graded import PowerLaw
from voxprop.physics.phases import as_numbers, listed
from voxprop.volume.core import Volume
from voxprop.volume.fields import Grains

ALL = "all"  # stands for each label but 0 that has no material of its own
Key = int | str  # a label, `ALL`, or a crystal phase of the grains, as in "phase 2"
# Beside the elastic ones, what a materials file may hold. Each property takes what it knows.
_IN_A_FILE = {*CONSTANTS, "k", "k_axial", "k_transverse", "euler", "void"}


@dataclass(frozen=True)
class Materials:
    """A kind of material. `make` takes the constants of `example`, or `others`, as keywords."""

    make: Callable[..., Any]
    void: Any
    example: Mapping[str, float]
    others: Collection[str] = ()

    def __call__(self, texts: list[str]) -> dict[Any, Any]:
        """The materials, from texts such as LABEL:NAME=VALUE,... and LABEL:void, or FILE.toml."""
        phases: dict[Key, Any] = {}
        for text in texts:
            given = self._read(Path(text)) if text.endswith(".toml") else [self._parse(text)]
            for keys, material in given:
                if twice := phases.keys() & keys:
                    raise InputError(f"label {twice.pop()} is named twice; give it one material")
                phases |= dict.fromkeys(keys, material)
        return phases

    def stored(self, named: Mapping[Any, Mapping[str, Any]]) -> dict[Key, Any]:
        """The materials of a study, which has each one's constants by name."""
        return {key: self.make(**each) for text, each in named.items() for key in _keys(str(text))}

    @property
    def shown(self) -> str:
        return ",".join(f"{name}={value:g}" for name, value in self.example.items())

    def _parse(self, text: str) -> tuple[list[Key], Any]:
        label, _, body = text.lower().partition(":")
        try:
            if body.strip() == "void":
                return _keys(label), self.void
            pairs = [[word.strip() for word in part.split("=")] for part in body.split(",")]
            names = {name.lower(): name for name in (*self.example, *self.others)}
            given = {names[name]: value if name == "law" else float(value) for name, value in pairs}
            if len(given) == len(pairs) and not given.keys() < self.example.keys():
                return _keys(label), self.make(**given)
        except InputError:
            raise
        except (KeyError, ValueError):
            pass
        raise InputError(
            f"{text} is not a label with {' and '.join(self.example)} as plain numbers; "
            f"write it like 1:{self.shown}, or 1:void, or name a materials file that ends in .toml"
        )

    def _read(self, file: Path) -> list[tuple[list[Key], Any]]:
        try:
            sections = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"{file} cannot be read as a materials file: {error}") from None
        found = []
        for name, section in sections.items():
            try:
                found.append((_keys(name), self._from_section(section)))
            except InputError as error:
                raise InputError(f"{file}, [{name}]: {error}") from None
            except (AttributeError, TypeError, ValueError):
                raise InputError(
                    f'{file}, [{name}]: give a section such as [1], ["2-5"] or [all], with its '
                    "constants as plain numbers"
                ) from None
        return found

    def _from_section(self, section: Mapping[str, Any]) -> Any:
        own = {*self.example, *self.others}
        if unknown := section.keys() - own - _IN_A_FILE:
            known = ", ".join(sorted(own | _IN_A_FILE))
            raise InputError(f"there is no constant {min(unknown)}; choose from {known}")
        if section.get("void") is True:
            return self.void
        given = {name: value for name, value in section.items() if name in own}
        if not any(name.endswith("_axial") for name in given):
            given.pop("axis", None)  # it is another property's
        if not given:
            raise InputError(f"this needs constants such as {self.shown}; add them, or void = true")
        material = self.make(**given)
        if "euler" not in section:
            return material
        angles = np.radians([as_numbers("euler", section["euler"], (3,))])
        return _rotated(material, Grains.of([0], angles).rotations[0])


def _keys(text: str) -> list[Key]:
    """From "3", "1,4-6", "all" or "phase 2". Raises ValueError."""
    if (text := text.strip()) == ALL or re.fullmatch(r"phase \d+", text):
        return [text]
    keys: list[Key] = []
    for part in text.split(","):
        ends = re.fullmatch(r" *(\d{1,6}) *- *(\d{1,6}) *", part)
        keys += range(int(ends[1]), int(ends[2]) + 1) if ends else [int(part)]
    return keys


def as_phases(phases: Any) -> Mapping[Any, Any]:
    """A single material is that of `ALL`."""
    return phases if isinstance(phases, Mapping) else {ALL: phases}


def reading_for(options: Mapping[str, Any]) -> dict[str, bool]:
    """The keywords of `load` that a measurement's materials need."""
    graded = any(isinstance(each, PowerLaw) for each in options.get("phases", {}).values())
    return {"grey": True} if graded else {}


def on_labels(volume: Volume, options: Mapping[str, Any]) -> tuple[Volume, Mapping[str, Any]]:
    """The options with `phases` by label and in the sample's axes, and the volume that they fit.

    That has no orientations left to apply. If it is all of one power law, its voids get label 0.
    """
    phases, grains = options.get("phases", {}), volume.orientations
    groups = {key: each for key, each in phases.items() if isinstance(key, str)}
    if not phases or not (groups or grains or volume.has_fields):
        return volume, options
    crystal = {n: f"phase {phase}" for n, phase in grains.phases.items()} if grains else {}
    if unknown := groups.keys() - {ALL, *crystal.values()}:
        raise InputError(
            f'"{min(unknown)}" names no label, nor a crystal phase of these grains; give `phases` '
            f'whole numbers, or "{ALL}"'
        )
    counts, named = volume.counts(), {k: m for k, m in phases.items() if k not in groups}
    for label in counts.keys() - named.keys() - {0}:
        if (key := crystal.get(label, ALL)) in groups or (key := ALL) in groups:
            named[label] = groups[key]
    label, *others = counts
    if not others and isinstance(law := named.get(label), PowerLaw) and volume.grey is not None:
        labels = np.where(law.young(volume.grey) > 0, volume.labels, 0)
        volume = replace(volume, labels=labels, segmented=True)
    if grains:
        if volume.directions is not None:
            raise InputError('the labels have orientations too; give `orientations="none"`')
        turned = [n for n in counts if n in named and is_anisotropic(named[n])]
        if missing := [n for n in turned if n not in grains.rotations]:
            raise InputError(f"label {listed(missing)} has no orientation; add it to the table")
        named |= {n: _rotated(named[n], grains.rotations[n]) for n in turned}
        volume = replace(volume, orientations=None, segmented=True)
    return volume, {**options, "phases": dict(sorted(named.items()))}


def is_anisotropic(material: Any) -> bool:
    """Whether an elastic material, or a conductivity, has axes of its own."""
    return np.ndim(material) == 2 or (hasattr(material, "rotated") and not hasattr(material, "E"))


def _rotated(material: Any, turn: np.ndarray) -> Any:
    if not is_anisotropic(material):
        return material
    return turn @ material @ turn.T if np.ndim(material) else material.rotated(turn)
