"""The six components of the effective conductivity."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from voxprop.pipeline.labels import Labels
from voxprop.properties.conductivity import conductivity
from voxprop.volume.core import Volume


def compute(volume: Volume, *, materials: Mapping[str, dict], **options: Any) -> Labels:
    """K11, K12, ... K33, the tensor's upper triangle by rows. `options` are the solver's."""
    phases = {int(label): material["k"] for label, material in materials.items()}
    matrix = conductivity(volume, phases, threads=1, **options).matrix
    return Labels(("K11", "K12", "K13", "K22", "K23", "K33"), matrix[np.triu_indices(3)])
