"""The Volume type."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from voxprop.runtime.threads import SERIAL, ThreadPool
from voxprop.volume.fields import Grains, as_field
from voxprop.volume.labels import as_labels, count_labels, refuse_grey
from voxprop.volume.region import Region, as_mask
from voxprop.volume.spacing import as_edges, as_unit

if TYPE_CHECKING:
    from voxprop.volume.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class Volume:
    """A segmented image and the size of its voxels.

    Parameters
    ----------
    labels : array of whole numbers, shape (nx, ny, nz) or (nx, ny)
        Indexed [x, y, z]; a 2D image becomes one voxel thick. It is kept C-ordered in the smallest
        native integer type that holds it, so equal images are equal byte for byte. An array that
        is already in that form is not copied.
    voxel_size : float or three floats
        The voxel's edges along x, y and z, in `unit`.
    unit : str, optional
        "angstrom", "nm", "um", "mm", "cm" or "m".
    segmented : bool
        Take the values for labels although they look like a grey image, which is else refused.
    colours : dict of int to str
        Each label's colour, as in "ff0000", if the labels were read from colours.
    mask : array of bool, shape (nx, ny, nz), optional
        True inside the sample. What is outside is neither pore nor solid, whatever its label: it
        needs no material, and counts in no fraction, area or flux. So a phase is
        `(labels == label) & mask`, and the sample's outline is no interface. A measurement meets a
        mask only if it says `takes_mask=True`, and then the volume is cropped to it.
    region : Region, optional
        Places the volume in its image. One that has it is not searched for air, if it is `settled`
        or has a `source`.
    metadata : dict of str to str
        What else the file states, in words, by topic: "orientation", "calibration" and others.
    segmentation : Segmentation, optional
        The steps by which `load` made the labels, if it took any.
    grey : array, shape (nx, ny, nz), optional
        The image's calibrated values, which a `PowerLaw` turns into moduli.
    directions : array, shape (nx, ny, nz, 3), optional
        Each voxel's fibre axis, of any length. It is the axis of a transversely isotropic phase.
    orientations : Grains, optional
        Each label's rotation, which turns its material.
    """

    labels: np.ndarray
    voxel_size: tuple[float, float, float] = (1.0, 1.0, 1.0)
    unit: str | None = None
    segmented: bool = field(default=False, kw_only=True, repr=False)
    colours: dict[int, str] = field(default_factory=dict, kw_only=True, repr=False)
    mask: np.ndarray | None = field(default=None, kw_only=True, repr=False)
    region: Region | None = field(default=None, kw_only=True, repr=False)
    metadata: dict[str, str] = field(default_factory=dict, kw_only=True, repr=False)
    segmentation: "Segmentation | None" = field(default=None, kw_only=True, repr=False)
    grey: np.ndarray | None = field(default=None, kw_only=True, repr=False)
    directions: np.ndarray | None = field(default=None, kw_only=True, repr=False)
    orientations: Grains | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "voxel_size", as_edges(self.voxel_size))
        object.__setattr__(self, "unit", as_unit(self.unit))
        object.__setattr__(self, "labels", as_labels(self.labels))
        if self.mask is not None:
            object.__setattr__(self, "mask", as_mask(self.mask, self.labels.shape))
        if not self.segmented:
            refuse_grey(self.labels)
        for name, each in ("grey", ()), ("directions", (3,)):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, as_field(name, values, self.labels.shape, each))

    @property
    def has_fields(self) -> bool:
        """Whether voxels of one label may differ."""
        return self.grey is not None or self.directions is not None

    def arrays_through(self, change: Callable[[np.ndarray], np.ndarray]) -> dict[str, Any]:
        """For `replace`: the labels and the fields, after the same change to their first axes."""
        arrays = {"labels": self.labels, "grey": self.grey, "directions": self.directions}
        return {name: change(array) for name, array in arrays.items() if array is not None}

    def counts(self, pool: ThreadPool = SERIAL) -> dict[int, int]:
        """The number of voxels of each label that occurs in the sample, by ascending label."""
        return count_labels(self.labels, self.mask, pool)

    def fractions(self) -> dict[int, float]:
        """The volume fraction of each label that occurs in the sample, by ascending label."""
        total = sum((counts := self.counts()).values())
        return {label: count / total for label, count in counts.items()}


def as_volume(volume: Volume | ArrayLike) -> Volume:
    """A Volume as it is, or an array of labels as a Volume with cubic voxels."""
    return volume if isinstance(volume, Volume) else Volume(np.asanyarray(volume))
