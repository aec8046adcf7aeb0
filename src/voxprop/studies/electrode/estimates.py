"""The eight models that the electrode study saved, applied to an electrode."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.prediction.applicability import check_volume
from voxprop.prediction.estimate import Estimate
from voxprop.prediction.saved import CARD, StudyModel, opening
from voxprop.properties.electrode import UNITS
from voxprop.volume.core import Volume


def estimate(path: str | os.PathLike[str], volume: Volume, labels: Mapping[str, int]) -> Estimate:
    """Estimate the eight quantities of an electrode, in their `UNITS`.

    Parameters
    ----------
    path : path-like
        The folder of one method of the electrode study.
    volume : Volume
        One unlike the training data raises `NotApplicable`. Percolation is checked exactly, and a
        phase that does not percolate has infinite tortuosity.
    labels : mapping of str to int
        The labels of the phases ni, ysz and pore.
    """
    if len(set(labels.values())) < 3:
        raise InputError("two phases have the same label; give `ni`, `ysz` and `pore` one each")
    models = _load(Path(path))
    known = models[0].card["survey"]
    with opening(Path(path)):
        theirs = models[0].card["descriptors"]["morphology"]["options"]["labels"]
        fractions = {str(n): known["fractions"][str(theirs[phase])] for phase, n in labels.items()}
    # Counts of grains and of bars grow with the volume, so a nearly equal one will not do.
    check_volume(known | {"fractions": fractions}, volume, edge_margin=1)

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
    return Estimate(tuple(UNITS), values, margins, found[0].coverage)


def _load(folder: Path) -> list[StudyModel]:
    if missing := [name for name in UNITS if not (folder / name / CARD).is_file()]:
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
