"""The Volume type."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Volume:
    """A segmented image: integer labels indexed [x, y, z], and the voxel's three edge lengths."""

    labels: np.ndarray
    voxel_size: tuple[float, float, float] = (1.0, 1.0, 1.0)
    unit: str | None = None

    def counts(self) -> dict[int, int]:
        values, counts = np.unique(self.labels, return_counts=True)
        return dict(zip(values.tolist(), counts.tolist(), strict=True))

    def fractions(self) -> dict[int, float]:
        return {label: count / self.labels.size for label, count in self.counts().items()}


def as_volume(volume: Volume | ArrayLike) -> Volume:
    return volume if isinstance(volume, Volume) else Volume(np.atleast_3d(volume))
