"""The default stiffness of one open-cell foam at solid fractions from 3% to 90%, on one thread.

Times are CPU seconds, the best of several runs, with kernels compiled and transforms planned.
"""

import time

import numpy as np
from scipy.spatial import cKDTree

import voxprop

SOLID = {1: voxprop.Isotropic(70, 0.33)}
FRACTIONS = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9)


def foams(size, cells=30, seed=0):
    """From a solid fraction to struts along the edges of a periodic Voronoi tessellation."""
    centres = np.random.default_rng(seed).uniform(0, size, (cells, 3))
    voxels = np.indices((size,) * 3).reshape(3, -1).T + 0.5
    distances = cKDTree(centres, boxsize=size).query(voxels, 3)[0]
    depth = (distances[:, 2] - distances[:, 0]).reshape((size,) * 3)
    return lambda fraction: (depth < np.quantile(depth, fraction)).astype(np.uint8)


def timed(labels):
    start = time.process_time()
    result = voxprop.stiffness(labels, SOLID, boundary="periodic", threads=1)
    return time.process_time() - start, result


if __name__ == "__main__":
    foam = foams(96)
    runs = [[timed(foam(fraction)) for fraction in FRACTIONS] for _ in range(3)]
    best = np.min([[seconds for seconds, _ in run] for run in runs], 0)
    for fraction, seconds, (_, result) in zip(FRACTIONS, best, runs[0], strict=True):
        ratio = seconds / best[FRACTIONS.index(0.6)]
        print(
            f"96³, {fraction:3.0%} solid: {seconds:.2f} s, {ratio:.2f} "
            f"times that of 60%; {result.preconditioner}, {sum(result.steps)} steps"
        )
