"""`predict` against the solver. Run it alone on the machine."""

import time

import numpy as np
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


if __name__ == "__main__":
    speed()
