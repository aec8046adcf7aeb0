"""A model that the thermal study saved, applied to a plate."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.descriptors.plate import solid_plate
from voxprop.errors import InputError
from voxprop.physics.conduction.conductors import has_tensors
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.prediction.applicability import NotApplicable, Tolerance
from voxprop.prediction.estimate import MODEL
from voxprop.prediction.study import StudyEstimate, StudyModel
from voxprop.properties import Option, measurement
from voxprop.properties.conductivity import CONDUCTING, CONVENTION, assign_conductivities
from voxprop.properties.result import absent_notes
from voxprop.studies.thermal.plate_model import PlateModel
from voxprop.volume import Volume

TOLERANCE = Tolerance(of_range=0.25, of_size=0.01)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PlateEstimate(StudyEstimate):
    """`K_xx` and `K_yy`. `error` is the model's mean relative error in a cross-validation."""

    phases: dict[int, float]

    def roles(self) -> dict[int, str]:
        return {label: f"k={k:g}" if k else "insulator" for label, k in self.phases.items()}

    def method(self) -> dict[str, str]:
        return {
            "boundary": "uniform",
            "surface": self.model.card["surface"],
            "model": f"{self.model.folder}, trained on {self.model.card['n_train']} plates",
            "error": f"{self.error:.1e} (the model's mean on plates left out of a fit, relative)",
            "convention": CONVENTION,
        }

    def details(self) -> dict[str, Any]:
        def matrix(diagonal: Mapping[str, float]) -> np.ndarray:
            return np.where(np.eye(3), [diagonal["K_xx"], diagonal["K_yy"], np.nan], np.nan)

        return super().details() | {
            "conductivity": matrix(self.quantities),
            "lower": matrix(self.lower),
            "upper": matrix(self.upper),
            "phases": {label: {"k": k} for label, k in self.phases.items()},
            "convention": CONVENTION,
            "boundary": "uniform",
            "boundary_requested": self.origin.options["boundary"],
        }


@measurement(
    phases=CONDUCTING.option(),
    model=MODEL,
    boundary=Option("the model knows only uniform", choices=("auto", "uniform")),
    bytes_per_voxel=BYTES_A_VOXEL,
)
def estimate(
    volume: Volume, phases: Mapping[int, float], *, model: str | Path, boundary: str = "auto"
) -> PlateEstimate:
    """Estimate K_xx and K_yy under uniform-gradient Dirichlet conditions, in the unit of k.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y)
        A square image.
    phases : dict of int to float
        Each label's conductivity. The result is proportional to the solid's, which therefore need
        not be that of the training plates.
    model : path
        A model of the thermal study. K_xx is its K22 of the transposed image.
    """
    saved, materials = StudyModel.load(model), assign_conductivities(volume.counts(), phases)
    if not isinstance(saved.model, PlateModel):
        raise InputError(
            f"{model} is no model of a plate's conductivity; give one from models/PROFILE/thermal"
        )
    conductivities = set(materials.values())
    if len(conductivities) != 2 or 0 not in conductivities or has_tensors(materials):
        raise NotApplicable("the model knows one conductor with insulating pores; use the solver")
    solid = np.isin(volume.labels, [label for label, k in materials.items() if k])
    plate = solid_plate(Volume(solid, volume.voxel_size))
    # Conductivity does not depend on scale, so the plate gets the training plates' pixel.
    pixel = saved.card["survey"]["voxel_size"], saved.card["survey"]["unit"]
    features = (saved.features(Volume(image, *pixel), TOLERANCE) for image in (plate, plate.T))
    ratio = max(conductivities) / saved.card["materials"]["1"]["k"]
    (yy, xx), margins = ratio * np.hstack([saved.values_and_margins(each) for each in features])
    return PlateEstimate(
        volume=volume,
        quantities={"K_xx": float(xx), "K_yy": float(yy)},
        margins=margins,  # the same for both
        coverage=saved.card["coverage"],
        error=float(saved.model.arrays["error"]),
        notes=absent_notes(phases, materials),
        model=saved,
        phases=materials,
    )
