"""A distribution of sizes by volume."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

STATISTICS = ("mean", "sd", "d10", "d50", "d90", "max")
MOST_BINS = 64


class Distribution(NamedTuple):
    """Distinct `sizes` in ascending order, and the `shares` of the volume that have each."""

    sizes: np.ndarray = np.empty(0)
    shares: np.ndarray = np.empty(0)

    @classmethod
    def of(cls, sizes: np.ndarray, volumes: np.ndarray) -> Self:
        """From distinct, ascending sizes and their volumes in any unit."""
        return cls(sizes.astype(float), volumes / volumes.sum())

    def quantile(self, share: float) -> float:
        """The least size that this share of the volume does not exceed."""
        return float(np.quantile(self.sizes, share, weights=self.shares, method="inverted_cdf"))

    def statistics(self) -> dict[str, float]:
        """Those of `STATISTICS`, weighted by volume. They are NaN if there are no sizes."""
        if not len(self.sizes):
            return dict.fromkeys(STATISTICS, math.nan)
        mean = float((self.sizes * self.shares).sum())
        deviation = math.sqrt(((self.sizes - mean) ** 2 * self.shares).sum())
        quantiles = map(self.quantile, (0.1, 0.5, 0.9, 1.0))
        return dict(zip(STATISTICS, (mean, deviation, *quantiles), strict=True))

    def histogram(self, width: float) -> tuple[np.ndarray, np.ndarray]:
        """The edges of bins that are centred on multiples of `width`, and the share in each."""
        shares = np.bincount(np.floor(self.sizes / width + 0.5 - 1e-6).astype(int), self.shares)
        return ((np.arange(len(shares) + 1) - 0.5) * width).clip(0), shares


def bin_width(distributions: Iterable[Distribution], voxel: float) -> float:
    """The least multiple of a voxel's edge that spans them all in about `MOST_BINS` bins."""
    largest = max(distribution.sizes.max(initial=voxel) for distribution in distributions)
    return voxel * math.ceil(largest / voxel / MOST_BINS)
