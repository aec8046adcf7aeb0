"""The error to expect from the voxel size, for a controlling throat of a given width.

It is not measured on the volume at hand. It is read from a refinement study on Berea sandstone,
whose table benchmarks/flow_refinement.py writes.
"""

import csv
from functools import cache
from pathlib import Path

from voxprop.physics.flow.grid import STEP_FRICTION

STUDY = Path(__file__).with_name("refinement.csv")
SOURCE = "a bound on the errors of a refinement study on Berea sandstone, at this throat's width"
# What the true walls are like, and the study's refinement that converges to them.
WALLS = {"smooth": "smooth", "stepped": "split"}


def expected_error(width: float, walls: str) -> float:
    """The relative error at a throat of `width` voxels, on the lowest curve above the study's.

    The curve falls as 1 / width, since a staircase misplaces a wall by a share of a voxel. The
    true `walls` are "smooth" ones that the voxels sample, or "stepped" just as the voxels are.
    """
    return _largest_product(WALLS[walls]) / width


@cache
def _largest_product(refinement: str) -> float:
    with STUDY.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["refinement"] == refinement]
    rows = [row for row in rows if row["error"] and float(row["step_friction"]) == STEP_FRICTION]
    return max(abs(float(row["error"])) * float(row["throat"]) for row in rows)
