"""The stiffness of a structure with true voids, made of a solid that varies between structures."""

import zlib
from collections.abc import Sequence
from typing import Any

from voxprop.properties.base import Property, Targets
from voxprop.properties.stiffness import stiffness
from voxprop.volume.core import Volume


def materials_of(volume: Volume, nu: Sequence[float]) -> dict[str, dict[str, float]]:
    """E = 1, and a Poisson's ratio in the range `nu` that is drawn by a hash of the structure."""
    low, high = nu
    return {"1": {"E": 1.0, "nu": low + (high - low) * zlib.crc32(volume.labels.data) / 2**32}}


def compute(volume: Volume, *, nu: Sequence[float], **options: Any) -> Targets:
    return Property.of(stiffness).label(volume, materials=materials_of(volume, nu), **options)
