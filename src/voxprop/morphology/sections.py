"""Counts over the slices and neighbours of a mask, most of them for a periodic one."""

import numpy as np


def smallest_cell(labels: np.ndarray) -> np.ndarray:
    """The smallest box whose copies along the axes make up the volume."""
    for axis in range(3):
        slices = np.moveaxis(labels, axis, 0)
        for period in (p for p in range(1, len(slices) // 2 + 1) if len(slices) % p == 0):
            if (slices[0] == slices[period]).all() and (slices[:-period] == slices[period:]).all():
                labels = np.moveaxis(slices[:period], 0, axis)
                break
    return np.ascontiguousarray(labels)


def by_slice(mask: np.ndarray, axis: int) -> np.ndarray:
    """The number of set voxels in each slice across an axis."""
    first, second = (other for other in range(3) if other != axis)
    narrow = np.min_scalar_type(mask.shape[first])
    return mask.view(np.uint8).sum(first, dtype=narrow).sum(second - 1, dtype=np.int64)


def narrow_gaps(mask: np.ndarray) -> np.ndarray:
    """Twice the area, in each voxel, of gaps one or two voxels wide along the axes."""
    area = np.zeros(mask.shape, np.uint8)
    for axis in range(3):
        begins = np.roll(mask, 1, axis) & ~mask
        ends = np.roll(mask, -1, axis) & ~mask
        area += (begins & (ends | np.roll(ends, -1, axis))).view(np.uint8)
        area += (ends & (begins | np.roll(begins, 1, axis))).view(np.uint8)
    return area


def euler_number(mask: np.ndarray) -> int:
    """Pieces less loops plus cavities, with voxels joined by their faces."""
    boxes = [(1, mask)]
    for axis in range(3):
        boxes += [(-sign, box & np.roll(box, 1, axis)) for sign, box in boxes]
    return sum(sign * int(np.count_nonzero(box)) for sign, box in boxes)


def pairs_apart(mask: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Views of the voxels that lie a step apart. The step is cut to what the box has room for."""
    step = np.clip(step, 1 - np.array(mask.shape), np.array(mask.shape) - 1)
    here, there = (
        tuple(slice(max(s, 0), n + min(s, 0)) for s, n in zip(way, mask.shape, strict=True))
        for way in (-step, step)
    )
    return mask[here], mask[there]
