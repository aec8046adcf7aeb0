"""DVC loads this before it composes params.yaml, which gives `dvc exp run` its resolvers."""

from pathlib import Path

from voxprop.pipeline import settings

settings.register(Path(__file__).parents[2])
