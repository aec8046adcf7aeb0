"""The Volume type."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from voxprop.volume.labels import as_labels, count_labels, refuse_grey
from voxprop.volume.region import Region, as_mask
from voxprop.volume.spacing import as_edges, as_unit


@dataclass(frozen=True, eq=False)
class Volume:
    """A segmented image: integer labels indexed [x, y, z], and the voxel's three edge lengths.

    `labels` is stored C-ordered in the smallest native integer type that holds it, so equal images
    are equal byte for byte; an array already in that form is not copied. A 2D image becomes one
    voxel thick. What looks like a grey image is refused unless `segmented` vouches for it.
    `colours` has each label's colour, as in "ff0000", if the labels were read from colours.

    `mask` is None, or booleans of the labels' shape that are true inside the sample. What is
    outside is neither pore nor solid, whatever its label: it needs no material, and counts in no
    fraction, area or flux. So a phase is `(labels == label) & mask`, and the sample's outline is no
    interface. A measurement meets a mask only if it says `takes_mask=True`, and then the volume is
    cropped to it. `region` places the volume in its image; one that has it is not searched for air.
    """

    labels: np.ndarray
    voxel_size: tuple[float, float, float] = (1.0, 1.0, 1.0)
    unit: str | None = None
    segmented: bool = field(default=False, kw_only=True, repr=False)
    colours: dict[int, str] = field(default_factory=dict, kw_only=True, repr=False)
    mask: np.ndarray | None = field(default=None, kw_only=True, repr=False)
    region: Region | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "voxel_size", as_edges(self.voxel_size))
        object.__setattr__(self, "unit", as_unit(self.unit))
        object.__setattr__(self, "labels", as_labels(self.labels))
        if self.mask is not None:
            object.__setattr__(self, "mask", as_mask(self.mask, self.labels.shape))
        if not self.segmented:
            refuse_grey(self.labels)

    def counts(self) -> dict[int, int]:
        """The number of voxels of each label that occurs in the sample, by ascending label."""
        return count_labels(self.labels if self.mask is None else self.labels[self.mask])

    def fractions(self) -> dict[int, float]:
        """The volume fraction of each label that occurs in the sample, by ascending label."""
        total = sum((counts := self.counts()).values())
        return {label: count / total for label, count in counts.items()}


def as_volume(volume: Volume | ArrayLike) -> Volume:
    """A Volume as it is, or an array of labels as a Volume with cubic voxels."""
    return volume if isinstance(volume, Volume) else Volume(np.asanyarray(volume))
