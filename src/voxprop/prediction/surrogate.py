"""The stiffness model of format 1, which has one solve with isotropic blocks.

Its uncertainty is the product of the spread of the ensemble of members and frames, the novelty,
which is the distance to the nearest training structures, and the narrow gaps between thick grains.
That sets the width of the intervals, and past a limit the model gives no answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from voxprop.descriptors.tensors import SCALARS, Blocks
from voxprop.physics.elasticity.coordinates import from_coordinates, unpack
from voxprop.prediction.applicability import Tolerance
from voxprop.prediction.constants import NAMES
from voxprop.prediction.network import Network

NEIGHBOURS = 3
FEW_CREVICES = 0.13  # about three in ten of the training structures have fewer
# A solid over this fraction and under this fineness is a few thick grains; their widest interval.
THICK, COARSE, WIDEST_OF_GRAINS = 0.3, 4.3, 0.07
TOLERANCE = Tolerance(absolute=0.25)  # of standardised features
# Each field's array in a file.
_STORED = {name: name for name in ("known", "widths", "usual")}
_STORED |= {"max_novelty": "most_novelty", "max_uncertainty": "most_doubt"}


class Answers(NamedTuple):
    """For n structures: tensors and half-widths, shape (n, 6, 6), and reasons to decline, (n,).

    `of_constants` has the half-widths of `constants.intervals`, which are NaN before format 3.
    """

    matrix: np.ndarray
    margin: np.ndarray
    of_constants: np.ndarray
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


@dataclass(frozen=True, eq=False)
class Surrogate:
    """`known` has the training structures' invariants, and `widths` a factor for each component."""

    network: Network
    known: np.ndarray
    widths: np.ndarray
    usual: float
    max_novelty: float
    max_uncertainty: float
    blocks = "isotropic"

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
            np.full((len(matrix), len(NAMES)), np.nan),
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

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        own = {name: arrays[stored][()] for name, stored in _STORED.items()}
        return cls(Network.from_arrays(arrays), **own)  # type: ignore[arg-type]
