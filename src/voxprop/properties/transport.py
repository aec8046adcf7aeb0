"""What the results of conduction and diffusion share: their surface, axes and fields."""

from collections.abc import Mapping

import numpy as np

from voxprop.physics.conduction.network import Fields
from voxprop.physics.scan import measured_axes
from voxprop.properties.cores import Core
from voxprop.properties.display import FieldSlices, Picture
from voxprop.properties.options import Option
from voxprop.volume import Volume

SURFACES = {
    "smooth": "smooth, by the step rule",
    "stepped": "stepped, as the voxels are",
}
SURFACE = Option(
    "smooth gives back what the voxels' staircase takes from a tilted or curved interface; "
    "stepped solves the voxels as they are, as TauFactor and PuMA do",
    choices=tuple(SURFACES),
)


def in_plane(volume: Volume, axes: str) -> str:
    """The letters of `axes`, without that of the axis across a 2D image."""
    measured = ("xyz"[axis] for axis in measured_axes(volume.labels.shape))
    return "".join(name for name in measured if name in axes)


def on_core(
    core: Core, of_box: Mapping[str, Fields], of_whole: Mapping[str, Fields]
) -> dict[str, Fields]:
    """Each axis's fields on the core's grid. Those across it are blank outside the box."""
    return {
        axis: Fields(core.placed(each.potential, np.nan), np.stack([*map(core.placed, each.flux)]))
        for axis, each in core.by_axis(of_box, of_whole).items()
    }


def flux_pictures(fields: Mapping[str, Fields], caption: str) -> list[Picture]:
    return [FieldSlices(_fluxes(fields), caption)] if fields else []


def fluxes_and_potentials(fields: Mapping[str, Fields]) -> dict[str, np.ndarray]:
    return _fluxes(fields) | {f"potential_{axis}": each.potential for axis, each in fields.items()}


def _fluxes(fields: Mapping[str, Fields]) -> dict[str, np.ndarray]:
    return {f"flux_{axis}": np.moveaxis(each.flux, 0, -1) for axis, each in fields.items()}
