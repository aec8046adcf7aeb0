"""The elastic solver against FANS and its own transforms; threads, memory and scaling.

Six load cases of an RTP structure, void at 1%, `hex8`, the default tolerance. Run it alone on the
machine. Times are the best of several runs, with kernels compiled and transforms planned.
"""

import math
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import fans
import numpy as np
import pyfftw
from scipy.ndimage import gaussian_filter

import voxprop
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.runtime.fourier import plan

PHASES = {0: voxprop.Isotropic(0.815, 0.39), 1: voxprop.Isotropic(81.5, 0.39)}


def structure(size):
    return voxprop.generate("rtp", size=size, seed=0, index=0, porosity=(0.38, 0.38))


def solve(labels, threads=1, tol=1e-3):
    options = {"boundary": "periodic", "element": "hex8", "threads": threads, "tol": tol}
    return voxprop.stiffness(labels, PHASES, **options)


def best(call, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def bare_transforms(size):
    """Seconds for one step's six real transforms, as whole 3D FFTW plans."""
    field = pyfftw.empty_aligned((3, size, size, size), np.float32)
    waves = pyfftw.empty_aligned((3, size, size, size // 2 + 1), np.complex64)
    forward, backward = plan(field, waves, (1, 2, 3)), plan(waves, field, (1, 2, 3), backward=True)
    field[:] = 0
    return best(lambda: (forward.execute(), backward.execute()), 50 if size < 100 else 5)


def speed():
    labels = structure(80)
    exact, result = solve(labels, tol=1e-6).matrix, solve(labels)
    error, steps = relative_error(result.matrix, exact), sum(result.steps)
    one, two = (best(lambda n=n: solve(labels, n), 9) for n in (1, 2))
    print(f"80³, {labels.mean():.0%} solid: {one:.2f} s, {steps} steps, error {error:.1e}")
    print(f"  {one / steps / bare_transforms(80):.2f} times its bare transforms")
    print(f"  two threads: {two:.2f} s, {one / two:.2f} times faster")

    start_up = fans.solve(labels[::10, ::10, ::10], PHASES, 0.1)[1]
    targets = [1e-3, error]
    for tolerance in 0.03 / 1.5 ** np.arange(20):
        matrix, seconds = fans.solve(labels, PHASES, tolerance)
        reached = relative_error(matrix, exact)
        while targets and reached <= targets[0]:
            seconds = min(seconds, fans.solve(labels, PHASES, tolerance)[1])
            print(
                f"  FANS to {targets.pop(0):.1e} (tolerance {tolerance:.2g}, error {reached:.1e}): "
                f"{seconds - start_up:.2f} s without start-up, "
                f"{(seconds - start_up) / one:.1f} times ours"
            )
        if not targets:
            break


def large(labels):
    """Seconds a step, and the peak memory of this whole process."""
    start = time.perf_counter()
    steps = sum(solve(labels).steps)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, steps, peak * (1 if sys.platform == "darwin" else 1024)


def scaling():
    first = None
    for size in 80, 128, 256:
        labels = structure(size)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            fresh.submit(solve, labels, 1, 0.5).result()
            runs = [fresh.submit(large, labels).result() for _ in range(5 if size < 100 else 1)]
        seconds, steps, peak = min(runs)
        unit = seconds / steps / (labels.size * math.log2(labels.size))
        first = first or unit
        print(
            f"{size}³: {seconds:.1f} s, {1e3 * seconds / steps:.1f} ms a step, "
            f"{unit / first:.2f} times n log n from 80³, {peak / labels.size:.0f} bytes a voxel"
        )


def awkward():
    """The cost of a step on prime edges, under mixed conditions and in 2D, beside smooth edges."""
    first = None
    for shape, boundary in [
        ((180, 210, 96), "periodic"),
        ((173, 211, 97), "periodic"),
        ((173, 211, 97), "mixed"),
        ((2048, 2048, 1), "periodic"),
        ((2048, 2048, 1), "mixed"),
    ]:
        field = gaussian_filter(np.random.default_rng(0).standard_normal(shape), 4, mode="wrap")
        labels = field < np.quantile(field, 0.8)
        run = partial(voxprop.stiffness, labels, PHASES, boundary=boundary, threads=1)
        steps = sum(run().steps)
        cost = best(run, 1) / steps / labels.size
        first = first or cost
        print(
            f"{shape}, {boundary}: {1e9 * cost:.0f} ns a voxel and step, {cost / first:.2f} times"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "scaling", "awkward"]:
        {"speed": speed, "scaling": scaling, "awkward": awkward}[part]()
