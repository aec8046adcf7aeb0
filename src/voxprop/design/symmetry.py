"""The symmetry that is imposed on a cell, as the sets of voxels that must be alike."""

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.tensors import CUBE, relative_error, rotate

SYMMETRIES = ("mirror", "cubic")


class Orbits:
    """The voxels of a periodic cube that a symmetry maps onto each other.

    "mirror" reflects in the three middle planes, and "cubic" exchanges the axes too. With
    `at_corners`, an index stands for the lowest corner of its voxel, and not for its centre.
    """

    def __init__(self, size: int, symmetry: str | None, at_corners: bool = False) -> None:
        places = np.indices((size,) * 3)
        if symmetry:
            places = np.minimum(places, size - 1 + at_corners - places)
        if symmetry == "cubic":
            places.sort(axis=0)
        self.first = np.ravel_multi_index(tuple(places), (size,) * 3)
        self._is_trivial = symmetry is None

    def are_first(self) -> np.ndarray:
        """A mask of one voxel from each orbit."""
        return self.first == np.arange(self.first.size).reshape(self.first.shape)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """At each voxel, the sum over its orbit. `values` has the cube's shape, or is flat."""
        if self._is_trivial:
            return values
        sums = np.bincount(self.first.ravel(), values.ravel())
        return sums[self.first].reshape(values.shape).astype(np.float32)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / self.sum(np.ones_like(values))

    def union(self, mask: np.ndarray) -> np.ndarray:
        return self.sum(mask) > 0


def check_symmetry(symmetry: str | None, target: np.ndarray | None, within: float) -> None:
    """Refuse an unknown symmetry, and a target that no cell of this symmetry comes near."""
    if symmetry not in (None, *SYMMETRIES):
        raise InputError(f"there is no symmetry {symmetry!r}; choose {' or '.join(SYMMETRIES)}")
    if symmetry is None or target is None:
        return
    turns = CUBE if symmetry == "cubic" else CUBE[:8]
    nearest = np.mean([rotate(target, turn) for turn in turns], axis=0)
    if (distance := float(relative_error(nearest, target))) > within:
        raise InputError(
            f"the target is {distance:.1%} from the nearest tensor with {symmetry} symmetry; leave "
            "out `symmetry`, or give a target that has it"
        )
