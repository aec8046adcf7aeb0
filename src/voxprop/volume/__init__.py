"""The Volume type, readers and writers."""

from voxprop.volume.core import Volume, as_volume

__all__ = ["Volume", "as_volume"]
