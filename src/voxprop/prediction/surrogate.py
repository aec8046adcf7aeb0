"""The tensor model with what it needs to be trusted: intervals, and the sense to decline.

Three signs warn of an error. The *spread* is the disagreement between the network's members and
frames. The *novelty* is the distance to the nearest training structures. *Crevices* between thick
bodies hide whether grains touch. The product of the three, the *doubt*, sets the width of the
intervals, and past a limit the model gives no answer. The limit is lower for a few thick bodies.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from voxprop.descriptors.tensors import SCALARS, Blocks
from voxprop.errors import InputError
from voxprop.physics.elasticity.coordinates import ORBITS, from_coordinates, pack, unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.prediction.network import Network

VERSION = 1
COVERAGE = 0.9
NEIGHBOURS = 3
# Shares of the calibration structures: those whose novelty adds no doubt, those that count as
# familiar, and those that are answered, unless their error could pass WIDEST.
USUAL, FAMILIAR, ANSWERED = 0.8, 0.99, 0.84
WIDEST = 0.15
FEW_CREVICES = 0.13  # about three in ten of the training structures have fewer
# A solid over this fraction and under this fineness may hang by a few necks; its widest interval.
THICK, COARSE, WIDEST_BY_NECKS = 0.3, 4.3, 0.07


class Answers(NamedTuple):
    """For n structures: tensors and half-widths, shape (n, 6, 6), and reasons to decline, (n,)."""

    matrix: np.ndarray
    margin: np.ndarray
    unfamiliar: np.ndarray
    unsure: np.ndarray

    @property
    def given(self) -> np.ndarray:
        return ~(self.unfamiliar | self.unsure)


def _places(network: Network, blocks: Blocks) -> np.ndarray:
    """Where structures lie among others, in terms that no turn changes."""
    _, invariants, anisotropy = network.scaling(blocks)
    return np.hstack([invariants, 2 * np.sqrt((anisotropy**2).mean(2))])


def _crevices(blocks: Blocks) -> np.ndarray:
    """A factor of 1 or more that grows with narrow gaps, porosity and the solid's thickness.

    Thin walls lie close together too, but a loose packing of thick grains is softer than it looks.
    """
    scalars = dict(zip(SCALARS, blocks.scalars.T, strict=True))
    crevices = scalars["gaps"] * (1 - scalars["fraction"]) * np.exp(-scalars["surface"])
    return np.sqrt(np.maximum(crevices / FEW_CREVICES, 1))


def may_hang_by_necks(blocks: Blocks, width: np.ndarray) -> np.ndarray:
    """Among a few thick bodies, as in a packing of grains, errors outgrow a wide interval."""
    scalars = dict(zip(SCALARS, blocks.scalars.T, strict=True))
    return (
        (scalars["fraction"] > THICK) & (scalars["fineness"] < COARSE) & (width > WIDEST_BY_NECKS)
    )


def _conformal(scores: np.ndarray) -> float:
    """The score that a new structure stays under with probability COVERAGE. A row a structure."""
    if (rank := math.ceil((len(scores) + 1) * COVERAGE)) > len(scores):
        return math.inf
    return float(np.quantile(scores, rank / len(scores), method="higher"))


@dataclass(frozen=True, eq=False)
class Surrogate:
    """`known` has the training structures' places, and `widths` a factor for each component."""

    network: Network
    known: np.ndarray
    widths: np.ndarray
    usual: float = math.inf
    most_novelty: float = math.inf
    most_doubt: float = math.inf

    @classmethod
    def calibrated(
        cls, network: Network, train: Blocks, held_out: Blocks, matrices: np.ndarray
    ) -> Self:
        """Set the limits and widths on structures, with these tensors, that it did not learn."""
        model = cls(network, _places(network, train).astype(np.float32), np.ones(21))
        usual, most_novelty = np.quantile(model._novelty(held_out)[0], [USUAL, FAMILIAR])
        model = replace(model, usual=usual, most_novelty=most_novelty)

        answers = model.answer(held_out)
        doubt = model._doubt(answers.matrix, answers.margin)
        ratio = _conformal(relative_error(answers.matrix, matrices) / doubt)
        most_doubt = min(float(np.quantile(doubt, ANSWERED)), WIDEST / ratio)

        given = ~answers.unfamiliar & (doubt <= most_doubt)
        scores = pack(abs(answers.matrix - matrices) / answers.margin)[given]
        widths = np.array([_conformal(scores[:, orbit == ORBITS]) for orbit in ORBITS])
        if not np.isfinite(widths).all():  # too few structures to calibrate on: never answer
            return replace(model, most_doubt=0.0)
        return replace(model, widths=widths, most_doubt=most_doubt)

    def answer(self, blocks: Blocks) -> Answers:
        opinions, bound = self.network.opinions(blocks), unpack(blocks.bound)
        matrix = from_coordinates(opinions.mean(1), bound)
        spread = from_coordinates(opinions, bound[:, None]).std(1)
        spread += 0.2 * np.sqrt((spread**2).mean((1, 2), keepdims=True))
        novelty, outside = self._novelty(blocks)
        spread *= (np.maximum(novelty / self.usual, 1) ** 2 * _crevices(blocks))[:, None, None]
        margin = spread * unpack(self.widths)
        necks = may_hang_by_necks(blocks, self._doubt(matrix, margin))
        return Answers(
            matrix,
            margin,
            unfamiliar=outside | ~(novelty <= self.most_novelty),
            unsure=necks | ~(self._doubt(matrix, spread) <= self.most_doubt),
        )

    @staticmethod
    def _doubt(matrix: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return np.linalg.norm(spread, axis=(1, 2)) / np.linalg.norm(matrix, axis=(1, 2))

    def _novelty(self, blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
        """The distance to the nearest known structures, and whether any one feature is extreme."""
        places = _places(self.network, blocks)
        nearest = np.partition(cdist(places, self.known), NEIGHBOURS - 1)[:, :NEIGHBOURS]
        outside = (places < self.known.min(0) - 0.25) | (places > self.known.max(0) + 0.25)
        return nearest.mean(1), outside.any(1)

    def save(self, file: Path) -> None:
        own = {name: value for name, value in vars(self).items() if name != "network"}
        arrays = self.network.to_arrays() | own
        np.savez_compressed(file, allow_pickle=False, version=VERSION, **arrays)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            if arrays.get("version") != VERSION or "known" not in arrays:
                raise InputError(
                    f"{file} is no stiffness model of format {VERSION}; give a file that the ship "
                    "stage of this or an earlier release wrote"
                )
            limits = (float(arrays[name]) for name in ("usual", "most_novelty", "most_doubt"))
            return cls(Network.from_arrays(arrays), arrays["known"], arrays["widths"], *limits)
