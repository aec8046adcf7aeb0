"""The Volume type, readers and writers."""

from voxprop.volume.core import Volume, as_volume
from voxprop.volume.loading import load

__all__ = ["Volume", "as_volume", "load"]
