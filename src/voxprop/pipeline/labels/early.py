"""The stiffness from a solve that is stopped early, as a rival to the models."""

from collections.abc import Mapping

from voxprop.physics.coarse import Stopped
from voxprop.physics.coordinates import COMPONENTS, pack
from voxprop.physics.elasticity import ELEMENTS
from voxprop.physics.materials import Isotropic, assign
from voxprop.pipeline.labels import Labels
from voxprop.volume.core import Volume


def compute(volume: Volume, *, materials: Mapping[str, dict], steps: int) -> Labels:
    phases = assign([0, 1], {int(label): Isotropic(**m) for label, m in materials.items()})
    share, blend = (volume.labels != 0).astype("f4"), ELEMENTS["blended"]
    matrix = Stopped(share, phases[1], phases[0], volume.voxel_size, blend, steps).stiffness()
    return Labels(COMPONENTS, pack(matrix))
