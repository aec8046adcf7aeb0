"""Cupping: beam hardening makes a specimen brighter towards its rim, about the axis of the scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander

from voxprop.errors import InputError
from voxprop.volume.otsu import BINS, histogram
from voxprop.volume.spacing import Edges

_RINGS, _DEGREE = 16, 3
_MOST_VOXELS = 2**21  # that are fitted
_BEYOND = 1.15  # times the last ring's squared radius: how far the curve is extrapolated
_RIM = 2  # voxels, in which the specimen's surface is blurred


@dataclass(frozen=True)
class Cupping:
    """The factor by which a solid's contrast to the `dark` grey exceeds that on the axis.

    It is a rising polynomial in (r / radius)², and constant beyond. r is the distance from a line
    along z through `centre`. Lengths are those of the voxel's edges, from the first voxel.
    """

    centre: tuple[float, float]
    radius: float
    dark: float
    coefficients: tuple[float, ...]

    @property
    def at_rim(self) -> float:
        return sum(self.coefficients)

    def corrected(
        self, values: np.ndarray, edges: Edges, start: Sequence[int] = (0, 0)
    ) -> np.ndarray:
        """float32: an image, or its part from the voxel `start` on, with the greys of the axis."""
        squares = _squared_radii(values.shape, edges, self.centre, start) / self.radius**2
        result = np.subtract(values, self.dark, dtype=np.float32)
        result /= polyval(np.minimum(squares, 1), self.coefficients)[..., None]
        result += self.dark
        return result

    @classmethod
    def of(cls, values: np.ndarray, edges: Edges, inside: np.ndarray | None, phases: int) -> Self:
        """Fit an image [x, y, z] of so many phases, in which only the voxels `inside` count.

        The greys of the solids are followed from ring to ring, each phase by itself. So a porosity
        that changes with the radius is not taken for cupping, as it is by the mean grey of a ring.
        """
        from scipy import ndimage
        from scipy.optimize import nnls
        from skimage.filters import threshold_multiotsu

        step = math.ceil(values.size / _MOST_VOXELS)
        grey = values[..., ::step].astype(np.float32)
        counted = np.ones(grey.shape, bool) if inside is None else inside[..., ::step]
        counts, bins = histogram(grey[counted], BINS)
        if np.count_nonzero(counts) < phases or min(grey.shape[:2]) < 4 * _RIM + _RINGS:
            raise InputError("the image is too small or too plain to show `cupping`; leave it out")
        last = threshold_multiotsu(hist=(counts / counts.sum(), np.arange(BINS)), classes=phases)
        classes = np.searchsorted(bins[last + 1], grey)
        dark, *solids = (np.median(grey[counted & (classes == n)]) for n in range(phases))

        solid = ndimage.gaussian_filter(((classes > 0) & counted).mean(axis=2), _RIM)
        body = ndimage.binary_fill_holes(solid > 0.5 * np.median(solid[solid > solid.mean() / 2]))
        x, y = np.multiply(ndimage.center_of_mass(body), edges[:2]).tolist()
        squares = _squared_radii(grey.shape, edges, (x, y), (0, 0))
        within = np.nonzero(ndimage.binary_erosion(body, iterations=_RIM, border_value=1))
        rings = np.array_split(np.argsort(squares[within]), _RINGS)
        places = [(within[0][ring], within[1][ring]) for ring in rings if len(ring)]
        contrasts = [grey[place][counted[place]] - dark for place in places]
        gains, weights = _gains(contrasts, np.array([dark, *solids]) - dark)
        if np.count_nonzero(weights) > _DEGREE:
            middles = np.array([squares[place].mean() for place in places])
            outermost = min(squares[body].max(), _BEYOND * middles[-1])
            powers = polyvander(middles / outermost, _DEGREE) * weights[:, None] ** 0.5
            fitted = nnls(powers, gains * weights**0.5)[0]
            if fitted.sum() < 3 * fitted[0]:
                relative = tuple((fitted / fitted[0]).tolist())
                return cls((x, y), math.sqrt(outermost), float(dark), relative)
        raise InputError(
            "the greys of the solid follow no curve about the middle of the specimen; leave out "
            "`cupping`, or give `axes` so that the axis of the scan is z"
        )


def _squared_radii(
    shape: Sequence[int], edges: Edges, centre: Sequence[float], start: Sequence[int]
) -> np.ndarray:
    x, y = np.ix_(*((start[a] + np.arange(shape[a])) * edges[a] - centre[a] for a in (0, 1)))
    return x**2 + y**2


def _gains(rings: list[np.ndarray], levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each ring: the median factor on the phases' `levels`, and the solid voxels that give it.

    The levels are right for the middle ring, from which each other starts with its neighbour's.
    """
    gains, weights, middle = np.ones(len(rings)), np.zeros(len(rings)), len(rings) // 2
    between = (levels[1:] + levels[:-1]) / 2
    for n in (*range(middle, len(rings)), *reversed(range(middle))):
        gains[n] = gains[n + np.sign(middle - n)]
        for _ in range(4):
            phase = np.searchsorted(gains[n] * between, rings[n])
            if weight := np.count_nonzero(phase):
                gains[n] = np.median(rings[n][phase > 0] / levels[phase[phase > 0]])
            weights[n] = weight
    return gains, weights
