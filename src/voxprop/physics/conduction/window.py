"""The mean flux and mean gradient of a load case, over the whole sample or under a Hann window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxprop.physics.conduction.network import Network
from voxprop.physics.scan import THINNEST, hann_weights

# A least-squares fit over all conductors, which decides where those on the faces do not.
FIT_WEIGHT = 0.1


class Means(NamedTuple):
    """Both have shape (3,), and point the way that the potential falls."""

    gradient: np.ndarray
    flux: np.ndarray


class Windows:
    """The whole sample, and its interior: weights that vanish at the faces.

    The mean gradient under a window w is -<potential * grad w> / <w>. An insulator has no
    potential, so it is taken as the gradient of the linear field that has the same such means over
    the conductors. Without insulators the two are equal. For the whole sample, grad w lies on the
    faces, so the mean gradient is the difference between the potentials of opposite faces.
    """

    def __init__(self, shape: Sequence[int], edges: Sequence[float]) -> None:
        self._lengths = np.multiply(shape, edges)
        self._tapered = [n >= THINNEST for n in shape]
        # Along each axis, for each window: its weight, its slope, and both times the coordinate.
        self._factors = []
        for n, tapered in zip(shape, self._tapered, strict=True):
            x = (np.arange(n) + 0.5) / n - 0.5
            rise = FIT_WEIGHT * x / n
            rise[0] -= 1
            rise[-1] += 1
            whole = np.array([np.full(n, 1 / n), rise])
            slope = np.diff(np.sin(np.pi * np.arange(n + 1) / n) ** 2)
            inner = np.array([hann_weights(n), slope]) if tapered else whole
            self._factors.append(np.vstack([whole, whole * x, inner, inner * x]))

    def means(self, network: Network, axis: int) -> tuple[Means, Means]:
        """Of the whole and of the interior, for the network's present case, along `axis`."""
        sums = network.moments(self._factors)
        whole, inner = sums[:, :4, :4, :4], sums[:, 4:, 4:, 4:]
        return self._fit(whole, axis, True), self._fit(inner, axis, not self._tapered[axis])

    def _fit(self, sums: np.ndarray, axis: int, plate_to_plate: bool) -> Means:
        conducts, potential, flux = sums[0], sums[1], sums[2:, 0, 0, 0]
        one = np.eye(3, dtype=int)
        tests = [np.zeros(3, int), *one]
        # The potential is fitted as a constant, less the applied and a further gradient times x.
        terms = np.array([[conducts[*t], *(-conducts[*t + 2 * e] for e in one)] for t in tests])
        rest = np.array([potential[*t] for t in tests]) - terms[:, 1 + axis] * self._lengths[axis]
        if not terms[0, 0]:
            return Means(np.zeros(3), flux)
        # With the constant eliminated, a direction that the conductors do not span gets no slope.
        share = terms[1:, 0] / terms[0, 0]
        spread = terms[1:, 1:] - np.outer(share, terms[0, 1:])
        spread[abs(spread) < 1e-12 * terms[0, 0]] = 0
        further = np.linalg.lstsq(spread, rest[1:] - share * rest[0], 1e-9)[0] / self._lengths
        if plate_to_plate:
            further[axis] = 0
        return Means(one[axis] + further, flux)
