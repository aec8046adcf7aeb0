"""The sections of a measurement's page, with what each figure says in words and numbers."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from voxprop.properties.subvolumes import SMALLEST_EDGE, Parts
from voxprop.reporting import measurement
from voxprop.reporting.page import Section
from voxprop.volume.core import Volume

LARGE_ENOUGH = 0.05
_SIZE = "Is the sample large enough?"


def of_stiffness(matrix: np.ndarray) -> Section:
    text = (
        "The distance from the centre is the modulus along that direction, so an isotropic "
        "material gives a sphere. It is zero where the solid cannot carry a pull."
    )
    return Section("Young's modulus by direction", text, measurement.young_surface(matrix))


def of_bounds(values: Mapping[str, float], bounds: measurement.Bounds) -> Section:
    table = [["", "this volume", *bounds]]
    for name, value in values.items():
        spans = [ranges.get(name) for ranges in bounds.values()]
        if any(spans):
            cells = (" to ".join(map(_number, span)) if span else "" for span in spans)
            table.append([name, _number(value), *cells])
    text = "What any arrangement of these phases, in these fractions, could reach."
    return Section("Bounds", text, measurement.within_bounds(values, bounds), table)


def of_spread(volume: Volume, values: Mapping[str, float], parts: Sequence[Parts]) -> Section:
    if not parts:
        return Section(_SIZE, f"No edge has the {2 * SMALLEST_EDGE} voxels that a division needs.")
    largest = parts[-1]
    table = [["", "whole", "mean of the parts", "their range", "uncertainty of the whole"]]
    doubtful = []
    for name, whole in values.items():
        found = largest.values[name]
        if missing := int(np.isnan(found).sum()):
            cells = ["", f"none in {missing} of {len(found)}", "unknown"]
            doubtful += [name] * (math.isfinite(whole) or missing < len(found))
        else:
            # Parts that agree with each other but not with the whole are still too small.
            error = max(2 * largest.standard_error(name), abs(found.mean() - whole))
            share = error / abs(whole) if whole else math.inf if error else 0
            extent = f"{_number(found.min())} to {_number(found.max())}"
            cells = [_number(found.mean()), extent, f"{share:.1%}" if share < 1 else "over 100%"]
            doubtful += [name] * (not share <= LARGE_ENOUGH)
        table.append([name, _number(whole), *cells])
    verdict = (
        f"Probably not, for {', '.join(doubtful)}: the uncertainty is over {LARGE_ENOUGH:.0%} or "
        "unknown. Use a larger volume, or the mean of several."
        if doubtful
        else f"Yes, for {LARGE_ENOUGH:.0%} accuracy."
    )
    size = " × ".join(map(str, largest.shape))
    text = (
        f"{verdict} Each dot is a separate part of the volume, measured as a scan. The table is "
        f"for the largest, of {size} voxels. The uncertainty is twice "
        "their standard error, or the distance from their mean to the whole if that is more. It "
        "does not apply to the unit cell of a material that really repeats."
    )
    return Section(_SIZE, text, measurement.spread(values, parts, volume.labels.size), table)


def _number(value: float) -> str:
    return "none" if math.isnan(value) else "∞" if math.isinf(value) else f"{value:.4g}"
