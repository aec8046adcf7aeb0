"""Relative permeabilities and the resistivity index: the solvers on each fluid's voxels."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from voxprop.errors import InputError
from voxprop.properties.display import Curve
from voxprop.properties.options import TOLERANCES
from voxprop.properties.permeability import permeability
from voxprop.properties.result import Result
from voxprop.properties.sample import settled
from voxprop.properties.tortuosity import tortuosity
from voxprop.runtime.progress import Progress, part_of
from voxprop.volume import Volume


def evenly_spaced(saturation: np.ndarray, points: int) -> np.ndarray:
    """The places in a falling curve nearest to so many even steps from 1, which is left out."""
    free = np.ones(len(saturation), bool)
    for aim in np.linspace(saturation.min(initial=1), 1, points)[: min(points - 1, len(free))]:
        free[np.where(free, abs(saturation - aim), np.inf).argmin()] = False
    return np.flatnonzero(~free)


@dataclass(frozen=True, eq=False)
class Stages:
    """Points of a drainage curve. At the first the pores are full, and at the last drained."""

    volume: Volume
    pore: np.ndarray
    entry: np.ndarray
    diameter: np.ndarray
    saturation: np.ndarray

    @classmethod
    def of(
        cls,
        volume: Volume,
        pore: np.ndarray,
        entry: np.ndarray,
        diameter: np.ndarray,
        saturation: np.ndarray,
        points: int,
    ) -> Self:
        at = evenly_spaced(saturation, points)
        return cls(
            volume, pore, entry, np.append(np.inf, diameter[at]), np.append(1, saturation[at])
        )

    def solved(
        self,
        axis: str,
        flow: bool,
        conduction: bool,
        tol: float,
        threads: int | None,
        progress: Progress | None,
    ) -> tuple[dict[str, np.ndarray], float]:
        """The columns of `Drainage.relative`, and the largest error of a ratio."""
        options = {"axes": axis, "tol": max(tol / 2, TOLERANCES[0]), "threads": threads}
        errors: list[float] = []
        inner = self.diameter[1:-1]
        solves = flow * (1 + 2 * len(inner)) + conduction * (1 + len(inner))

        def carried(solver: Callable[..., Result], name: str, fluid: np.ndarray) -> float:
            bare = Volume(fluid, self.volume.voxel_size, segmented=True)
            scan = {"boundary": "mixed"} if solver is permeability else {}
            step = part_of(progress, len(errors), solves)
            result = solver(settled(bare, np.array(True)), 1, **options, **scan, progress=step)
            errors.append(result.error)
            return result.quantities[name]

        def wetting(solver: Callable[..., Result], name: str) -> tuple[np.ndarray, float]:
            if not (full := carried(solver, name, self.pore)):
                raise InputError(
                    f"the pores do not percolate along {axis}, so nothing flows; choose another "
                    "`axis`, or leave out `relative_permeability` and `resistivity`"
                )
            left = [carried(solver, name, self.pore & (self.entry < size)) for size in inner]
            # Less fluid carries less, so any rise is the solver's error.
            return np.minimum.accumulate([full, *left, 0]) / full, full

        found = {"saturation": self.saturation}
        if flow:
            found["k_wetting"], full = wetting(permeability, name := f"k_{2 * axis}")
            entered = [carried(permeability, name, self.entry >= size) for size in inner]
            found["k_nonwetting"] = np.minimum.accumulate([0, *entered, full][::-1])[::-1] / full
        if conduction:
            with np.errstate(divide="ignore"):
                found["resistivity_index"] = 1 / wetting(tortuosity, f"D_{axis}")[0]
        return found, min(2 * max(errors), tol)


def last_percolating(relative: Mapping[str, np.ndarray]) -> float:
    """The lowest of the saturations at which the wetting fluid carries anything."""
    flow = "k_wetting" in relative
    carried = relative["k_wetting"] if flow else 1 / relative["resistivity_index"]
    return float(relative["saturation"][carried > 0].min())


def archie_exponent(relative: Mapping[str, np.ndarray]) -> float:
    """n of index = saturation^-n, by least squares on the logarithms of the finite points."""
    used = np.isfinite(relative["resistivity_index"]) & (relative["saturation"] < 1)
    x, y = (np.log(relative[name][used]) for name in ("saturation", "resistivity_index"))
    return float(-x @ y / (x @ x)) if used.any() else math.nan


def curve(relative: Mapping[str, np.ndarray]) -> Curve:
    ordinates = [("k_wetting", "k_nonwetting"), ("resistivity_index",)]
    panels = [("saturation", *names) for names in ordinates if names[0] in relative]
    caption = (
        "Each fluid flows in its own voxels, as if the other were solid, and only the wetting one "
        "conducts. Films thinner than a voxel carry nothing."
    )
    return Curve("relative", "Two fluids", caption, relative, {}, panels, ["resistivity_index"])
