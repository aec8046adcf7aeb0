"""The solid phases of a volume, as the finite elements take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.phases import phase_numbers

# The weight of the hourglass modes. docs/stiffness.md has the refinement study behind `blended`.
ELEMENTS = {"blended": 0.5, "hex8": 1.0}
# Single precision cannot follow a load through a phase this much softer than the stiffest.
CONTRAST_LIMIT = 1e-6


def solid_phases(
    labels: np.ndarray, materials: Mapping[int, Isotropic]
) -> tuple[np.ndarray, list[Isotropic]]:
    """Each voxel's phase, and the distinct solids. Phase 0 is void, and the solids follow."""
    solids = list(dict.fromkeys(material for material in materials.values() if material.E))
    by_label = {label: solids.index(m) + 1 if m.E else 0 for label, m in materials.items()}
    # Plane by plane, since a look-up takes eight bytes a voxel.
    return np.array([phase_numbers(plane, by_label) for plane in labels]), solids


@dataclass(frozen=True, eq=False)
class Moduli:
    """`lame` has lambda and mu of each phase, shape (2, phases), over the largest mu, `unit`."""

    lame: np.ndarray
    unit: float

    @staticmethod
    def of(solids: Sequence[Isotropic]) -> "Moduli":
        table = np.array([(0.0, 0.0), *(solid.lame for solid in solids)]).T
        unit = float(table[1].max())
        return Moduli((table / unit).astype(np.float32), unit)

    @property
    def bulk(self) -> np.ndarray:
        return self.lame[0] + 2 / 3 * self.lame[1]

    @property
    def firm(self) -> np.ndarray:
        """Which phases can carry a load."""
        return self.lame[1] >= CONTRAST_LIMIT

    @property
    def softest(self) -> float:
        """The least bulk or shear modulus of a firm phase, over the largest of its kind."""
        return float(np.minimum(self.bulk / self.bulk.max(), self.lame[1])[self.firm].min())


def too_soft() -> InputError:
    return InputError(
        f"the load must pass through a phase over {1 / CONTRAST_LIMIT:,.0f} times softer "
        "than the stiffest; make that phase void, or stiffer"
    )
