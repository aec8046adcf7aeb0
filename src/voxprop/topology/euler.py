"""Euler characteristic profiles of filtrations with one or several parameters."""

from collections.abc import Sequence

import numpy as np

from voxprop.errors import InputError
from voxprop.runtime.jit import compiled

MAX_THRESHOLDS = 255
MAX_ENTRIES = 2**24
_SLACK = 1e-6  # Of a step. A value that is on a threshold but for rounding counts as on it.


def euler_profile(
    channels: Sequence[np.ndarray],
    limits: tuple[float, float],
    thresholds: int,
    periodic: Sequence[bool] = (False, False, False),
) -> np.ndarray:
    """The Euler characteristic at each combination of thresholds: int64, one axis a channel.

    `channels` are [x, y, z] arrays of one shape, each cut at `linspace(*limits, thresholds)`.
    Voxels are top cells. A lower cell takes the channel-wise minimum of its voxels, and is present
    once every channel is at most its threshold.
    """
    low, high = limits
    shape = channels[0].shape
    if len(shape) != 3 or any(channel.shape != shape for channel in channels) or not low < high:
        raise InputError("an Euler profile needs 3D channels of one shape and rising limits")
    if any(np.isnan(channel.min()) for channel in channels):
        raise InputError("a channel contains NaN; replace it, by inf for voxels that never enter")
    if not 2 <= thresholds <= MAX_THRESHOLDS or (thresholds + 1) ** len(channels) > MAX_ENTRIES:
        raise InputError(
            f"{thresholds} thresholds are not supported; use 2 to {MAX_THRESHOLDS} a channel "
            f"and fewer than {MAX_ENTRIES:,} in all"
        )
    # The frame around the bins is never reached, unless it repeats the opposite face.
    bins = np.full((len(channels), *(n + 2 for n in shape)), thresholds, dtype=np.uint8)
    for channel, framed in zip(channels, bins, strict=True):
        _bin(
            np.ascontiguousarray(channel), low, (thresholds - 1) / (high - low), thresholds, framed
        )
    for axis in np.flatnonzero(periodic).tolist():
        faces = np.moveaxis(bins, axis + 1, 0)
        faces[0] = faces[-2]
    corners = tuple(n + (not wraps) for n, wraps in zip(shape, periodic, strict=True))
    profile = _signed_counts(bins, corners, thresholds + 1).reshape([thresholds + 1] * len(bins))
    for axis in range(profile.ndim):
        profile = profile.cumsum(axis)
    return profile[(slice(thresholds),) * profile.ndim]


@compiled()
def _bin(values: np.ndarray, low: float, scale: float, never: int, framed: np.ndarray) -> None:
    for x in range(values.shape[0]):
        for y in range(values.shape[1]):
            source, row = values[x, y], framed[x + 1, y + 1, 1:]
            for z in range(source.size):
                row[z] = min(max(np.ceil((source[z] - low) * scale - _SLACK), 0.0), never)


@compiled()
def _signed_counts(bins: np.ndarray, corners: tuple[int, int, int], base: int) -> np.ndarray:
    """Cells of even dimension less cells of odd dimension, by the combined bin that they enter at.

    A cell that extends along z and its lower end differ by one dimension, so they cancel if they
    share a bin. Four histograms, one for each such pair at a corner, keep the updates independent.
    """
    nx, ny, nz = corners
    counts = np.zeros((4, base ** len(bins)), np.int64)
    lowest = np.empty(nz + 1, np.uint8)
    along, end = np.empty(nz, np.uint32), np.empty(nz, np.uint32)
    for x in range(nx):
        for y in range(ny):
            for kind in range(4):
                x0, y0 = x + 1 - kind // 2, y + 1 - kind % 2
                along[:] = 0
                end[:] = 0
                for channel in range(len(bins)):
                    a, b = bins[channel, x0, y0], bins[channel, x0, y + 1]
                    c, d = bins[channel, x + 1, y0], bins[channel, x + 1, y + 1]
                    for z in range(nz + 1):
                        lowest[z] = min(min(a[z], b[z]), min(c[z], d[z]))
                    for z in range(nz):
                        along[z] = along[z] * base + lowest[z + 1]
                        end[z] = end[z] * base + min(lowest[z], lowest[z + 1])
                for z in range(nz):
                    if along[z] != end[z]:
                        counts[kind, end[z]] += 1
                        counts[kind, along[z]] -= 1
    return counts[0] - counts[1] - counts[2] + counts[3]
