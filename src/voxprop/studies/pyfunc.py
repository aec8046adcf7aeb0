"""The studies' models that MLflow cannot apply as `StudyModel.predict` does."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import voxprop
from voxprop.pipeline.pyfunc import Interface
from voxprop.prediction.saved import Card
from voxprop.runtime.code import resolve


def interface(folder: Path, card: Card) -> Interface | None:
    """That of the method in `folder`, if it is of the shipped kind or of electrodes."""
    if card["model"] == "model.shipped":
        return Interface(["E", "nu"], partial(_stiffness, folder))
    if "morphology" in card["descriptors"]:
        from voxprop.properties.electrode import UNITS  # loads the solvers

        if set(card["targets"]) <= set(UNITS):
            labels = card["descriptors"]["morphology"]["options"]["labels"]
            return Interface([], partial(_electrode, folder, labels))
    return None


def _stiffness(folder: Path, volume: Any, solid: Mapping[str, Any]) -> dict[str, Any]:
    """As `voxprop predict`, with label 1 as the solid."""
    phases = {1: voxprop.Isotropic(float(solid["E"]), float(solid["nu"]))}
    return voxprop.predict(volume, phases, model=next(folder.glob("*/stiffness.npz"))).columns()


def _electrode(folder: Path, labels: dict[str, int], volume: Any, _: object) -> dict[str, Any]:
    """As `voxprop electrode --model`, which checks that each phase percolates."""
    estimate = resolve("voxprop.studies.electrode.estimates:estimate")
    return estimate(volume, model=folder, **labels).columns()
