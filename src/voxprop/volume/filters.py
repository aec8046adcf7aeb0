"""Filters on images [x, y, z]. SciPy and scikit-image are imported on use, as they are slow to."""

from collections.abc import Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.volume.spacing import Edges

DENOISING_STEPS = 16
"""Each reaches one voxel further. A fixed number gives a part the result that the whole has."""
_WEIGHT = 0.4  # of the noise; more begins to shrink thin struts


def denoised(values: np.ndarray, noise: float) -> np.ndarray:
    """float32: with less total variation, for `noise` of this standard deviation. Edges stay.

    A. Chambolle, Journal of Mathematical Imaging and Vision 20 (2004), 89.
    """
    from skimage.restoration import denoise_tv_chambolle

    grey = values.squeeze().astype(np.float32)
    flat = denoise_tv_chambolle(grey, _WEIGHT * noise, eps=0, max_num_iter=DENOISING_STEPS)
    return flat.reshape(values.shape)


def noise_of(values: np.ndarray) -> float:
    """The noise's standard deviation, from the calmest tenth of the image's blocks of 64 voxels.

    Differences between neighbours would miss most of a tomogram's noise, which is correlated.
    """
    blocked = _blocked(values, 4 if min(values.shape) > 1 else 8)
    step = int(max(blocked[..., 0, 0, 0].size / 2**15, 1) ** (1 / 3))
    spreads = blocked[::step, ::step, ::step].astype(float).std(axis=(3, 4, 5))
    if not (spreads := spreads[spreads > 0]).size:  # a constant block is padding, or clipped
        raise InputError("the image shows no noise; give `denoise` a number, or leave it out")
    return float(f"{np.quantile(spreads, 0.1) / 0.88:.3g}")  # 0.88 for Gaussian noise alone


def classes(values: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """uint8: how many of the thresholds each value reaches."""
    with np.errstate(over="ignore"):  # a threshold beyond the type's range compares as infinity
        labels = (values >= thresholds[0]).view(np.uint8)
        for threshold in thresholds[1:]:
            labels += values >= threshold
    return labels


def smoothed(values: np.ndarray, sigma: float, edges: Edges) -> np.ndarray:
    """float32: a Gaussian filter that is round in space, of `sigma` times the shortest edge."""
    from scipy.ndimage import gaussian_filter

    lengths = [edge if size > 1 else np.inf for edge, size in zip(edges, values.shape, strict=True)]
    sigmas = [sigma * min(lengths) / length if length < np.inf else 0 for length in lengths]
    result = values.astype(np.float32)
    return gaussian_filter(result, sigmas, output=result, mode="nearest")


def block_means(values: np.ndarray, factor: int) -> np.ndarray:
    """float32: the mean of each block. Voxels past the last whole block are left out."""
    blocked = _blocked(values, factor)
    means = np.zeros_like(blocked[..., 0, 0, 0], np.float32)
    for offset in np.ndindex(blocked.shape[3:]):
        means += blocked[(..., *offset)]
    means /= np.prod(blocked.shape[3:])
    return means


def block_majorities(labels: np.ndarray, factor: int) -> np.ndarray:
    """The commonest label of each block. A tie goes by position, so that it favours no label."""
    blocked = _blocked(labels, factor)
    result = np.empty(blocked.shape[:3], labels.dtype)
    for slab, out in zip(blocked, result, strict=True):
        members = slab.reshape(out.size, -1)
        winners = members[:, 0].copy()
        mixed = (members != members[:, :1]).any(1)
        members, rows = members[mixed], np.arange(np.count_nonzero(mixed))
        present, index = np.unique(members, return_inverse=True)
        keys = index.reshape(members.shape) + len(present) * rows[:, None]
        _, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
        winners[mixed] = members[rows, counts[index].reshape(members.shape).argmax(1)]
        out[...] = winners.reshape(out.shape)
    return result


def without_small_pieces(
    labels: np.ndarray, least: int, part: bool = False
) -> tuple[np.ndarray, int]:
    """Face-connected pieces of under `least` voxels take the nearest label of a larger piece.

    Returns the new labels, and how many voxels have changed. Only a `part` of an image may be left
    with one phase.
    """
    from skimage.measure import label

    pieces = label(labels, background=int(labels.min()) - 1, connectivity=1)
    pending = (np.bincount(pieces.ravel()) < least)[pieces]
    del pieces
    result, places = labels.copy(), np.nonzero(pending)
    while places[0].size and places[0].size < labels.size:
        reached = np.zeros(places[0].size, bool)
        for axis, step in np.ndindex(3, 2):
            moved = (places[axis] + 2 * step - 1).clip(0, labels.shape[axis] - 1)
            beside = (*places[:axis], moved, *places[axis + 1 :])
            now = ~(pending[beside] | reached)
            result[tuple(index[now] for index in places)] = result[beside][now]
            reached |= now
        pending[places] = ~reached
        places = tuple(index[~reached] for index in places)
    emptied = result.min() == result.max() and labels.min() != labels.max()
    if not part and (places[0].size or emptied):
        raise InputError(
            f"fewer than two phases have a piece of {least} voxels; give a smaller `min_size`"
        )
    return result, int(np.count_nonzero(result != labels))


def _blocked(values: np.ndarray, factor: int) -> np.ndarray:
    """A view, indexed by block and then within it. A 2D image stays one voxel thick."""
    if any(1 < size < factor for size in values.shape):
        raise InputError(
            f"the image is only {' x '.join(map(str, values.shape))} voxels; give a smaller `bin`"
        )
    block = [min(factor, size) for size in values.shape]
    windows = np.lib.stride_tricks.sliding_window_view(values, block)
    return windows[:: block[0], :: block[1], :: block[2]]
