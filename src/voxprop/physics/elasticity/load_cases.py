"""The loads under which a volume is solved."""

from dataclasses import dataclass

import numpy as np

from voxprop.physics.elasticity.tensors import VOIGT


@dataclass(frozen=True, eq=False)
class LoadCase:
    """A mean `strain`, shape (6,), in Voigt order with engineering shear."""

    name: str
    strain: np.ndarray


UNIT_STRAINS = tuple(map(LoadCase, VOIGT, np.eye(6, dtype=np.float32)))
