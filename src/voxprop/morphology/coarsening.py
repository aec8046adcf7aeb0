"""An image of labels on voxels of twice the size, as a coarser scan would have shown it.

Each coarse voxel copies one of the eight fine voxels at its centre, so labels, grey values and
fibre directions are carried alike. The labels of those eight compete by their indicator functions,
interpolated by a cubic filter, and the contest is weighted so that each keeps its volume fraction.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxprop.runtime.jit import kernel
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.labels import count_labels

THINNEST = 4  # voxels; a thinner axis is not coarsened
_BALANCED = 8  # the commonest labels keep their fractions; the others are grains or grey values
_SWEEPS = 4
# In fine voxels. Two faces of a wall then do not tie, and the wall moves but keeps its thickness.
_OFFSETS = 0.021, 0.033, 0.047


def coarse_shape(shape: tuple[int, ...], tile: tuple[int, ...]) -> tuple[int, ...]:
    """Half as many voxels along each axis, in as many copies of the `tile` as before."""
    return tuple(
        n if n < THINNEST else n // 2 if period == 1 else period // 2 * (n // period)
        for n, period in zip(shape, tile, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Picks:
    """For each coarse voxel, one of the eight fine ones at its centre, as three bits x, y, z."""

    corners: np.ndarray
    periodic: bool
    pool: ThreadPool

    def of(self, values: np.ndarray) -> np.ndarray:
        """An array of shape (x, y, z, ...) on the coarse grid."""
        sizes = zip(values.shape, self.corners.shape, _OFFSETS, strict=False)
        x, y, z = (_taps(*each, self.periodic)[0][:, 1:3] for each in sizes)
        taken = np.empty(self.corners.shape + values.shape[3:], values.dtype)

        def take(out: np.ndarray, corners: np.ndarray, rows: np.ndarray) -> None:
            for corner, (i, j, k) in enumerate(np.ndindex(2, 2, 2)):
                if (chosen := corners == corner).any():
                    block = values[rows[:, i]].take(y[:, j], 1).take(z[:, k], 2)
                    np.copyto(
                        out, block, where=chosen.reshape(chosen.shape + (1,) * (out.ndim - 3))
                    )

        self.pool.by_slab(take, taken, self.corners, x)
        return taken


class Contest:
    """The two labels that lead in each coarse voxel, and by how much.

    Parameters
    ----------
    tile : ndarray, shape (x, y, z)
        Labels, whose copies along the axes make up an image of `shape`.
    periodic : bool
        The image wraps around.
    masks : (fine, coarse), optional
        Only the voxels inside count. The tile is then the whole image.
    """

    def __init__(
        self,
        tile: np.ndarray,
        shape: tuple[int, ...],
        periodic: bool,
        pool: ThreadPool,
        masks: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.shape, self._periodic, self._pool = coarse_shape(shape, tile.shape), periodic, pool
        sizes = [max(m * p // n, 1) for m, p, n in zip(self.shape, tile.shape, shape, strict=True)]
        taps = map(partial(_taps, periodic=periodic), tile.shape, sizes, _OFFSETS)
        places, weights = map(tuple, zip(*taps, strict=True))
        fine, coarse = masks or (np.ones((0, 0, 0), bool), None)
        self._first, second = np.zeros(sizes, np.uint8), np.zeros(sizes, np.uint8)
        leads = np.zeros(sizes, np.float32)
        image = np.require(tile, requirements=["C", "W"]), np.require(fine, requirements=["C", "W"])
        vote = partial(_vote, *image, places, weights, self._first, second, leads)
        pool.share(sizes[0], lambda _, start, stop: vote(start, stop), tile.size)

        winners, others = (Picks(each, periodic, pool).of(tile) for each in (self._first, second))
        self._counts = count_labels(winners, coarse, pool)
        self._open = np.flatnonzero((winners != others) & (True if coarse is None else coarse))
        self._winners, self._others, self._second = (
            each.take(self._open) for each in (winners, others, second)
        )
        self._leads = leads.take(self._open)

    def picks(self, fractions: Mapping[int, float]) -> Picks:
        """The closest contests are overturned until the labels have these volume fractions."""
        # Ties fall in the order of the voxels, which leaves a flat wall one step and not many.
        leads = self._leads + np.linspace(0, 1e-6, len(self._leads))
        labels = sorted(fractions, key=lambda label: -fractions[label])[:_BALANCED]
        for label in labels * _SWEEPS if len(labels) > 2 else labels[1:]:
            is_winner = self._winners == label
            own = np.flatnonzero(is_winner | (self._others == label))
            if not len(own):
                continue
            sure = self._counts.get(label, 0) - np.count_nonzero(is_winner)
            wanted = round(fractions[label] * sum(self._counts.values())) - sure
            signs = np.where(is_winner[own], 1, -1)
            lost = int(np.clip(len(own) - wanted, 0, len(own)))
            # The label's bias goes midway between the last contest lost and the first won.
            ranked = np.concatenate([signs * leads[own], [-2, 2]])
            ranked.partition([lost, lost + 1])
            leads[own] -= signs * ranked[lost : lost + 2].mean()
        corners = self._first.copy()
        corners.put(self._open[leads < 0], self._second[leads < 0])
        copies = np.floor_divide(self.shape, corners.shape)
        return Picks(np.tile(corners, copies), self._periodic, self._pool)


def _taps(fine: int, coarse: int, offset: float, periodic: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each coarse voxel along an axis, four fine ones and their weights.

    The filter is the cubic of Mitchell and Netravali, with B = C = 1/3.
    """
    centres = (np.arange(coarse) + 0.5) * fine / coarse - 0.5 + offset
    places = np.floor(centres).astype(np.int64)[:, None] + np.arange(-1, 3)
    d = abs(places - centres[:, None])
    near, far = 7 * d**3 - 12 * d**2 + 16 / 3, -7 / 3 * d**3 + 12 * d**2 - 20 * d + 32 / 3
    weights = np.where(d < 1, near, far) / 6
    if fine == coarse:
        places[:, 2] = places[:, 1]
    return places % fine if periodic else places.clip(0, fine - 1), weights.astype(np.float32)


@kernel
def _vote(
    labels: np.ndarray,
    mask: np.ndarray,
    places: tuple[np.ndarray, ...],
    weights: tuple[np.ndarray, ...],
    first: np.ndarray,
    second: np.ndarray,
    leads: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill in the corners of the two best labels, and the first's lead. An empty mask is none."""
    (xs, ys, zs), (wx, wy, wz), whole = places, weights, mask.size == 0
    rivals, corners = np.empty(8, labels.dtype), np.zeros(8, np.uint8)
    for i in range(start, stop):
        for j in range(len(ys)):
            for k in range(len(zs)):
                count = corners[0] = 0
                for corner in range(8):
                    x, y = xs[i, 1 + (corner >> 2)], ys[j, 1 + (corner >> 1 & 1)]
                    z = zs[k, 1 + (corner & 1)]
                    is_new, label = whole or mask[x, y, z], labels[x, y, z]
                    for n in range(count):
                        is_new &= rivals[n] != label
                    if is_new:
                        rivals[count], corners[count] = label, corner
                        count += 1
                first[i, j, k] = second[i, j, k] = corners[0]
                best = next_best = np.float32(-1)
                for n in range(count if count > 1 else 0):
                    score, label = np.float32(0), rivals[n]
                    for a in range(4):
                        for b in range(4):
                            x, y, row = xs[i, a], ys[j, b], np.float32(0)
                            for c in range(4):
                                z = zs[k, c]
                                counts = (labels[x, y, z] == label) & (whole or mask[x, y, z])
                                row += wz[k, c] * np.float32(counts)
                            score += wx[i, a] * wy[j, b] * row
                    if score > best:
                        second[i, j, k], next_best = first[i, j, k], best
                        first[i, j, k], best = corners[n], score
                    elif score > next_best:
                        second[i, j, k], next_best = corners[n], score
                leads[i, j, k] = best - next_best
