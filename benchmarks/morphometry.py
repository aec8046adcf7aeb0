"""Local thickness against PoreSpy's default, on a 200³ crop of Berea and on one thread.

    python benchmarks/morphometry.py --scans FOLDER [--peer PYTHON] [--size 200] [--repeats 3]
    python benchmarks/morphometry.py --accuracy

FOLDER has berea.zip, and PYTHON is an interpreter with `pip install porespy`. Times are process
times, the best of the repeats, from the mask to the map, after a small run has compiled the code.
PoreSpy gives radii, rounded down to whole voxels; they are doubled here.

`--accuracy` measures spheres, tilted slabs and a field on ever coarser voxels instead.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def timed(function, mask, repeats):
    """The least seconds, and the mean thickness."""
    function(np.ascontiguousarray(mask[:40, :40, :40]))
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        thickness = function(mask)
        seconds.append(time.process_time() - start)
    return min(seconds), float(thickness[mask].mean())


def ours(mask):
    from voxprop.morphology.thickness import local_thickness
    from voxprop.morphology.walls import squared_radii
    from voxprop.runtime.threads import ThreadPool

    with ThreadPool(1) as pool:
        return local_thickness(squared_radii(mask, ~mask, (1, 1, 1), pool), (1, 1, 1), pool)


def as_peer(file, repeats):
    import porespy

    porespy.settings.ncores = 1
    seconds, radius = timed(porespy.filters.local_thickness, np.load(file), int(repeats))
    print(json.dumps([porespy.__version__, seconds, 2 * radius]))


def measured(mask, edges):
    """The area and the mean thickness, and the latter in the middle half of each edge."""
    import voxprop

    result = voxprop.morphometry(voxprop.Volume(mask, edges), 1, mask="none", fields=True)
    middle = result.phases[1].thickness_map[tuple(slice(n // 4, -n // 4) for n in mask.shape)]
    area = result.specific_surface * mask.size * np.prod(edges)
    return area, result.thickness_mean, middle[middle > 0].mean()


def centres(extent, edges):
    lines = (np.arange(round(extent / edge)) * edge for edge in edges)
    return np.stack(np.meshgrid(*(x - x.mean() for x in lines), indexing="ij"), axis=-1)


def section_area(normal, offset, side):
    """Of the plane normal · x = offset in a cube around the origin. No component is zero."""
    corners = np.array([*np.ndindex(2, 2, 2)])
    heights = offset - side * (corners - 0.5) @ abs(normal)
    return (-1) ** corners.sum(axis=1) @ heights.clip(0) ** 2 / (2 * abs(normal).prod())


def accuracy(count=40, side=60):
    from scipy import ndimage

    rng = np.random.default_rng(0)
    print(f"least and greatest error of {count}; lengths in the shortest voxel edge")
    for edges in (1, 1, 1), (1, 1, 2), (1, 1.5, 3):
        spheres, slabs = [], []
        for _ in range(count):
            radius, centre = rng.uniform(8, 14), rng.uniform(-1, 1, 3)
            ball = np.linalg.norm(centres(36, edges) - centre, axis=-1) < radius
            area, mean, _ = measured(ball, edges)
            spheres.append([100 * (area / (4 * np.pi * radius**2) - 1), mean - 2 * radius])
            normal, width = rng.normal(size=3), rng.uniform(3, 10)
            normal /= np.linalg.norm(normal)
            area, *means = measured(abs(centres(side, edges) @ normal) < width / 2, edges)
            exact = 2 * section_area(normal, width / 2, side)
            slabs.append([100 * (area / exact - 1), *np.subtract(means, width)])
        for name, errors in {"spheres": spheres, "slabs": slabs}.items():
            kinds = zip(
                ("area %", "thickness", "in the middle"), np.transpose(errors), strict=False
            )
            print(edges, name, *(f" {k} {e.min():+.2f} to {e.max():+.2f}" for k, e in kinds))

    field = ndimage.gaussian_filter(rng.normal(size=(216,) * 3), 9)
    fine = field > np.quantile(field, 0.8)
    for step in 1, 2, 4, 6, 8:
        area, mean, _ = measured(fine[(slice(step // 2, None, step),) * 3], (step,) * 3)
        print(f"field, every {step}: area {area:.0f}, thickness {mean:.2f}")


def main():
    import voxprop

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=Path)
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.accuracy:
        return accuracy()
    if not args.scans:
        parser.error("give --scans or --accuracy")
    labels = voxprop.load(args.scans / "berea.zip").labels[(slice(args.size),) * 3].copy()

    for name, mask in {"pores": labels == 0, "grains": labels != 0}.items():
        seconds, mean = timed(ours, mask, args.repeats)
        with TemporaryDirectory() as folder:
            np.save(file := Path(folder) / "mask.npy", mask)
            command = [args.peer, __file__, "peer", str(file), str(args.repeats)]
            output = subprocess.check_output(command, env=os.environ | {"NUMBA_NUM_THREADS": "1"})
        version, theirs, their_mean = json.loads(output.splitlines()[-1])
        print(f"Berea {args.size}³, local thickness of the {name}")
        print(f"  voxprop        {seconds:.2f} s, mean {mean:.2f} voxels")
        print(f"  PoreSpy {version:6} {theirs:.2f} s, mean {their_mean:.2f} voxels")
        print(f"  {theirs / seconds:.1f} times as fast")

    voxprop.morphometry(labels[:40, :40, :40], threads=1)
    start = time.process_time()
    voxprop.morphometry(labels, threads=1)
    print(f"all of morphometry, both phases: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    as_peer(*sys.argv[2:]) if sys.argv[1:2] == ["peer"] else main()
