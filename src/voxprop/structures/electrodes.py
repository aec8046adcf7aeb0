"""Ni-YSZ electrodes: a mixed powder, packed and then sintered by a cellular automaton."""

from typing import NamedTuple

import numpy as np

from voxprop.runtime.jit import kernel
from voxprop.structures.sampling import MIN_SIZE, require_whole, stream
from voxprop.volume.core import Volume

LABELS = {"ni": 1, "ysz": 2, "pore": 0}
BOX, EDGE = 10.0, 7.14  # µm: the box that is packed, and its centre, which is kept
FRACTIONS = (0.2, 0.45)
DIAMETERS = (0.6, 1.4)  # µm
SPREADS = (0.1, 0.35)
GREEN = 0.8  # the share of each solid that is there before sintering
TRIES = 24  # trial positions for each particle
SWEEPS = 4
WETTING = 0.5  # the pull of the other solid, so that necks grow faster between like particles
REACH = 0.18  # µm: the radius of a cell's neighbourhood


class Parameters(NamedTuple):
    fractions: np.ndarray  # (2,): the volume fractions of Ni and YSZ
    diameters: np.ndarray  # (2,): their median particle diameters, in µm
    spread: float  # the standard deviation of the diameters' logarithm


def generate(*, size: int, seed: int, index: int) -> np.ndarray:
    """A cube of 7.14 µm with the `LABELS`. It is not periodic, and a phase may not percolate."""
    require_whole("size", size, MIN_SIZE)
    rng = stream("electrodes", seed, index)
    return build(draw(rng, size), size, rng)


def volume(*, size: int, seed: int, index: int) -> Volume:
    """The same with its voxel size."""
    return Volume(generate(size=size, seed=seed, index=index), (EDGE / size,) * 3, "µm")


def draw(rng: np.random.Generator, size: int) -> Parameters:
    """Uniform among the compositions whose porosity lies within `FRACTIONS` too."""
    while not FRACTIONS[0] <= 1 - (solids := rng.uniform(*FRACTIONS, 2)).sum() <= FRACTIONS[1]:
        pass
    return Parameters(solids, rng.uniform(*DIAMETERS, 2), rng.uniform(*SPREADS))


def build(parameters: Parameters, size: int, rng: np.random.Generator) -> np.ndarray:
    """The centre of a box that `rng` packs, sintered until it has the volume fractions.

    In each sweep, the pore cells with most solid around them, which lie in necks and crevices, join
    the solid that has the majority there.
    """
    voxel = EDGE / size
    margin, reach = round((BOX - EDGE) / 2 / voxel), max(1, round(REACH / 2 / voxel))
    fractions, diameters, spread = parameters
    wanted = fractions * size**3
    labels = _pack(size, margin, GREEN * wanted, diameters / 2 / voxel, spread, rng)
    # What lies farther out cannot reach the centre in so few sweeps.
    unseen = max(0, margin - 2 * reach * SWEEPS)
    labels = labels[(slice(unseen, len(labels) - unseen),) * 3].copy()
    centre = (slice(margin - unseen, margin - unseen + size),) * 3
    inside = np.zeros(labels.shape, bool)
    inside[centre] = True
    for left in range(SWEEPS, 0, -1):
        ni, ysz = (_around(labels == label, reach) for label in (1, 2))
        pore = labels == 0
        for label, like, unlike in (1, ni, ysz), (2, ysz, ni):
            cells = np.flatnonzero(pore & (like > unlike))
            votes = like.ravel()[cells] + WETTING * unlike.ravel()[cells] + rng.random(len(cells))
            counted = votes[inside.ravel()[cells]]
            missing = wanted[label - 1] - np.count_nonzero(labels[centre] == label)
            if (count := min(round(missing / left), len(counted))) > 0:
                labels.ravel()[cells[votes >= np.partition(counted, -count)[-count]]] = label
    return labels[centre].copy()


def _around(mask: np.ndarray, reach: int) -> np.ndarray:
    """Two box sums along each axis, whose weights are nearly the same in all directions."""
    sums = mask.astype(np.min_scalar_type((2 * reach + 1) ** 6))
    for axis in 0, 0, 1, 1, 2, 2:
        before = sums.copy()
        source, target = np.moveaxis(before, axis, 0), np.moveaxis(sums, axis, 0)
        for step in range(1, reach + 1):
            target[step:] += source[:-step]
            target[:-step] += source[step:]
    return sums


@kernel
def _pack(
    size: int,
    margin: int,
    wanted: np.ndarray,
    medians: np.ndarray,
    spread: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Add spheres of the solid that lags until the centre holds the `wanted` voxels of each.

    A sphere takes the emptiest of a few random places. A voxel within two belongs to the one in
    which it lies deeper.
    """
    n = size + 2 * margin
    labels, depths = np.zeros((n, n, n), np.uint8), np.zeros((n, n, n), np.float32)
    counts = np.zeros(3)
    while counts[1] < wanted[0] or counts[2] < wanted[1]:
        label = 1 if counts[1] / wanted[0] < counts[2] / wanted[1] else 2
        radius = medians[label - 1] * np.exp(spread * min(max(rng.standard_normal(), -2.5), 2.5))
        least, x, y, z = np.inf, 0.0, 0.0, 0.0
        for _ in range(TRIES):
            a, b, c = n * rng.random(), n * rng.random(), n * rng.random()
            overlap = 0.0
            for probe in range(27):
                i, j, k = probe // 9 - 1, probe // 3 % 3 - 1, probe % 3 - 1
                step = 0.7 * radius / max(1.0, np.sqrt(i * i + j * j + k * k))
                i, j, k = int(a + i * step), int(b + j * step), int(c + k * step)
                within = min(i, j, k) >= 0 and max(i, j, k) < n
                overlap += (labels[i, j, k] > 0) if within else 1
            if overlap < least:
                least, x, y, z = overlap, a, b, c
        for i in range(max(0, int(x - radius)), min(n, int(x + radius) + 1)):
            for j in range(max(0, int(y - radius)), min(n, int(y + radius) + 1)):
                across = (i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2
                for k in range(max(0, int(z - radius)), min(n, int(z + radius) + 1)):
                    depth = radius - np.sqrt(across + (k + 0.5 - z) ** 2)
                    if depth > depths[i, j, k]:
                        if margin <= min(i, j, k) and max(i, j, k) < margin + size:
                            counts[labels[i, j, k]] -= 1
                            counts[label] += 1
                        labels[i, j, k], depths[i, j, k] = label, depth
    return labels
