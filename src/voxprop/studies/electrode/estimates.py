"""The eight models that the electrode study saved, applied to an electrode."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.prediction.applicability import check_volume
from voxprop.prediction.estimate import MODEL, Estimate
from voxprop.prediction.saved import CARD, opening
from voxprop.prediction.study import StudyModel
from voxprop.properties import Property, measurement
from voxprop.properties.electrode import PHASES, UNITS, electrode
from voxprop.volume.core import Volume

_LABELS: dict[str, Any] = {phase: Property.of(electrode).options[phase] for phase in PHASES}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ElectrodeEstimate(Estimate):
    """The quantities of `Electrode`. `labels` are by the phase's name."""

    labels: dict[str, int]
    surface: str

    def roles(self) -> dict[int, str]:
        return {label: name for name, label in self.labels.items()}

    def method(self) -> dict[str, str]:
        return {"model": str(self.origin.options["model"]), "surface": self.surface}

    def details(self) -> dict[str, Any]:
        margins = dict(zip(self.names, self.margins, strict=True))
        keys = {"labels": self.labels, "units": self.units, "margins": margins}
        return {**self.quantities, **super().details(), **self.method(), **keys}


@measurement(bytes_per_voxel=BYTES_A_VOXEL, use="flow", pores="pore", model=MODEL, **_LABELS)
def estimate(
    volume: Volume, *, ni: int, ysz: int, pore: int, model: str | Path
) -> ElectrodeEstimate:
    """Estimate the eight quantities of an electrode. Percolation is checked exactly.

    Parameters
    ----------
    volume, ni, ysz, pore
        As for `electrode`. A volume unlike the training data raises `NotApplicable`.
    model : path
        The folder of one method of the electrode study.
    """
    labels = dict(zip(PHASES, (ni, ysz, pore), strict=True))
    if len(set(labels.values())) < 3:
        raise InputError("two phases have the same label; give `ni`, `ysz` and `pore` one each")
    models = _load(Path(model))
    known = models[0].card["survey"]
    with opening(Path(model)):
        theirs = models[0].card["descriptors"]["morphology"]["options"]["labels"]
        fractions = {str(n): known["fractions"][str(theirs[phase])] for phase, n in labels.items()}
    # Counts of grains and of bars grow with the volume, so a nearly equal one will not do.
    check_volume(known | {"fractions": fractions}, volume, edge_margin=1)

    masks = {phase: volume.labels == label for phase, label in labels.items()}
    renamed = np.select([*masks.values()], [theirs[phase] for phase in masks])
    features = models[0].features(replace(volume, labels=renamed))
    values, margins = np.hstack([each.values_and_margins(features) for each in models])
    notes = []
    for phase, mask in masks.items():
        spans = pieces(mask, periodic=False).spans.values()
        if not np.vstack([np.zeros(3), *spans]).any(axis=0).all():
            blocked = list(UNITS).index(f"tau_{phase}")
            values[blocked], margins[blocked] = math.inf, math.nan
            notes.append(
                f"The phase {phase} does not percolate along every axis, so its tortuosity is "
                "infinite."
            )
    return ElectrodeEstimate(
        volume=volume,
        quantities=dict(zip(UNITS, values.tolist(), strict=True)),
        units=UNITS,
        margins=margins,
        coverage=models[0].card["coverage"],
        error=math.nan,
        notes=tuple(notes),
        labels=labels,
        surface=models[list(UNITS).index("tau_ni")].card["surface"],
    )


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
