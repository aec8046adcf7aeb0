"""Voxel sizes and their units."""

import re
from collections.abc import Sequence

import numpy as np

from voxprop.errors import InputError

Edges = tuple[float, float, float]

METRES = {"Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
"""The length of each unit."""

_SPELLINGS = {unit.casefold(): unit for unit in METRES} | {
    "angstrom": "Å",
    "nanometer": "nm",
    "um": "µm",
    "micron": "µm",
    "microns": "µm",
    "micrometer": "µm",
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
}
_SPELLINGS |= {f"{name}s": unit for name, unit in _SPELLINGS.items() if name.endswith("meter")}
_SPELLINGS |= {name.replace("meter", "metre"): unit for name, unit in _SPELLINGS.items()}
_LENGTH = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d]*)\s*")
_EXAMPLES = 'give one or three positive lengths, as in `voxel_size="36nm"` or 1,1.5,2.5'


def as_edges(voxel_size: float | Sequence[float]) -> Edges:
    """Three positive, finite edge lengths, from one or three."""
    try:
        x, y, z = np.broadcast_to(np.asarray(voxel_size, float), 3).tolist()
    except (TypeError, ValueError):
        x = y = z = np.nan
    if not all(0 < edge < np.inf for edge in (x, y, z)):
        raise InputError(f"the voxel size is {voxel_size}; {_EXAMPLES}")
    return x, y, z


def as_unit(unit: str | None) -> str | None:
    """The key of METRES that a unit's name stands for."""
    if not unit:
        return None
    if unit.casefold() not in _SPELLINGS:
        raise InputError(
            f"{unit!r} is no known unit; give `voxel_size` in nm, um, mm, cm, m or angstrom"
        )
    return _SPELLINGS[unit.casefold()]


def in_one_unit(lengths: Sequence[tuple[float, str | None]]) -> tuple[Edges, str | None]:
    """One or three (length, unit) pairs in the last one's unit, which also fills in for None."""
    units = [as_unit(unit) for _, unit in lengths]
    if (last := units[-1]) is None:
        if any(units):
            raise InputError(
                "only part of the voxel size has a unit; end it with one, as in 1,1,2.5um"
            )
        return as_edges([length for length, _ in lengths]), None
    factors = [METRES[unit or last] / METRES[last] for unit in units]
    return as_edges([length * f for (length, _), f in zip(lengths, factors, strict=True)]), last


def from_bounding_box(ends: Sequence[float], shape: Sequence[int]) -> dict[str, float]:
    """Edges by axis from Amira's box, which runs from the first voxel's centre to the last's."""
    sides = [high - low for low, high in zip(ends[::2], ends[1::2], strict=True)]
    edges = {a: side / (n - 1) for a, side, n in zip("xyz", sides, shape, strict=False) if n > 1}
    # The ends have about six digits. One voxel has no two centres, and gets the first edge.
    return {axis: float(f"{edges.get(axis, next(iter(edges.values()), 1)):.7g}") for axis in "xyz"}


def parse_voxel_size(given: str | float | Sequence[float]) -> tuple[Edges, str | None]:
    """Edges and unit from numbers, or from text such as `36nm`, `1,1.5,2.5` or `1,1,2.5um`."""
    if not isinstance(given, str):
        return as_edges(given), None
    matches = [_LENGTH.fullmatch(part) for part in given.split(",")]
    if len(matches) not in (1, 3) or not all(matches):
        raise InputError(f"the voxel size {given!r} is not understood; {_EXAMPLES}")
    return in_one_unit([(float(match[1]), match[2]) for match in matches if match])
