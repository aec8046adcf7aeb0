"""The descriptor `coarse`: a study's own measurement, on voxels of twice the size."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from voxprop.descriptors.features import Features
from voxprop.errors import ConvergenceError, InputError
from voxprop.morphology.sections import pairs_apart
from voxprop.physics.elasticity.tensors import turn_volume
from voxprop.prediction import percolation
from voxprop.prediction.canonical import canonical_turn
from voxprop.prediction.model import Table
from voxprop.prediction.percolation import Labeller
from voxprop.prediction.symmetry import Symmetry
from voxprop.properties import Property
from voxprop.properties.resolution import coarsener
from voxprop.properties.sample import box_inside, find_sample, settled
from voxprop.runtime.code import resolve
from voxprop.runtime.threads import SERIAL
from voxprop.volume.core import Volume

PATH = "descriptor.coarse"
# A value's source: the coarse volume; the volume itself; no path crosses that; or its value there
# is not finite. Features are finite, so the last two hold 0.
ESTIMATED, SOLVED, BLOCKED, UNDEFINED = range(4)
_SOURCE, _SOLVE = "source:", "solve:"
_TOLERANCE = 1e-2  # well below what the larger voxels cause


def compute(
    volume: Volume,
    *,
    labeller: Labeller,
    targets: Sequence[str],
    labels: Sequence[int],
    materials: Mapping[str, Any],
) -> Features:
    """Each target's value and its source, as the part "solve"; and how well the voxels resolve.

    A correction multiplies, so it cannot mend a value that the coarse volume loses, as where a
    narrow path closes. All targets are then measured on the volume itself.
    """
    volume = settled(volume, np.array(True) if volume.mask is None else volume.mask)
    measured = Property.of(resolve(labeller["path"]))
    given = {key: value for key, value in labeller["options"].items() if key != "device"}
    given |= {"materials": materials} if "phases" in measured.options.keys() - given else {}

    def measure(sample: Volume, options: Mapping[str, Any]) -> np.ndarray:
        found = measured.label(sample, **options)
        named = dict(zip(found.names, found.values, strict=True))
        return np.array([named.get(name, np.nan) for name in targets])

    sample, options = volume, measured.defaults | given
    changed: dict[str, Any] = {"tol": max(options.get("tol") or 0, _TOLERANCE)}
    choices = (measured.options["boundary"].choices or ()) if "boundary" in measured.options else ()
    for_scans = [each for each in choices if each not in ("auto", "periodic")]
    chooses = "periodic" in choices and options["boundary"] in ("auto", None)
    if chooses and for_scans and volume.mask is None:  # it must not go by the coarse faces
        sample = find_sample(volume, options["boundary"])
        is_cell = percolation.chosen_boundary(sample.labels, options) == "periodic"
        changed["boundary"] = "periodic" if is_cell else for_scans[0]
    small = _coarsened(sample, (options | changed).get("boundary") == "periodic")
    values = np.full(len(targets), np.nan)
    with suppress(InputError, ConvergenceError):  # if the volume itself is at fault, it says so
        values = measure(small, given | changed)

    solver = {"path": labeller["path"], "options": options | changed}
    shut = percolation.blocked(box_inside(sample), solver, materials, targets)
    blocked = np.isin(targets, list(shut))
    lost = ~np.isfinite(values) | ((values == 0) & ~Symmetry(targets).off_diagonal)
    sources = np.where(blocked, BLOCKED, ESTIMATED)
    # A path may lead around the box inside a sample that has an outline.
    if (lost & ~blocked).any() or (shut and volume.mask is not None):
        values = measure(volume, given)
        blocked &= np.nan_to_num(values) == 0
        sources = np.select([blocked, np.isnan(values)], [BLOCKED, UNDEFINED], SOLVED)
    names = [kind + name for kind in (_SOLVE, _SOURCE) for name in targets]
    values = np.append(np.where(blocked, 0, np.nan_to_num(values)), sources)
    solve = Features.undirected(dict.fromkeys(names, "solve"), values)
    return Features.join([solve, *(_geometry(sample, small, label) for label in labels)])


def of_the_solve(names: Sequence[str]) -> np.ndarray:
    """A mask of the features that are a target's value or its source."""
    return np.array([name.startswith((_SOLVE, _SOURCE)) for name in names], bool)


def is_among(features: Mapping[str, Table]) -> bool:
    return any(of_the_solve(table.names).any() for table in features.values())


def solved(features: Mapping[str, Table], targets: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The targets' values and their sources, both of shape (samples, targets)."""
    for table in features.values():
        if {_SOURCE + name for name in targets} <= set(table.names):
            values, sources = (
                table.columns([kind + name for name in targets]) for kind in (_SOLVE, _SOURCE)
            )
            return values.values, sources.values
    raise InputError(
        "no coarse solve gives the method's targets; give it the descriptor coarse, with these "
        "among its `targets`"
    )


def exact(
    features: Mapping[str, Table], targets: Sequence[str]
) -> tuple[dict[str, float], dict[str, float]]:
    """For one row of `features`, the targets that were solved in full, and the blocked ones."""
    (values,), (sources,) = solved(features, targets)
    values = np.where(sources == UNDEFINED, np.nan, values)
    found = list(zip(targets, values.tolist(), sources, strict=True))
    return (
        {name: value for name, value, source in found if source in (SOLVED, UNDEFINED)},
        {name: percolation.without_path(name) for name, _, source in found if source == BLOCKED},
    )


def _coarsened(volume: Volume, periodic: bool) -> Volume:
    """Resampling breaks ties by position, so it is done in a frame that turns with the volume."""
    frame = canonical_turn(volume.labels)
    turned = _turned(volume, frame)
    return _turned(coarsener(turned, periodic, SERIAL)(turned.fractions()), frame.T)


def _turned(volume: Volume, operation: np.ndarray) -> Volume:
    labels, edges = turn_volume(volume.labels, operation), abs(operation) @ volume.voxel_size
    mask = np.array(True) if volume.mask is None else turn_volume(volume.mask, operation)
    return settled(Volume(labels, tuple(edges), volume.unit, segmented=True), mask)


def _geometry(fine: Volume, coarse: Volume, label: int) -> Features:
    """A label's features, over its number of voxels and with lengths in voxels.

    "surface" is a tensor: the voxel faces on its interface across each axis and, off the diagonal,
    how the two diagonals of a plane differ in that. "change" is what the larger voxels do to it.
    "thin" counts its layers of one or two voxels.
    """
    masks = [(v.labels == label) & (True if v.mask is None else v.mask) for v in (fine, coarse)]
    mask, (before, after) = masks[0], map(_surface, masks)
    found = {("fraction", ""): fine.fractions().get(label, 0)}
    total = sum(before[2 * axis] for axis in "xyz") or 1
    for pair in before:
        found["surface", f"_{pair}"] = before[pair]
        found["change", f"_{pair}"] = (after[pair] / 2 - before[pair]) / total
    for axis, name in enumerate("xyz"):
        m = np.moveaxis(mask, axis, 0)
        ones, twos = m[1:-1] & ~(m[:-2] | m[2:]), m[1:-2] & m[2:-1] & ~(m[:-3] | m[3:])
        thin = np.count_nonzero(ones) + np.count_nonzero(twos)
        found["thin", f"_{name}"] = float(thin / (np.count_nonzero(mask) or 1))
    parts = {f"{label}/{part}{index}": part for part, index in found}
    return Features.undirected(parts, np.array([*found.values()], float))


def _surface(mask: np.ndarray) -> dict[str, float]:
    count, steps = np.count_nonzero(mask) or 1, np.eye(3, dtype=int)

    def crossed(step: np.ndarray) -> float:
        return float(np.count_nonzero(np.not_equal(*pairs_apart(mask, step))) / count)

    found = {2 * name: crossed(step) for name, step in zip("xyz", steps, strict=True)}
    for (first, a), (second, b) in combinations(zip("xyz", steps, strict=True), 2):
        found[first + second] = crossed(a + b) - crossed(a - b)
    return found
