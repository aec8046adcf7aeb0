"""The eight measurements of a three-phase electrode."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.morphology.connectivity import pieces
from voxprop.morphology.faces import joining_faces, reaching_faces
from voxprop.morphology.grains import mean_diameter
from voxprop.morphology.triple_lines import CUT_OFF, LINE_PASSES, triple_line_lengths
from voxprop.physics.conduction.network import part_of
from voxprop.physics.devices import choose_device
from voxprop.properties import tortuosity
from voxprop.runtime.threads import thread_count
from voxprop.volume.core import Volume, as_volume
from voxprop.volume.spacing import METRES, parse_voxel_size

PHASES = ("ni", "ysz", "pore")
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


@dataclass(frozen=True, eq=False)
class Electrode:
    """Diameters in µm, and lengths of triple phase boundary in µm per µm³; see `ESTIMATORS`.

    A phase that is blocked along any axis has infinite tortuosity. So has one that is missing,
    whose diameter and connected share are NaN. `tortuosity` has the others' results by axis.
    """

    d_ni: float
    d_ysz: float
    d_pore: float
    tau_ni: float
    tau_ysz: float
    tau_pore: float
    tpb: float
    tpb_active: float
    fractions: dict[str, float]
    connected: dict[str, float]
    tortuosity: dict[str, tortuosity.Tortuosity]
    error: float
    shape: tuple[int, ...]
    notes: tuple[str, ...]
    device: str

    @property
    def quantities(self) -> dict[str, float]:
        """The eight measurements by name."""
        return {name: getattr(self, name) for name in UNITS}


def electrode(
    volume: Volume | ArrayLike,
    *,
    ni: int,
    ysz: int,
    pore: int,
    voxel_size: str | None = None,
    line_passes: int = LINE_PASSES,
    tol: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    fields: str = "",
    progress: Callable[[float], object] | None = None,
) -> Electrode:
    """Measure a 3D image whose three phases have the labels `ni`, `ysz` and `pore`.

    `voxel_size`, such as "36nm", is needed unless the volume has one with a unit. `line_passes`
    smooth the triple lines. `tol`, `threads`, `device` and `fields` are those of `tortuosity`.
    """
    volume, threads, device = as_volume(volume), thread_count(threads), choose_device(device)
    if voxel_size is not None:
        given, unit = parse_voxel_size(voxel_size)
        volume = replace(volume, voxel_size=given, unit=unit, segmented=True)
    labels, shares = dict(zip(PHASES, (ni, ysz, pore), strict=True)), volume.fractions()
    _check(volume, list(labels.values()), list(shares))
    if line_passes not in range(1, 11):
        raise InputError(f"the lines cannot take {line_passes} passes; give 1 to 10")
    tortuosity.check_request(volume, "xyz", tol, device, fields, phases=3)
    edges = [edge * METRES[str(volume.unit)] / METRES["µm"] for edge in volume.voxel_size]

    bits = np.zeros(volume.labels.shape, np.uint8)
    values: dict[str, float] = {}
    connected, solved, notes = dict.fromkeys(PHASES, math.nan), {}, []
    for done, (name, label) in enumerate(labels.items()):
        if label not in shares:
            values |= {f"d_{name}": math.nan, f"tau_{name}": math.inf}
            notes.append(f"Label {label}, named as {name}, does not occur.")
            continue
        mask = volume.labels == label
        values[f"d_{name}"] = mean_diameter(mask, edges)
        if values[f"d_{name}"] < SPECK * max(edges):
            notes.append(
                f"The grains of {name} average under {SPECK} voxels, so specks decide d_{name} "
                "and inflate tpb; filter the image, or use a finer one."
            )
        found = pieces(mask, periodic=False)
        reached, joining = reaching_faces(found), joining_faces(found)
        connected[name] = float(np.count_nonzero(reached) / np.count_nonzero(mask))
        bits |= mask * np.uint8(1 << done) | (mask ^ reached) * np.uint8(CUT_OFF)
        del mask, reached, found
        show = part_of(progress, done, 3)
        solved[name] = tortuosity.of_paths(
            joining, volume, label, "xyz", tol, threads, device, fields, show
        )
        values[f"tau_{name}"] = sum(solved[name].factors.values()) / 3
        notes += solved[name].notes
    lengths = triple_line_lengths(bits, edges, line_passes)
    total, active = np.divide(lengths, bits.size * math.prod(edges))
    return Electrode(
        **values,
        tpb=float(total),
        tpb_active=float(active),
        fractions={name: shares.get(label, 0.0) for name, label in labels.items()},
        connected=connected,
        tortuosity=solved,
        error=max(result.error for result in solved.values()),
        shape=bits.shape,
        notes=tuple(notes),
        device=device,
    )


def _check(volume: Volume, named: Sequence[int], present: Sequence[int]) -> None:
    if len(set(named)) < 3:
        raise InputError("two phases have the same label; give --ni, --ysz and --pore one each")
    if other := [label for label in present if label not in named]:
        listed = ", ".join(map(str, present[:8])) + (", ..." if len(present) > 8 else "")
        raise InputError(
            f"label {other[0]} is none of the three phases; the image has {listed}, and --ni, "
            "--ysz and --pore must name them all"
        )
    if min(volume.labels.shape) == 1:
        raise InputError("the image is one voxel thick; an electrode is measured on a 3D stack")
    if volume.unit is None:
        raise InputError(
            "the voxel size has no unit, and the results are in µm; give it as in --voxel-size 36nm"
        )
