"""The false skins that several thresholds paint, and how they are told from real layers.

Blur takes the edge between a dark and a bright phase through the grey of any phase between them.
A watershed of the gradient removes that skin: a middle phase keeps only what it floods from its own
flat places, and a skin has none. Nor has a layer about as thin as the blur, so that is looked for.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.labels import FEW_VALUES, count_labels

_SIGMA = 0.7
"""Of the Gaussian under the gradient, in voxels."""
_NEAR = 1.5
"""Of the Gaussian that weighs a voxel's neighbours."""
_TILE, HALO = 128, 12
"""The watershed takes 50 bytes a voxel, so it runs on tiles. Its seeds lie a few voxels apart."""
_OWN_GREY = 1 / 8
"""A skin's values fill the span between its thresholds, at a median 1/4 of it from its middle."""
_WIDER = 0.9
"""An edge hides a layer if, for its contrast, it is only so steep as the image's other edges."""
_FEW_FACES = 0.05
_MOST_TAKEN = 1 / 3
"""A phase that loses more is rare or thin, and the image cannot tell which."""
_REMEDY = 'give `skins="keep"` if it is a real layer, or `skins="remove"` if it is blur'


def without_skins(
    values: np.ndarray,
    labels: np.ndarray,
    thresholds: Sequence[float],
    inside: np.ndarray | None,
    *,
    force: bool,
) -> np.ndarray:
    """The labels that `thresholds` gave, less the skins of the middle phases.

    Unless `force` is set, layers that are evidently real stay, and doubtful ones are refused.
    """
    inside = np.broadcast_to(True, labels.shape) if inside is None else inside
    tiles = list(_tiles(labels.shape))
    result, voxels, faces = labels.copy(), [], []
    for outer, inner in tiles:
        grey, before, own = values[outer].astype(np.float32), labels[outer], inside[outer]
        middle = own & (before > 0) & (before < len(thresholds))
        if not middle.any() or (not force and _is_segmented(grey, middle)):
            continue
        after, slope = _flooded(grey, before, middle, own)
        faces.append(_faces(grey, after, own)[:, :: len(tiles)].copy())
        after = _with_wedges(before, after)
        result[outer][inner] = after[inner]
        voxels.append(np.stack([a[own][:: len(tiles)] for a in (grey, slope, before, after)]))
    if force or not voxels or _were_skins(np.hstack(voxels), np.hstack(faces), thresholds):
        return result
    return labels


def _tiles(shape: tuple[int, ...]) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Each tile with its halo, and the tile within that."""
    for start in itertools.product(*(range(0, size, _TILE) for size in shape)):
        yield (
            tuple(slice(max(at - HALO, 0), at + _TILE + HALO) for at in start),
            tuple(slice(min(at, HALO), min(at, HALO) + _TILE) for at in start),
        )


def _is_segmented(grey: np.ndarray, middle: np.ndarray) -> bool:
    """Whether the values are labels, which the thresholds only group: few, or flat to their rim."""
    if len(np.unique(grey[middle])) <= FEW_VALUES:
        return True
    flat, rim = np.zeros((2, *grey.shape), bool)
    for axis in range(3):
        value, own, equal, outer = (np.moveaxis(a, axis, 0) for a in (grey, middle, flat, rim))
        for here, there in itertools.permutations([slice(1, None), slice(-1)]):
            equal[here] |= value[here] == value[there]
            outer[here] |= own[here] & ~own[there]
    return bool(np.count_nonzero(flat & rim) >= 0.9 * np.count_nonzero(rim))


def _flooded(
    grey: np.ndarray, labels: np.ndarray, middle: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The labels after the watershed, and the gradient's magnitude."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    slope = ndimage.gaussian_gradient_magnitude(grey, _SIGMA, mode="nearest")
    neighbours = ndimage.generate_binary_structure(3, 1)
    undecided = middle & (slope > ndimage.minimum_filter(slope, footprint=neighbours))
    seeds = np.where(undecided, 0, labels.astype(np.int32) + 1)
    flooded = watershed(slope, seeds, mask=ndimage.binary_dilation(undecided) & inside)
    return np.where(flooded, flooded - 1, labels).astype(labels.dtype), slope


def _with_wedges(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Give back the flooded voxels that lie nearer to their own phase than to the one across.

    They are on no edge between two others. The watershed alone blunts wedges and cuts necks.
    """
    from scipy.ndimage import gaussian_filter

    result = after.copy()
    for label in np.unique(before[before != after]):
        for flooded, across in (after < label, after > label), (after > label, after < label):
            lead = gaussian_filter((after == label).astype(np.float32) - across, _NEAR)
            result[(before == label) & flooded & (lead >= 0)] = label
    return result


def _faces(grey: np.ndarray, labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A column for each face between two labels: the lower, the higher, and the rise in grey."""
    from scipy.ndimage import gaussian_filter

    smooth, found = gaussian_filter(grey, _SIGMA, mode="nearest"), []
    for axis in range(3):
        value, label, own = (np.moveaxis(a, axis, 0) for a in (smooth, labels, inside))
        between = (label[1:] != label[:-1]) & own[1:] & own[:-1]
        pair = np.sort([label[1:][between], label[:-1][between]], axis=0)
        found.append(np.vstack([pair, abs(value[1:][between] - value[:-1][between])]))
    return np.hstack(found)


def _were_skins(voxels: np.ndarray, faces: np.ndarray, thresholds: Sequence[float]) -> bool:
    """Whether what the watershed took was blur. It is refused if it may have been a layer."""
    grey, slope, before, after = voxels
    before, (lower, higher), taken = before.astype(int), faces[:2].astype(int), before != after
    if not taken.any():
        return False
    counts, levels = count_labels(before), np.zeros(len(thresholds) + 1)
    for label in counts:
        own = before == label
        levels[label] = np.median(grey[own & (slope <= np.quantile(slope[own], 0.25))])
    spans = np.diff(thresholds)[before[taken] - 1]
    if np.median(abs(grey[taken] - levels[before[taken]]) / spans) < _OWN_GREY:
        return False
    for label, count in count_labels(before[taken]).items():
        if count > _MOST_TAKEN * counts[label]:
            raise InputError(
                f"{count / counts[label]:.0%} of label {label} is a thin skin between other "
                f"phases; give one threshold fewer if there is no such phase, or else {_REMEDY}"
            )
    steepness, direct = faces[2] / (levels[higher] - levels[lower]), higher - lower > 1
    if not direct.any():
        return False
    others = [np.median(steepness[~direct & (lower == k)]) for k in np.unique(lower[~direct])]
    ratio = np.median(steepness[direct]) / min(others, default=np.inf)
    if ratio < _WIDER and direct.mean() > _FEW_FACES:
        raise InputError(
            "the edges between the dark and the bright phase are wider than the image's others, "
            f"as if a thin layer of a middle phase lay on them; {_REMEDY}"
        )
    return bool(ratio >= _WIDER)
