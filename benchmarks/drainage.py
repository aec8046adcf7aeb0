"""Drainage of a 200³ crop of Berea sandstone, in processor time on one thread, beside PoreSpy.

python benchmarks/drainage.py berea.zip [--peer PYTHON] [--relative]
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import voxprop
from voxprop.morphology.balls import Balls
from voxprop.morphology.invasion import entry_diameters
from voxprop.morphology.thickness import largest_holding
from voxprop.runtime.threads import SERIAL
from voxprop.topology.distance import squared_distance

PEER = """
import sys, time, numpy as np, porespy
porespy.settings.tqdm["disable"], porespy.settings.ncores = True, 1
pore = np.load(sys.argv[1])
for part in pore[:40, :40, :40].copy(), pore:  # the first compiles its kernels
    inlets = np.zeros_like(part)
    inlets[..., 0] = True
    start = time.process_time()
    found = porespy.simulations.drainage(part, inlets=inlets, steps=25)
    seconds = time.process_time() - start
entry = found.im_pc[pore]
pressures = np.unique(entry[np.isfinite(entry)])
np.savez(sys.argv[2], seconds=seconds, pressure=pressures,
         saturation=[(entry > each).mean() for each in pressures])
"""


def timed(measure, labels, **options):
    measure(labels[:48, :48, :48], 0, mask="none", threads=1, **options)
    start = time.process_time()
    return measure(labels, 0, threads=1, **options), time.process_time() - start


def with_whole_radii(pore: np.ndarray, pressures: np.ndarray) -> np.ndarray:
    """Our saturations at these pressures, if every centre's ball is drawn with a whole radius."""
    throat = entry_diameters(pore, (1, 1, 1), [(2, 0)], SERIAL)[1]
    squared, at = squared_distance(~pore), np.nonzero(throat)
    reaches = np.floor(np.sqrt(squared[at])) ** 2 - 1e-6
    balls = Balls(np.column_stack(at), reaches, throat[at].astype(float), reaches < 0)
    entry = largest_holding(balls, squared, np.ones(3), SERIAL)[pore]
    return np.array([np.mean(entry * each * (1 + 1e-6) < 4) for each in pressures])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("scan")
    parser.add_argument("--peer", help="a Python that has PoreSpy")
    parser.add_argument("--relative", action="store_true", help="time the solves too")
    args = parser.parse_args()
    labels = voxprop.load(args.scan, crop=":200,:200,:200").labels
    # PoreSpy's default pressure is 2 / radius.
    ours, seconds = timed(voxprop.drainage, labels, surface_tension=1)
    print(f"voxprop: {len(ours.pressure)} pressures in {seconds:.2f} s")
    if args.peer:
        with tempfile.TemporaryDirectory() as folder:
            np.save(given := Path(folder, "pore.npy"), labels == 0)
            command = [args.peer, "-c", PEER, given, found := Path(folder, "found.npz")]
            subprocess.run(command, check=True, env=os.environ | {"NUMBA_NUM_THREADS": "1"})
            peer = dict(np.load(found))
        passed = np.searchsorted(ours.pressure, peer["pressure"] * (1 + 1e-6))
        apart = abs(np.append(1, ours.saturation)[passed] - peer["saturation"]).max()
        print(f"PoreSpy: {peer['seconds']:.2f} s, {peer['seconds'] / seconds:.1f} times as long")
        print(f"the saturations differ by at most {apart:.4f} at its {len(passed)} pressures")
        rounded = with_whole_radii(labels == 0, peer["pressure"]) - peer["saturation"]
        print(f"with the balls' radii rounded down, as it has them, by {abs(rounded).max():.4f}")
    if args.relative:
        _, one = timed(voxprop.permeability, labels, axes="z")
        found, all_ten = timed(voxprop.drainage, labels, relative_permeability=True)
        points = len(found.relative["saturation"])
        print(f"{points} saturations take as long as {all_ten / one:.1f} permeabilities")
        print(found, voxprop.drainage(labels, 0, resistivity=True, threads=1), sep="\n")


if __name__ == "__main__":
    main()
