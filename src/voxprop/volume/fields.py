"""What a volume holds beside its labels: grey values, fibre directions and grain orientations."""

import csv
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy  # which loads its parts on first use
from numpy.typing import ArrayLike

from voxprop.errors import InputError

Directions: TypeAlias = "ArrayLike | str | PathLike[str] | None"
Orientations: TypeAlias = "dict[int, object] | str | PathLike[str] | None"

_ANGLES = ("phi1", "Phi", "phi2")


@dataclass(frozen=True, eq=False)
class Grains:
    """By label, the matrix that turns a grain's axes into the sample's, and any crystal phase."""

    rotations: dict[int, np.ndarray]
    phases: dict[int, int] = field(default_factory=dict)

    @staticmethod
    def of(labels: ArrayLike, angles: ArrayLike, phases: ArrayLike | None = None) -> "Grains":
        """From Bunge's Euler angles in radians, shape (grains, 3)."""
        numbers = np.asarray(labels).tolist()
        turns = scipy.spatial.transform.Rotation.from_euler("ZXZ", angles).as_matrix()
        kinds = () if phases is None else zip(numbers, np.ravel(phases).tolist(), strict=True)
        return Grains(dict(zip(numbers, turns, strict=True)), dict(kinds))

    def renamed(self, names: str) -> "Grains":
        """After x, y and z have got these `names`. A tensor of even rank feels no inversion."""
        turn = np.eye(3)[[names.index(axis) for axis in "xyz"]]
        turn *= np.linalg.det(turn)
        return Grains({label: turn @ each for label, each in self.rotations.items()}, self.phases)


def grains_of(orientations: Orientations) -> Grains | None:
    """What the keyword `orientations` gives or names."""
    if orientations is None or orientations == "none":
        return None
    if isinstance(orientations, str | PathLike):
        return _read_grains(Path(orientations))
    try:
        return Grains({int(n): r.as_matrix().reshape(3, 3) for n, r in orientations.items()})  # type: ignore[attr-defined]
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            "`orientations` is not understood; give a table's path, or a SciPy Rotation by label"
        ) from None


def _read_grains(file: Path) -> Grains:
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            rows = list(csv.DictReader(text, skipinitialspace=True))
        labels = [int(row["label"]) for row in rows]
        angles = np.array([[float(row[name]) for name in _ANGLES] for row in rows])
        phases = [int(row["phase"]) for row in rows] if "phase" in rows[0] else None
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; correct `orientations`") from None
    except (LookupError, TypeError, ValueError, csv.Error):
        raise InputError(
            f"{file} is no table of orientations; give a CSV file with the columns label, phi1, "
            "Phi and phi2, which are Bunge's angles in degrees"
        ) from None
    if len(set(labels)) < len(labels) or not np.isfinite(angles).all():
        raise InputError(f"{file}: give each label one row, of finite angles")
    if len(labels) > 3 and abs(angles).max() < 6.3 and (angles % 1).any():
        raise InputError(
            f"{file}: all angles are under 2 pi, as radians are; give them in degrees, or add 360 "
            "to one if they are"
        )
    return Grains.of(labels, np.radians(angles), phases)


def as_field(name: str, values: Any, shape: tuple[int, ...], each: tuple[int, ...]) -> np.ndarray:
    """Numbers of the shape `each` in every voxel of an image, which may be 2D."""
    given = np.asarray(values)
    given = given[:, :, None] if given.ndim == 2 + len(each) else given
    if given.shape != shape + each or given.dtype.kind not in "iuf":
        raise InputError(
            f"`{name}` has shape {np.shape(values)} and the image {shape}; give numbers of shape "
            f"{shape + each}, indexed by x, y and z"
        )
    return given
