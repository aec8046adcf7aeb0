"""The eight measurements of a three-phase electrode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from voxprop.errors import InputError
from voxprop.morphology.connectivity import Pieces
from voxprop.morphology.faces import joining_faces, reaching_face, reaching_faces
from voxprop.morphology.grains import mean_diameter
from voxprop.morphology.triple_lines import CUT_OFF, LINE_PASSES, triple_line_lengths
from voxprop.physics.conduction.network import Fields
from voxprop.physics.conduction.request import BYTES_A_VOXEL
from voxprop.physics.devices import running_on
from voxprop.physics.phases import listed
from voxprop.physics.transport import Options, pool_for
from voxprop.properties import tortuosity
from voxprop.properties.base import Property, measurement
from voxprop.properties.display import Picture, Table, number_text
from voxprop.properties.options import Option
from voxprop.properties.resolution import conduction_margin
from voxprop.properties.result import Origin, Result, solver_rows
from voxprop.properties.tortuosity import Tortuosity
from voxprop.properties.transport import SURFACE, SURFACES, flux_pictures, fluxes_and_potentials
from voxprop.runtime.progress import Progress
from voxprop.volume.core import Volume
from voxprop.volume.loading import in_memory
from voxprop.volume.spacing import METRES

PHASES = ("ni", "ysz", "pore")
FACES = ("x-", "x+", "y-", "y+", "z-", "z+")
SPECK = 3  # voxels
UNITS = {
    **{f"d_{phase}": "µm" for phase in PHASES},
    **{f"tau_{phase}": "" for phase in PHASES},
    "tpb": "µm⁻²",
    "tpb_active": "µm⁻²",
}
ESTIMATORS = {
    "d": "mean equivalent diameter of the grains of a distance-map watershed, by number",
    "tau": f"mean over the three axes; {tortuosity.CONVENTION}",
    "tpb": "length of the smoothed voxel edges at which all three phases meet, per volume",
    "tpb_active": "the same, between connected voxels only",
    "connected": "share of a phase that reaches any outer face through shared voxel faces",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Electrode(Result):
    """Its quantities are those of `UNITS`; `ESTIMATORS` says how each is found.

    A phase that is blocked along any axis has infinite tortuosity. So has one that is missing,
    whose diameter and connected share are NaN.

    Attributes
    ----------
    labels, fractions, connected, tortuosity : dict
        By the phase's name: its label, its volume fraction, the share of it that is connected, and
        its `Tortuosity` if it occurs.
    """

    labels: dict[str, int]
    fractions: dict[str, float]
    connected: dict[str, float]
    tortuosity: dict[str, Tortuosity]
    surface: str
    device: str

    def roles(self) -> dict[int, str]:
        return {label: name for name, label in self.labels.items()}

    def method(self) -> dict[str, str]:
        steps = sum(sum(each.steps.values()) for each in self.tortuosity.values())
        solver = solver_rows(self, "finite volumes", steps)
        return {"boundary": tortuosity.BOUNDARY, "surface": SURFACES[self.surface], **solver}

    def _estimators(self) -> dict[str, str]:
        if not (face := self.origin.options["collector"]):
            return ESTIMATORS
        connected = f"share of ni or pore that reaches the face {face}, or of ysz the opposite one"
        return ESTIMATORS | {"connected": connected}

    def tables(self) -> list[Table]:
        lines = {
            "fraction": [*self.fractions.values()],
            "connected": [*self.connected.values()],
            "d (µm)": [self.quantities[f"d_{name}"] for name in PHASES],
            "tau": [self.quantities[f"tau_{name}"] for name in PHASES],
            **{f"  along {a}": [self._factors(name)[a] for name in PHASES] for a in "xyz"},
        }
        by_phase = [["", *PHASES], *([name, *map(number_text, row)] for name, row in lines.items())]
        tpb = [(name, f"{self.quantities[name]:.5g} µm⁻²") for name in ("tpb", "tpb_active")]
        estimators = Table([*self._estimators().items()], header=False)
        return [Table(by_phase), Table(tpb, header=False), estimators]

    def details(self) -> dict[str, Any]:
        shown = "collector", "line_passes", "raw_grains", "surface", "tol", "device"
        return {
            **self.quantities,
            **{name: self.origin.options[name] for name in shown},
            "source": "solver",
            "labels": self.labels,
            "phase_fractions": self.fractions,
            "connected_fractions": self.connected,
            "tortuosity": {name: self._factors(name) for name in PHASES},
            "units": self.units,
            "estimators": self._estimators(),
            "boundary": tortuosity.BOUNDARY,
        }

    def compared(self) -> dict[str, list[float]]:
        paths = {f"tau_{name}": [*t.diffusivity.values()] for name, t in self.tortuosity.items()}
        return {name: [value] for name, value in self.quantities.items()} | paths

    def pictures(self) -> list[Picture]:
        caption = "Each phase's own flux for D = 1, with its potential falling from 1 to 0 along x."
        return flux_pictures(self._along_x(), caption)

    def voxel_fields(self) -> dict[str, np.ndarray]:
        return fluxes_and_potentials(self._along_x())

    def _along_x(self) -> dict[str, Fields]:
        """The phases' fields as one, since no two share a voxel."""
        if not (found := [t.fields["x"] for t in self.tortuosity.values() if "x" in t.fields]):
            return {}
        potential = np.fmax.reduce([each.potential for each in found])
        return {"x": Fields(potential, np.sum([each.flux for each in found], axis=0))}

    def _factors(self, phase: str) -> dict[str, float]:
        solved = self.tortuosity.get(phase)
        return solved.factors if solved else dict.fromkeys("xyz", math.inf)


@measurement(
    ni=Option("the electronic conductor", int, metavar="LABEL"),
    ysz=Option("the ionic conductor", int, metavar="LABEL"),
    pore=Option("the pores", int, metavar="LABEL"),
    collector=Option(
        "the current collector's face, such as z+ for the last slice. Ni and pores then count as "
        "connected if they reach it, and YSZ the opposite face (default: any outer face)",
        choices=FACES,
    ),
    line_passes=Option("smoothing passes along the triple lines", int, metavar="N"),
    raw_grains=Option("find grains on the unsmoothed distance map, as the study does", bool),
    surface=SURFACE,
    bytes_per_voxel=BYTES_A_VOXEL,
    for_fields=lambda *_: {"fields": "x"},
    most_bytes_per_voxel=160,
    resolution=conduction_margin,
    use="flow",
    pores="pore",
)
def electrode(
    volume: Volume,
    *,
    ni: int,
    ysz: int,
    pore: int,
    voxel_size: str | None = None,
    collector: str | None = None,
    line_passes: int = LINE_PASSES,
    raw_grains: bool = False,
    surface: str = "smooth",
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Progress | None = None,
) -> Electrode:
    """Measure the grains, tortuosities and triple phase boundary of a fuel cell electrode.

    Parameters
    ----------
    volume : path, Volume or array of shape (x, y, z)
        A 3D image of three phases.
    ni, ysz, pore : int
        The labels of the electronic conductor, the ionic conductor and the pores.
    voxel_size : str, optional
        Such as "36nm". It is needed unless the volume has one with a unit.
    collector : {"x-", "x+", "y-", "y+", "z-", "z+"}, optional
        The face at the current collector and the gas channel: "z-" is the first slice along z, and
        "z+" the last. Ni and pores are connected if they reach it, and YSZ if it reaches the
        electrolyte at the opposite face. Without it any outer face will do, as in the paper.
    line_passes : int
        Passes of smoothing along the triple lines, from 1 to 10.
    raw_grains : bool
        Find the grains on the unsmoothed distance map, as the electrode study and its models do.
        That merges sintered grains that are under about 10 voxels wide.
    surface, tol, threads, device, fields, progress
        As for `tortuosity`.

    Returns
    -------
    Electrode
        Diameters in µm, and lengths of triple phase boundary in µm per µm³.
    """
    volume = in_memory(volume, voxel_size=voxel_size)
    labels, counts = dict(zip(PHASES, (ni, ysz, pore), strict=True)), volume.counts()
    _check(volume, list(labels.values()), list(counts))
    if line_passes not in range(1, 11):
        raise InputError(f"the lines cannot take {line_passes} passes; give 1 to 10")
    solving = Options(
        tol, device=device, fields=fields, progress=progress, smooth=surface == "smooth"
    )
    tortuosity.check_memory(volume, max(counts.values()), "xyz", solving, 3)
    edges = [edge * METRES[str(volume.unit)] / METRES["µm"] for edge in volume.voxel_size]

    bits = np.zeros(volume.labels.shape, np.uint8)
    values: dict[str, float] = {}
    connected, solved, notes = dict.fromkeys(PHASES, math.nan), {}, []
    for done, (name, label) in enumerate(labels.items()):
        if label not in counts:
            values |= {f"d_{name}": math.nan, f"tau_{name}": math.inf}
            notes.append(f"Label {label}, named as {name}, does not occur.")
            continue
        mask = volume.labels == label
        values[f"d_{name}"] = mean_diameter(mask, edges, raw_grains)
        if values[f"d_{name}"] < SPECK * max(edges):
            notes.append(
                f"The grains of {name} average under {SPECK} voxels, so specks decide d_{name} "
                "and inflate tpb; filter the image, or use a finer one."
            )
        with pool_for(volume, threads) as pool, running_on(device):
            part = replace(solving.part(done, 3), pool=pool)
            found = part.images.pieces(part.images.put(mask), False)
            reached = part.images.get(_connected(found, name, collector))
            joining = joining_faces(found)
            connected[name] = pool.count(reached) / counts[label]
            bits = pool.image(partial(_marked, 1 << done), bits, mask, reached, dtype=np.uint8)
            del mask, reached, found
            paths = tortuosity.of_paths(joining, volume, label, counts, "xyz", part)
        options: dict[str, Any] = {"label": label, "axes": "xyz", "tol": tol, "threads": threads}
        options |= {"surface": surface, "device": device, "fields": fields, "partial": None}
        solved[name] = replace(
            paths, origin=Origin(Property.of(tortuosity.tortuosity), options, None)
        )
        values[f"tau_{name}"] = sum(solved[name].factors.values()) / 3
        notes += solved[name].notes
    lengths = triple_line_lengths(bits, edges, line_passes)
    total, active = np.divide(lengths, bits.size * math.prod(edges))
    values |= {"tpb": float(total), "tpb_active": float(active)}
    return Electrode(
        volume=volume,
        quantities={name: values[name] for name in UNITS},
        units=UNITS,
        labels=labels,
        fractions={name: counts.get(label, 0) / bits.size for name, label in labels.items()},
        connected=connected,
        tortuosity=solved,
        error=max(result.error for result in solved.values()),
        notes=tuple(notes),
        surface=surface,
        device=device,
    )


def _marked(bit: int, bits: np.ndarray, mask: np.ndarray, reached: np.ndarray) -> np.ndarray:
    return bits | mask * np.uint8(bit) | (mask ^ reached) * np.uint8(CUT_OFF)


def _connected(found: Pieces, phase: str, collector: str | None) -> np.ndarray:
    if collector is None:
        return reaching_faces(found)
    axis, last = divmod(FACES.index(collector), 2)
    return reaching_face(found, axis, last=bool(last) != (phase == "ysz"))


def _check(volume: Volume, named: Sequence[int], present: Sequence[int]) -> None:
    if len(set(named)) < 3:
        raise InputError("two phases have the same label; give `ni`, `ysz` and `pore` one each")
    if other := [label for label in present if label not in named]:
        raise InputError(
            f"label {other[0]} is none of the three phases; the image has {listed(present)}, and "
            "`ni`, `ysz` and `pore` must name them all"
        )
    if min(volume.labels.shape) == 1:
        raise InputError("the image is one voxel thick; an electrode is measured on a 3D stack")
    if volume.unit is None:
        raise InputError(
            'the voxel size has no unit, and the results are in µm; give `voxel_size="36nm"`'
        )
