"""The stiffness from the shipped model where it can be trusted, and from the solver elsewhere."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxprop.physics.boundary import choose_boundary
from voxprop.physics.elasticity.coordinates import pack
from voxprop.physics.elasticity.materials import VOID, Isotropic, are_plain, assign
from voxprop.prediction import constants
from voxprop.prediction.applicability import UNLIKE, NotApplicable
from voxprop.prediction.estimate import MODEL, Estimate, interval_columns
from voxprop.properties import Option, measurement
from voxprop.properties.display import Table
from voxprop.properties.elastic_tensor import CONVENTION, ElasticTensor, tensor_quantities
from voxprop.properties.options import boundary_option
from voxprop.properties.result import absent_notes, boundary_row
from voxprop.properties.stiffness import ELASTIC, stiffness
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import thread_count
from voxprop.volume.core import Volume

SHIPPED = Path(__file__).with_name("shipped") / "stiffness.npz"
POISSON_RATIOS = (0.1, 0.45)
CELL_EDGES = (12, 100)
# Loose pieces carry nothing and are left out. Many of them mean that the solid is falling apart.
MOST_LOOSE = 0.02
# Blocks of several voxels can miss a crack altogether, and one of this density costs about 3%.
MOST_CRACKS = 0.006


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Estimate, ElasticTensor):
    """A stiffness with an interval for each component, in the unit of `E`.

    From the model, `error` is the intervals' half-width in relative Frobenius norm. From the solver
    the intervals follow from its `error` and `boundary_error`, and `reason` says why the
    model did not answer. Neither covers the image's resolution or the sample's size.
    `intervals` has the two ends for each engineering constant, by name.
    """

    intervals: Mapping[str, tuple[float, float]]
    reason: str = ""

    def method(self) -> dict[str, str]:
        return boundary_row(self) | {
            "source": f"solver: {self.reason}" if self.reason else "model",
            "convention": CONVENTION,
        }

    def tables(self) -> list[Table]:
        stiffness, values = ElasticTensor.tables(self)
        tables = [stiffness, *super().tables()[1:], values]
        if self.coverage and self.intervals:
            rows = [[name, f"{a:z.4g} to {b:z.4g}"] for name, (a, b) in self.intervals.items()]
            tables.append(Table(rows, header=False, title=f"{self.coverage:.0%} intervals"))
        return tables

    def details(self) -> dict[str, Any]:
        unmeasured = np.isnan(self.measured_matrix())
        ends = {end: np.where(unmeasured, np.nan, getattr(self, end)) for end in ("lower", "upper")}
        own = {"intervals": self.intervals, "reason": self.reason}
        return ElasticTensor.details(self) | super().details() | ends | own

    def columns(self) -> dict[str, Any]:
        unmeasured = [name for name in self.names if self.quantities[name] is None]
        ends = dict.fromkeys(f"{name}_{end}" for name in unmeasured for end in ("lower", "upper"))
        pairs = [self.intervals.get(name, (None, None)) for name in constants.NAMES]
        ends |= interval_columns(constants.NAMES, np.array(pairs).T)
        return {"source": self.source, "reason": self.reason} | super().columns() | ends


@measurement(
    phases=ELASTIC.option(),
    boundary=boundary_option(),
    model=MODEL,
    takes_mask=True,
    use="mechanics",
    # Only the solver counts the cores.
    threads=Option(None, check=lambda threads: None if threads is None else thread_count(threads)),
)
def predict(
    volume: Volume,
    phases: Mapping[int, Isotropic],
    *,
    boundary: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    model: str | os.PathLike[str] | None = SHIPPED,
) -> Prediction:
    """Estimate what `stiffness` would give: by a model where it applies, and else by the solver.

    Parameters
    ----------
    volume, phases, boundary, threads, progress
        As for `stiffness`. Only the solver uses the last two.
    model : path or None
        A stiffness.npz that the study `shipped` trained, or None for the solver alone.

    Returns
    -------
    Prediction
    """
    try:
        if model is None:
            raise NotApplicable("no model was asked for")
        return by_model(volume, phases, boundary, Path(model))
    except NotApplicable as refusal:
        reason = str(refusal)
    solved = stiffness(volume, phases, boundary=boundary, threads=threads, progress=progress)
    share = solved.error + (solved.boundary_error or 0)
    return Prediction(
        **tensor_quantities(solved.matrix, shape=solved.shape),
        source="solver",
        reason=reason,
        coverage=None,
        volume=solved.volume,
        matrix=solved.matrix,
        margins=pack(np.where(solved.matrix == 0, 0, share * np.linalg.norm(solved.matrix))),
        intervals=constants.intervals(solved.quantities, np.full(len(constants.NAMES), share)),
        error=solved.error,
        boundary_error=solved.boundary_error,
        notes=solved.notes,
        boundary=solved.boundary,
        phases=assign(volume.fractions(), phases),
        fractions=solved.fractions,
    )


def by_model(
    volume: Volume, phases: Mapping[int, Isotropic], boundary: str, model: Path
) -> Prediction:
    """The model's answer for a sample that `find_sample` gave, or else `NotApplicable`."""
    fractions = volume.fractions()
    materials = assign(fractions, phases)
    used, notes = choose_boundary(volume.labels, boundary)
    if used != "periodic" or volume.mask is not None:
        raise NotApplicable("the volume is not a periodic cell")
    matrix, margin, widths = _modelled(model, volume, materials)
    named = tensor_quantities(matrix, shape=volume.labels.shape)
    return Prediction(
        **named,
        intervals=constants.intervals(named["quantities"], widths),
        volume=volume,
        matrix=matrix,
        margins=pack(margin),
        error=float(np.linalg.norm(margin) / np.linalg.norm(matrix)),
        notes=notes + absent_notes(phases, materials),
        boundary=used,
        phases=materials,
        fractions=fractions,
    )


def admitted(cell: np.ndarray) -> np.ndarray:
    """A smallest cell's solid without its loose pieces, or else `NotApplicable`."""
    from voxprop.descriptors.tensors import SOLVES
    from voxprop.morphology.connectivity import pieces
    from voxprop.morphology.cracks import crack_density

    if min(cell.shape) < CELL_EDGES[0] or max(cell.shape) > CELL_EDGES[1]:
        raise NotApplicable(
            "the model knows only cells of {} to {} voxels a side".format(*CELL_EDGES)
        )
    found = pieces(cell)
    if [len(span) for span in found.spans.values()] != [3]:
        raise NotApplicable("the solid is not one network that percolates in three directions")
    if found.count > 1:
        whole, cell = np.count_nonzero(cell), found.percolating()
        if np.count_nonzero(cell) < (1 - MOST_LOOSE) * whole:
            raise NotApplicable("much of the solid is loose, as near the percolation threshold")
    if max(cell.shape) > SOLVES["fine"][0] and crack_density(cell) > MOST_CRACKS:
        raise NotApplicable("the solid has cracks or slits that the model's blocks may miss")
    return cell


def _modelled(
    file: Path, volume: Volume, materials: Mapping[int, Isotropic]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model's tensor, and the half-widths for its components and for its constants."""
    # These load SciPy and numba, which the command does not need for a study's model.
    from voxprop.descriptors import tensors
    from voxprop.morphology.sections import smallest_cell
    from voxprop.prediction.cascade import loaded

    if not are_plain(materials):
        raise NotApplicable("the model knows only isotropic solids")
    solids = {material for material in materials.values() if material.E}
    voids = [label for label, material in materials.items() if not material.E]
    if len(solids) != 1 or not voids:
        raise NotApplicable("the model knows only one solid with true voids")
    (solid,) = solids
    if not POISSON_RATIOS[0] <= solid.nu <= POISSON_RATIOS[1]:
        raise NotApplicable(
            "the model knows only Poisson's ratios from {} to {}".format(*POISSON_RATIOS)
        )
    if max(volume.voxel_size) > 1.001 * min(volume.voxel_size):
        raise NotApplicable("the model knows only cubic voxels")
    cell = admitted(smallest_cell(np.logical_and.reduce([volume.labels != n for n in voids])))
    model = loaded(file, file.stat().st_mtime_ns)
    for features in tensors.by_solve(cell, Isotropic(1.0, solid.nu), VOID, model.blocks):
        answers = model.answer(tensors.Blocks.of(features[None]))
        if answers.given[0]:
            return answers.matrix[0] * solid.E, answers.margin[0] * solid.E, answers.of_constants[0]
    raise NotApplicable(UNLIKE if answers.unfamiliar[0] else "the model's interval is too wide")
