"""The 21 components of the effective stiffness."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from voxprop.physics.elasticity import stiffness
from voxprop.physics.materials import Isotropic
from voxprop.pipeline.labels import Labels
from voxprop.volume.core import Volume


def compute(volume: Volume, *, materials: Mapping[str, dict], **options: Any) -> Labels:
    """C11, C12, ... C66, the Voigt matrix's upper triangle by rows. `options` are the solver's."""
    phases = {int(label): Isotropic(**material) for label, material in materials.items()}
    matrix = stiffness(volume, phases, threads=1, **options).matrix
    rows, columns = np.triu_indices(6)
    names = tuple(f"C{i + 1}{j + 1}" for i, j in zip(rows, columns, strict=True))
    return Labels(names, matrix[rows, columns])
