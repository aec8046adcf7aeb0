"""The tensor model with conformal intervals and an applicability domain.

Three signs warn of an error: the spread of the ensemble of members and frames, the novelty, which
is the distance to the nearest training structures, and narrow gaps between thick grains, where
coarsening hides whether they touch. Their product is the uncertainty. It sets the width of the
intervals, and past a limit the model gives no answer.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from voxprop.descriptors.tensors import SCALARS, Blocks
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import ORBITS, from_coordinates, pack, unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.prediction.applicability import Tolerance
from voxprop.prediction.model import COVERAGE
from voxprop.prediction.network import Network

VERSION = 1
NEIGHBOURS = 3
# Shares of the calibration structures: those whose novelty adds no uncertainty, those that count as
# familiar, and those that are answered, unless their error could pass WIDEST.
USUAL, FAMILIAR, ANSWERED = 0.8, 0.99, 0.84
WIDEST = 0.15
FEW_CREVICES = 0.13  # about three in ten of the training structures have fewer
# A solid over this fraction and under this fineness is a few thick grains; their widest interval.
THICK, COARSE, WIDEST_OF_GRAINS = 0.3, 4.3, 0.07
TOLERANCE = Tolerance(absolute=0.25)  # of standardised features
# Each field's array in a file.
_STORED = {name: name for name in ("known", "widths", "usual")}
_STORED |= {"max_novelty": "most_novelty", "max_uncertainty": "most_doubt"}


class Answers(NamedTuple):
    """For n structures: tensors and half-widths, shape (n, 6, 6), and reasons to decline, (n,)."""

    matrix: np.ndarray
    margin: np.ndarray
    unfamiliar: np.ndarray
    too_wide: np.ndarray

    @property
    def given(self) -> np.ndarray:
        return ~(self.unfamiliar | self.too_wide)


def _invariants(network: Network, blocks: Blocks) -> np.ndarray:
    """The features that no rotation changes, in which distances between structures are taken."""
    _, invariants, anisotropy = network.scaling(blocks)
    return np.hstack([invariants, 2 * np.sqrt((anisotropy**2).mean(2))])


def _crevices(blocks: Blocks) -> np.ndarray:
    """A factor of 1 or more that grows with narrow gaps, porosity and the solid's thickness.

    Thin walls lie close together too, but a loose packing of thick grains is softer than it looks.
    """
    scalars = dict(zip(SCALARS, blocks.scalars.T, strict=True))
    crevices = scalars["gaps"] * (1 - scalars["fraction"]) * np.exp(-scalars["surface"])
    return np.sqrt(np.maximum(crevices / FEW_CREVICES, 1))


def _has_narrow_contacts(blocks: Blocks) -> np.ndarray:
    """Coarsening misses narrow contacts among a few thick grains, so errors outgrow intervals."""
    scalars = dict(zip(SCALARS, blocks.scalars.T, strict=True))
    return (scalars["fraction"] > THICK) & (scalars["fineness"] < COARSE)


def _relative(margin: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.linalg.norm(margin, axis=(1, 2)) / np.linalg.norm(matrix, axis=(1, 2))


def _conformal(scores: np.ndarray) -> float:
    """The score that a new structure stays under with probability COVERAGE. A row a structure."""
    if (rank := math.ceil((len(scores) + 1) * COVERAGE)) > len(scores):
        return math.inf
    return float(np.quantile(scores, rank / len(scores), method="higher"))


@dataclass(frozen=True, eq=False)
class Surrogate:
    """`known` has the training structures' invariants, and `widths` a factor for each component."""

    network: Network
    known: np.ndarray
    widths: np.ndarray
    usual: float = math.inf
    max_novelty: float = math.inf
    max_uncertainty: float = math.inf

    @classmethod
    def calibrated(
        cls, network: Network, train: Blocks, held_out: Blocks, matrices: np.ndarray
    ) -> Self:
        """Set the limits and widths on structures, with these tensors, that it did not learn."""
        model = cls(network, _invariants(network, train).astype(np.float32), np.ones(21))
        usual, max_novelty = np.quantile(model._novelty(held_out)[0], [USUAL, FAMILIAR])
        model = replace(model, usual=usual, max_novelty=max_novelty)

        answers = model.answer(held_out)
        uncertainty = _relative(answers.margin, answers.matrix)
        ratio = _conformal(relative_error(answers.matrix, matrices) / uncertainty)
        max_uncertainty = min(float(np.quantile(uncertainty, ANSWERED)), WIDEST / ratio)

        given = ~answers.unfamiliar & (uncertainty <= max_uncertainty)
        scores = pack(abs(answers.matrix - matrices) / answers.margin)[given]
        widths = np.array([_conformal(scores[:, orbit == ORBITS]) for orbit in ORBITS])
        if not np.isfinite(widths).all():  # too few structures to calibrate on: never answer
            return replace(model, max_uncertainty=0.0)
        return replace(model, widths=widths, max_uncertainty=max_uncertainty)

    def answer(self, blocks: Blocks) -> Answers:
        """The stiffness for a solid with E = 1, and whether each structure is in the domain."""
        ensemble, bound = self.network.ensemble(blocks), unpack(blocks.bound)
        matrix = from_coordinates(ensemble.mean(1), bound)
        spread = from_coordinates(ensemble, bound[:, None]).std(1)
        spread += 0.2 * np.sqrt((spread**2).mean((1, 2), keepdims=True))
        novelty, outside = self._novelty(blocks)
        spread *= (np.maximum(novelty / self.usual, 1) ** 2 * _crevices(blocks))[:, None, None]
        margin = spread * unpack(self.widths)
        grains = _has_narrow_contacts(blocks) & (_relative(margin, matrix) > WIDEST_OF_GRAINS)
        return Answers(
            matrix,
            margin,
            unfamiliar=outside | ~(novelty <= self.max_novelty),
            too_wide=grains | ~(_relative(spread, matrix) <= self.max_uncertainty),
        )

    def _novelty(self, blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
        """The distance to the nearest known structures, and whether any one feature is extreme."""
        points = _invariants(self.network, blocks)
        distances = [np.linalg.norm(self.known - row, axis=1) for row in points]
        nearest = np.partition(distances, NEIGHBOURS - 1)[:, :NEIGHBOURS]
        outside = TOLERANCE.outside(points, self.known.min(0), self.known.max(0))
        return nearest.mean(1), np.any(outside, axis=1)

    def save(self, file: Path) -> None:
        own = {stored: getattr(self, name) for name, stored in _STORED.items()}
        arrays = self.network.to_arrays() | own
        np.savez_compressed(file, allow_pickle=False, version=VERSION, **arrays)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            if arrays.get("version") != VERSION or "known" not in arrays:
                raise InputError(
                    f"{file} is no stiffness model of format {VERSION}; give a stiffness.npz that "
                    "this or an earlier release trained"
                )
            own = {name: arrays[stored][()] for name, stored in _STORED.items()}
            return cls(Network.from_arrays(arrays), **own)


@lru_cache(4)
def loaded(file: Path, modified: int) -> Surrogate:
    """A file's model, which is read once for each time of modification."""
    return Surrogate.load(file)
