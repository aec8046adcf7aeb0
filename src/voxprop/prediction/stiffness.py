"""The stiffness from the shipped model where it can be trusted, and from the solver elsewhere."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import tensors
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.sections import smallest_cell
from voxprop.physics.boundary import choose_boundary
from voxprop.physics.elasticity.materials import VOID, Isotropic, assign
from voxprop.prediction.applicability import UNLIKE, NotApplicable
from voxprop.prediction.surrogate import Surrogate
from voxprop.properties.options import boundary_option
from voxprop.properties.stiffness import stiffness
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import thread_count
from voxprop.volume.core import Volume, as_volume

SHIPPED = Path(__file__).with_name("shipped") / "stiffness.npz"
POISSON_RATIOS = (0.1, 0.45)
CELL_EDGES = (12, 100)
# Loose pieces carry nothing and are left out. Many of them mean that the solid is falling apart.
MOST_LOOSE = 0.02


@dataclass(frozen=True, eq=False)
class Prediction:
    """A Voigt stiffness in the unit of `E`, with an interval for each component.

    From the model, `lower` and `upper` are conformal 90% intervals, and `error` is their half-width
    in relative Frobenius norm. From the solver they follow from its own `error` and
    `boundary_error`, and `reason` says why the model did not answer.
    Neither covers the image's resolution or the sample's size.
    """

    matrix: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    source: str
    reason: str
    error: float
    boundary: str
    shape: tuple[int, ...]
    fractions: dict[int, float]
    notes: tuple[str, ...] = ()


def predict(
    volume: Volume | ArrayLike,
    phases: Mapping[int, Isotropic],
    *,
    boundary: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    model: str | os.PathLike[str] | None = SHIPPED,
) -> Prediction:
    """Estimate what `stiffness` would give, in milliseconds where the model can be trusted.

    `model` is a file that the ship stage wrote, or None for the solver alone. `threads` and
    `progress` are the solver's.
    """
    boundary_option().checked("boundary", boundary, "auto")
    threads = thread_count(threads)
    volume = as_volume(volume)
    fractions = volume.fractions()
    materials = assign(fractions, phases)
    asked = boundary
    boundary, notes = choose_boundary(volume.labels, asked)

    try:
        if model is None:
            raise NotApplicable("no model was asked for")
        if boundary != "periodic":
            raise NotApplicable("the volume is not a periodic cell")
        matrix, margin = _modelled(Path(model), volume, materials)
        source, reason = "model", ""
        error = float(np.linalg.norm(margin) / np.linalg.norm(matrix))
    except NotApplicable as refusal:
        source, reason = "solver", str(refusal)
    if source == "solver":
        solved = stiffness(volume, phases, boundary=asked, threads=threads, progress=progress)
        matrix, error, notes, boundary = solved.matrix, solved.error, solved.notes, solved.boundary
        error, fractions = error + (solved.boundary_error or 0), solved.fractions
        margin = np.where(matrix == 0, 0, error * np.linalg.norm(matrix))
    lower, upper, shape = matrix - margin, matrix + margin, volume.labels.shape
    return Prediction(
        matrix, lower, upper, source, reason, error, boundary, shape, fractions, notes
    )


def has_known_size(cell: np.ndarray) -> bool:
    return CELL_EDGES[0] <= min(cell.shape) and max(cell.shape) <= CELL_EDGES[1]


@lru_cache(4)
def _loaded(file: Path, modified: int) -> Surrogate:
    return Surrogate.load(file)


def _modelled(
    file: Path, volume: Volume, materials: Mapping[int, Isotropic]
) -> tuple[np.ndarray, np.ndarray]:
    """The model's tensor and the intervals' half-widths, each of shape (6, 6)."""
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
    cell = smallest_cell(np.logical_and.reduce([volume.labels != label for label in voids]))
    if not has_known_size(cell):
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

    features = tensors.of_cell(cell, Isotropic(1.0, solid.nu), VOID)
    answers = _loaded(file, file.stat().st_mtime_ns).answer(tensors.Blocks.of(features[None]))
    if answers.unfamiliar[0]:
        raise NotApplicable(UNLIKE)
    if answers.too_wide[0]:
        raise NotApplicable("the model's interval is too wide")
    return answers.matrix[0] * solid.E, answers.margin[0] * solid.E
