"""The shipped model: a corrected coarse solve and, where that leaves doubt, a corrected finer one.

Each stage estimates its own error, as a sum of signs with positive weights. Most come from physics:
the energy in blocks that the grid does not resolve, what the solve has left undone, and the
distance between two resolutions. Unlike a distance from the training set, they mean the same for a
family that the model never saw. The estimate decides who answers, and scales the intervals.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from voxprop.descriptors.tensors import SOLVES, Blocks, signs_of
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import ORBITS, from_coordinates, pack, unpack
from voxprop.physics.elasticity.engineering import axis_moduli
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.prediction import constants
from voxprop.prediction.applicability import Tolerance
from voxprop.prediction.network import Network, best_estimate
from voxprop.prediction.surrogate import Answers, Surrogate

VERSION = 4
TOLERANCE = Tolerance(of_range=0.5, absolute=0.25)  # of standardised features
LARGE = 80  # voxels an edge; a smaller cell is quick to solve again, and its first limit is lower
_OF_STAGE = ("ranges", "weights", "limit", "moduli_weights", "moduli_limit")
_OF_CASCADE = ("widths", "constant_widths", "concentration", "constant_concentration")


class Corrected(NamedTuple):
    """A stage's tensors for n structures, the signs of their errors, and the features that no
    rotation changes: shapes (n, 6, 6), (n, signs) and (n, invariants)."""

    matrix: np.ndarray
    signs: np.ndarray
    invariants: np.ndarray


def _mean_edge(blocks: Blocks) -> np.ndarray:
    sections = unpack(blocks.tensors[:, blocks.names.index("sections")])
    return np.exp(np.trace(sections[:, :3, :3], axis1=1, axis2=2) / 3)


def corrected(networks: Sequence[Network], blocks: Blocks) -> Iterator[Corrected]:
    """The result of each of `SOLVES` that has both a network and its features."""
    bound, earlier = unpack(blocks.bound), []  # type: ignore[var-annotated]
    face = (_mean_edge(blocks) / 40) ** 2  # of a block of the finer solve, in voxels
    for solve, network in zip(SOLVES, networks, strict=False):
        if solve not in blocks.names:
            return
        ensemble = network.ensemble(blocks)
        matrix = from_coordinates(ensemble.mean(1), bound)
        plain = from_coordinates(best_estimate(blocks, [solve]), bound)
        distances = [relative_error(*pair) for pair in zip((matrix, plain), earlier, strict=False)]
        # The last two tell the network of the solve's course, but do not vanish with its error.
        places = [blocks.names.index(name) for name in signs_of(solve)[:-2] if name in blocks.names]
        parts = unpack(blocks.tensors[:, places])
        shares = np.linalg.norm(parts, axis=(2, 3)).T / 6**0.5
        cracks = np.ptp(np.linalg.eigvalsh(parts[:, 0]), axis=1)  # gaps that face one way
        doubts = [np.sqrt(ensemble.var(1).sum(1)), cracks, *distances]
        # The more voxels a block holds, the more of an error may lie behind such a doubt.
        signs = [np.ones_like(face), relative_error(plain, matrix), *doubts, *face * doubts]
        invariants = network.scaling(blocks).invariants
        yield Corrected(matrix, np.transpose([*signs, *shares, *shares**2]), invariants)
        earlier = [matrix, plain]


def with_softness(matrix: np.ndarray, signs: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The signs of the moduli's error. A soft mode magnifies the tensor's."""
    softness = matrix.diagonal(axis1=1, axis2=2).max(1) / axis_moduli(matrix).min(1).clip(1e-30)
    return np.column_stack([signs, expected * softness])


@dataclass(frozen=True, eq=False)
class Stage:
    """It answers if the invariants are near their `ranges` in training, shape (2, invariants), and
    its signs, times `weights`, add up to an expected error of at most `limit`. The same holds for
    the relative error of the worst modulus, by its own weights and limit."""

    network: Network
    ranges: np.ndarray
    weights: np.ndarray
    limit: float
    moduli_weights: np.ndarray
    moduli_limit: float


@dataclass(frozen=True, eq=False)
class Cascade:
    """`blocks` is the option of the descriptor. `widths` has a factor for each component, and
    `constant_widths` for each engineering constant.

    Where symmetry makes components zero, the error lies in the others. So their intervals grow as
    21 over their number, to the power `concentration`, and the constants' likewise.
    """

    stages: list[Stage]
    blocks: str
    widths: np.ndarray = field(default_factory=lambda: np.ones(21))
    constant_widths: np.ndarray = field(default_factory=lambda: np.ones(len(constants.NAMES)))
    concentration: float = 0.5
    constant_concentration: float = 0.5

    def answer(self, blocks: Blocks) -> Answers:
        """For a solid with E = 1: the first stage that answers, or else the last that can try."""
        found = []
        results = corrected([stage.network for stage in self.stages], blocks)
        for stage, (matrix, signs, invariants) in zip(self.stages, results, strict=False):
            expected = signs @ stage.weights
            of_moduli = with_softness(matrix, signs, expected) @ stage.moduli_weights
            diagonal = np.diagonal(matrix, axis1=1, axis2=2)
            # Part of an error goes with a component's own scale, and part with the tensor's.
            scale = np.sqrt(diagonal + 0.2 * diagonal.mean(1, keepdims=True))
            filled = not_zero(matrix).mean(1)
            width = expected / filled**self.concentration
            margin = width[:, None, None] * scale[:, None] * scale[..., None] * unpack(self.widths)
            outside = TOLERANCE.outside(invariants, *stage.ranges).any(1)
            share = 1 if stage is self.stages[-1] else np.minimum(_mean_edge(blocks) / LARGE, 1)
            narrow = (expected <= stage.limit * share) & (of_moduli <= stage.moduli_limit * share)
            of_moduli /= filled**self.constant_concentration
            of_constants = np.outer(of_moduli, self.constant_widths)
            found.append(Answers(matrix, margin, of_constants, outside, ~narrow))  # type: ignore[arg-type]
        chosen = np.argmax([*(each.given for each in found[:-1]), np.ones(len(blocks.bound))], 0)
        return Answers(*(np.array(f)[chosen, range(len(chosen))] for f in zip(*found, strict=True)))

    def calibrated(self, blocks: Blocks, matrices: np.ndarray, coverage: float) -> Self:
        """With conformal widths, from structures that set neither a weight nor a limit.

        Components that a structure's symmetry makes zero are always right, and do not count.
        """
        answers = Cascade(self.stages, self.blocks).answer(blocks)
        matrix, margin, of_constants = (each[answers.given] for each in answers[:3])
        true = matrices[answers.given]
        scores = np.where(not_zero(true), pack(abs(matrix - true) / margin), np.nan)
        widths = np.array([_conformal(scores[:, orbit == ORBITS], coverage) for orbit in ORBITS])
        if not np.isfinite(widths).all():  # too few structures to calibrate on: never answer
            return replace(self, stages=[replace(stage, limit=0.0) for stage in self.stages])
        scores, kinds = constants.distances(matrix, true) / of_constants, constants.KINDS
        by_constant = np.array([_conformal(scores[:, kind == kinds], coverage) for kind in kinds])
        return replace(self, widths=widths, constant_widths=by_constant)

    def save(self, file: Path) -> None:
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _OF_CASCADE}
        for solve, stage in zip(SOLVES, self.stages, strict=False):
            own = stage.network.to_arrays() | {name: getattr(stage, name) for name in _OF_STAGE}
            arrays |= {f"{solve}.{name}": values for name, values in own.items()}
        np.savez_compressed(file, allow_pickle=False, version=VERSION, blocks=self.blocks, **arrays)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        stages = []
        for solve in SOLVES:
            prefix = f"{solve}."
            if own := {n.removeprefix(prefix): arrays[n] for n in arrays if n.startswith(prefix)}:
                stages.append(Stage(Network.from_arrays(own), *(own[n][()] for n in _OF_STAGE)))  # type: ignore[arg-type]
        return cls(stages, str(arrays["blocks"]), *(arrays[name][()] for name in _OF_CASCADE))  # type: ignore[arg-type]


def not_zero(matrices: np.ndarray) -> np.ndarray:
    """Which components, shape (n, 21), are more than the rounding of a zero by symmetry."""
    return pack(abs(matrices) > 1e-4 * matrices.max((1, 2), keepdims=True))


def _completed(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With what earlier formats lack: format 2 knows nothing of the moduli's error or of zeros, and
    in format 3 zeros widen only the components' intervals."""
    added: dict[str, np.ndarray] = {"constant_widths": np.full(len(constants.NAMES), np.nan)}
    added["concentration"] = added["constant_concentration"] = np.zeros(())
    for solve in (solve for solve in SOLVES if f"{solve}.weights" in arrays):
        added[f"{solve}.moduli_weights"] = np.zeros(len(arrays[f"{solve}.weights"]) + 1)
        added[f"{solve}.moduli_limit"] = np.array(np.inf)
    return {**added, **arrays}


def _conformal(scores: np.ndarray, coverage: float) -> float:
    """The score that a new structure stays under with this probability. A row a structure."""
    count = np.count_nonzero(np.isfinite(scores).any(1))
    if (rank := math.ceil((count + 1) * coverage)) > count:
        return math.inf
    return float(np.nanquantile(scores, rank / count, method="higher"))


def load(file: Path) -> Cascade | Surrogate:
    """The model in a stiffness.npz of this or an earlier format."""
    with np.load(file) as arrays:
        if arrays.get("version") == 1 and "known" in arrays:
            return Surrogate.from_arrays(arrays)
        if arrays.get("version") in range(2, VERSION + 1) and "coarse.limit" in arrays:
            return Cascade.from_arrays(_completed(arrays))
    raise InputError(
        f"{file} is no stiffness model of format 1 to {VERSION}; give a stiffness.npz that this or "
        "an earlier release trained"
    )


@lru_cache(4)
def loaded(file: Path, modified: int) -> Cascade | Surrogate:
    """A file's model, which is read once for each time of modification."""
    return load(file)
