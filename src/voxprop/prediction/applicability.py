"""The applicability check: whether a volume is like those that a model was trained on.

Every model raises `NotApplicable` outside its domain. A caller that knows the materials then falls
back to the solver, and for any other it is a refusal.
"""

from typing import NamedTuple

import numpy as np

from voxprop.errors import InputError
from voxprop.prediction import survey
from voxprop.volume.core import Volume

# How far beyond the dataset a volume may lie: a factor on its edges, and a volume fraction.
EDGE_MARGIN, FRACTION_MARGIN = 1.25, 0.05
UNLIKE = "the structure is unlike those that the model learnt from"
REMEDY = "use a solver, or train on such volumes too"


class NotApplicable(InputError):
    """The volume lies outside a model's applicability domain."""


class Tolerance(NamedTuple):
    """How far features may lie beyond their range in training.

    A feature is outside if it passes that range by more than `of_range` times its width, plus
    `of_size` times its magnitude, plus `absolute`. So large a `share` of the features may be.
    """

    of_range: float = 0.0
    of_size: float = 0.0
    absolute: float = 0.0
    share: float = 0.0

    def outside(self, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which of `values`, shape (..., features), are outside."""
        size = np.maximum(abs(low), abs(high))
        slack = self.of_range * (high - low) + self.of_size * size + self.absolute
        return (values < low - slack) | (values > high + slack)

    def check(self, names: tuple[str, ...], values: np.ndarray, ranges: np.ndarray) -> None:
        """Refuse one structure's features, given their `ranges`, shape (2, features)."""
        if (outside := self.outside(values, *ranges)).mean() > self.share:
            i = np.flatnonzero(outside)[-1]  # descriptors end with their plainest features
            raise NotApplicable(
                f"{UNLIKE}, in {outside.sum()} of {len(names)} features: its {names[i]} is "
                f"{values[i]:.4g}, and theirs {ranges[0, i]:.4g} to {ranges[1, i]:.4g}; {REMEDY}"
            )


def check_volume(known: survey.Facts, volume: Volume, edge_margin: float = EDGE_MARGIN) -> None:
    """Refuse a volume of other labels, shape, voxel size or fractions than a dataset's survey."""
    found = survey.facts(volume)
    if foreign := [label for label in found["fractions"] if label not in known["fractions"]]:
        raise NotApplicable(
            f"label {foreign[0]} is new to the model; give a volume with the labels "
            + ", ".join(known["fractions"])
        )
    survey.check_colours(known["colours"], found["colours"], "this image")
    shape, smallest, largest = np.array([found["shape"], known["smallest"], known["largest"]])
    if (shape * edge_margin < smallest).any() or (shape > largest * edge_margin).any():
        sizes = " to ".join(dict.fromkeys(" x ".join(map(str, s)) for s in (smallest, largest)))
        raise NotApplicable(
            f"the shape is {' x '.join(map(str, shape))} and the model learnt from {sizes}; "
            "give a volume of that size, as with `crop`"
        )
    if not survey.same_voxels(known, found):
        raise NotApplicable(
            f"the voxels are {survey.voxel_text(found)} and the model learnt from "
            f"{survey.voxel_text(known)}; resample the volume, or state its size with `voxel_size`"
        )
    for label, (low, high) in known["fractions"].items():
        share = found["fractions"].get(label, 0)
        if not low - FRACTION_MARGIN <= share <= high + FRACTION_MARGIN:
            raise NotApplicable(
                f"label {label} fills {share:.0%} and the model learnt from {low:.0%} to "
                f"{high:.0%}; {REMEDY}"
            )
