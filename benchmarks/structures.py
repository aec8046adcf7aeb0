"""Solid fractions and time of each generator. Run with OMP_NUM_THREADS=1."""

import time

import numpy as np

from voxprop.structures import FAMILIES, generate, rtp
from voxprop.structures.sampling import is_porous_network

SIZE, COUNT, DRAWS = 80, 200, 600

print("| family | solid fraction: least | median | most | time: median | longest |")
print("|---" * 6 + "|")
for family in FAMILIES:
    fractions, times = [], []
    for index in range(COUNT):
        start = time.process_time()
        solid = generate(family, size=SIZE, seed=0, index=index)
        times.append(1e3 * (time.process_time() - start))
        fractions.append(solid.mean())
    cells = [f"{value:.2f}" for value in np.percentile(fractions, (0, 50, 100))]
    cells += [f"{value:.0f} ms" for value in np.percentile(times, (50, 100))]
    print(f"| `{family}` | {' | '.join(cells)} |")

print("\n| porosity | accepted |\n|---|---|")
rng = np.random.default_rng(0)
for low in np.arange(2, 8) / 10:
    draws = (rtp.draw(rng, SIZE, (1, 1, 0.2), 12, (low, low + 0.1)) for _ in range(DRAWS // 6))
    accepted = [is_porous_network(rtp.build(parameters, SIZE)) for parameters in draws]
    print(f"| {low:.1f} to {low + 0.1:.1f} | {np.mean(accepted):.0%} |")
