"""The flow solver against the elastic one and two peers, in processor seconds on one thread.

    python benchmarks/flow.py CELL.npz [--peers PYTHON]
    python benchmarks/flow.py BEREA.ZIP --scan

The first times the periodic tensor of a cell whose pores are label 0, beside the stiffness of an
RTP cell of that size. PYTHON is that of an environment with peclet-flow and poromics. Each peer
solves one axis, and is counted three times. It is stopped, with hindsight, at the first step from
which it stays within 1e-3 of its own limit; so is voxprop, by the loosest `tol` that gets there.
The second solves one axis of a whole scan, and gives the peak memory of the process.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import voxprop

ERROR = 1e-3
PHASES = {0: voxprop.Isotropic(0.815, 0.39), 1: voxprop.Isotropic(81.5, 0.39)}
TIME_STEPS = 2, 4, 8  # of peclet-flow, whose speed depends on it; the best counts


def timed(function, *arguments, repeats=3, **options):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments, threads=1, **options)
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def ours(labels):
    """The seconds for a tensor whose diagonal is within ERROR."""
    exact = voxprop.permeability(labels, 0, boundary="periodic", tol=1e-6).matrix.diagonal()

    def solve(tol):
        found, seconds = timed(voxprop.permeability, labels, 0, boundary="periodic", tol=tol)
        error = abs(found.matrix.diagonal() / exact - 1).max()
        print(f"voxprop, tol {tol:g}: error {error:.1e}, steps {found.steps}, {seconds:.2f} s")
        return error, seconds

    default = solve(1e-3)[1]
    solid = voxprop.generate("rtp", size=len(labels), seed=0, index=0, porosity=(0.38, 0.38))
    stiffness = timed(voxprop.stiffness, solid, PHASES, boundary="periodic", element="hex8")[1]
    print(f"stiffness: {stiffness:.2f} s, so the tensor takes {default / stiffness:.2f} times that")
    for tol in 0.1, 0.03, 0.01, 0.003:
        error, seconds = solve(tol)
        if error <= ERROR:
            return seconds
    return default


def peer(python, name, file, limit, *options):
    """Three times its seconds for one axis; and whether it converged, or they are a lower bound."""
    command = [python, Path(__file__).with_name("flow_peers.py"), name, file, limit, *options]
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    rows = json.loads(output.splitlines()[-1])
    seconds, means = np.array(rows["steps"]).T
    # Two values that differ by twice the error cannot both be within it of the limit.
    outside = abs(means / means[-1] - 1) > (1 if rows["converged"] else 2) * ERROR
    reached = seconds[np.flatnonzero(outside).max(initial=-1) + rows["converged"]]
    return 3 * reached - 2 * rows["set-up"], rows["converged"]


def peers(python, labels, own):
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "pores.npy"), labels == 0)
        runs = [(f"peclet-flow, dt {dt}", "peclet", file, 20, dt) for dt in TIME_STEPS]
        for title, *arguments in [*runs, ("poromics", "poromics", file, 30)]:
            seconds, converged = peer(python, *arguments)
            over = "" if converged else "over "
            print(f"{title}: {over}{seconds:.1f} s, {over}{seconds / own:.1f} times voxprop's")


def scan(file):
    volume = voxprop.load(file)
    voxprop.permeability(volume.labels[:48, :48, :48], 0, boundary="mixed", mask="none")
    found, seconds = timed(voxprop.permeability, volume, 0, axes="x", repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(
        f"k_xx {found.k_xx:.5g} {found.unit}, throat {found.throats['x']:.1f} voxels, "
        f"{found.steps['x']} steps, {seconds:.0f} s, {peak / 1e9:.2f} GB: "
        f"{peak / volume.counts()[0]:.0f} bytes a pore voxel for the whole process"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--scan", action="store_true")
    args = parser.parse_args()
    if args.scan:
        scan(args.file)
    else:
        cell = np.load(args.file)["labels"]
        at_equal_error = ours(cell)
        if args.peers:
            peers(args.peers, cell, at_equal_error)
