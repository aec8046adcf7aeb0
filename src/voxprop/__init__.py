"""Effective properties of porous and multiphase materials from segmented images."""

import lazy_loader

# The names of __init__.pyi are imported on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
