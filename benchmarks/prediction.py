"""`predict` against the solver, and `screen` through a kill. Run it alone on the machine."""

import csv
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import voxprop
from voxprop.physics.elasticity.tensors import CUBE, relative_error, rotate, turn_volume

SOLID = {1: voxprop.Isotropic(70, 0.33)}
FAMILIES = ("rtp", "voronoi", "zeolite", "diamond", "cubic", "spline")
SEED = 5  # no dataset has it


def seconds(call, labels, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(labels, SOLID, threads=1)
        times.append(time.perf_counter() - start)
    return min(times)


@threadpool_limits.wrap(1)
def speed():
    """Five 80³ structures of each family that the model answers, one thread."""
    print("| family | `predict`, ms | solver, ms | times faster | least |\n|---|--:|--:|--:|--:|")
    rows, turned, shifted = [], [], []
    for family in FAMILIES:
        cells = (voxprop.generate(family, size=80, seed=SEED, index=i) for i in range(50))
        answered = (c for c in cells if voxprop.predict(c, SOLID, threads=1).source == "model")
        for labels, turn in zip(answered, CUBE[len(rows) + 9 :][:5], strict=False):
            rows.append(
                [seconds(voxprop.predict, labels, 5), seconds(voxprop.stiffness, labels, 1)]
            )
            plain = voxprop.predict(labels, SOLID).matrix
            other = voxprop.predict(turn_volume(labels, turn), SOLID).matrix
            turned.append(relative_error(other, rotate(plain, turn)))
            other = voxprop.predict(np.roll(labels, (2, 17, 31), (0, 1, 2)), SOLID).matrix
            shifted.append(relative_error(other, plain))
        print(line(family, rows[-5:]), flush=True)
    print(line("**all**", rows))
    print(f"largest change by a turn or mirror {max(turned):.1e}, by a shift {max(shifted):.1e}")


def line(name, rows):
    model, solver = 1e3 * np.transpose(rows)
    cells = np.median(model), np.median(solver), np.median(solver / model), min(solver / model)
    return f"| {name} | {' | '.join(f'{cell:.0f}' for cell in cells)} |"


def screen(folder, *options, kill_after=None):
    """Seconds, the parent's peak memory in MB, and the rows."""
    output = folder.with_suffix(".csv")
    command = [sys.executable, "-m", "voxprop", "screen", folder, "-o", output, *options]
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "start_new_session": True}
    process = psutil.Popen([*command, "--phase", "1:E=70,nu=0.33"], **quiet)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss / 1e6)
        if kill_after and time.perf_counter() - start > kill_after:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        time.sleep(0.1)
    rows = list(csv.DictReader(output.read_text().splitlines())) if output.exists() else []
    return time.perf_counter() - start, peak, rows


def screening(count=2000, sample=200, size=48):
    """Structures of six families in turn, ranked by Young's modulus along x per unit mass."""
    goal = "--objective", "E_x", "--per-mass"
    with tempfile.TemporaryDirectory() as root:
        every, some = Path(root, "every"), Path(root, "some")
        every.mkdir(), some.mkdir()
        for i in range(count):
            cell = voxprop.generate(FAMILIES[i % 6], size=size, seed=SEED, index=i)
            np.save(every / f"{i:04d}.npy", cell)
            if i < sample:
                np.save(some / f"{i:04d}.npy", cell)
        os.truncate(every / f"{count // 2:04d}.npy", 1000)

        killed, _, rows = screen(every, *goal, kill_after=15)
        kept = len(list(Path(root, "every.csv.cache").rglob("*.npz")))
        print(f"killed after {killed:.0f} s, with {kept} results kept and {len(rows)} rows written")
        resumed, peak, rows = screen(every, *goal)
        sources = [row["source"] for row in rows]
        print(
            f"{len(rows)} rows in {killed + resumed:.0f} s, {count / (killed + resumed):.1f} a "
            f"second, {peak:.0f} MB: {sources.count('model')} by the model, "
            f"{sources.count('solver')} by the solver, {sources.count('')} failed",
            flush=True,
        )

        Path(root, "every.csv.cache").rename(Path(root, "some.csv.cache"))
        runs = [screen(some, *goal, "--verify", str(n)) for n in (0, 20, sample)]
        alone, verified, solved = ({row["file"] for row in rows[:20]} for _, _, rows in runs)
        print(
            f"of the solver's best 20 in {sample} ({runs[0][1]:.0f} MB), it found "
            f"{len(alone & solved)} without verifying and {len(verified & solved)} with"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "screening"]:
        {"speed": speed, "screening": screening}[part]()
