"""`screen` on 2,000 cells: its rate beside another version's, and whether it finds the best 20.

    python benchmarks/screening.py FOLDER [--peer OTHER/src] [--count 2000]

FOLDER keeps the cells and the solver's results between runs. Run it alone on the machine.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import voxprop
from voxprop.design import candidates
from voxprop.physics.elasticity.coordinates import unpack
from voxprop.properties.batch import batch_for
from voxprop.runtime.compute import Compute

FAMILIES = ("rtp", "voronoi", "zeolite", "diamond", "cubic", "spline")
SEED, SIZE, BEST, AUDITED = 5, 48, 20, 40  # no dataset has this seed
OPTIONS = {"phases": {1: voxprop.Isotropic(70, 0.33)}, "boundary": "auto", "element": "blended"}
GOAL = "--phase", "1:E=70,nu=0.33", "--objective", "E_x", "--per-mass"


def generate(cells, count):
    """Six families in turn. The middle file is cut short."""
    cells.mkdir(parents=True, exist_ok=True)
    for i in range(count):
        if not (file := cells / f"{i:04d}.npy").exists():
            np.save(file, voxprop.generate(FAMILIES[i % 6], size=SIZE, seed=SEED, index=i))
    os.truncate(cells / f"{count // 2:04d}.npy", 1000)


def screen(title, cells, output, source=None, resume=False):
    """The whole command's seconds, and its rows."""
    if not resume:
        output.unlink(missing_ok=True)
        shutil.rmtree(f"{output}.cache", ignore_errors=True)
    command = [sys.executable, "-m", "voxprop", "screen", cells, "-o", output, *GOAL]
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    start, before, peak = time.perf_counter(), os.times(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss / 1e6)
        time.sleep(0.1)
    seconds, used = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    rows = list(csv.DictReader(output.read_text().splitlines()))
    count = [row["source"] for row in rows].count
    sources = ", ".join(f"{count(s)} {s or 'failed'}" for s in ("solver", "model", "bound", ""))
    figures = f"{seconds:.1f} | {len(rows) / seconds:.0f} | {used:.0f} | {peak:.0f}"
    print(f"| {title} | {figures} | {sources} |", flush=True)
    return seconds, rows


def solvers_best(cells, store):
    """Without a model: solve in the order of the upper bounds, until the next cannot be among them.

    Some of the rest are solved too, to check their bounds.
    """
    with batch_for(store, Compute(), [candidates.__name__, "property.stiffness"]) as batch:

        def per_mass(function, files, value, **settings):
            rows = batch.rows(function, files, reading={}, options=OPTIONS, **settings)
            return {f: value(r) / dict(r["fractions"])[1] for f, r in rows if r["status"] == "ok"}

        def young(row):
            return voxprop.engineering_constants(unpack(np.array(row["components"])))["E_x"]

        def solve(files):
            return per_mass(candidates.solve, files, young, name="property.stiffness")

        every = sorted(cells.iterdir())
        bounds = per_mass(
            candidates.bound_quantities, every, lambda row: row["upper"]["E_x"], names=["E_x"]
        )
        waiting, solved = sorted(bounds, key=bounds.get, reverse=True), {}
        while waiting and sum(value > bounds[waiting[0]] for value in solved.values()) < BEST:
            solved |= solve(waiting[:BEST])
            del waiting[:BEST]
        solved |= solve(waiting[:: max(1, len(waiting) // AUDITED)])
    closest = max(value / bounds[file] for file, value in solved.items())
    print(f"\nOf {len(solved)} solved cells, the closest to its bound has {closest:.4f} of it.")
    return [file.name for file in sorted(solved, key=solved.get, reverse=True)[:BEST]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", type=Path, help="the src folder of another version")
    parser.add_argument("--count", type=int, default=2000)
    args = parser.parse_args()
    generate(cells := args.folder / f"cells{args.count}", args.count)

    print("| run | seconds | cells a second | processor seconds | main process, MB | rows |")
    print("|---|--:|--:|--:|--:|---|")
    runs = {"this version": screen("this version", cells, args.folder / "ranked.csv")}
    screen("again, from its cache", cells, args.folder / "ranked.csv", resume=True)
    if args.peer:
        runs["the peer"] = screen("the peer", cells, args.folder / "peer.csv", args.peer)
    best = solvers_best(cells, args.folder / "reference")
    for name, (seconds, rows) in runs.items():
        found = len({row["file"] for row in rows[:BEST]}.intersection(best))
        ratio = seconds / runs["this version"][0]
        print(f"{name}: {found} of the solver's best {BEST}, in {ratio:.2f} times the time")


if __name__ == "__main__":
    main()
