"""The solid phases of a volume as the finite elements take them, and the options of a solve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.elasticity import graded
from voxprop.physics.elasticity.laws import ANISOTROPIC, FIBRE, ISOTROPIC
from voxprop.physics.elasticity.materials import Isotropic, TransverselyIsotropic
from voxprop.physics.elasticity.medium import Constitution, Medium
from voxprop.physics.elasticity.tensors import (
    SHEARING,
    SWELLING,
    isotropic_bounds,
    rotate,
    voigt_average,
)
from voxprop.physics.phases import phase_numbers, unit_directions
from voxprop.runtime.progress import Progress
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.core import Volume

# The weight of the hourglass modes. benchmarks/refinement.md has the study behind `blended`.
ELEMENTS = {"blended": 0.5, "selective": 1.0, "hex8": 1.0}
# The most lambda, over mu, that acts on the hourglass modes of all but `hex8`. It is nu = 0.4.
LOCKING = 4
# Single precision cannot follow a load through a phase this much softer than the stiffest.
CONTRAST_LIMIT = 1e-6
# A fluid's shear modulus in a solve, over that of the softest solid times its fraction squared,
# which is about the dry frame's. With less, the last 0.1% takes ten times the steps.
FLUID_TRACE = 1e-4


@dataclass(frozen=True)
class Settings:
    """How to solve. These are the arguments of `stiffness` and `compress` of the same names."""

    element: str
    tol: float
    threads: int
    progress: Progress
    device: str = "cpu"
    scheme: str = "fem"

    def pool(self, voxels: int) -> ThreadPool:
        """A thread pays for itself from some 50,000 voxels on."""
        return ThreadPool(min(self.threads, 1 + voxels // 50_000))


def solid_phases(
    labels: np.ndarray, materials: Mapping[int, Any], pool: ThreadPool
) -> tuple[np.ndarray, list[Any]]:
    """Each voxel's phase, and the distinct solids. Phase 0 is void, and the solids follow."""
    numbers: dict[Any, int] = {}
    by_label = {
        label: 0 if material.is_void else numbers.setdefault(material, len(numbers) + 1)
        for label, material in materials.items()
    }
    phase = np.empty(labels.shape, np.min_scalar_type(len(numbers)))

    def look_up(_: int, start: int, stop: int) -> None:
        planes = max(1, 2**16 // labels[0].size)  # since a look-up takes eight bytes a voxel
        for x in range(start, stop, planes):
            slab = slice(x, min(x + planes, stop))
            phase[slab] = phase_numbers(labels[slab], by_label)

    pool.share(len(labels), look_up)
    return phase, list(numbers)


def excess_bulk(matrices: np.ndarray) -> np.ndarray:
    """The part of each stiffness's bulk modulus that would lock the elements: lambda - 4 mu.

    In general it is of Reuss's bulk modulus and Voigt's shear modulus, so the rest stays definite.
    """
    bulk = 1 / (np.linalg.solve(matrices, SWELLING[0]) @ SWELLING[0])
    excess = bulk - (LOCKING + 2 / 3) * voigt_average(matrices)[1]
    return np.where(excess > 1e-9 * bulk, excess, 0)


@dataclass(frozen=True, eq=False)
class Moduli:
    """The law and the table of some solids, in units of the largest shear modulus, `unit`.

    `bearing` says which phases can carry any load, as fluids cannot. `softest` is the least
    stiffness of those, over that of the reference medium.
    """

    materials: Constitution
    unit: float
    bearing: np.ndarray
    softest: float

    @staticmethod
    def of(
        solids: Sequence[Any],
        element: str = "hex8",
        turn: np.ndarray | None = None,
        directed: bool = False,
        frame: float = 1.0,
    ) -> "Moduli":
        """`turn` takes the sample's axes to the grid's. If `directed`, each voxel has a fibre.

        `frame` is the volume fraction of all but fluids and voids.
        """
        matrices, fluid = np.array([solid.matrix for solid in solids]), _fluids(solids)
        if fluid.any() and not fluid.all():
            bulk, shear = voigt_average(matrices)
            trace = FLUID_TRACE * shear[~fluid].min() * frame**2 / bulk[fluid, None, None]
            matrices[fluid] = bulk[fluid, None, None] * (
                SWELLING + trace.clip(1e-9, 0.01) * SHEARING
            )
        excess = excess_bulk(matrices) * (element != "hex8")
        rest = matrices - np.multiply.outer(excess, SWELLING)
        if all(isinstance(solid, Isotropic) for solid in solids):
            law, table = ISOTROPIC, rest[:, [0, 3], [1, 3]]
            lower = upper = table.T
        else:
            lower, upper = isotropic_bounds(rest)
            turned = rest if turn is None else rotate(rest, turn)
            law, table = ANISOTROPIC, turned[:, *np.triu_indices(6)]
        if directed:
            law, table = FIBRE, np.array([(*solid.spencer, 0, 0, 0) for solid in solids])
            table[:, 0] -= excess
            table[fluid, :2] = rest[fluid][:, [0, 3], [1, 3]]
            table = np.roll(table, 3, 1)
        unit = float(upper[1].max())

        def scaled(by_solid: np.ndarray) -> np.ndarray:
            return np.insert(by_solid / unit, 0, 0, -1).astype(np.float32)

        table, whole = scaled(np.vstack([table.T, excess])).T, upper + np.outer([1, 0], excess)
        # The shear modulus, and the bulk modulus of the hourglass modes and of the centre.
        least, most = (
            np.array([mu, lam + 2 / 3 * mu, lam + 2 / 3 * mu + excess])
            for lam, mu in (lower, upper)
        )
        bearing = (upper[1] >= CONTRAST_LIMIT * unit) & ~fluid
        softest = float((least / most.max(1)[:, None])[:, bearing].min(initial=1))
        materials = Constitution(law, table, scaled(whole), scaled(excess))
        return Moduli(materials, unit, np.r_[False, bearing], softest)

    @property
    def lame(self) -> np.ndarray:
        return self.materials.lame


@dataclass(frozen=True, eq=False)
class Solid:
    """The voxels' materials. Those of `phase` 0 are void, and the others number `materials` from 1.

    Attributes
    ----------
    directions : ndarray of shape (x, y, z, 3), or None
        The unit axes of the transversely isotropic phases.
    grading : graded.Grading or None
        How the voxels differ from their phases, if a modulus follows the grey value.
    """

    phase: np.ndarray
    materials: Sequence[Any]
    directions: np.ndarray | None = None
    grading: graded.Grading | None = None

    @staticmethod
    def of(volume: Volume, materials: Mapping[int, Any], pool: ThreadPool) -> "Solid":
        """`materials` has each label of the sample. What is outside it is void."""
        labels, mask = volume.labels, volume.mask
        if mask is not None:
            labels = np.where(mask, labels, labels[mask][0])
        phase, solids = solid_phases(labels, materials, pool)
        if mask is not None:
            phase *= mask
        if graded.is_graded(solids):
            phase, solids, grading = graded.in_levels(phase, solids, volume.grey, CONTRAST_LIMIT)
            return Solid(phase, solids, grading=grading)
        fibres = np.array([False, *(isinstance(m, TransverselyIsotropic) for m in solids)])
        if volume.directions is None or not fibres.any():
            return Solid(phase, solids)
        if not all(isinstance(m, Isotropic | TransverselyIsotropic) for m in solids):
            raise InputError(
                "a direction does not orient a cubic or general material; give the labels "
                "`orientations` in place of `directions`, or make that phase isotropic"
            )
        return Solid(phase, solids, unit_directions(volume.directions, fibres[phase]))

    @property
    def is_isotropic(self) -> bool:
        return all(isinstance(material, Isotropic) for material in self.materials)

    @property
    def has_fields(self) -> bool:
        return self.directions is not None or self.grading is not None

    def medium(
        self, voxel_size: Sequence[float], element: str, order: Sequence[int] = (0, 1, 2)
    ) -> tuple[Medium, Moduli]:
        """On a grid that has the sample's axes in this `order`."""
        order, fields, frame = list(order), None, 1.0
        if (fluid := _fluids(self.materials)).any():
            frame = float(np.r_[False, ~fluid][self.phase].mean())
        directed = self.directions is not None
        moduli = Moduli.of(self.materials, element, np.eye(3)[order], directed, frame)
        phase, edges = self.phase.transpose(order), [voxel_size[axis] for axis in order]
        if self.directions is not None:
            fields = self.directions.transpose(3, *order)[order]
        elif self.grading:
            columns = moduli.materials.table.T[: 2 + np.any(moduli.materials.excess)]
            fields = columns[:, phase] * self.grading.share.transpose(order)
            moduli = replace(moduli, softest=Moduli.of(self.grading.typical, element).softest)
        return Medium(phase, moduli.materials, edges, ELEMENTS[element], fields), moduli


def _fluids(materials: Sequence[Any]) -> np.ndarray:
    return np.array([isinstance(each, Isotropic) and each.is_fluid for each in materials], bool)


def too_soft() -> InputError:
    return InputError(
        f"the load must pass through a fluid, or a phase over {1 / CONTRAST_LIMIT:,.0f} times "
        "softer than the stiffest; make that phase void, or stiffer in shear"
    )
