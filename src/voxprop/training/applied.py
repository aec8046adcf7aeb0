"""A study's saved model, at the import path that the manual gives."""

from voxprop.prediction.study import StudyModel

__all__ = ["StudyModel"]
