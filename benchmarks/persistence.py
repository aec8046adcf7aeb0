"""Persistence against gudhi and Cubical Ripser, on one thread. Needs `pip install cripser`.

    python benchmarks/persistence.py [--small 80] [--large 200] [--repeats 3]

Times are process times, the best of the repeats; the peers run once. Each peer's diagrams must
equal ours. Memory is the rise of the peak resident size in a fresh process, on top of the input.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cripser
import numpy as np
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from voxprop.descriptors import describe, tda
from voxprop.structures import generate
from voxprop.topology.distance import signed_distance
from voxprop.topology.persistence import persistence
from voxprop.topology.reference import gudhi_persistence


def timed(repeats, function, *arguments, **options):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments, **options)
        seconds.append(time.process_time() - start)
    return min(seconds), result


def require_equal(ours, theirs):
    for dimension, (mine, other) in enumerate(zip(ours, theirs[:3], strict=True)):
        other = other[other[:, 0] < other[:, 1]]
        if not np.array_equal(mine, other[np.lexsort(other.T[::-1])]):
            raise SystemExit(f"the diagrams differ in dimension {dimension}")


def against_gudhi(family, size, repeats):
    solid = generate(family, size=size, seed=0, index=0)
    cone = tda.filtration(solid)
    ours, diagrams = timed(repeats, persistence, cone, tda.PERIODIC)
    theirs, reference = timed(1, gudhi_persistence, cone, tda.PERIODIC)
    require_equal(diagrams, reference)
    whole, _ = timed(repeats, describe, solid, "tda")
    print(f"{family} {size}³, cone filtration, periodic in z, {sum(map(len, diagrams)):,} bars")
    print(f"  voxprop {ours:.3f} s, gudhi {theirs:.2f} s: {theirs / ours:.0f} times faster")
    print(f"  all of tda, seven directions, {whole:.2f} s: {whole / theirs:.2f} of gudhi's one")


def against_cripser(size, repeats):
    noise = np.random.default_rng(0).standard_normal((size,) * 3)
    distance = signed_distance(gaussian_filter(noise, 4, mode="wrap") > 0)
    ours, diagrams = timed(repeats, persistence, distance)
    periodic, _ = timed(repeats, persistence, distance, True)
    print(f"Gaussian field {size}³, signed distance, {sum(map(len, diagrams)):,} bars")
    theirs, table = timed(1, cripser.computePH_T, distance, maxdim=2)
    table[table[:, 2] > 1e300, 2] = np.inf
    require_equal(diagrams, [table[table[:, 0] == dimension, 1:3] for dimension in range(3)])
    print(f"  voxprop {ours:.2f} s (all axes periodic: {periodic:.2f} s)")
    print(f"  cripser, voxels as top cells, {theirs:.2f} s: {theirs / ours:.1f} times faster")
    theirs, _ = timed(1, cripser.computePH, distance, maxdim=2)
    print(f"  cripser, voxels as vertices, {theirs:.2f} s: {theirs / ours:.1f} times faster")
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        np.save(file := Path(folder, "distance.npy"), distance)
        print(f"  peak memory {pool.submit(bytes_per_voxel, file).result():.0f} bytes a voxel")


def bytes_per_voxel(file):
    """Linux only: it reads the process's own status."""

    def resident(key):
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.split(f"{key}:")[1].split()[0])

    values = np.load(file)
    persistence(values[:8, :8, :8])
    before = resident("VmRSS")
    persistence(values)
    return (resident("VmHWM") - before) / values.size


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", type=int, default=80, help="edge of the cone filtrations")
    parser.add_argument("--large", type=int, default=200, help="edge of the signed distance")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with threadpool_limits(1):
        describe(np.random.default_rng(0).random((16, 16, 16)) < 0.5, "tda")  # Loads the kernels.
        for family in ("rtp", "voronoi"):
            against_gudhi(family, args.small, args.repeats)
        against_cripser(args.large, args.repeats)


if __name__ == "__main__":
    main()
