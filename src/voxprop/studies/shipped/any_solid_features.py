"""The tensor features that go with the labels of `any_solid`."""

from collections.abc import Sequence

from voxprop.descriptors import tensors
from voxprop.descriptors.features import Features
from voxprop.studies.shipped.any_solid import materials_of
from voxprop.volume.core import Volume


def compute(volume: Volume, *, nu: Sequence[float], blocks: str = "isotropic") -> Features:
    return tensors.compute(volume, materials=materials_of(volume, nu), blocks=blocks)
