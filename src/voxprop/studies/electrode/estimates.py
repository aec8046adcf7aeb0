"""The eight models that the electrode study saved, applied to an electrode."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.properties.electrode import UNITS
from voxprop.training import saved
from voxprop.training.applied import Estimate, StudyModel
from voxprop.volume import survey
from voxprop.volume.core import Volume


def estimate(path: str | os.PathLike[str], volume: Volume, labels: Mapping[str, int]) -> Estimate:
    """From a method's folder, for a volume whose phases ni, ysz and pore have these `labels`.

    A blocked phase is found exactly, and has infinite tortuosity. Raises an InputError for a volume
    unlike the training data.
    """
    if len(set(labels.values())) < 3:
        raise InputError("two phases have the same label; give --ni, --ysz and --pore one each")
    models = _load(Path(path))
    known = models[0].card["survey"]
    try:
        theirs = models[0].card["descriptors"]["morphology"]["options"]["labels"]
        fractions = {str(n): known["fractions"][str(theirs[phase])] for phase, n in labels.items()}
    except (KeyError, TypeError) as error:
        raise saved.unusable(Path(path), error) from None
    # Counts of grains and of bars grow with the volume, so a nearly equal one will not do.
    if list(volume.labels.shape) != known["largest"]:
        shapes = [" x ".join(map(str, shape)) for shape in (volume.labels.shape, known["largest"])]
        raise InputError(
            f"the shape is {shapes[0]} and the model learnt from {shapes[1]}; "
            "give a volume of that size, as with --crop, or measure it without --model"
        )
    survey.require_alike(known | {"fractions": fractions}, volume)

    masks = {phase: volume.labels == label for phase, label in labels.items()}
    renamed = np.select([*masks.values()], [theirs[phase] for phase in masks])
    features = models[0].features(replace(volume, labels=renamed))
    found = [model.estimate(features) for model in models]
    values, margins = np.hstack([[each.values, each.margins] for each in found])
    for phase, mask in masks.items():
        spans = pieces(mask, periodic=False).spans.values()
        if not np.vstack([np.zeros(3), *spans]).any(axis=0).all():
            blocked = list(UNITS).index(f"tau_{phase}")
            values[blocked], margins[blocked] = math.inf, math.nan
    return Estimate(tuple(UNITS), values, margins)


def _load(folder: Path) -> list[StudyModel]:
    if missing := [name for name in UNITS if not (folder / name / "model.json").is_file()]:
        raise InputError(
            f"{folder} has no model of {missing[0]}; give the folder of one method of the "
            "electrode study, such as models/quick/electrode/electrodes/voxprop"
        )
    models = [StudyModel.load(folder / name) for name in UNITS]
    for name, model in zip(UNITS, models, strict=True):
        alike = all(model.card[k] == models[0].card[k] for k in ("descriptors", "select", "survey"))
        if model.card["targets"] != [name] or not alike:
            raise InputError(f"{model.folder} does not belong with the others; train them again")
    return models
