"""The stiffness from a solve that is stopped early, as a rival to the models."""

from collections.abc import Mapping

from voxprop.physics.devices import choose_device, running_on
from voxprop.physics.elasticity.backend import backend_on
from voxprop.physics.elasticity.coordinates import COMPONENTS, pack
from voxprop.physics.elasticity.estimates.coarse import mixed, take_steps
from voxprop.physics.elasticity.materials import Isotropic, assign
from voxprop.physics.elasticity.solids import ELEMENTS
from voxprop.pipeline.labels import Labels
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.core import Volume


def compute(
    volume: Volume, *, materials: Mapping[str, dict], steps: int, device: str = "cpu"
) -> Labels:
    phases = assign([0, 1], {int(label): Isotropic(**m) for label, m in materials.items()})
    share, blend = (volume.labels != 0).astype("f4"), ELEMENTS["blended"]
    device = choose_device(device)
    medium = mixed(share, phases[1], phases[0], volume.voxel_size, blend)
    with running_on(device):
        cell = backend_on(device, ThreadPool(1)).cell(medium)
        take_steps(cell, steps)
        matrix = cell.energies() * phases[1].lame[1]
    return Labels(COMPONENTS, pack(matrix))
