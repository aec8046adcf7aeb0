"""How closely `design` meets its goals, and its CPU time in default solves at 80³.

Run with OMP_NUM_THREADS=1. An argument is the seed of the targets; the method was tuned on seed 1.
"""

import sys
import tempfile
import time
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import trimesh
from scipy import ndimage

import voxprop
from voxprop.morphology.connectivity import is_one_network, pieces
from voxprop.physics.elasticity.bounds import hashin_shtrikman
from voxprop.physics.elasticity.materials import VOID
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.volume.writing import save

SEED, TARGETS = int(sys.argv[1]) if sys.argv[1:] else 2027, 10
FAMILIES = [
    "rtp",
    "voronoi",
    "spline",
    "tpms",
    "spheres",
    "boxes",
    "creased",
    "cubic",
    "diamond",
    "zeolite",
]
SOLID = voxprop.Isotropic(70, 0.33)
PHASES = {1: SOLID}
BALL = ndimage.generate_binary_structure(3, 2)  # 3 voxels across


def timed(function, *args, **options):
    start = time.process_time()
    return function(*args, threads=1, **options), time.process_time() - start


def cells():
    """The families in turn, of which those cells count that have 20 to 80% solid."""
    for index, family in zip(count(), cycle(FAMILIES)):
        if 0.2 <= (cell := voxprop.generate(family, size=32, seed=SEED, index=index)).mean() <= 0.8:
            yield family, cell


def checks(result):
    """Whether the ball sweeps the whole solid, and how far the STL is off on a finer grid."""
    labels = result.volume.labels
    centres = ndimage.grey_erosion(labels, footprint=BALL, mode="wrap")
    path = pieces(centres > 0, corners=True).percolating()
    swept = ndimage.grey_dilation(path.astype(np.uint8), footprint=BALL, mode="wrap")
    with tempfile.TemporaryDirectory() as folder:
        save(result.volume, file := Path(folder) / "cell.stl")
        watertight = trimesh.load_mesh(file).is_watertight
        back = voxprop.stiffness(file, PHASES, size=3 * len(labels), tol=3e-3, threads=1)
    distance = float(relative_error(back.matrix, result.matrix))
    return {
        "one network": is_one_network(labels > 0),
        "one piece in the cell": ndimage.label(labels)[1] == 1,
        "swept by the ball": np.array_equal(swept, labels),
        "watertight STL": watertight,
        "read as a periodic cell": back.boundary == "periodic",
        "within its resolution uncertainty": distance <= result.uncertainty["resolution"],
    }, distance


voxprop.design(PHASES, size=16, target=0.3 * SOLID.matrix)  # loads the kernels
large = [voxprop.generate("rtp", size=80, seed=SEED, index=index) for index in range(6)]
unit = np.median([timed(voxprop.stiffness, cell, PHASES)[1] for cell in large][1:])
print(f"A default solve of an rtp cell at 80³ takes {unit:.2f} s, in the median of 5.\n")

print("| family | solid | designed | error | starts | seconds | solves |" + "\n" + "|---" * 7 + "|")
results, times = [], []
for family, cell in islice(cells(), TARGETS):
    target = voxprop.stiffness(cell, PHASES, boundary="periodic", threads=1).matrix
    result, seconds = timed(voxprop.design, PHASES, size=32, target=target)
    results.append(result)
    times.append(seconds)
    print(
        f"| {family} | {cell.mean():.2f} | {result.solid_fraction:.2f} | {result.target_error:.2%} "
        f"| {result.search['starts']} | {seconds:.1f} | {seconds / unit:.1f} |",
        flush=True,
    )
errors = [result.target_error for result in results]
print(f"\nError: median {np.median(errors):.2%}, worst {max(errors):.2%}.")
print(f"Time: median {np.median(times) / unit:.1f} solves, longest {max(times) / unit:.1f}.")

auxetic, seconds = timed(voxprop.design, PHASES, target=voxprop.Isotropic(2.8, -0.3).matrix)
ratios = [value for name, value in auxetic.quantities.items() if name.startswith("nu_")]
print(
    f"Isotropic with nu = -0.3 and 4% of the solid's E: error {auxetic.target_error:.2%}, ratios "
    f"{min(ratios):.3f} to {max(ratios):.3f}, in {seconds:.1f} s ({seconds / unit:.1f} solves)."
)
aim = {"objective": "K_hill", "where": "solid_fraction<=0.3"}
bulk, seconds = timed(voxprop.design, PHASES, size=48, **aim)
bound = hashin_shtrikman({0: 0.7, 1: 0.3}, {0: VOID, 1: SOLID})["K"][1]
print(
    f"Bulk modulus at 48³ and {bulk.solid_fraction:.2%} solid: {bulk.K_hill / bound:.1%} of the "
    f"Hashin-Shtrikman bound, in {seconds:.1f} s ({seconds / unit:.1f} solves)."
)

passed, distances = zip(*map(checks, [*results, auxetic, bulk]), strict=True)
for name in passed[0]:
    print(f"{name}: {sum(each[name] for each in passed)} of {len(passed)}.")
print(
    f"Read at three times the size, the STL is {np.median(distances):.2%} off in the median, and "
    f"{max(distances):.2%} at most."
)
