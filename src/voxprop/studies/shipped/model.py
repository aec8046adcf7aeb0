"""The model behind `voxprop predict`: a tensor model for each solve, with limits and intervals."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxprop.descriptors.tensors import SOLVES, Blocks
from voxprop.physics.elasticity.coordinates import pack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.prediction.cascade import Cascade, Stage, corrected, load, with_softness
from voxprop.prediction.constants import worst_modulus_error
from voxprop.prediction.surrogate import Surrogate
from voxprop.training import tensor_fit
from voxprop.training.model import Model, Samples, Table
from voxprop.training.tensor_model import examples

FILE = "stiffness.npz"


class Shipped(Model):
    """It takes one descriptor, the tensor features.

    The expected errors are fitted to the training part and to half of the validation part. That
    half sets their limits, and the other half calibrates the intervals.

    Parameters
    ----------
    coarse_error
        The largest expected error with which the coarse solve answers, if a finer one follows.
        It is lower in proportion for a cell of under 80 voxels an edge.
    worst_error, worst_modulus, risk
        A solve answers while the tensor's error passes the first, and that of any Young's or shear
        modulus the second, with at most this probability.
    coverage
        Of the intervals, over all families. It is above the 90% that each of them should get.
    **settings
        Those of `tensor_fit.Settings`.
    """

    cascade: Cascade | Surrogate

    def __init__(
        self,
        *,
        coarse_error: float = 0.012,
        worst_error: float = 0.1,
        worst_modulus: float = 0.25,
        risk: float = 0.02,
        coverage: float = 0.96,
        **settings: Any,
    ) -> None:
        self.coarse_error, self.worst_error = coarse_error, worst_error
        self.worst_modulus, self.risk, self.coverage = worst_modulus, risk, coverage
        self.settings = tensor_fit.Settings(**settings)

    def fit(self, train: Samples, validation: Samples) -> dict[str, list[float]]:
        first = np.arange(len(validation)) % 2 == 0
        learnt, (blocks, matrices) = examples(train), examples(validation.rows(first))
        solves = [solve for solve in SOLVES if solve in blocks.names]
        networks = []
        curves: dict[str, list[float]] = {}
        for number, solve in enumerate(solves):
            parts = [part for part in self.settings.parts if part not in solves[number + 1 :]]
            settings = replace(self.settings, parts=parts)
            network, losses = tensor_fit.fit(learnt, (blocks, matrices), settings)
            networks.append(network)
            curves |= {f"{solve}_{name}": values for name, values in losses.items()}

        stages, seen = [], Blocks(*map(np.concatenate, zip(blocks, learnt[0], strict=True)))
        odds, held = tensor_fit.importance(seen, self.settings.by_size), len(matrices)
        true = np.concatenate([matrices, learnt[1]])

        def weights_and_limit(signs: np.ndarray, errors: np.ndarray, worst: float) -> Any:
            weights = _expected_error(signs, errors, odds)
            return weights, worst / np.quantile((errors / (signs @ weights))[:held], 1 - self.risk)

        for network, (matrix, signs, known) in zip(
            networks, corrected(networks, seen), strict=True
        ):
            errors = relative_error(matrix, true)
            weights, limit = weights_and_limit(signs, errors, self.worst_error)
            if network is not networks[-1]:
                limit = min(limit, self.coarse_error)
            signs = with_softness(matrix, signs, signs @ weights)
            errors = worst_modulus_error(matrix, true).clip(max=1)
            of_moduli = weights_and_limit(signs, errors, self.worst_modulus)
            ranges = np.array([known.min(0), known.max(0)])
            stages.append(Stage(network, ranges, weights, limit, *of_moduli))
        cascade = Cascade(stages, "layered" if len(solves) > 1 else "isotropic")
        self.cascade = cascade.calibrated(*examples(validation.rows(~first)), self.coverage)
        return curves

    def predict(self, features: Mapping[str, Table]) -> np.ndarray:
        (table,) = features.values()
        return pack(self.cascade.answer(Blocks.of(table.values)).matrix)

    def save(self, folder: Path) -> None:
        assert isinstance(self.cascade, Cascade)  # as `fit` leaves it
        self.cascade.save(folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.cascade = load(folder / FILE)
        return model


def _expected_error(signs: np.ndarray, errors: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Positive weights of the signs, by maximum likelihood for gamma-distributed errors.

    The updates are those of Févotte, Bertin and Durrieu (2009, doi:10.1162/neco.2008.04-08-771).
    """
    signs = signs + 1e-6
    weights = errors.mean() / signs.mean(0) / signs.shape[1]
    for _ in range(200):
        expected = signs @ weights
        weights *= (odds * errors / expected**2) @ signs / ((odds / expected) @ signs)
    return weights
