"""Topologically diverse structures, elongated along z (stiffness paper, section 2.3)."""

from pathlib import Path

import numpy as np

from voxprop.structures import td


def generate(*, size: int, seed: int, index: int, cif: str | Path | None = None) -> np.ndarray:
    """The td structure of the same arguments, halved along x and y and tiled back to its size."""
    return td.elongate(td.generate(size=size, seed=seed, index=index, cif=cif))
