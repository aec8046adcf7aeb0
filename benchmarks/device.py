"""The solvers on a device against the CPU's, in seconds of wall clock at equal accuracy.

    python benchmarks/device.py [--device cuda] [--size 128] [--threads N] [--repeats 3]

The volume is one RTP structure. The CPU runs at the default tolerance, and the device's is
tightened until its error is at most a tenth larger. Errors are against the CPU's result at 1e-5.
A time is the least of the repeats, after one run that plans the transforms, and includes the
set-up on the host and all copies.
"""

import argparse
import time
from functools import partial

import numpy as np
import torch

import voxprop
from voxprop.physics.devices import choose_device
from voxprop.runtime.threads import thread_count

ELASTIC = {0: voxprop.Isotropic(0.815, 0.39), 1: voxprop.Isotropic(81.5, 0.39)}
WORK = {
    "stiffness, periodic": partial(voxprop.stiffness, phases=ELASTIC, boundary="periodic"),
    "stiffness, interior": partial(voxprop.stiffness, phases=ELASTIC, boundary="interior"),
    "conductivity, periodic": partial(voxprop.conductivity, phases={1: 1}, boundary="periodic"),
    "conductivity, interior": partial(voxprop.conductivity, phases={1: 1}, boundary="interior"),
    "tortuosity": partial(voxprop.tortuosity, label=1),
}


def values_and_steps(result):
    if isinstance(result, voxprop.Tortuosity):
        return np.array([*result.factors.values()]), sum(result.steps.values())
    return result.matrix, sum(result.steps)


def measured(solve, exact, allowed, repeats):
    """The error, the steps and the seconds, at the loosest tolerance that is accurate enough."""
    for tol in 1e-3, 5e-4, 2e-4, 1e-4, 1e-5:
        values, steps = values_and_steps(solve(tol=tol))
        if (error := np.linalg.norm(values - exact) / np.linalg.norm(exact)) <= allowed:
            break
    else:
        raise SystemExit(f"the device is wrong: its error stays at {error:.1e}")
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        solve(tol=tol)  # the result is on the host, so the device has finished
        seconds.append(time.perf_counter() - start)
    return error, steps, min(seconds)


def main(args):
    device, threads = choose_device(args.device), thread_count(args.threads)
    on_gpu = device.startswith("cuda")
    labels = voxprop.generate("rtp", size=args.size, seed=0, index=0, porosity=(0.38, 0.38))
    name = torch.cuda.get_device_name(device) if on_gpu else device
    print(f"{args.size}³, {name}, PyTorch {torch.__version__}, threads of the CPU: {threads}\n")
    print("| work | error: cpu | device | steps: cpu | device | seconds: cpu | device ", end="")
    print("| times faster | bytes a voxel on the GPU |\n|---" + "|--:" * 8 + "|")
    for work, function in WORK.items():
        solve = partial(function, labels, threads=threads)
        exact = values_and_steps(solve(tol=1e-5))[0]
        error, steps, seconds = measured(solve, exact, np.inf, args.repeats)
        if on_gpu:
            torch.cuda.reset_peak_memory_stats(device)
        allowed = 1.1 * error + 1e-6  # the last for single precision
        ours = measured(partial(solve, device=device), exact, allowed, args.repeats)
        peak = f"{torch.cuda.max_memory_allocated(device) / labels.size:.0f}" if on_gpu else ""
        print(
            f"| {work} | {error:.1e} | {ours[0]:.1e} | {steps} | {ours[1]} | {seconds:.3f} "
            f"| {ours[2]:.3f} | {seconds / ours[2]:.2f} | {peak} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--threads", type=int, help="the CPU's (default: all cores)")
    parser.add_argument("--repeats", type=int, default=3)
    try:
        main(parser.parse_args())
    except voxprop.InputError as refusal:
        parser.exit(2, f"{refusal}\n")
