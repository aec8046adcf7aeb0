"""A study's saved model, at the import path that the manual gives."""

from voxprop.prediction.saved import StudyModel

__all__ = ["StudyModel"]
