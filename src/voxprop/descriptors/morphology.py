"""Cheap morphology of a three-phase electrode: counts of voxels, and estimates on a coarse grid."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from voxprop.descriptors.diagrams import micrometres
from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces, reaching_faces
from voxprop.morphology.grains import equivalent_diameters, grain_volumes
from voxprop.morphology.sections import euler_number
from voxprop.physics.conduction.chessboard import Chessboard
from voxprop.physics.conduction.network import solve_load_case
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.core import Volume

EROSIONS = 5
# A coarse cell's conductivity by its count of voxels. In proportion alone, cells would bridge gaps
# and widen necks; by the fourth power alone, they would choke thin strands.
CONDUCTIVITIES = [0.15 * count / 8 + 0.85 * (count / 8) ** 4 for count in range(9)]


def compute(volume: Volume, *, labels: Mapping[str, int]) -> Features:
    """Features in µm, in the parts `fractions`, `geometry` and `coarse`. None is negative.

    `labels` names the three phases. The coarse grid has half the voxels along each axis.
    """
    edges = micrometres(volume)
    if len(labels) != 3 or set(volume.counts()) != set(labels.values()):
        raise InputError(f"the image must have three phases, with the labels {dict(labels)}")
    masks = {phase: volume.labels == label for phase, label in labels.items()}
    found: dict[tuple[str, str], float] = {}
    connected = {}
    for phase, mask in masks.items():
        parts = pieces(mask, periodic=False)
        connected[phase], sizes = reaching_faces(parts), parts.sizes()[1:]
        share, count = np.count_nonzero(mask) / mask.size, np.count_nonzero(mask)
        geometry = {
            "connected": np.count_nonzero(connected[phase]) / count,
            "pieces": parts.count,
            "specks": np.count_nonzero(sizes < 8),
            "small_pieces": np.count_nonzero(sizes < 64),
            "loops": parts.count - min(parts.count, euler_number(np.pad(mask, (0, 1)))),
            "chord": 4 * share / _area(mask, ~mask, edges),
        }
        for depth in range(1, EROSIONS + 1):
            mask = _eroded(mask)
            geometry[f"eroded{depth}"] = np.count_nonzero(mask) / count
        coarse = _grains(masks[phase], edges) | _conduction(joining_faces(parts), share, edges)
        found["fractions", phase] = share
        for part, values in {"geometry": geometry, "coarse": coarse}.items():
            found |= {(part, f"{phase}/{name}"): value for name, value in values.items()}
    for a, b in combinations(masks, 2):
        found["geometry", f"{a}_{b}/area"] = _area(masks[a], masks[b], edges)
    for name, phases in {"all": masks, "connected": connected}.items():
        found["geometry", f"triple_edges/{name}"] = _triple_edges([*phases.values()], edges)
    tags = {"/".join(key): key[0] for key in found}
    return Features.undirected(tags, np.array([*found.values()], float))


def fractions(volume: Volume, *, labels: Mapping[str, int]) -> Features:
    """The volume fractions alone."""
    shares = volume.fractions()
    values = np.array([shares.get(label, 0.0) for label in labels.values()])
    return Features.undirected({f"fractions/{phase}": "fractions" for phase in labels}, values)


def _pairs(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    before = (slice(None),) * axis
    return values[*before, :-1], values[*before, 1:]


def _area(first: np.ndarray, second: np.ndarray, edges: np.ndarray) -> float:
    """Of the voxel faces between two masks, per volume."""
    total = 0.0
    for axis, edge in enumerate(edges):
        (a, b), (c, d) = _pairs(first, axis), _pairs(second, axis)
        total += np.count_nonzero(a & d | b & c) / edge
    return total / first.size


def _triple_edges(masks: list[np.ndarray], edges: np.ndarray) -> float:
    """The length of the voxel edges that touch all three masks, per volume."""
    bits = sum(mask.view(np.uint8) * np.uint8(1 << bit) for bit, mask in enumerate(masks))
    total = 0.0
    for axis, edge in enumerate(edges):
        union = np.asarray(bits)
        for other in {0, 1, 2} - {axis}:
            union = np.bitwise_or(*_pairs(union, other))
        total += np.count_nonzero(union == 7) * edge
    return total / (masks[0].size * edges.prod())


def _eroded(mask: np.ndarray) -> np.ndarray:
    eroded = mask.copy()
    for axis in range(3):
        for target, source in zip(_pairs(eroded, axis), _pairs(mask, axis)[::-1], strict=True):
            target &= source
    return eroded


def _halved(mask: np.ndarray) -> np.ndarray:
    """How many of each block's eight voxels are set."""
    counts = mask.view(np.uint8)
    for axis in range(3):
        counts = np.add(*(half[*(slice(None),) * axis, ::2] for half in _pairs(counts, axis)))
    return counts


def _grains(mask: np.ndarray, edges: np.ndarray) -> dict[str, float]:
    found: dict[str, float] = {}
    for least in 3, 5:
        volumes = grain_volumes(_halved(mask) >= least, 2 * edges, raw=True)
        diameters = equivalent_diameters(volumes)
        found[f"grains{least}"] = len(diameters)
        found[f"diameter{least}"] = diameters.sum() / max(1, len(diameters))
    return found


def _conduction(joining: np.ndarray, share: float, edges: np.ndarray) -> dict[str, float]:
    """The tortuosity of the pieces that join each pair of faces; 0 if an axis has none."""
    factors = np.full(3, np.inf)
    for axis in range(3):
        levels = _halved(joining & (1 << axis) > 0)
        if levels.any():
            ends = ["fixed" if other == axis else "closed" for other in range(3)]
            with ThreadPool(1) as pool:
                network = Chessboard(levels, CONDUCTIVITIES, edges.tolist(), ends, pool)
                factors[axis] = share / solve_load_case(network, axis, 0.05, lambda _: None)[0]
    factors[:] = factors if np.isfinite(factors).all() else 0
    return {"tau": factors.mean(), "least_tau": factors.min()}
