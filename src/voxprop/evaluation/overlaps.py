"""Which volumes share voxels, under any shift and any of the cube's 48 symmetries.

A window that two volumes both have says how one would lie on the other, and their voxels are then
compared. Simple structures also agree by chance, so a window counts as evidence only if it marks
one place in the whole dataset: it occurs once in a volume, and all volumes that have it agree.
Each window is looked up once, so the work grows as the number of volumes.
"""

import tempfile
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from voxprop.evaluation.landmarks import landmarks
from voxprop.evaluation.splits import components
from voxprop.physics.boundary import without_repeats
from voxprop.physics.elasticity.tensors import turn_volume
from voxprop.prediction.canonical import canonical_turn
from voxprop.runtime.cache import digest
from voxprop.runtime.jit import kernel

_EVIDENCE = 3  # windows that mark one place and do not overlap each other
# Crops that were filtered one by one differ near their faces: within a rim of so many voxels, in
# up to so many voxels for each face between two labels in the overlap.
_RIM, _TOLERANCE = 3, 0.05


class Overlaps(NamedTuple):
    """Two numbers for each volume.

    Volumes that are equal but for a turn have the same number in `copies`. Those that share voxels,
    directly or through others, have the same in `groups`.
    """

    copies: np.ndarray
    groups: np.ndarray


def find_overlaps(volumes: Iterable[np.ndarray]) -> Overlaps:
    """Of arrays of labels, shape (x, y, z). They wait on disk, so only one need be in memory."""
    originals: dict[str, int] = {}
    shapes: list[tuple[int, ...]] = []
    copies, marks = [], []
    with tempfile.TemporaryFile() as file:
        for labels in volumes:
            labels = labels.astype(np.uint8)
            key = digest(turn_volume(labels, canonical_turn(labels)))
            copies.append(originals.setdefault(key, len(originals)))
            if len(originals) > len(shapes):
                image = without_repeats(labels).squeeze()
                shapes.append((*image.shape, 1, 1, 1)[:3])
                marks.append(landmarks(image))
                file.write(image.tobytes())
        file.flush()
        pairs = _pairs(np.asarray(np.memmap(file, mode="r")), np.array(shapes), marks)
    return Overlaps(np.array(copies), components(len(shapes), *pairs.T)[copies])


def _pairs(voxels: np.ndarray, shapes: np.ndarray, marks: Sequence[np.ndarray]) -> np.ndarray:
    """Volumes that overlap, shape (pairs, 2). `voxels` has all volumes, one after another."""
    every, ends = np.concatenate(marks), np.cumsum(list(map(len, marks)))
    owners = np.repeat(np.arange(len(marks), dtype=np.int32), np.diff(ends, prepend=0))
    window = np.unique(every["hash"], return_inverse=True)[1]
    common = np.bincount(window, every["ambiguous"]) > 0
    # Of the volumes that have a window, each is compared with the next.
    order = np.flatnonzero(~common[window])
    order = order[np.argsort(window[order], kind="stable")]
    matched = np.diff(window[order]) == 0
    first, second = order[:-1][matched], order[1:][matched]
    placed = np.column_stack([owners[first], owners[second], *_motion(every[first], every[second])])
    # One random number for each row sorts far faster than the rows do.
    weights = np.random.default_rng(0).integers(2**62, size=placed.shape[1])
    keys = np.einsum("ij,j", placed, weights)
    _, distinct, which = np.unique(keys, return_index=True, return_inverse=True)
    placements = placed[distinct].astype(int)
    one, other = placements.T[:2]
    axes, signs, shifts = np.hsplit(placements[:, 2:], 3)

    # The box in which they overlap, and the other's voxels, both in the coordinates of the one.
    edges = shapes[other[:, None], axes]
    low = np.where(signs > 0, -shifts, shifts - edges + 1)
    low, high = low.clip(0), np.minimum(low + edges, shapes[one])
    starts = np.cumsum(shapes.prod(axis=1)) - shapes.prod(axis=1)
    strides = shapes.prod(axis=1, keepdims=True) // shapes.cumprod(axis=1)
    turned = strides[other[:, None], axes]
    agree = _agreeing(
        voxels,
        high - low,
        np.column_stack([starts[one] + (strides[one] * low).sum(1), strides[one]]),
        np.column_stack([starts[other] + (turned * (shifts + signs * low)).sum(1), turned * signs]),
    )
    common[window[first[~agree[which]]]] = True

    telling = np.split(~common[window], ends[:-1])
    evidence = [each[kept] for each, kept in zip(marks, telling, strict=True)]
    sure = [n for n in np.flatnonzero(agree) if _is_evident(evidence[one[n]], low[n], high[n])]
    return placements[sure, :2]


def _motion(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each landmark to its partner: x along axis i goes to shift + sign x along axes[i]."""
    rows = np.arange(len(one))[:, None]
    axes = other["axes"][rows, one["axes"].argsort()]
    origin, target = (
        each["corner"] + (each["signs"] < 0) * (each["edge"][:, None] - 1) for each in (one, other)
    )
    signs = one["signs"] * other["signs"][rows, axes]
    return axes, signs, target[rows, axes] - signs * origin


@kernel
def _agreeing(
    voxels: np.ndarray, boxes: np.ndarray, ones: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Whether two views of `voxels` agree in each box. A view is a start and three strides."""
    agree = np.zeros(len(boxes), np.bool_)
    for n in range(len(boxes)):
        (nx, ny, nz), one, other = boxes[n], ones[n], others[n]
        faces, in_rim, inside = 0, 0, 0
        for row in range(nx * ny):
            x, y = divmod((row + 1) * 1_000_003 % (nx * ny), ny)  # scattered, to fail early
            a, b = one[0] + x * one[1] + y * one[2], other[0] + x * other[1] + y * other[2]
            for z in range(nz):
                here = a + z * one[3]
                label = voxels[here]
                faces += int(x > 0 and label != voxels[here - one[1]])
                faces += int(y > 0 and label != voxels[here - one[2]])
                faces += int(z > 0 and label != voxels[here - one[3]])
                if label != voxels[b + z * other[3]]:
                    depth = min(x, nx - 1 - x, y, ny - 1 - y, min(z, nz - 1 - z) if nz > 1 else nx)
                    in_rim += int(depth < _RIM)
                    inside += int(depth >= _RIM)
            if inside:
                break
        agree[n] = not inside and in_rim <= _TOLERANCE * faces
    return agree


def _is_evident(marks: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    """Whether the box from `low` to `high` holds enough of the windows, apart from each other.

    They must span half of it, since a lone particle may well have a twin.
    """
    starts, ends = marks["corner"], marks["corner"] + marks["edge"][:, None]
    flat = high - low == 1  # across a 2D image
    left = ((starts >= low) & ((ends <= high) | flat)).all(axis=1)
    if not left.any() or 2 * np.ptp(starts[left], axis=0).max() < (high - low).max():
        return False
    for _ in range(_EVIDENCE):
        if not left.any():
            return False
        taken = np.flatnonzero(left)[ends[left].sum(axis=1).argmin()]
        left &= ((starts >= ends[taken]) | (ends <= starts[taken])).any(axis=1)
    return True
