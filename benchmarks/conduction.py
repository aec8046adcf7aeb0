"""The conduction solver against TauFactor, in processor seconds on equal threads.

    python benchmarks/conduction.py NMC_ELECTRODE.TIFF [--size N] [--alone]

Times one axis of the cathode's pores, then all eight measurements of a 200³ electrode against
TauFactor's three tortuosities (one axis a phase). Our tolerance is tightened until we are at least
as close to the converged value as TauFactor is. `--size` crops both; `--alone` times only ours.
The cathode's whole tensor under `mixed` is timed against `periodic`.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.ndimage import gaussian_filter

import voxprop


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def taufactor(mask, threads):
    """Along x, with its default stopping rule."""
    import taufactor
    import torch

    torch.set_num_threads(threads)

    def solve():
        solver = taufactor.Solver(mask.astype(np.uint8), device="cpu")
        solver.solve(verbose=False)
        return float(np.ravel(solver.tau)[0])

    return timed(solve)


def ours(labels, tol, threads):
    """The factor, the steps, the seconds, and the peak memory of this whole process."""
    options = {"axes": "x", "surface": "stepped", "tol": tol, "threads": threads}
    voxprop.tortuosity(labels[:32, :32, :32], 0, mask="none", **options)
    found, seconds = timed(voxprop.tortuosity, labels, 0, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        found.factors["x"],
        found.steps["x"],
        seconds,
        peak * (1 if sys.platform == "darwin" else 1024),
    )


def cathode(args):
    labels = voxprop.load(args.file).labels.T[: args.size, : args.size, : args.size].copy()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        exact = fresh.submit(ours, labels, 1e-6, args.threads).result()[0]
        allowed, their_seconds = 1e-3, None
        if not args.alone:
            tau, their_seconds = fresh.submit(taufactor, labels == 0, args.threads).result()
            allowed = max(abs(tau / exact - 1), 1e-6)
            print(f"TauFactor: tau {tau:.5f}, error {allowed:.1e}, {their_seconds:.1f} s")
        for tol in 1e-3, 1e-4, 1e-5, 1e-6:
            tau, steps, seconds, peak = fresh.submit(ours, labels, tol, args.threads).result()
            if (error := abs(tau / exact - 1)) <= allowed:
                break
    print(
        f"voxprop, {len(labels)}³ along z: tau {tau:.5f}, error {error:.1e}, {steps} steps, "
        f"{seconds:.2f} s, {peak / labels.size:.0f} bytes a voxel for the whole process"
        + (f", {their_seconds / seconds:.0f} times faster" if their_seconds else "")
    )


def boundaries(args):
    labels = voxprop.load(args.file).labels[: args.size, : args.size, : args.size]
    phases, seconds = {0: 1.0, 85: 0.1, 170: 0.0}, {}
    for boundary in "periodic", "mixed":
        options = {"boundary": boundary, "threads": args.threads}
        voxprop.conductivity(labels[:32, :32, :32], phases, mask="none", **options)
        found, seconds[boundary] = timed(voxprop.conductivity, labels, phases, **options)
        print(f"conductivity, {boundary}: {sum(found.steps)} steps, {seconds[boundary]:.2f} s")
    print(f"mixed costs {seconds['mixed'] / seconds['periodic']:.1f} times as much")


def electrode(args, size):
    """Three interwoven phases with grains of about an eighth of the edge."""
    noise = np.random.default_rng(0).standard_normal((3, size, size, size), np.float32)
    labels = gaussian_filter(noise, (0, *[size / 32] * 3)).argmax(axis=0).astype(np.uint8)
    options = {"ni": 0, "ysz": 1, "pore": 2, "voxel_size": "36nm", "threads": args.threads}
    options["surface"] = "stepped"  # as TauFactor solves
    voxprop.electrode(labels[:32, :32, :32], **options)
    print(f"eight measurements, {size}³: {timed(voxprop.electrode, labels, **options)[1]:.2f} s")
    if not args.alone:
        total = 0
        for phase in range(3):
            total += taufactor(labels == phase, args.threads)[1]
            print(f"TauFactor, {phase + 1} of its three tortuosities: {total:.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--size", type=int)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--alone", action="store_true")
    arguments = parser.parse_args()
    cathode(arguments)
    boundaries(arguments)
    electrode(arguments, min(arguments.size or 200, 200))
