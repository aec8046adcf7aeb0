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
from voxprop.volume import filters
from voxprop.volume.labels import as_image, value_range
from voxprop.volume.spacing import Edges

Directions: TypeAlias = "ArrayLike | str | PathLike[str] | None"
Orientations: TypeAlias = "dict[int, object] | str | PathLike[str] | None"

_ANGLES = ("phi1", "Phi", "phi2")
_REACHES = 0.4, 1  # of a fibre's radius
_NOISE = 0.01  # the share of a gradient's square that a staircase turns aside
_I, _J = np.triu_indices(3)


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


def grey_of(values: np.ndarray, edges: Edges, smooth: float, factor: int) -> np.ndarray:
    """float32: an image's values after `smooth` and `bin`."""
    value_range(values := np.atleast_3d(as_image(values)))
    values = filters.smoothed(values, smooth, edges) if smooth else values
    return np.array(filters.block_means(values, factor) if factor > 1 else values, "f4", order="C")


def directions_of(
    directions: Directions, shape: tuple[int, ...], box: tuple[slice, ...] = (), factor: int = 1
) -> np.ndarray:
    """The array that the keyword gives or names for an image of `shape`, cropped and binned."""
    if isinstance(directions, str | PathLike):
        try:
            directions = np.lib.format.open_memmap(directions, "r")
        except (OSError, ValueError):
            raise InputError(
                f'{directions} is no .npy file; give `directions` one, or `directions="auto"`'
            ) from None
    given = np.array(as_field("directions", directions, shape, (3,))[box], np.float32, order="C")
    if factor == 1:
        return given
    given = np.nan_to_num(given / np.linalg.norm(given, axis=3, keepdims=True).clip(1e-30))
    dyads = [filters.block_means(given[..., i] * given[..., j], factor) for i, j in zip(_I, _J)]  # noqa: B905
    return _eigen(np.stack(dyads, 3))[1][..., -1] * np.any(dyads, 0)[..., None]


def find_directions(labels: np.ndarray, grey: np.ndarray | None, edges: Edges) -> np.ndarray:
    """In each voxel, the unit vector along which the image changes least: shape (x, y, z, 3).

    It is the weakest eigenvector of the structure tensor (Bigün and Granlund 1987). Each label is
    taken alone, so tows that touch do not turn each other, and its gradients are averaged over its
    thickness. They are those of the `grey` values, if there are any, which may show its fibres.
    """
    if min(labels.shape) < 5:
        raise InputError(
            "directions are found only in a 3D image, at least 5 voxels thick; give `directions` "
            "a field, or each fibre's material an axis"
        )
    found = np.zeros((*labels.shape, 3), np.float32)
    lowest, sizes = int(labels.min()), np.divide(edges, min(edges))
    for number, tight in enumerate(scipy.ndimage.find_objects(labels.astype(int) - lowest + 1)):
        if tight is not None:
            box = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in tight)
            own = labels[box] == lowest + number
            found[box][own] = _along(own, own if grey is None else grey[box], sizes)
    return found


def _along(own: np.ndarray, image: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The directions in the voxels `own`, shape (voxels, 3).

    A wide average evens out noise and steps, and a narrow one keeps neighbouring fibres apart. Each
    voxel takes the one whose weakest eigenvalue is the smallest share of the next.
    """
    from skimage.transform import downscale_local_mean

    smooth = scipy.ndimage.gaussian_filter
    # Volume over surface, doubled, is a fibre's radius. Voxels overstate a surface by half.
    faces = sum(np.count_nonzero(np.diff(own, axis=a)) / sizes[a] for a in range(3))
    radius = np.clip(3 * np.count_nonzero(own) / max(faces, 1), 3, max(own.shape)) / sizes
    weight = np.pad(own[2:-2, 2:-2, 2:-2], 2)  # near the faces the filter sees a mirrored fibre
    slopes = [
        smooth(image, np.maximum(1 / sizes, 0.7), order, output=np.float32) * weight / size
        for order, size in zip(np.eye(3, dtype=int), sizes.tolist(), strict=True)
    ]
    block = tuple(np.maximum(radius // 3, 1).astype(int))
    products = (slopes[i] * slopes[j] for i, j in zip(_I, _J, strict=True))
    local = np.stack([downscale_local_mean(each, block) for each in products], 3)
    needed, mean = downscale_local_mean(own, block) > 0, local.mean((0, 1, 2))
    axes, least = np.zeros((*needed.shape, 3), np.float32), np.full(needed.sum(), np.inf)
    for reach in _REACHES:
        tensor = smooth(local, (*reach * radius / block, 0), mode="constant")[needed]
        values, vectors = _eigen(tensor + 1e-3 * mean)  # which decides where nothing is in reach
        doubt = (values[:, 0] + _NOISE * values[:, 2]) / (values[:, 1] + 1e-30)
        axes[needed] = np.where((doubt < least)[:, None], vectors[..., 0], axes[needed])
        least = np.minimum(least, doubt)
    for _ in range(2):
        axes[needed] = _combed(axes, needed, radius / block)
    return axes[*(index // size for index, size in zip(np.nonzero(own), block, strict=True))]


def _combed(axes: np.ndarray, needed: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Each needed axis, averaged with those along it that belong to the same fibre."""
    places, own = np.argwhere(needed), axes[needed]
    total = own.copy()
    for radii in -3, -2, -1, 1, 2, 3:
        there = np.rint(places + radii * radius * own).astype(int)
        other = axes[*there.clip(0, np.subtract(needed.shape, 1)).T]
        total += other * (other * own).sum(1, keepdims=True) ** 9  # half the weight at 22°
    return total / np.linalg.norm(total, axis=1, keepdims=True)


def _eigen(upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues and their vectors, of tensors given by their upper triangles."""
    return np.linalg.eigh(upper[..., [[0, 1, 2], [1, 3, 4], [2, 4, 5]]])
