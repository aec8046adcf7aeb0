"""The effective conductivity tensor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.physics.conduction.bounds import wiener_bounds
from voxprop.physics.conduction.homogenisation import homogenise
from voxprop.physics.conduction.network import Fields
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.physics.phases import assign_materials
from voxprop.properties.base import Options, measurement
from voxprop.properties.display import Bounds, Picture, Table, number_text
from voxprop.properties.options import Materials, boundary_option
from voxprop.properties.result import Result, absent_notes, boundary_row, solver_rows
from voxprop.properties.transport import flux_pictures, fluxes_and_potentials
from voxprop.runtime.progress import Progress
from voxprop.volume import Volume

CONVENTION = "flux = -K gradient, in the order x, y, z; in the unit of k"
_ENTRIES = ((0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1))


def conductor(k: float) -> float:
    """`k`, if it is a conductivity."""
    if not (isinstance(k, Real) and (k == 0 or 1e-30 <= k <= 1e30)):
        raise InputError(f"k={k} is no conductivity; give 0, or a number from 1e-30 to 1e30")
    return float(k)


CONDUCTING = Materials(conductor, 0.0, {"k": 80})


def assign_conductivities(labels: Iterable[int], phases: Mapping[int, float]) -> dict[int, float]:
    return assign_materials(labels, {label: conductor(k) for label, k in phases.items()}, 0.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Conductivity(Result):
    """Its quantities are `K_xx` to `K_xy`, and the principal values `K_1` >= `K_2` >= `K_3`.

    Attributes
    ----------
    matrix : ndarray, shape (3, 3)
        In the unit of `k`.
    phases, fractions : dict
        Each label's conductivity and volume fraction.
    steps, percolates : tuple
        For x, y and z: the iterations, and whether a conducting path runs along it.
    fields : dict of str to Fields
        The potential and flux under a unit gradient along each axis that was asked for.
    boundary, device : str
        What was used.
    """

    matrix: np.ndarray
    boundary: str
    phases: dict[int, float]
    fractions: dict[int, float]
    steps: tuple[int, ...]
    percolates: tuple[bool, ...]
    fields: dict[str, Fields]
    device: str

    def title(self) -> str:
        return "Effective conductivity"

    def roles(self) -> dict[int, str]:
        return {label: f"k={k:g}" if k else "insulator" for label, k in self.phases.items()}

    def method(self) -> dict[str, str]:
        solver = solver_rows(self, "finite volumes", sum(self.steps))
        return boundary_row(self) | solver | {"convention": CONVENTION}

    def tables(self) -> list[Table]:
        # Couplings far below their row's and column's diagonal are rounding, and are shown as 0.
        noise = 1e-6 * np.sqrt(abs(np.outer(self.matrix.diagonal(), self.matrix.diagonal())))
        shown = self.matrix * (abs(self.matrix) > noise)
        rows = [[name, *map(number_text, row)] for name, row in zip("xyz", shown, strict=True)]
        principal = ["principal values", *map(number_text, (self.K_1, self.K_2, self.K_3))]
        return [Table([["conductivity", *"xyz"], *rows]), Table([principal], header=False)]

    def details(self) -> dict[str, Any]:
        return {
            "phases": {label: {"k": k} for label, k in self.phases.items()},
            "conductivity": self.matrix,
            "principal_values": (self.K_1, self.K_2, self.K_3),
            "convention": CONVENTION,
            "source": "solver",
            "boundary": self.boundary,
            "boundary_requested": self.origin.options["boundary"],
            "device": self.device,
            "tol": self.origin.options["tol"],
            "steps": self.steps,
            "percolates": dict(zip("xyz", self.percolates, strict=True)),
        }

    def columns(self) -> dict[str, Any]:
        return {**self.quantities, "boundary": self.boundary}

    def targets(self) -> dict[str, float]:
        return {f"K{i + 1}{j + 1}": self.matrix[i, j] for i, j in sorted(_ENTRIES)}

    def headline(self) -> dict[str, float]:
        return {name: self.quantities[name] for name in ("K_xx", "K_yy", "K_zz")}

    def options_for_parts(self) -> dict[str, Any]:
        return {"boundary": "uniform" if self.boundary == "uniform" else "interior"}

    def pictures(self) -> list[Picture]:
        caption = "Each flux is under a unit fall of the potential per length along its axis."
        limits = dict.fromkeys(self.headline(), wiener_bounds(self.fractions, self.phases))
        return [*flux_pictures(self.fields, caption), Bounds({"Wiener": limits})]

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return fluxes_and_potentials(self.fields)


def _for_fields(volume: Volume, _: Options) -> Options:
    return {"fields": "".join(a for a, n in zip("xyz", volume.labels.shape, strict=True) if n > 1)}


@measurement(
    phases=CONDUCTING.option(),
    boundary=boundary_option(
        "uniform", more="; uniform sets uniform-gradient Dirichlet conditions"
    ),
    bytes_per_voxel=BYTES_A_VOXEL,
    for_fields=_for_fields,
    most_bytes_per_voxel=160,
)
def conductivity(
    volume: Volume,
    phases: Mapping[int, float],
    *,
    boundary: str = "auto",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Progress | None = None,
) -> Conductivity:
    """Solve for the effective conductivity, by homogenisation with cell-centred finite volumes.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        The labels.
    phases : dict of int to float
        Each label's conductivity `k`, in any unit. Label 0 insulates unless named.
    boundary : {"auto", "periodic", "interior", "uniform"}
        As for `stiffness`. `uniform` sets uniform-gradient Dirichlet conditions on every face.
    tol, threads, device, progress
        As for `stiffness`.
    fields : str
        The axes whose potential and flux are kept, as in "xz".

    Returns
    -------
    Conductivity
        In the unit of `k`.
    """
    fractions = volume.fractions()
    materials = assign_conductivities(fractions, phases)
    solved = homogenise(volume, materials, boundary, tol, threads or 1, device, fields, progress)
    quantities = {f"K_{'xyz'[i]}{'xyz'[j]}": float(solved.matrix[i, j]) for i, j in _ENTRIES}
    principal = np.linalg.eigvalsh(solved.matrix).clip(0)[::-1].tolist()
    quantities |= {f"K_{rank}": value for rank, value in enumerate(principal, 1)}
    return Conductivity(
        **vars(replace(solved, notes=solved.notes + absent_notes(phases, materials))),
        volume=volume,
        quantities=quantities,
        units=dict.fromkeys(quantities, "the unit of k"),
        phases=materials,
        fractions=fractions,
        device=device,
    )
