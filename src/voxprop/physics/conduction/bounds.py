"""Bounds on the conductivity of a mixture, from its fractions alone."""

import math
from collections.abc import Mapping


def wiener_bounds(
    fractions: Mapping[int, float], materials: Mapping[int, float]
) -> tuple[float, float]:
    """The conductivity of the phases in series, and side by side."""
    pairs = [(share, materials[label]) for label, share in fractions.items()]
    resistance = sum(share / k if k else math.inf for share, k in pairs)
    return 1 / resistance, sum(share * k for share, k in pairs)
