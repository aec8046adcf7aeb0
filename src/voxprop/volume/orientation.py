"""Where a header says that the array's axes point. It is shown to the user, and not applied."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError

_ANATOMY = {"R": "right", "L": "left", "A": "anterior", "P": "posterior"}
_ANATOMY |= {"S": "superior", "I": "inferior"}
_OPPOSITE = dict(zip("RLAPSI", "LRPAIS", strict=True))
_DEGREES = 0.1
"""Angles below this are rounding."""


@dataclass(frozen=True, eq=False)
class Orientation:
    """Unit vectors, one row for each of `Stored.axes`, in a space such as "LPS" or in none ("")."""

    directions: np.ndarray
    space: str = ""

    def described(self, axes: str) -> str:
        """`axes` are the names that the rows have in the volume."""
        nearest = abs(self.directions).argmax(1)
        cosines = self.directions[np.arange(len(nearest)), nearest]
        words = {
            axis: self._word(int(along), cosine > 0)
            for axis, along, cosine in zip(axes, nearest, cosines, strict=False)
        }
        tilt = np.degrees(np.arccos(min(abs(cosines).min(), 1)))
        text = ", ".join(f"{axis} towards {words[axis]}" for axis in sorted(words))
        tilted = f", tilted by up to {tilt:.1f} degrees" if tilt > _DEGREES else ""
        return f"{text}{tilted} (results are along the stored axes)"

    def require_right_angles(self) -> None:
        cosines = self.directions @ self.directions.T - np.eye(len(self.directions))
        if (shear := np.degrees(np.arcsin(min(abs(cosines).max(), 1)))) > 5 * _DEGREES:
            raise InputError(
                f"its axes are sheared by {shear:.1f} degrees, as from a tilted gantry; resample "
                "it, or give `voxel_size` to take its voxels for boxes"
            )

    def _word(self, along: int, forward: bool) -> str:
        if not self.space:
            return f"{'+' if forward else '-'}{'XYZ'[along]}"
        return _ANATOMY[self.space[along] if forward else _OPPOSITE[self.space[along]]]


def orientation(steps: ArrayLike, space: str = "") -> Orientation | None:
    """From the step of each stored dimension, slowest first, in "RAS", "left-posterior-superior" or
    any other space. None where that says nothing: x, y and z along an unnamed space's own axes.
    """
    vectors = np.asarray(steps, float)[:, :3]
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        return None
    letters = "".join(word[:1] for word in space.split("-")) if "-" in space else space
    named = re.match("[RL][AP][SI]", letters.upper())
    directions = vectors / lengths
    if not named and np.allclose(directions[::-1], np.eye(*vectors.shape), atol=1e-6):
        return None
    return Orientation(directions, named[0] if named else "")


def of_picture(tag: int | None) -> Orientation | None:
    """From the Orientation tag of TIFF and Exif. As a picture is shown, +X is right and +Y down."""
    if tag is None or tag not in range(2, 9):
        return None
    x_sign, y_sign = ((1, 1), (-1, 1), (-1, -1), (1, -1))[(tag - 1) % 4]
    x, y = ((x_sign, 0, 0), (0, y_sign, 0)) if tag < 5 else ((0, y_sign, 0), (x_sign, 0, 0))
    return orientation([(0, 0, 1), y, x])
