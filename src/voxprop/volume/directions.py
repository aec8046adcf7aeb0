"""Each voxel's fibre axis: read from an array, binned, or found in the image."""

from os import PathLike

import numpy as np
import scipy  # which loads its parts on first use

from voxprop.errors import InputError
from voxprop.volume import filters
from voxprop.volume.fields import Directions, as_field
from voxprop.volume.spacing import Edges

READING_BYTES, FINDING_BYTES = 48, 140  # a voxel, at the peak
_REACHES, _BEND_REACH, _WIDE = (0.25, 0.6), 0.4, 3  # of a fibre's radius
_NOISE = 0.01  # the share of a gradient's square that a staircase turns aside
_FLAT = 0.1  # the middle eigenvalue over the largest, under which a body is a sheet
_I, _J = np.triu_indices(3)


def directions_of(
    directions: Directions, shape: tuple[int, ...], box: tuple[slice, ...] = ()
) -> np.ndarray:
    """A `box` of the array that the keyword gives or names for an image of `shape`."""
    if isinstance(directions, str | PathLike):
        try:
            directions = np.lib.format.open_memmap(directions, "r")
        except (OSError, ValueError):
            raise InputError(
                f'{directions} is no .npy file; give `directions` one, or `directions="auto"`'
            ) from None
    return np.array(as_field("directions", directions, shape, (3,))[box], np.float32, order="C")


def binned_directions(
    given: np.ndarray, fine: np.ndarray, labels: np.ndarray, factor: int
) -> np.ndarray:
    """The mean axis in each block, of the voxels whose `fine` label is the block's own.

    The others count only where those have none: a matrix's axes mean nothing to a fibre.
    """
    sizes = zip(fine.shape, labels.shape, strict=True)
    blocks = np.ix_(*(np.minimum(np.arange(n) // factor, m - 1) for n, m in sizes))
    weights = np.where(fine == labels[blocks], np.float32(1), np.float32(1e-3))
    given *= (weights / np.linalg.norm(given, axis=3).clip(1e-30))[..., None]
    given = np.nan_to_num(given, copy=False)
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
    flat = values[:, 1] < _FLAT * values[:, 2]
    uncombed = _along_edges(axes[needed], flat, vectors[..., 2], needed, _WIDE * radius / block)
    axes[needed] = uncombed
    for _ in range(2):
        axes[needed] = _combed(axes, needed, radius / block)
    axes[needed] = _bent_back(axes[needed], uncombed, needed, _BEND_REACH * radius / block)
    return axes[*(index // size for index, size in zip(np.nonzero(own), block, strict=True))]


def _along_edges(
    axes: np.ndarray, flat: np.ndarray, normals: np.ndarray, needed: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """In the `flat` middle of a wide tow the image changes least across it, if it is crimped.

    So there an axis is that of the tow's edges, laid into the local plane.
    """
    dyads = axes[:, _I] * axes[:, _J] * np.where(flat, 1e-6, 1)[:, None]
    guides = _eigen(_smoothed(dyads, needed, reach))[1][..., -1]
    guides -= normals * (guides * normals).sum(1, keepdims=True)
    lengths = np.linalg.norm(guides, axis=1, keepdims=True)
    return np.divide(guides, lengths, out=axes, where=flat[:, None] & (lengths > 0.5))


def _combed(axes: np.ndarray, needed: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Each needed axis, averaged with those along it that belong to the same fibre."""
    places, own = np.argwhere(needed), axes[needed]
    total = own.copy()
    for radii in -3, -2, -1, 1, 2, 3:
        there = np.rint(places + radii * radius * own).astype(int)
        other = axes[*there.clip(0, np.subtract(needed.shape, 1)).T]
        total += other * (other * own).sum(1, keepdims=True) ** 9  # half the weight at 22°
    return total / np.linalg.norm(total, axis=1, keepdims=True)


def _bent_back(
    combed: np.ndarray, uncombed: np.ndarray, needed: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """Combing straightens a crimp, so the local mean of what it took from the axes is added back.

    An axis that it turned by over 25° lay in a crossing, and does not count.
    """
    dyads = combed[:, _I] * combed[:, _J]
    alike = abs((combed * uncombed).sum(1, keepdims=True)) > 0.9
    taken = (uncombed[:, _I] * uncombed[:, _J] - dyads) * alike
    mean = _smoothed(taken, needed, reach) / _smoothed(np.ones_like(alike), needed, reach)
    return _eigen(dyads + mean)[1][..., -1]


def _smoothed(rows: np.ndarray, needed: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """A Gaussian filter on a row of values for each `needed` voxel, with zeros elsewhere."""
    image = np.zeros((*needed.shape, rows.shape[1]), np.float32)
    image[needed] = rows
    return scipy.ndimage.gaussian_filter(image, (*reach, 0))[needed]


def _eigen(upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues and their vectors, of tensors given by their upper triangles."""
    return np.linalg.eigh(upper[..., [[0, 1, 2], [1, 3, 4], [2, 4, 5]]])
