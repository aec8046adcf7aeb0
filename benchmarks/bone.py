"""The compression test and the tensor of two trabecular bones, against ParOSol; scaling, threads.

    python benchmarks/bone.py trabecular | grey | scaling

$VOXPROP_SCANS has the bones, and $PAROSOL_PYTHON is a Python with `parosol-py`, which `scaling`
does without. Times are CPU seconds on one thread, the best of three for voxprop with its kernels
compiled. They include the set-up: voxprop's from the labels on, and that of ParOSol's native
program without its Python wrapper. Errors are in the force, against a solve to 1e-6.
"""

import os
import sys
import time
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import parosol
import tifffile
from scipy import ndimage

import voxprop

SCANS = Path(os.environ["VOXPROP_SCANS"])


def trabecular_bone():
    file = SCANS / "bone_trab1240.npz"
    return voxprop.load(file, dataset="labels", axes="zyx", voxel_size="0.0607mm"), 10_000


def grey_bone(halved):
    """A Gaussian of one voxel, the mean of eight if `halved`, and a threshold of 63."""
    with zipfile.ZipFile(SCANS / "bone_grey.zip") as archive:
        names = sorted(name for name in archive.namelist() if ".tif" in name)
        grey = np.array([tifffile.imread(archive.open(name)) for name in names], np.float32).T
    grey = ndimage.gaussian_filter(grey, 1)
    if halved:
        grey = grey.reshape(100, 2, 100, 2, 100, 2).mean((1, 3, 5))
    pieces = ndimage.label(grey > 63, np.ones((3, 3, 3)))[0]
    largest = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    return voxprop.Volume(largest, 0.039 if halved else 0.0195, "mm"), 18_000


def compress(volume, young, **options):
    bone = {1: voxprop.Isotropic(young, 0.3)}
    return voxprop.compress(volume, bone, unit="MPa", **{"threads": 1, **options})


def best(call, clock=time.process_time, repeats=3):
    seconds = []
    for _ in range(repeats):
        start, result = clock(), call()
        seconds.append(clock() - start)
    return min(seconds), result


def against_parosol(volume, young, tolerance):
    """Returns ParOSol's seconds. Its `tolerance` is one that leaves an error near 1e-3."""
    exact = compress(volume, young, tol=1e-6).force
    ours, result = best(lambda: compress(volume, young))
    peer = parosol.compress(volume.labels * float(young), 0.3, volume.voxel_size[0], tolerance)
    print(f"{volume.counts()[1]:,} elements, {exact:.3f} N")
    for name, seconds, steps, force, failure in (
        ("voxprop", ours, result.steps, result.force, result.failure_load),
        ("ParOSol", *(peer[key] for key in ("seconds", "steps", "force", "failure_load"))),
    ):
        error = force / exact - 1
        print(
            f"  {name}: {seconds:.2f} s, {steps} steps, error {error:.1e}, fails at {failure:.3f} N"
        )
    print(f"  {peer['seconds'] / ours:.0f} times faster")
    return peer["seconds"]


def trabecular():
    volume, young = trabecular_bone()
    peer = against_parosol(volume, young, 5e-5)
    bone = {1: voxprop.Isotropic(young, 0.3)}
    seconds, result = best(lambda: voxprop.stiffness(volume, bone, threads=1), repeats=2)
    print(
        f"the default tensor ({result.boundary}, {result.preconditioner}): {seconds:.2f} s, "
        f"{sum(result.steps)} steps, {seconds / peer:.2f} of ParOSol's one load"
    )


def grey():
    against_parosol(*grey_bone(halved=True), 1e-3)


def scaling():
    costs = []
    for halved in True, False:
        bone = grey_bone(halved)
        seconds, result = best(lambda bone=bone: compress(*bone))
        costs.append(seconds / (elements := bone[0].counts()[1]))
        print(f"{elements:,} elements: {seconds:.2f} s, {result.steps} steps")
    print(f"  {costs[1] / costs[0]:.2f} times the cost of an element")
    tracemalloc.start()
    compress(*bone)
    print(f"  {tracemalloc.get_traced_memory()[1] / elements:.0f} bytes an element at the peak")
    tracemalloc.stop()
    one, two = (best(lambda n=n: compress(*bone, threads=n), time.perf_counter)[0] for n in (1, 2))
    print(f"  two threads: {two:.2f} s on the clock, {one / two:.2f} times faster")


if __name__ == "__main__":
    {"trabecular": trabecular, "grey": grey, "scaling": scaling}[sys.argv[1]]()
