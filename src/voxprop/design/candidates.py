"""What a worker can find out about one file of a screening, from the cheapest to the solver.

Each function returns a record of plain values. It has the labels' `fractions` and a `source`, and
then `upper` bounds by name, a stiffness as its 21 `components`, or named `values`. The solver adds
their `units`, and a model the `margins` of the components or the `ends` of the values. Where that
declines there is only a `reason`, and where no bound applies the record is empty.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from voxprop.design.objectives import Quantity
from voxprop.physics.boundary import choose_boundary, without_repeats
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.physics.elasticity.materials import assign
from voxprop.physics.elasticity.tensors import dyad
from voxprop.prediction.applicability import NotApplicable
from voxprop.prediction.stiffness import by_model
from voxprop.properties import Property, Result
from voxprop.properties.base import Options
from voxprop.properties.batch import Row
from voxprop.properties.elastic_tensor import ElasticTensor
from voxprop.properties.sample import find_sample
from voxprop.runtime.code import resolve
from voxprop.volume import Volume, load

if TYPE_CHECKING:
    from voxprop.physics.elasticity.estimates.upper_bounds import Unsolved
    from voxprop.prediction.study import StudyModel

_AXES = dict(zip(("E_x", "E_y", "E_z"), np.eye(3), strict=True))
# A bound below this share of Voigt's rarely competes, and gets no further step.
_SOFT = 0.5
_SHEARS = {"G_yz": 3, "G_xz": 4, "G_xy": 5}


def bound_quantities(file: Path, reading: Options, options: Options, names: Sequence[str]) -> Row:
    """Upper bounds on quantities that rise with the stiffness: Voigt's, or a few steps'."""
    volume = _sample(file, reading, options)
    if not (unsolved := _unsolved(volume, options)):
        return {}
    fractions = volume.fractions()
    materials = assign(fractions, options["phases"])
    voigt = np.sum([share * materials[label].matrix for label, share in fractions.items()], 0)
    stiffest = max(materials.values(), key=lambda material: material.E)
    upper = {}
    for quantity in map(Quantity, names):
        if (strain := trial_strain(quantity, stiffest.nu)) is None or not unsolved.is_small:
            upper[quantity.name] = quantity(voigt)
        else:
            upper[quantity.name] = unsolved.energy(strain, _SOFT * strain @ voigt @ strain)
    return _bound(volume, unsolved) | {"upper": upper}


def trial_strain(quantity: Quantity, nu: float = 0.0) -> np.ndarray | None:
    """A strain whose energy is at least the quantity, if there is one: shape (6,).

    A modulus is the least energy of all strains with a unit part along its load. For Young's, the
    rest is taken to be the contraction of a solid with Poisson's ratio `nu`.
    """
    if quantity.component and quantity.rises:
        return np.eye(6)[quantity.component[0]]
    if quantity.constant in _SHEARS:
        return np.eye(6)[_SHEARS[quantity.constant]]
    swelling = np.repeat([1.0, 0.0], 3)
    if quantity.constant == "K_hill":
        return swelling / 3
    if (along := _AXES.get(quantity.constant or "", quantity.direction)) is None:
        return None
    unit = np.array(along) / np.linalg.norm(along)
    return (1 + nu) * dyad(unit, unit) * (2 - swelling) - nu * swelling


def bound_tensor(file: Path, reading: Options, options: Options) -> Row:
    """An upper bound on the whole stiffness, from the solver's first steps."""
    volume = _sample(file, reading, options)
    if not (unsolved := _unsolved(volume, options)):
        return {}
    return _bound(volume, unsolved) | {"components": pack(unsolved.stiffness()).tolist()}


def predict_stiffness(file: Path, reading: Options, options: Options, model: Path) -> Row:
    """By a model of the shipped kind."""
    volume = _sample(file, reading, options)
    try:
        result = by_model(volume, options["phases"], options["boundary"], model)
    except NotApplicable as refusal:
        return {"reason": str(refusal)}
    return _record(result, "model") | {"margins": pack(result.upper - result.lower) / 2}


def predict_targets(file: Path, reading: Options, model: str, features: Options) -> Row:
    """By a study's model, which is in the folder `model`."""
    try:
        result = _opened(model).predict(file, features, reading)
    except NotApplicable as refusal:
        return {"reason": str(refusal).removeprefix(f"{file}: ")}
    record = _record(result, "model")
    if result.names == COMPONENTS:
        del record["values"]
        return record | {"components": result.values, "margins": np.nan_to_num(result.margins)}
    return record | {"ends": dict(zip(result.names, result.ends.T.tolist(), strict=True))}


def solve(file: Path, reading: Options, options: Options, name: str) -> Row:
    """`name` is the property's stable name or import path."""
    result = Property.of(resolve(name)).measure(file, {**options, "threads": 1}, reading)
    return _record(result, "solver")


def solve_as_study(file: Path, reading: Options, options: Options, name: str, model: str) -> Row:
    """The file is read as the study's were, and measured in the study's unit of length.

    The values go by the names of its targets too.
    """
    from voxprop.prediction.survey import in_unit_of

    study = _opened(model)
    volume = load(file, **study.reading(file, reading), bytes_per_voxel=10)
    volume = in_unit_of(study.card["survey"], volume)
    result = Property.of(resolve(name)).measure(volume, {**options, "threads": 1})
    record = _record(result, "solver")
    if "values" in record:
        record["values"] = {**result.targets(), **record["values"]}
    return record


@cache
def _opened(folder: str) -> "StudyModel":
    """A worker's process serves one screening, so the model cannot be a stale one."""
    from voxprop.prediction.study import StudyModel

    return StudyModel.load(folder)


def _record(result: Result, source: str) -> Row:
    record: dict[str, Any] = {"source": source, "error": result.error}
    record["fractions"] = list(result.label_fractions().items())
    record["boundary"] = getattr(result, "boundary", None)
    if isinstance(result, ElasticTensor):
        return record | {"components": pack(result.matrix), "shape": result.shape}
    if source == "solver":
        record["units"] = {name: result.units.get(name, "") for name in result.quantities}
    return record | {"values": dict(result.quantities)}


def _sample(file: Path, reading: Options, options: Options) -> Volume:
    volume = load(file, **reading, bytes_per_voxel=10)  # the least that the solver takes
    return find_sample(volume, options["boundary"], options["phases"])


def _unsolved(volume: Volume, options: Options) -> "Unsolved | None":
    """None for a core, an interior or a prism, which the solver treats in ways of their own."""
    from voxprop.physics.elasticity.estimates.upper_bounds import Unsolved  # loads FFTW and numba

    materials = assign(volume.counts(), options["phases"])
    labels = without_repeats(volume.labels)
    if volume.mask is not None or min(labels.shape) == 1:
        return None
    boundary, _ = choose_boundary(labels, options["boundary"])
    if boundary == "interior" or not any(material.E for material in materials.values()):
        return None
    periodic = boundary == "periodic"
    return Unsolved.of(labels, materials, volume.voxel_size, periodic, options["element"])


def _bound(volume: Volume, unsolved: "Unsolved") -> Row:
    boundary = "periodic" if unsolved.periodic else "mixed"
    return {"source": "bound", "boundary": boundary, "fractions": list(volume.fractions().items())}
