"""The 21 components of the effective stiffness."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from voxprop.morphology.sections import smallest_cell
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.pipeline.labels import Labels
from voxprop.properties.stiffness import stiffness
from voxprop.volume.core import Volume


def compute(volume: Volume, *, materials: Mapping[str, dict], **options: Any) -> Labels:
    """C11, C12, ... C66, the Voigt matrix's upper triangle by rows. `options` are the solver's."""
    phases = {int(label): Isotropic(**material) for label, material in materials.items()}
    if options.get("boundary") == "periodic":  # a tiling is as stiff as its tile
        volume = replace(volume, labels=smallest_cell(volume.labels), segmented=True)
    return Labels(COMPONENTS, pack(stiffness(volume, phases, threads=1, **options).matrix))
